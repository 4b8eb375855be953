"""Finding and freezing the processes of a server that uses a registry."""

import contextlib
import os
import signal
from pathlib import Path

from harness import wait_until


def children(server):
    return [
        int(pid)
        for pid in Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
    ]


def registry_workers(server):
    pids = []
    for pid in children(server):
        with contextlib.suppress(OSError):
            if b"snowflake registry" in Path(f"/proc/{pid}/cmdline").read_bytes():
                pids.append(pid)
    return pids


def registry_worker_of(server):
    """A slow start can bring a spare worker, which soon exits."""
    return wait_until(lambda: len(pids := registry_workers(server)) == 1 and pids[0])


@contextlib.contextmanager
def frozen(*pids):
    def send(number):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):  # a backend whose client had left
                os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


def some_ids(connection):
    return [id for (id,) in connection.execute("SELECT snowflake_nextvals(5000)")]
