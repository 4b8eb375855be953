"""What the figures were measured on."""

import os
import platform
import re
import statistics
from pathlib import Path

from .lab import Lab
from .report import Result
from .rounds import seconds_of


def sync_seconds(folder: Path) -> float:
    """What it takes there to overwrite a block and sync it."""
    with open(folder / "sync-probe", "wb", buffering=0) as file:

        def overwrite() -> None:
            os.pwrite(file.fileno(), bytes(4096), 0)
            os.fdatasync(file.fileno())

        return statistics.median(seconds_of(overwrite) for _ in range(101))


def describe(lab: Lab) -> Result:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    clock = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
    facts = [
        f"{len(os.sched_getaffinity(0))} processors ({models[0] if models else platform.machine()})"
        f" and {memory_gib:.0f} GiB of memory, with a load average of {os.getloadavg()[0]:.1f}"
        " at the start",
        f"PostgreSQL {lab.installation.version} on {platform.system()}, with the clock source"
        f" `{clock.read_text().strip() if clock.exists() else 'unknown'}`",
        f"A write and its `fdatasync` take {sync_seconds(lab.server.directory) * 1000:.2f} ms",
    ]
    if lab.quick:
        facts.append("**This was a quick run: its figures and results mean nothing**")
    return Result(["\n".join(f"- {fact}." for fact in facts)])
