"""Waits for its input to close, then stops every server under a folder and removes the folder."""

import contextlib
import os
import shutil
import signal
import sys
import time
from pathlib import Path


def runs_in(pid: int, data_directory: Path) -> bool:
    """A killed server leaves its pid file behind, and the number may be another's by now."""
    try:
        return Path(f"/proc/{pid}/cwd").readlink() == data_directory
    except PermissionError:
        # Root in a container may not follow that link, but may read the command line.
        return bytes(data_directory) in Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return False


def stop(pid_file: Path) -> None:
    pid = int(pid_file.read_text().partition("\n")[0])
    if not runs_in(pid, pid_file.parent):
        return
    os.kill(pid, signal.SIGQUIT)
    os.kill(pid, signal.SIGCONT)
    deadline = time.monotonic() + 30
    while runs_in(pid, pid_file.parent) and time.monotonic() < deadline:
        time.sleep(0.02)


def main(root: Path) -> None:
    sys.stdin.read()
    for pid_file in list(root.rglob("postmaster.pid")):
        with contextlib.suppress(OSError, ValueError):
            stop(pid_file)
    shutil.rmtree(root, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
