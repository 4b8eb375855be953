"""Builds the C++ programs of test/registry."""

import functools
import shlex
import subprocess

from harness import CHECKOUT, make, run, scratch_directory
from harness.cache import digest, locked


def make_here(*arguments):
    with locked(f"library-{digest(CHECKOUT)}"):
        make(*arguments, cwd=CHECKOUT)


def link(name, *libraries):
    compiled = f"build/unit/test/registry/{name}.o"
    make_here(compiled)
    program = scratch_directory() / name
    run("g++", "-o", program, compiled, *libraries, cwd=CHECKOUT)
    return program


@functools.cache
def contract_program():
    objects = [f"build/unit/src/core/registry/{name}.o" for name in ("record", "store_library")]
    make_here(*objects)
    return link("store_contract", *objects, "-lgtest_main", "-lgtest", "-pthread")


@functools.cache
def application_program():
    prefix = scratch_directory()
    make_here("install-lib", f"PREFIX={prefix}")
    env = {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = run("pkg-config", "--libs", "snowflake-zookeeper", "snowflake-postgres", env=env).stdout
    return link("application", *shlex.split(flags))


def start_application(store_name, endpoints):
    """Use it in a `with`, which ends its input and waits for it."""
    command = [application_program(), store_name, endpoints, scratch_directory()]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def check_contract(installation, store_name, endpoints):
    library = installation.pkglibdir / f"snowflake_{store_name}.so"
    env = {"STORE_LIBRARY": str(library), "STORE_ENDPOINTS": endpoints}
    assert "[  PASSED  ] 7 tests" in run(contract_program(), env=env).stdout
