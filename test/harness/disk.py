"""A disk that fails or hangs under one server's state files, or has no room for its tables."""

import contextlib
import enum
from typing import Iterator

from .server import Server
from .shim import Shim


class Operation(enum.IntEnum):
    """As in disk_shim.cpp."""

    WRITE = 1
    SECOND_HALF_OF_WRITE = 2
    SYNC_FILE = 3
    SYNC_FOLDER = 4
    GROW_TABLE = 5


class Disk:
    """Takes effect when the server next starts."""

    def __init__(self, server: Server) -> None:
        shim = Shim("disk", word_count=2)
        self._fault = shim.words
        libraries = f"{shim.env['LD_PRELOAD']} {server.postmaster_env.get('LD_PRELOAD', '')}"
        server.postmaster_env.update(shim.env, LD_PRELOAD=libraries)

    @contextlib.contextmanager
    def failing(self, operation: Operation, error_number: int) -> Iterator[None]:
        self._fault[1] = error_number
        self._fault[0] = operation
        try:
            yield
        finally:
            self._fault[0] = 0

    def hanging(self, operation: Operation) -> contextlib.AbstractContextManager[None]:
        """The operation goes through when the block ends."""
        return self.failing(operation, 0)
