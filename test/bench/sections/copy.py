"""COPY into a table whose key comes from its default."""

from pathlib import Path
from typing import NamedTuple

from ..backends import connected, time_query
from ..keys import Key
from ..lab import Lab
from ..report import Result, Table, at_least, at_most
from ..rounds import in_turn, medians_of

WAL_POSITION = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"

# The key's constraint, and the least speed that is aimed at, to bigserial's.
TABLES = {"a primary key": ("PRIMARY KEY", 1.1), "no index": ("", 1.5)}


class Load(NamedTuple):
    seconds: float
    wal_bytes: int


def load(key: Key, constraint: str, file: Path) -> Load:
    with connected([key]) as [connection]:
        connection.execute(
            f"CREATE TABLE copied (id bigint {constraint} DEFAULT {key.expression}, n integer)"
        )
        connection.execute("CHECKPOINT")
        [(wal_start,)] = connection.execute(WAL_POSITION)
        seconds = time_query(connection, f"COPY copied (n) FROM '{file}'")
        [(wal_end,)] = connection.execute(WAL_POSITION)
        connection.execute("DROP TABLE copied")
    return Load(seconds, wal_end - wal_start)


def measure(lab: Lab) -> Result:
    """half a million rows in one COPY, and its WAL"""
    rows = lab.size(500_000, quick=10_000)
    file = lab.server.directory / "rows.txt"
    lab.database.sql(f"COPY (SELECT generate_series(1, {rows})) TO '{file}'")

    ours, serial = keys = [lab.snowflake, lab.nextval]
    figures, targets = [], []
    for title, (constraint, least_speed) in TABLES.items():
        samples = in_turn(keys, lambda key: load(key, constraint, file), lab.size(11, quick=1))
        seconds = medians_of(samples, lambda each: each.seconds)
        wal = medians_of(samples, lambda each: each.wal_bytes)
        speed, wal_ratio = seconds[serial] / seconds[ours], wal[ours] / wal[serial]
        figures.append(
            [
                title,
                f"{rows / seconds[ours]:,.0f} ({speed:.2f}×)",
                f"{wal[ours] / 1e6:.1f} ({wal_ratio:.2f}×)",
            ]
        )
        targets += [
            at_least(f"COPY with {title}: speed, to `bigserial`'s", speed, least_speed),
            at_most(f"COPY with {title}: WAL, to `bigserial`'s", wal_ratio, 1),
        ]
    return Result([Table(["A table with", "Rows a second", "WAL, MB"], figures)], targets)
