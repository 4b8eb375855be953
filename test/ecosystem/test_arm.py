"""The core and the libraries, cross-compiled for 64-bit Arm and run under qemu-user."""

import platform

import pytest
from cross import CrossBuild
from harness import run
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


def test_the_cores_and_the_libraries_tests_pass(tmp_path):
    root = cached(f"arm64-{digest(*TEST_LIBRARIES)}", unpack_test_libraries)
    libraries = f"-isystem {root}/usr/include -L{root}/usr/lib/aarch64-linux-gnu"
    build = CrossBuild(
        tmp_path, f"aarch64-linux-gnu-g++ {libraries}", "aarch64-linux-gnu-ar", " ".join(QEMU)
    )
    build.install()
    assert worker_of(int(run(*QEMU, build.link_c_program(), cwd=tmp_path).stdout)) == 42
    assert "[  PASSED  ]" in build.run_tests(
        "-lrapidcheck -lgmock -lgtest_main -lgtest",
        # qemu accepts MADV_WIPEONFORK and then ignores it, so a child may not notice its fork.
        "--gtest_filter=-*AChildCanUseNeither*:*AForkWhileOtherThreads*",
    )
