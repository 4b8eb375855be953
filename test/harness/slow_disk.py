"""A disk on which all of one server's syncs are slow."""

import contextlib
from typing import Iterator

from .server import Server
from .shim import Shim


class SlowDisk:
    """Restarts the server. The WAL is synced only if the server has `fsync = on`."""

    def __init__(self, server: Server) -> None:
        shim = Shim("slow_disk", word_count=1)
        self._delay_us = shim.words
        libraries = f"{shim.env['LD_PRELOAD']} {server.postmaster_env.get('LD_PRELOAD', '')}"
        server.postmaster_env.update(shim.env, LD_PRELOAD=libraries)
        server.restart()

    @contextlib.contextmanager
    def syncing_in(self, seconds: float) -> Iterator[None]:
        """Adds this much to each sync that begins within the block."""
        self._delay_us[0] = round(seconds * 1_000_000)
        try:
            yield
        finally:
            self._delay_us[0] = 0
