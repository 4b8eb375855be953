"""What it costs to take worker ids from etcd."""

import contextlib
import json
import re
import statistics
import time
from typing import Iterator, Sequence

from harness.etcd import PREFIX, Etcd
from harness.server import Settings

from ..backends import connected, time_calls, time_query, time_together
from ..keys import WIDE_LAYOUT, Key
from ..lab import Lab
from ..report import Result, Table, at_least, at_most
from ..rounds import medians

FLEET_SIZE = 4
# A quarter of the default registry_grace, in which each worker renews its record once.
RENEWAL_SECONDS = 30
# etcd's limit on the operations in one transaction is 128.
IDS_PER_TRANSACTION = 50


@contextlib.contextmanager
def new_member(lab: Lab, name: str, settings: Settings) -> Iterator[Key]:
    with lab.new_server({"shared_buffers": "32MB", **settings}) as server:
        database = server.create_database(worker_id=None)
        yield Key(name, "snowflake_nextval()", server.conninfo(database.name))


def cost_ns(lab: Lab) -> dict[Key, float]:
    calls = lab.size(1_000_000, quick=10_000)
    wide = {"snowflake.layout": WIDE_LAYOUT}
    with (
        Etcd(fsync=True) as etcd,
        new_member(lab, "without the registry", {**wide, "snowflake.worker_id": 1}) as without,
        new_member(lab, "with it", {**wide, **etcd.settings}) as registered,
    ):
        seconds = medians(time_calls([without, registered], calls, lab.size(41, quick=1)))
    return {key: each / calls * 1e9 for key, each in seconds.items()}


def revision(etcd: Etcd) -> int:
    """It rises by one with each transaction that writes."""
    return int(json.loads(etcd.ctl("get", "x", "--write-out=json").stdout)["header"]["revision"])


def run_fleet(lab: Lab) -> tuple[float, float]:
    """The IDs a second of the whole fleet, and etcd's writes a second for each of its workers.

    No worker's writes depend on another's, so a larger fleet multiplies the rate. Each worker also
    keeps its lease alive three times in lease_ttl, which etcd does not write to disk.
    """
    calls = lab.size(1_000_000, quick=10_000)
    with Etcd(fsync=True) as etcd, contextlib.ExitStack() as fleet:
        keys = [fleet.enter_context(new_member(lab, "", etcd.settings)) for _ in range(FLEET_SIZE)]
        with connected(keys) as connections:
            first_revision, started = revision(etcd), time.monotonic()
            rounds = [time_together(connections, keys[0].count_query(calls))]
            while time.monotonic() - started < lab.size(RENEWAL_SECONDS, quick=0):
                rounds.append(time_together(connections, keys[0].count_query(calls)))
            writes_per_second = (revision(etcd) - first_revision) / (time.monotonic() - started)
    return FLEET_SIZE * calls / statistics.median(rounds), writes_per_second / FLEET_SIZE


def copy_worker(etcd: Etcd, source: int, worker_ids: Sequence[int]) -> None:
    """Make these ids look as a live server has made its own."""
    keys = etcd.keys()
    own = {name: value for name, value in keys.items() if re.match(rf"{source}\b", name)}
    for start in range(0, len(worker_ids), IDS_PER_TRANSACTION):
        puts = "".join(
            f"put {PREFIX}{worker_id}{name.removeprefix(str(source))} {json.dumps(value)}\n"
            for worker_id in worker_ids[start : start + IDS_PER_TRANSACTION]
            for name, value in own.items()
        )
        # No comparisons, then what to do, then nothing for the other case.
        etcd.ctl("txn", "--interactive=false", input=f"\n{puts}\n\n")


def first_id_seconds(lab: Lab, taken: int) -> float:
    """On a new server, which must start its background worker and find a free id."""

    def join(etcd: Etcd) -> float:
        with new_member(lab, "", etcd.settings) as key, key.connect() as connection:
            seconds = time_query(connection, f"SELECT {key.expression}")
            [(worker_id,)] = connection.execute("SELECT worker_id FROM snowflake_status")
        if worker_id < taken:
            raise AssertionError(f"worker id {worker_id} was meant to be taken")
        return seconds

    with Etcd(fsync=True) as etcd, new_member(lab, "", etcd.settings) as first, connected([first]):
        copy_worker(etcd, 0, range(1, taken))
        return statistics.median(join(etcd) for _ in range(lab.size(5, quick=1)))


def measure(lab: Lab) -> Result:
    """worker ids from etcd: an ID's cost, a fleet, the first ID, and etcd's writes"""
    cost = cost_ns(lab)
    without_ns, with_ns = cost.values()
    ids_per_second, writes_per_second = run_fleet(lab)
    first_ms = first_id_seconds(lab, taken=1000) * 1000

    rows = [
        *([f"ns an ID, {key.name}", f"{ns:.1f}"] for key, ns in cost.items()),
        ["First ID with 1,000 ids taken, ms", f"{first_ms:,.0f}"],
        ["etcd's writes a second, for each busy worker", f"{writes_per_second:.3f}"],
    ]
    return Result(
        [Table(["", "Measured"], rows)],
        [
            at_most("An ID's time with the registry, to that without", with_ns / without_ns, 1.05),
            at_least(f"IDs a second of {FLEET_SIZE} servers", ids_per_second, 1e6, "{:,.0f}"),
            at_most("The first ID, with 1,000 ids taken", first_ms, 1000, "{:,.0f} ms"),
        ],
    )
