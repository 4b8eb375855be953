"""Writes to a key that has kept its sequence, so that each ID is noted for currval."""

from harness.database import Connection, Database

from ..backends import time_query
from ..lab import Lab
from ..report import Result, Table, at_least, at_most
from ..rounds import in_turn, paired_ratio

SCHEMA = """
    CREATE TABLE adopted (id bigserial PRIMARY KEY, n integer);
    CREATE TABLE counted (id bigserial PRIMARY KEY, n integer);
    SELECT FROM snowflake_adopt('adopted', 'id');
"""


def write(connection: Connection, statement: str) -> float:
    connection.execute("TRUNCATE adopted, counted")
    connection.execute("CHECKPOINT")
    return time_query(connection, statement)


def first_row(database: Database, table: str) -> float:
    with database.connect() as connection:
        return time_query(connection, f"INSERT INTO {table} DEFAULT VALUES")


def measure(lab: Lab) -> Result:
    """INSERT and COPY into an adopted key"""
    rows = lab.size(300_000, quick=10_000)
    file = lab.server.directory / "adopted.txt"
    database = lab.server.create_database("adopted_key")
    database.sql(f"{SCHEMA} COPY (SELECT generate_series(1, {rows})) TO '{file}'")
    statements = {
        "`INSERT`": f"INSERT INTO {{}} (n) SELECT generate_series(1, {rows})",
        "`COPY`": f"COPY {{}} (n) FROM '{file}'",
    }

    speeds = {}
    with database.connect() as connection:
        for name, statement in statements.items():
            turns = [statement.format(table) for table in ("counted", "adopted")]
            samples = in_turn(turns, lambda turn: write(connection, turn), lab.size(9, quick=1))
            speeds[name] = paired_ratio(*samples.values())
    firsts = in_turn(
        ["adopted", "counted"], lambda table: first_row(database, table), lab.size(45, quick=1)
    )
    first = paired_ratio(*firsts.values())
    return Result(
        [Table(["", "Speed"], [[name, f"{speed:.2f}×"] for name, speed in speeds.items()])],
        [
            *(
                at_least(f"{name} into an adopted key: speed, to `bigserial`'s", speed, 1)
                for name, speed in speeds.items()
            ),
            at_most("A connection's first row: time, to `bigserial`'s", first, 3),
        ],
    )
