"""Builds the C++ programs of test/registry."""

import functools
import subprocess

from harness import CHECKOUT, run, scratch_directory
from programs import installed_env, link, link_flags, make_here


@functools.cache
def contract_program():
    objects = [f"build/unit/src/core/registry/{name}.o" for name in ("record", "store_library")]
    make_here(*objects)
    return link("registry/store_contract", *objects, "-lgtest_main", "-lgtest", "-pthread")


@functools.cache
def application_program():
    flags = link_flags("snowflake-zookeeper snowflake-postgres", installed_env())
    return link("registry/application", *flags)


def use_test_resolver(server):
    """From its next start, the server knows the names in resolver.cpp."""
    resolver = scratch_directory() / "resolver.so"
    run("g++", "-shared", "-fPIC", "-o", resolver, CHECKOUT / "test/registry/resolver.cpp")
    server.postmaster_env["LD_PRELOAD"] += f":{resolver}"


def start_application(store_name, endpoints):
    """Use it in a `with`, which ends its input and waits for it."""
    command = [application_program(), store_name, endpoints, scratch_directory()]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def check_contract(installation, store_name, endpoints):
    library = installation.pkglibdir / f"snowflake_{store_name}.so"
    env = {"STORE_LIBRARY": str(library), "STORE_ENDPOINTS": endpoints}
    assert "[  PASSED  ] 7 tests" in run(contract_program(), env=env).stdout
