"""PostgreSQL's programs and files, in a place where tests may install the extension."""

import functools
import os
import shutil
from pathlib import Path

from .cache import cached, digest, locked
from .process import CHECKOUT, Argument, give_to_server_user, make, run, server_user


def _ask(pg_config: Argument, option: str) -> Path:
    return Path(run(pg_config, option).stdout.strip())


class Installation:
    """What `pg_config` describes: in place, or moved under `root` as DESTDIR would move it."""

    def __init__(self, pg_config: Argument, root: Path | None = None) -> None:
        self.pg_config = pg_config
        self.root = root
        self.bindir = self._directory("--bindir")
        self.pkglibdir = self._directory("--pkglibdir")
        self.sharedir = self._directory("--sharedir")
        self.version = run(pg_config, "--version").stdout.split()[1]
        self.major = int("".join(filter(str.isdigit, self.version[:2])))

    def _directory(self, option: str) -> Path:
        return (self.root or Path("/")) / _ask(self.pg_config, option).relative_to("/")

    @classmethod
    def copy_of_system(cls, root: Path) -> "Installation":
        """Copy the system's PostgreSQL, less any snowflake, to under `root`."""
        pg_config = system_pg_config()
        for option in ("--bindir", "--pkglibdir", "--sharedir"):
            source = _ask(pg_config, option)
            shutil.copytree(
                source,
                root / source.relative_to("/"),
                ignore=shutil.ignore_patterns("*snowflake*", "bitcode", "man"),
                ignore_dangling_symlinks=True,
                dirs_exist_ok=True,
            )
        # With the headers in their place, the copy's own pg_config can build an extension too.
        for option in ("--includedir", "--includedir-server"):
            headers = _ask(pg_config, option)
            link = root / headers.relative_to("/")
            if not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(headers)
        return cls(pg_config, root)

    def install_extension(self) -> "Installation":
        """Build what has changed in the checkout, out of tree, and install it here."""
        # Debug information would make the build a third slower.
        flags = os.environ.get("SNOWFLAKE_TEST_CXXFLAGS", "-g0")
        build = CHECKOUT / "build" / f"extension-{self.version}-{digest(self.pg_config, flags)}"
        build.mkdir(parents=True, exist_ok=True)
        with locked(f"install-{digest(self.bindir)}"), locked(f"build-{digest(build)}"):
            make(
                f"--file={CHECKOUT / 'Makefile'}",
                f"PG_CONFIG={self.pg_config}",
                f"PG_CXXFLAGS={flags}",
                f"DESTDIR={self.root or ''}",
                # Files that have not changed stay, since another test's server may be using them.
                "INSTALL=install --compare",
                "install",
                cwd=build,
                env=self.env,
            )
        return self

    @property
    def env(self) -> dict[str, str]:
        """Puts these programs first, and with them the compiler of a conda-forge environment."""
        return {"PATH": f"{self.bindir}:{os.environ['PATH']}"}

    def initdb(self, data_directory: Path, *options: Argument) -> None:
        """Make a new cluster, with an identity of its own, whose superuser is postgres."""
        run(
            self.bindir / "initdb",
            *("--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"),
            # Checksums let pg_rewind work, and are on by default from 18. Small segments copy fast.
            *("--data-checksums", "--wal-segsize=1", *options),
            data_directory,
            cwd="/",
            **server_user(),
        )

    @functools.cached_property
    def empty_cluster(self) -> Path:
        """A data directory to copy, which is much faster than running initdb again."""

        def create(directory: Path) -> None:
            directory.mkdir()
            give_to_server_user(directory)
            self.initdb(directory)

        return cached(f"initdb-{self.version}-{digest(self.pg_config)}", create)


def system_pg_config() -> Path:
    """The server's own pg_config: the one on Debian's PATH only forwards to it."""
    return _ask(os.environ.get("PG_CONFIG", "pg_config"), "--bindir") / "pg_config"


@functools.cache
def default_installation() -> Installation:
    """This checkout's copy of the system's PostgreSQL, with the extension freshly installed.

    SNOWFLAKE_TEST_PREFIX names a writable installation to use instead, in place.
    """
    if prefix := os.environ.get("SNOWFLAKE_TEST_PREFIX"):
        return Installation(Path(prefix).resolve() / "bin/pg_config").install_extension()
    pg_config = system_pg_config()
    # An upgraded server, or a new extension such as pgTAP, calls for a new copy.
    sources = (pg_config, _ask(pg_config, "--sharedir") / "extension")
    name = digest(CHECKOUT, pg_config, *(source.stat().st_mtime for source in sources))
    root = cached(f"postgresql-{name}", Installation.copy_of_system)
    return Installation(pg_config, root).install_extension()
