"""A wall clock that a test can step, for one server or program. The machine's own is left alone."""

import functools
import mmap
import time
from pathlib import Path

from .cache import cached, digest
from .process import run
from .scratch import scratch_directory


@functools.cache
def _shim() -> Path:
    source = Path(__file__).with_name("clock_shim.cpp")
    flags = ["-std=c++20", "-O2", "-shared", "-fPIC", "-fno-exceptions", "-fno-threadsafe-statics"]

    def build(directory: Path) -> None:
        directory.mkdir()
        run("g++", *flags, "-Wl,--as-needed", source, "-o", directory / "clock_shim.so", "-ldl")

    return cached(f"clock-{digest(source.read_text(), flags)}", build) / "clock_shim.so"


class Clock:
    """Programs started with `env` read the real time plus an offset. Changes act at once."""

    def __init__(self) -> None:
        path = scratch_directory() / "clock"
        path.write_bytes(bytes(8))
        with open(path, "r+b") as file:
            self._offset_ns = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
        self.env = {"LD_PRELOAD": str(_shim()), "SNOWFLAKE_TEST_CLOCK": str(path)}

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
