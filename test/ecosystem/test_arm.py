"""The core and the libraries, cross-compiled for 64-bit Arm and run under qemu-user."""

import platform

import pytest
from harness import CHECKOUT, code_block, make, run
from harness.cache import cached, digest
from harness.ledger import worker_of

pytestmark = [
    pytest.mark.timeout(1800),
    pytest.mark.skipif(platform.machine() == "aarch64", reason="all other tests run on Arm here"),
]

QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
TEST_LIBRARIES = ("libgtest-dev", "libgmock-dev", "librapidcheck-dev")


def unpack_test_libraries(root):
    """Debian's builds for Arm, fetched with lists of their own so that the system is left alone."""
    (root / "lists/partial").mkdir(parents=True)
    options = ("APT::Architecture=arm64", "APT::Architectures=arm64", "APT::Sandbox::User=root")
    folders = (f"Dir::State::Lists={root}/lists", f"Dir::Cache={root}")
    apt = ["apt-get", *(f"-o{option}" for option in options + folders)]
    run(*apt, "update", check=False)  # a source that we do not need may be out of reach
    run(*apt, "download", *TEST_LIBRARIES, cwd=root)
    for package in root.glob("*.deb"):
        run("dpkg-deb", "--extract", package, root)


@pytest.fixture
def cross_make(tmp_path):
    """Runs make on the checkout's sources, with a build folder of its own."""
    for name in ("Makefile", "META.json", "dependencies.txt", "mk", "scripts", "src", "test"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    root = cached(f"arm64-{digest(*TEST_LIBRARIES)}", unpack_test_libraries)
    libraries = f"-isystem {root}/usr/include -L{root}/usr/lib/aarch64-linux-gnu"
    tools = (f"CXX=aarch64-linux-gnu-g++ {libraries}", "AR=aarch64-linux-gnu-ar")
    no_stores = ("with_etcd=no", "with_zookeeper=no", "with_postgres=no")
    return lambda *goals: make(
        *goals, *tools, *no_stores, f"launcher={' '.join(QEMU)}", cwd=tmp_path
    ).stdout


def test_the_cores_and_the_libraries_tests_pass(cross_make, tmp_path):
    assert "[  PASSED  ]" in cross_make("test-unit")

    cross_make("install-lib", f"PREFIX={tmp_path}/usr")
    flags = (f"-I{tmp_path}/usr/include", f"-L{tmp_path}/usr/lib", f"-Wl,-rpath,{tmp_path}/usr/lib")
    (tmp_path / "example.c").write_text(code_block("docs/c-library.md", "An example", "c"))
    run("aarch64-linux-gnu-gcc", "example.c", *flags, "-lsnowflake_c", cwd=tmp_path)
    assert worker_of(int(run(*QEMU, "a.out", cwd=tmp_path).stdout)) == 42

    assert "[  PASSED  ]" in cross_make(
        "test-unit",
        "FILES=test/library/installed_test.cpp test/library/c_test.cpp",
        "test_libraries=-Lusr/lib -Wl,-rpath,usr/lib -lsnowflake_c -lsnowflake"
        " -lgmock -lgtest_main -lgtest -pthread",
        # qemu accepts MADV_WIPEONFORK and then ignores it, so a child may not notice its fork.
        "ARGS=--gtest_filter=-*AChildCanUseNeither*:*AForkWhileOtherThreads*",
    )
