"""Many rows a statement, into a table with a primary key."""

import contextlib
from statistics import median
from typing import NamedTuple

from ..backends import connected, time_query
from ..chart import Panel
from ..keys import Key
from ..lab import Lab
from ..report import Result, Table, at_least
from ..rounds import in_turn, medians

INDEX_BYTES_AND_WAL_POSITION = """
    SELECT pg_indexes_size(%s::regclass), (pg_current_wal_insert_lsn() - '0/0')::bigint
"""


class Batch(NamedTuple):
    seconds: float
    wal_bytes: int
    index_bytes: int


def insert_batch(key: Key, rows: int) -> Batch:
    """After a checkpoint, each page that the batch touches goes into the WAL whole."""
    with connected([key]) as [connection]:
        connection.execute("CHECKPOINT")
        [(_, wal_start)] = connection.execute(INDEX_BYTES_AND_WAL_POSITION, [key.table])
        seconds = time_query(connection, key.bulk_insert(rows))
        [(index_bytes, wal_end)] = connection.execute(INDEX_BYTES_AND_WAL_POSITION, [key.table])
    return Batch(seconds, wal_end - wal_start, index_bytes)


def measure_speed(lab: Lab) -> Result:
    """a million rows in one INSERT"""
    rows = lab.size(1_000_000, quick=10_000)

    def fill_new_table(key: Key) -> float:
        with key.new_table():
            return insert_batch(key, rows).seconds

    samples = in_turn(lab.insert_round, fill_new_table, lab.size(5, quick=1))
    seconds = medians(samples)
    speed = {key: seconds[lab.nextval] / each for key, each in seconds.items()}
    figures = [[key.name, f"{rows / seconds[key]:,.0f}", f"{speed[key]:.2f}×"] for key in samples]
    ranges = [
        [key.name, *(f"{rows / each:,.0f}" for each in (max(turns), median(turns), min(turns)))]
        for key, turns in samples.items()
    ]
    return Result(
        [Table(["", "Rows a second", "Speed"], figures)],
        [at_least("Bulk insert: speed, to `bigserial`'s", speed[lab.snowflake], 1.25)],
        Panel(
            "Million rows a second, inserted in bulk into a primary key",
            [key.bar(rows / each / 1e6) for key, each in seconds.items()],
        ),
        details=[Table(["Rows a second", "Slowest", "Median", "Fastest"], ranges)],
    )


def measure_size(lab: Lab) -> Result:
    """index size and WAL at 1 and 10 million rows"""
    rows, batches = lab.size((1_000_000, 10), quick=(10_000, 2))
    with contextlib.ExitStack() as tables:
        for key in lab.primary_keys:
            tables.enter_context(key.new_table())
        samples = in_turn(lab.primary_keys, lambda key: insert_batch(key, rows), batches)

    def table_after(count: int) -> Table:
        totals = {
            key: (
                done[count - 1].index_bytes / 1e6,
                sum(batch.wal_bytes for batch in done[:count]) / 1e6,
            )
            for key, done in samples.items()
        }
        figures = [
            [key.name, *(f"{mb:,.1f} ({mb / of:.2f}×)" for mb, of in zip(own, totals[lab.nextval]))]
            for key, own in totals.items()
        ]
        return Table([f"{rows * count:,} rows", "Index, MB", "WAL, MB"], figures)

    return Result([table_after(batches)], details=[table_after(1)])
