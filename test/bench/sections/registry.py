"""What it costs to take worker ids from a registry."""

import contextlib
import json
import re
import statistics
import time
from typing import Iterator, Mapping, Sequence

from harness.etcd import PREFIX, Etcd
from harness.server import Settings
from harness.stores import PostgresStore, Store
from harness.zookeeper import ZooKeeper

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


def cost_ns(lab: Lab, stores: Mapping[str, Store]) -> list[float]:
    """With no registry, and then with each store."""
    calls = lab.size(1_000_000, quick=10_000)
    sources: dict[str, Settings] = {"none": {"snowflake.worker_id": 1}}
    sources.update({name: store.settings for name, store in stores.items()})
    with contextlib.ExitStack() as fleet:
        keys = [
            fleet.enter_context(new_member(lab, name, {"snowflake.layout": WIDE_LAYOUT, **source}))
            for name, source in sources.items()
        ]
        seconds = medians(time_calls(keys, calls, lab.size(41, quick=1)))
    return [seconds[key] / calls * 1e9 for key in keys]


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


def take_ids(store: Store, worker_ids: Sequence[int]) -> None:
    """Make these ids look as worker 0's live server has made its own."""
    if isinstance(store, Etcd):
        copy_worker(store, 0, worker_ids)
    elif isinstance(store, ZooKeeper):
        with store.client() as client:
            record, _ = client.get(f"{PREFIX}0")
            for worker_id in worker_ids:
                client.ensure_path(f"{PREFIX}{worker_id}/alive")
                client.set(f"{PREFIX}{worker_id}", record)
    else:
        store.database.sql(
            "INSERT INTO snowflake_registry SELECT %s || id, record, lease, alive_until"
            " FROM snowflake_registry, unnest(%s::int[]) id WHERE key = %s",
            [PREFIX, list(worker_ids), f"{PREFIX}0"],
        )


def first_id_ms(lab: Lab, store: Store, taken: int) -> float:
    """On a new server, which must start its background worker and find a free id."""

    def join() -> float:
        with new_member(lab, "", store.settings) as key, key.connect() as connection:
            seconds = time_query(connection, f"SELECT {key.expression}")
            [(worker_id,)] = connection.execute("SELECT worker_id FROM snowflake_status")
        if worker_id < taken:
            raise AssertionError(f"worker id {worker_id} was meant to be taken")
        return seconds

    with new_member(lab, "", store.settings) as first, connected([first]):
        take_ids(store, range(1, taken))
        return statistics.median(join() for _ in range(lab.size(5, quick=1))) * 1000


@contextlib.contextmanager
def empty_stores() -> Iterator[dict[str, Store]]:
    with PostgresStore(fsync=True) as postgres, Etcd(fsync=True) as etcd:
        with ZooKeeper(fsync=True) as zookeeper:
            yield {"PostgreSQL": postgres, "etcd": etcd, "ZooKeeper": zookeeper}


def measure(lab: Lab) -> Result:
    """worker ids from each store: an ID's cost, the first ID, a fleet, and etcd's writes"""
    taken = lab.size(1000, quick=20)
    with empty_stores() as stores:
        first_ms = [first_id_ms(lab, store, taken) for store in stores.values()]
    # Those stores have no id left that fits the wide layout.
    with empty_stores() as stores:
        without_ns, *with_ns = cost_ns(lab, stores)
    ids_per_second, writes_per_second = run_fleet(lab)

    rows = [["None", f"{without_ns:.1f}", ""]]
    rows += [[name, f"{ns:.1f}", f"{ms:,.0f}"] for name, ns, ms in zip(stores, with_ns, first_ms)]
    writes = [["etcd's writes a second, for each busy worker", f"{writes_per_second:.3f}"]]
    slowest = max(with_ns) / without_ns
    return Result(
        [Table(["Store", "ns an ID", f"First ID with {taken:,} ids taken, ms"], rows)],
        [
            at_most("An ID's time with any store, to that with none", slowest, 1.05),
            at_least(f"IDs a second of {FLEET_SIZE} servers", ids_per_second, 1e6, "{:,.0f}"),
            at_most("The first ID, with any store", max(first_ms), 1000, "{:,.0f} ms"),
        ],
        details=[Table(["", "Measured"], writes)],
    )
