"""The embedded library, measured by Google Benchmark: test/bench/library_bench.cpp."""

import json

from harness import CHECKOUT, make, run, scratch_directory

from ..lab import Lab
from ..report import Result, Table, at_most

PROGRAM = "build/lib/bench"
TITLES = {"bare_clock": "`clock_gettime`", "next_id": "`next()`", "next_1000_ids": "`next(1000)`"}


def measure(lab: Lab) -> Result:
    """the C++ library's time for an ID, beside a bare clock_gettime"""
    make(PROGRAM, cwd=CHECKOUT)
    report = scratch_directory() / "report.json"
    flags = ["--benchmark_repetitions=2", "--benchmark_min_time=0.001"] if lab.quick else []
    run(CHECKOUT / PROGRAM, f"--benchmark_out={report}", *flags)

    ns = {
        each["run_name"]: each["cpu_time"]
        for each in json.loads(report.read_text())["benchmarks"]
        if each.get("aggregate_name") == "median"
    }
    rows = [[title, f"{ns[name]:.1f}"] for name, title in TITLES.items()]
    ratio = ns["next_id"] / ns["bare_clock"]
    return Result(
        [Table(["", "ns a reading or an ID"], rows)],
        [at_most("The library's ID: time, to `clock_gettime`'s", ratio, 1)],
    )
