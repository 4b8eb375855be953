"""A wall clock that a test can step, for one server or program. The machine's own is left alone."""

import contextlib
import time
from typing import Iterator

from .shim import Shim


class Clock:
    """Programs started with `env` read the real time plus an offset. Changes act at once."""

    def __init__(self) -> None:
        shim = Shim("clock", word_count=3)
        self._offset_ns, self._frozen_ns, self._hides_counter = (shim.words[n:] for n in range(3))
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

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Stand still in the next millisecond for the length of the block, and then catch up."""
        self._frozen_ns[0] = (self.now_ms() + 1) * 1_000_000
        try:
            yield
        finally:
            self._frozen_ns[0] = 0

    def hide_counter(self) -> None:
        """New processes cannot learn the kernel's clock source, and so do not trust the counter."""
        self._hides_counter[0] = 1

    def now_ms(self) -> int:
        """The reading, in Unix milliseconds."""
        return (self._frozen_ns[0] or time.time_ns() + self._offset_ns[0]) // 1_000_000
