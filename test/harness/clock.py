"""A wall clock that a test can step, for one server or program. The machine's own is left alone."""

import time

from .shim import Shim


class Clock:
    """Programs started with `env` read the real time plus an offset. Changes act at once."""

    def __init__(self) -> None:
        shim = Shim("clock", word_count=1)
        self._offset_ns = shim.words
        self.env = shim.env

    @property
    def offset_seconds(self) -> float:
        return self._offset_ns[0] / 1e9

    def set(self, seconds: float) -> None:
        """Run this far ahead of the real time: -3600 is an hour behind, and 0 is right."""
        self._offset_ns[0] = round(seconds * 1e9)

    def step(self, seconds: float) -> None:
        """Leap from the present reading, backward if negative."""
        self._offset_ns[0] += round(seconds * 1e9)

    def now_ms(self) -> int:
        """The reading, in Unix milliseconds."""
        return (time.time_ns() + self._offset_ns[0]) // 1_000_000
