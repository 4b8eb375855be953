"""One database of a test server."""

import subprocess
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Mapping, Sequence

import psycopg
from psycopg.abc import Query
from psycopg.rows import namedtuple_row

from .process import Argument

if TYPE_CHECKING:
    from .server import Server

Row = tuple[Any, ...]
Connection = psycopg.Connection[Row]
Parameters = Sequence[Any] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Database:
    """`sql` and `value` connect anew each time, so they see new settings and outlive restarts."""

    server: "Server"
    name: str

    def connect(self, user: str = "postgres", **options: Any) -> Connection:
        return self.server.connect(self.name, user, **options)

    def sql(self, query: Query, params: Parameters = None, user: str = "postgres") -> list[Row]:
        """The rows of the last statement. Several statements run in one transaction."""
        with self.connect(user) as connection:
            cursor = connection.execute(query, params)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description is not None else []

    def value(self, query: Query, params: Parameters = None, user: str = "postgres") -> Any:
        """The one column of the one row."""
        [(value,)] = self.sql(query, params, user)
        return value

    def named_rows(self, query: Query, user: str = "postgres") -> list[Any]:
        """Rows whose columns are attributes."""
        with self.connect(user, row_factory=namedtuple_row) as connection:
            return connection.execute(query).fetchall()

    def run(
        self, program: Argument, *arguments: Argument, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run a client program that connects to this database unless told otherwise."""
        env = {"PGDATABASE": self.name, **options.pop("env", {})}
        return self.server.run(program, *arguments, env=env, **options)

    def psql(self, script: str, user: str = "postgres") -> str:
        """Run a script as if it were pasted into psql, to its first error. Returns the rows."""
        flags = ("--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1")
        return self.run("psql", *flags, f"--username={user}", input=script).stdout

    def on(self, server: "Server") -> "Database":
        """The database of this name on a standby or a clone."""
        return Database(server, self.name)
