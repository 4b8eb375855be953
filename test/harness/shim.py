"""Libraries that a test preloads into a program, and steers through a mapped file."""

import functools
import mmap
from pathlib import Path

from .cache import cached, digest
from .process import run
from .scratch import scratch_directory


@functools.cache
def _build(name: str) -> Path:
    source = Path(__file__).with_name(f"{name}_shim.cpp")
    header = source.with_name("shim.hpp")
    flags = ["-std=c++20", "-O2", "-shared", "-fPIC", "-fno-exceptions", "-fno-threadsafe-statics"]

    def build(directory: Path) -> None:
        directory.mkdir()
        run("g++", *flags, "-Wl,--as-needed", source, "-o", directory / "shim.so", "-ldl")

    key = digest(source.read_text(), header.read_text(), flags)
    return cached(f"{name}-{key}", build) / "shim.so"


class Shim:
    """Programs started with `env` load <name>_shim.cpp, which reads the int64 `words`."""

    def __init__(self, name: str, word_count: int) -> None:
        path = scratch_directory() / name
        path.write_bytes(bytes(8 * word_count))
        with open(path, "r+b") as file:
            self.words = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.env = {"LD_PRELOAD": str(_build(name)), f"SNOWFLAKE_TEST_{name.upper()}": str(path)}
