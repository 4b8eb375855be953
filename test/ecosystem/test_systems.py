"""The core and the libraries with libc++: run with musl, and only compiled and linked for macOS.

zig has a compiler and the headers for both. RapidCheck's properties are left out, because Debian's
build of it works only with libstdc++.
"""

import platform
import re
from pathlib import Path

import pytest
from cross import CrossBuild
from harness import CHECKOUT, run
from harness.cache import cache_root
from harness.conda import conda_environment
from harness.ledger import worker_of

pytestmark = pytest.mark.timeout(1800)

GOOGLETEST = Path("/usr/src/googletest")
GOOGLETEST_PARTS = (GOOGLETEST / "googletest", GOOGLETEST / "googlemock")

# Opens a generator that needs a store's client, after leaving the folder in which it began.
LOADS_A_CLIENT = """
#include <snowflake.h>
#include <unistd.h>
int main(void) {
    snowflake_generator *ids;
    char folder[4096];
    return !getcwd(folder, sizeof folder) || chdir("/") ||
           snowflake_open(-1, folder, "worker_source=etcd endpoints=http://127.0.0.1:1", &ids);
}
"""
SAYS_THAT_IT_WAS_LOADED = """
#include <unistd.h>
__attribute__((constructor)) void say(void) { _exit(write(1, "loaded", 6) != 6); }
"""


@pytest.fixture
def zig(tmp_path, monkeypatch):
    monkeypatch.setenv("ZIG_GLOBAL_CACHE_DIR", str(cache_root() / "zig"))
    monkeypatch.setenv("ZIG_LOCAL_CACHE_DIR", str(tmp_path / "zig"))
    return conda_environment("zig", "zig=0.15.2") / "bin/zig"


def compiler_for(zig, target):
    headers = " ".join(f"-isystem {part}/include" for part in GOOGLETEST_PARTS)
    quickly = "-O0 -g0 -fPIC -fno-sanitize=undefined"
    return f"{zig} c++ -target {target} {quickly} {headers} -DSNOWFLAKE_WITHOUT_RAPIDCHECK"


def precompile(build):
    """Returns the flag that saves reading GoogleTest, and most of libc++, for each file."""
    (build.folder / "common.hpp").write_text("#include <gmock/gmock.h>\n#include <filesystem>\n")
    build.compile("-std=c++20", "-xc++-header", "common.hpp", "-o", "common.pch")
    return "-include-pch common.pch"


def compile_googletest(build, flags):
    sources = ("src/gtest-all.cc", "src/gmock-all.cc", "src/gtest_main.cc")
    (build.folder / "gtest.cpp").write_text("".join(f'#include "{each}"\n' for each in sources))
    folders = (f"-I{part}" for part in GOOGLETEST_PARTS)
    build.compile("-std=c++20", *flags.split(), *folders, "-c", "gtest.cpp", "-o", "gtest.o")
    return "gtest.o"


def test_the_tests_pass_with_musl_and_libcxx(zig, tmp_path):
    compiler = compiler_for(zig, f"{platform.machine()}-linux-musl -dynamic")
    build = CrossBuild(tmp_path, compiler, f"{zig} ar")
    build.install()  # with no precompiled header, which would hide a missing #include
    example = build.link_c_program()
    assert "ld-musl" in run("readelf", "--program-headers", example).stdout
    assert worker_of(int(run(example, cwd=tmp_path).stdout)) == 42

    # No store's own library can be had for musl, so a stand-in shows that a client is found.
    (tmp_path / "client.c").write_text(SAYS_THAT_IT_WAS_LOADED)
    build.compile("-xc", "-shared", "client.c", "-o", "usr/lib/snowflake/snowflake_etcd.so")
    program = build.link_c_program(LOADS_A_CLIENT)
    assert run(program, cwd=tmp_path, env={"LD_LIBRARY_PATH": "usr/lib"}).stdout == "loaded"

    flags = precompile(build)
    assert "[  PASSED  ]" in build.run_tests(compile_googletest(build, flags), flags=flags)


def compiler_for_macos(zig, folder):
    """zig's linker has neither bundles nor export lists, so this one links with Apple's."""
    linker = next(conda_environment("ld64", "ld64_osx-arm64").glob("bin/arm64-apple-*-ld"))
    libcxx = conda_environment("libcxx", "libcxx", subdir="osx-arm64") / "lib"
    system = zig.parents[1] / "lib/zig/libc/darwin"
    script = folder / "c++"
    script.write_text(
        f"""#!/bin/sh
        case " $* " in *" -c "* | *" -xc++-header "*)
            exec {compiler_for(zig, "aarch64-macos")} "$@"
        esac
        exec {zig} clang --driver-mode=g++ -target arm64-apple-macos13 --ld-path={linker} \\
            -mlinker-version=956 -L{libcxx} -L{system} "$@"
        """
    )
    script.chmod(0o755)
    return str(script)


def test_the_libraries_and_the_tests_link_for_macos(zig, tmp_path):
    build = CrossBuild(tmp_path, compiler_for_macos(zig, tmp_path), f"{zig} ar", launcher="true")
    flags = precompile(build)
    build.install(flags)
    build.run_tests(compile_googletest(build, flags), flags=flags)

    for program in (build.link_c_program(), tmp_path / "build/unit/tests"):
        described = run("llvm-objdump", "--macho", "--private-header", "--dylibs-used", program)
        assert "ARM64" in described.stdout
        assert f"{build.lib}/libsnowflake_c.1.dylib" in described.stdout

    header = (CHECKOUT / "src/c/snowflake.h").read_text()
    declared = re.findall(r"^\w.*?(snowflake_\w+)\(", header, re.M)
    exports = run("llvm-nm", "--extern-only", "--defined-only", build.lib / "libsnowflake_c.dylib")
    assert set(exports.stdout.split()[2::3]) == {f"_{name}" for name in declared}
