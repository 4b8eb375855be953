"""The ways of making a key that are compared."""

import contextlib
from dataclasses import dataclass
from typing import Iterator

import psycopg
from harness.database import Connection

from .chart import Bar

# Its sequence is never spent, so it shows what an ID costs.
WIDE_LAYOUT = "worker_bits=6 sequence_bits=16"


@dataclass(frozen=True)
class Key:
    name: str
    expression: str
    conninfo: str
    sql_type: str = "bigint"

    def connect(self) -> Connection:
        return psycopg.connect(self.conninfo, autocommit=True, prepare_threshold=None)

    def count_query(self, calls: int) -> str:
        """In FROM, generate_series would store its rows first, and that would hide the calls."""
        return f"SELECT count({self.expression}) FROM (SELECT generate_series(1, {calls})) g"

    @property
    def table(self) -> str:
        return '"' + self.name.replace('"', '""') + '"'

    @contextlib.contextmanager
    def new_table(self) -> Iterator[None]:
        """For the length of the block, `table` exists and has this as its primary key."""
        key = f"id {self.sql_type} PRIMARY KEY DEFAULT {self.expression}"
        with self.connect() as connection:
            connection.execute(f"CREATE TABLE {self.table} ({key}, n integer)")
            yield
            connection.execute(f"DROP TABLE {self.table}")

    def bulk_insert(self, rows: int) -> str:
        return f"INSERT INTO {self.table} (n) SELECT generate_series(1, {rows})"

    @property
    def single_insert(self) -> str:
        return f"INSERT INTO {self.table} (n) VALUES (1)"

    def bar(self, value: float) -> Bar:
        return Bar(self.name, value, ours=self.expression.startswith("snowflake_"))
