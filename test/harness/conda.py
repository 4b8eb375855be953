"""Programs from conda-forge, for tests that need a version that Debian lacks."""

import contextlib
import functools
import platform
import shutil
from pathlib import Path

import pytest

from .cache import cached, digest, locked
from .installation import Installation
from .process import CHECKOUT, run

POSTGRESQL_VERSIONS = (14, 15, 16, 17, 18)


def conda_environment(name: str, *packages: str, subdir: str | None = None) -> Path:
    """The prefix of an environment that is made once. Without micromamba, the test fails.

    `subdir` names another platform than this machine's, such as osx-arm64.
    """
    if shutil.which("micromamba") is None:
        pytest.fail(f"micromamba is not on the PATH, so there is no {packages[0]} to test with")

    macos = {"CONDA_OVERRIDE_OSX": "13"}  # the version that packages for macOS may count on

    def create(prefix: Path) -> None:
        # All environments share one package cache.
        with locked("micromamba"):
            channel = ("--override-channels", "--channel=conda-forge")
            where = [f"--prefix={prefix}", *([f"--platform={subdir}"] if subdir else [])]
            run("micromamba", "create", "--yes", *channel, *where, *packages, env=macos)

    return cached(f"conda-{name}-{digest(*packages)}", create)


@functools.cache
def conda_postgresql(major: int) -> Installation:
    """That version of PostgreSQL, with the extension freshly installed.

    These builds cannot be moved, so each checkout has its own. PGXS calls conda-forge's compiler.
    """
    target = "linux-64" if platform.machine() == "x86_64" else f"linux-{platform.machine()}"
    prefix = conda_environment(
        f"postgresql{major}-{digest(CHECKOUT)}",
        *(f"postgresql={major}", f"gxx_{target}", f"sysroot_{target}=2.17"),
        *("libcurl", "nlohmann_json", "cli11"),
    )
    # conda-forge has no libcsv, so the system's static library is lent to the environment.
    archive = run("cc", "-print-file-name=libcsv.a").stdout.strip()
    for lent, folder in ((Path("/usr/include/csv.h"), "include"), (Path(archive), "lib")):
        with contextlib.suppress(FileExistsError):
            (prefix / folder / lent.name).symlink_to(lent.resolve())
    return Installation(prefix / "bin/pg_config").install_extension()
