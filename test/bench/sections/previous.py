"""This tree beside the latest release, each on a server of its own."""

from harness import default_installation
from harness.release import LATEST_RELEASE as release

from ..backends import time_calls
from ..keys import WIDE_LAYOUT, Key
from ..lab import Lab
from ..report import Result, Table, at_least
from ..rounds import in_turn, medians, paired_ratio
from .bulk import insert_batch

# The allowance for noise: a smaller difference does not count as a loss.
NOISE = 0.03


def measure(lab: Lab) -> Result:
    """calls and a bulk insert, beside the latest release"""
    if not release.is_in_history():
        return Result([f"Not measured: this tree's history lacks {release.version}."])
    rows = lab.size(1_000_000, quick=10_000)

    def fill_new_table(key: Key) -> float:
        with key.new_table():
            return insert_batch(key, rows).seconds

    with (
        lab.new_server(installation=release.installation(flags="-g0")) as old,
        lab.new_server(installation=default_installation()) as new,
    ):
        plain, wide = [], []
        for server in (old, new):
            server.create_database("plain", worker_id=1)
            server.create_database("wide", worker_id=2)
            server.sql(f"ALTER DATABASE wide SET snowflake.layout = '{WIDE_LAYOUT}'")
            plain.append(Key("plain", "snowflake_nextval()", server.conninfo("plain")))
            wide.append(Key("wide", "snowflake_nextval()", server.conninfo("wide")))
        jobs = {
            "Calls, default layout": time_calls(plain, rows, lab.size(5, quick=1)),
            "Calls, wide layout": time_calls(wide, rows, lab.size(21, quick=1)),
            "Bulk insert": in_turn(plain, fill_new_table, lab.size(7, quick=1)),
        }

    figures, targets = [], []
    for name, samples in jobs.items():
        speed = paired_ratio(*samples.values())
        times = [f"{seconds / rows * 1e9:,.0f}" for seconds in medians(samples).values()]
        figures.append([name, *times, f"{speed:.2f}×"])
        targets.append(at_least(f"{name}: speed, to {release.version}'s", speed, 1 - NOISE))
    return Result([Table(["ns a row", release.version, "Now", "Speed"], figures)], targets)
