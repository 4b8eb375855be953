"""The releases, built from their commits, for tests of what they left behind."""

import functools
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from .cache import cached, digest
from .installation import Installation, default_installation
from .process import CHECKOUT, make, run
from .scratch import scratch_directory


@dataclass(frozen=True)
class Release:
    version: str
    commit: str

    def is_in_history(self) -> bool:
        """An archive has no history, and a shallow clone too little."""
        if shutil.which("git") is None:
            return False
        return run("git", "cat-file", "-e", self.commit, cwd=CHECKOUT, check=False).returncode == 0

    @functools.cached_property
    def source(self) -> Path:
        """The release's tree. Without the history, skips the test."""
        if not self.is_in_history():
            pytest.skip(f"this tree's history lacks {self.commit[:7]}, which is {self.version}")

        def create(directory: Path) -> None:
            archive = scratch_directory() / "source.tar"
            run("git", "archive", f"--output={archive}", self.commit, cwd=CHECKOUT)
            shutil.unpack_archive(archive, directory)

        return cached(f"release-{self.version}-source", create)

    def installation(self, *choices: str, flags: str = "-O0 -g0") -> Installation:
        """A copy of the system's PostgreSQL that has the release installed.

        `choices` go to make, as `with_cli=no` does.
        """
        makefile = self.source / "Makefile"
        current = default_installation()
        if current.root is None:
            pytest.skip("SNOWFLAKE_TEST_PREFIX cannot be copied to hold a second version")
        pg_config = current.pg_config

        def create(root: Path) -> None:
            Installation.copy_of_system(root)
            variables = (f"PG_CONFIG={pg_config}", f"DESTDIR={root}", f"PG_CXXFLAGS={flags}")
            make(f"--file={makefile}", *variables, *choices, "install", cwd=scratch_directory())

        name = f"release-{self.version}-{current.version}-{digest(pg_config, flags, *choices)}"
        return Installation(pg_config, cached(name, create))

    def library(self) -> Path:
        """The prefix under which the release's C++ library is installed."""
        source = self.source

        def create(prefix: Path) -> None:
            make("install-lib", f"PREFIX={prefix}", "CXXFLAGS=-O0", cwd=source)

        return cached(f"release-{self.version}-library", create)


RELEASES = (
    Release("0.1.0", "23f38f8a7622315c7446bde8d8b142b77b0cd040"),
    Release("0.2.0", "470221e92cc59f8604028566d530ba63292ccb45"),
)
LATEST_RELEASE = RELEASES[-1]


class Package(Installation):
    """A PostgreSQL for one test, which has the release until `upgrade` is called."""

    def __init__(self, release: Release) -> None:
        released = release.installation()
        root = scratch_directory()
        Installation.copy_of_system(root)
        super().__init__(released.pg_config, root)
        self._unpack(released)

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
