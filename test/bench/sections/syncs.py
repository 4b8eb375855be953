"""What the syncs of the state file and of the WAL cost a caller."""

import contextlib
import statistics
import time
from typing import Iterator

from harness import Server, wait_until
from harness.database import Connection
from harness.server import Settings
from harness.slow_disk import SlowDisk

from ..backends import connected, time_query
from ..keys import Key
from ..lab import Lab
from ..report import Result, Table, at_most
from ..rounds import in_turn, medians

# Two of these outlast the default safety_margin.
PAUSE_SECONDS = 0.55


@contextlib.contextmanager
def keys_on_slow_disk(lab: Lab, settings: Settings) -> Iterator[tuple[Key, Key, SlowDisk]]:
    """Ours and nextval, each with a table, on a server of their own."""
    with lab.new_server(settings) as server:
        disk = SlowDisk(server)
        database = server.create_database()
        database.sql("CREATE SEQUENCE plain_sequence")
        conninfo = server.conninfo(database.name)
        ours = Key("snowflake", "snowflake_nextval()", conninfo)
        serial = Key("bigserial", "nextval('plain_sequence')", conninfo)
        with ours.new_table(), serial.new_table():
            yield ours, serial, disk


def inserts_after_pauses(
    lab: Lab, settings: Settings, sync_seconds: float, rounds: int
) -> tuple[float, float]:
    with keys_on_slow_disk(lab, settings) as (ours, serial, disk):
        keys = [ours, serial]
        with connected(keys) as connections, disk.syncing_in(sync_seconds):
            of = dict(zip(keys, connections))

            def insert_after_pause(key: Key) -> float:
                time.sleep(PAUSE_SECONDS)
                return time_query(of[key], key.single_insert)

            in_turn(keys, insert_after_pause, rounds=1)  # a table's first row also makes its pages
            seconds = medians(in_turn(keys, insert_after_pause, rounds, rotate=False))
    return seconds[ours], seconds[serial]


def measure_pause(lab: Lab) -> Result:
    """one insert after a pause that outlasts the margin"""
    # Without the background worker, every pause is like one that is too long for it.
    unaided = {"snowflake.background_renewal": 0}
    cases: list[tuple[str, Settings, float, int]] = [
        ("Of 1.1 s", {}, 0, 21),
        ("Of 1.1 s, with syncs of 20 ms", {}, 0.02, 15),
        ("Beyond `background_renewal`, with syncs of 20 ms", unaided, 0.02, 3),
    ]
    rows, targets = [], []
    for name, settings, sync_seconds, rounds in cases:
        ours, serial = inserts_after_pauses(lab, settings, sync_seconds, lab.size(rounds, quick=1))
        rows.append([name, f"{ours * 1000:.2f}", f"{serial * 1000:.2f}", f"{ours / serial:.2f}×"])
        targets.append(at_most(f"After a pause: {name}", ours / serial, 1.15))
    return Result([Table(["Pause", "snowflake, ms", "`bigserial`, ms", "Ratio"], rows)], targets)


def times_of(connection: Connection, query: str, seconds: float) -> list[float]:
    """One query every 10 ms."""
    times: list[float] = []
    end = time.monotonic() + seconds
    while not times or time.monotonic() < end:
        times.append(time_query(connection, query))
        time.sleep(0.01)
    return times


def measure_slow_disk(lab: Lab) -> Result:
    """inserts with asynchronous commit, on a disk whose sync takes 700 ms"""
    rows = []
    with keys_on_slow_disk(lab, {"synchronous_commit": "off"}) as (ours, serial, disk):
        with ours.connect() as connection:
            queries = {"snowflake, plain": ours.single_insert}
            for key in (ours, serial):
                connection.execute(
                    f"CREATE FUNCTION add_{key.name}() RETURNS void LANGUAGE plpgsql"
                    f" AS $$ BEGIN {key.single_insert}; END $$"
                )
                queries[f"{key.name}, in a function"] = f"SELECT add_{key.name}()"
            for query in queries.values():
                connection.execute(query)

            with disk.syncing_in(lab.size(0.7, quick=0.01)):
                times_of(connection, ours.single_insert, lab.size(4, quick=0))  # to learn the disk
                for name, query in queries.items():
                    times = times_of(connection, query, lab.size(4, quick=0))
                    figures = (statistics.median(times), max(times))
                    rows.append([name, *(f"{seconds * 1000:.2f}" for seconds in figures)])
    return Result([Table(["Insert, with syncs of 700 ms", "Median, ms", "Longest, ms"], rows)])


def wal_syncs(server: Server) -> int:
    """A backend reports its syncs as it exits."""
    others = "SELECT FROM pg_stat_activity WHERE datname LIKE 'db%'"
    wait_until(lambda: not server.sql(others))
    time.sleep(1)
    if server.installation.major >= 18:
        return int(server.value("SELECT sum(fsyncs) FROM pg_stat_io WHERE object = 'wal'"))
    return int(server.value("SELECT wal_sync FROM pg_stat_wal"))


def measure_databases(lab: Lab) -> Result:
    """the WAL's syncs while 200 databases issue IDs"""
    count, seconds = lab.size((200, 5), quick=(2, 0.1))
    settings = {"max_connections": count + 10, "snowflake.worker_id": 1, "fsync": "off"}
    with lab.new_server(settings) as server:
        model = server.create_database("model", worker_id=None)
        model.sql("SELECT snowflake_nextval()")
        databases = [
            server.create_database(worker_id=None, extension=False, template=model.name)
            for _ in range(count)
        ]

        before = wal_syncs(server)
        with contextlib.ExitStack() as stack:
            connections = [stack.enter_context(each.connect()) for each in databases]

            def issue_for(duration: float) -> None:
                end = time.monotonic() + duration
                while time.monotonic() < end:
                    for connection in connections:
                        connection.execute("SELECT snowflake_nextval()")

            issue_for(seconds / 5)  # syncs are counted only while fsync is on
            server.configure({"fsync": "on"})
            issue_for(seconds)
            server.configure({"fsync": "off"})
        rate = (wal_syncs(server) - before) / seconds
    return Result(
        [Table(["Busy databases", "Syncs of the WAL a second"], [[str(count), f"{rate:.1f}"]])]
    )
