"""The first release, built from its commit, for tests of what it left behind."""

import functools
import shutil
from pathlib import Path

import pytest

from .cache import cached, digest
from .installation import Installation, default_installation
from .process import CHECKOUT, make, run
from .scratch import scratch_directory

VERSION = "0.1.0"
COMMIT = "23f38f8a7622315c7446bde8d8b142b77b0cd040"


def has_history() -> bool:
    """An archive has no history, and a shallow clone too little."""
    if shutil.which("git") is None:
        return False
    return run("git", "cat-file", "-e", COMMIT, cwd=CHECKOUT, check=False).returncode == 0


@functools.cache
def released_source() -> Path:
    """The release's tree. Without the history, skips the test."""
    if not has_history():
        pytest.skip(f"this tree's history lacks commit {COMMIT[:7]}, so {VERSION} cannot be built")

    def create(directory: Path) -> None:
        archive = scratch_directory() / "source.tar"
        run("git", "archive", f"--output={archive}", COMMIT, cwd=CHECKOUT)
        shutil.unpack_archive(archive, directory)

    return cached(f"release-{VERSION}-source", create)


@functools.cache
def released_installation() -> Installation:
    """A copy of the system's PostgreSQL that has the release installed."""
    makefile = released_source() / "Makefile"
    current = default_installation()
    if current.root is None:
        pytest.skip("SNOWFLAKE_TEST_PREFIX cannot be copied, so it cannot hold a second version")
    pg_config = current.pg_config

    def create(root: Path) -> None:
        Installation.copy_of_system(root)
        variables = (f"PG_CONFIG={pg_config}", f"DESTDIR={root}")
        make(f"--file={makefile}", *variables, "install", cwd=scratch_directory())

    name = f"release-{VERSION}-{current.version}-{digest(pg_config)}"
    return Installation(pg_config, cached(name, create))


@functools.cache
def released_library() -> Path:
    """The prefix under which the release's C++ library is installed."""
    source = released_source()

    def create(prefix: Path) -> None:
        make("install-lib", f"PREFIX={prefix}", "CXXFLAGS=-O0", cwd=source)

    return cached(f"release-{VERSION}-library", create)


class Package(Installation):
    """A PostgreSQL for one test, which has the release until `upgrade` is called."""

    def __init__(self) -> None:
        release = released_installation()
        root = scratch_directory()
        Installation.copy_of_system(root)
        super().__init__(release.pg_config, root)
        self._unpack(release)

    def upgrade(self) -> None:
        """Put this checkout's files in the release's place. Servers keep running."""
        self._unpack(default_installation())

    def _unpack(self, source: Installation) -> None:
        """As a package manager does, leave an old file whole for processes that have it open."""
        folders = {
            source.pkglibdir: self.pkglibdir,
            source.sharedir / "extension": self.sharedir / "extension",
        }
        for theirs, ours in folders.items():
            names = {path.name for path in theirs.glob("snowflake*")}
            for name in names:
                shutil.copy(theirs / name, ours / "unpacked")
                (ours / "unpacked").replace(ours / name)
            for path in ours.glob("snowflake*"):
                if path.name not in names:
                    path.unlink()
