"""Installs the embedded libraries, and builds the tests' programs against them."""

import functools
import shlex

from harness import CHECKOUT, make, run, scratch_directory
from harness.cache import digest, locked
from harness.stores import STORES

# The stores take half of a build's time, so make test does without them where it can.
NO_STORES = tuple(f"with_{name}=no" for name in STORES)


def make_here(*arguments):
    with locked(f"library-{digest(CHECKOUT)}"):
        make(*arguments, cwd=CHECKOUT)


@functools.cache
def installed_prefix(*choices):
    prefix = scratch_directory()
    make_here("install-lib", f"PREFIX={prefix}", "PG_CONFIG=/nonexistent", *choices)
    return prefix


def installed_env(*choices):
    """What lets pkg-config and the dynamic loader find that installation."""
    folder = installed_prefix(*choices) / "lib"
    return {"PKG_CONFIG_PATH": str(folder / "pkgconfig"), "LD_LIBRARY_PATH": str(folder)}


def link(source, *libraries):
    """`source` is a program under test/, without its suffix."""
    compiled = f"build/unit/test/{source}.o"
    make_here(compiled)
    program = scratch_directory() / "program"
    run("g++", "-o", program, compiled, *libraries, cwd=CHECKOUT)
    return program


def link_flags(packages, env):
    return shlex.split(run("pkg-config", "--libs", packages, env=env).stdout)


def build(name, package, env, *libraries):
    """Links a program of test/library against the installed library."""
    return link(f"library/{name}", *link_flags(package, env), *libraries)
