"""Whether the time of snowflake_adopt grows with the rows, and no faster."""

from harness import Database

from ..backends import cpu_seconds, time_query
from ..lab import Lab
from ..report import Result, Table, at_most

SCHEMA = """
    CREATE TABLE orders AS SELECT id, id AS total FROM generate_series(1, {rows}) id;
    CREATE TABLE items AS SELECT id AS order_id FROM generate_series(1, {rows}, 10) id;
    ALTER TABLE orders ADD PRIMARY KEY (id);
    ALTER TABLE items ADD FOREIGN KEY (order_id) REFERENCES orders;
"""

ADOPT = "SELECT snowflake_adopt('orders', 'id')"

BY_HAND = """
    ALTER TABLE orders ALTER COLUMN id TYPE bigint;
    ALTER TABLE items ALTER COLUMN order_id TYPE bigint;
    ANALYZE orders, items
"""


def seconds(database: Database, query: str) -> tuple[float, float]:
    """Elapsed and processor time. The change is undone, so that the next finds the same tables."""
    database.sql("VACUUM ANALYZE")
    database.sql("CHECKPOINT")
    with database.connect() as connection, connection.transaction(force_rollback=True):
        return time_query(connection, query), cpu_seconds(connection)


def measure(lab: Lab) -> Result:
    """snowflake_adopt at 1 and 10 million rows"""
    sizes = lab.size((1_000_000, 10_000_000), quick=(1_000, 10_000))
    table, cpu_a_row = [], []
    # With no parallel workers, one backend's processor time is all of it.
    with lab.new_server({"max_parallel_workers": 0}) as server:
        for rows in sizes:
            database = server.create_database()
            database.sql(SCHEMA.format(rows=rows))
            elapsed, cpu = seconds(database, ADOPT)
            _, cpu_by_hand = seconds(database, BY_HAND)
            table.append(
                [f"{rows:,}", f"{elapsed:.1f} s", f"{cpu:.1f} s", f"{cpu / cpu_by_hand:.2f}×"]
            )
            cpu_a_row.append(cpu / rows)

    growth = cpu_a_row[1] / cpu_a_row[0]
    return Result(
        [Table(["Rows", "Elapsed", "Processor time", "Ratio to plain `ALTER TABLE`"], table)],
        [at_most("Processor time a row, at ten times the rows", growth, 1.25)],
    )
