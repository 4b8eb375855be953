"""What is kept between runs. It lies outside the checkout, which servers may be unable to read."""

import contextlib
import fcntl
import hashlib
import os
import shutil
from pathlib import Path
from typing import Callable, Iterator


def cache_root() -> Path:
    root = Path(os.environ.get("SNOWFLAKE_TEST_CACHE", f"/var/tmp/snowflake-{os.geteuid()}"))
    root.mkdir(parents=True, exist_ok=True)
    # Programs are run from here, and anyone could have made a folder of this name first.
    if root.lstat().st_uid != os.geteuid():
        raise PermissionError(f"{root} belongs to another user: set SNOWFLAKE_TEST_CACHE")
    root.chmod(0o755)
    return root.resolve()


def digest(*parts: object) -> str:
    """A short name that changes when any part does."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:12]


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """Keep other test processes out."""
    with open(cache_root() / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, create: Callable[[Path], object]) -> Path:
    """The folder of that name. `create` makes it, unless an earlier call got to the end."""
    directory = cache_root() / name
    finished = cache_root() / f"{name}.finished"
    with locked(name):
        if not (finished.exists() and directory.exists()):
            finished.unlink(missing_ok=True)
            shutil.rmtree(directory, ignore_errors=True)
            create(directory)
            finished.touch()
    return directory
