"""Temporary folders that vanish, with the servers in them, however this process ends."""

import atexit
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .process import give_to_server_user

_parent: str | None = None


def prefer_memory() -> None:
    """Tests copy hundreds of clusters, which is faster in memory, where there is room."""
    global _parent
    if "TMPDIR" not in os.environ and os.access("/dev/shm", os.W_OK):
        memory = os.statvfs("/dev/shm")
        if memory.f_bavail * memory.f_frsize > 8 * 2**30 and not memory.f_flag & os.ST_NOEXEC:
            _parent = "/dev/shm"


@functools.cache
def _scratch_root() -> Path:
    root = Path(tempfile.mkdtemp(prefix="snowflake-", dir=_parent)).resolve()
    root.chmod(0o711)
    # The reaper acts when its input closes, which the kernel sees to even after SIGKILL.
    reaper = subprocess.Popen(
        [sys.executable, "-I", Path(__file__).with_name("reaper.py"), root],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    atexit.register(reaper.communicate)
    return root


def scratch_directory() -> Path:
    """A new folder that belongs to the servers' user, with a path short enough for a socket."""
    directory = Path(tempfile.mkdtemp(prefix="", dir=_scratch_root()))
    give_to_server_user(directory)
    return directory
