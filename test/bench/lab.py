"""The servers of one run, and the keys that they can make. Each is set up when first needed."""

import contextlib
import functools
import secrets
import shutil
from pathlib import Path
from typing import TypeVar

import psycopg
from harness import CHECKOUT, Database, Installation, Server, make, run
from harness.conda import conda_environment
from harness.server import Settings
from psycopg.conninfo import make_conninfo
from psycopg.sql import SQL

from .keys import WIDE_LAYOUT, Key

T = TypeVar("T")

SETTINGS: Settings = {
    "fsync": "on",
    "shared_buffers": "1GB",
    "wal_keep_size": None,
    # No checkpoint, vacuum or compilation may fall on one peer and spare another.
    "max_wal_size": "8GB",
    "checkpoint_timeout": "1h",
    "autovacuum": "off",
    "jit": "off",
}


class Lab(contextlib.ExitStack):
    """Use as `with Lab(...) as lab`: all that it has started ends with the block."""

    def __init__(self, installation: Installation, quick: bool, pgedge: str | None) -> None:
        super().__init__()
        self.installation = installation
        self.quick = quick
        self._pgedge = [self._pgedge_key(pgedge)] if pgedge else []

    def size(self, full: T, *, quick: T) -> T:
        return quick if self.quick else full

    def new_server(
        self, settings: Settings | None = None, installation: Installation | None = None
    ) -> Server:
        """A started server, to be used in a `with` block."""
        server = Server(
            {**SETTINGS, **(settings or {})},
            installation=installation or self.installation,
            real_clock=True,
        )
        return server.init("--wal-segsize=16").start()

    @functools.cached_property
    def server(self) -> Server:
        return self.enter_context(self.new_server())

    @functools.cached_property
    def database(self) -> Database:
        database = self.server.create_database("bench", worker_id=1)
        database.sql(Path(__file__).with_name("peers.sql").read_text())
        return database

    def _key(self, name: str, expression: str, sql_type: str = "bigint") -> Key:
        return Key(name, expression, self.server.conninfo(self.database.name), sql_type)

    @property
    def snowflake(self) -> Key:
        return self._key("snowflake, default layout", "snowflake_nextval()")

    @property
    def wide_argument(self) -> Key:
        return self._key("snowflake, wide argument", f"snowflake_nextval('{WIDE_LAYOUT}')")

    @functools.cached_property
    def wide(self) -> Key:
        database = self.server.create_database("wide", worker_id=2)
        database.sql(f"ALTER DATABASE wide SET snowflake.layout = '{WIDE_LAYOUT}'")
        return Key("snowflake, wide layout", "snowflake_nextval()", self.server.conninfo("wide"))

    @functools.cached_property
    def eight_ids(self) -> Key:
        database = self.server.create_database("eight", worker_id=8)
        database.sql("ALTER DATABASE eight SET snowflake.worker_count = 8")
        return Key("snowflake, 8 worker ids", "snowflake_nextval()", self.server.conninfo("eight"))

    @property
    def nextval(self) -> Key:
        return self._key("nextval (bigserial)", "nextval('plain_sequence')")

    @functools.cached_property
    def limit(self) -> Key:
        """Built by PGXS, as the extension is, but in the server's temporary folder."""
        library = self.server.directory / "limit.so"
        pg_config = self.installation.pg_config
        pgxs = run(pg_config, "--pgxs").stdout.strip()
        make(
            *(f"--file={pgxs}", f"PGXS={pgxs}", f"PG_CONFIG={pg_config}", "MODULES=limit"),
            *(f"VPATH={Path(__file__).parent}", f"PG_CXXFLAGS=-std=c++20 -I{CHECKOUT / 'src'}"),
            library.name,
            cwd=library.parent,
            env=self.installation.env,
        )
        create = SQL("CREATE FUNCTION bench_limit() RETURNS bigint AS {} LANGUAGE c")
        self.database.sql(create.format(str(library)))
        return self._key("a clock read and a swap", "bench_limit()")

    @functools.cached_property
    def primary_keys(self) -> list[Key]:
        """Ours and nextval, then the other peers that can fill a primary key."""
        return [
            self.snowflake,
            self.nextval,
            *self._pgedge,
            self._key("PL/pgSQL Snowflake", "plpgsql_snowflake()"),
            *self._uuidv7(),
            self._key("gen_random_uuid", "gen_random_uuid()", "uuid"),
        ]

    @property
    def insert_round(self) -> list[Key]:
        """The targets for inserts ask for a finer comparison, so their two keys get more turns."""
        return self.primary_keys + self.size(2, quick=0) * [self.snowflake, self.nextval]

    def _uuidv7(self) -> list[Key]:
        if self.installation.major >= 18:
            return [self._key("uuidv7", "uuidv7()", "uuid")]
        if shutil.which("micromamba") is None:
            return []
        prefix = conda_environment("postgresql18", "postgresql=18")
        server = self.enter_context(self.new_server({}, Installation(prefix / "bin/pg_config")))
        return [Key("uuidv7, on PostgreSQL 18", "uuidv7()", server.conninfo(), "uuid")]

    def _pgedge_key(self, conninfo: str) -> Key:
        """That server is not ours, so all that we make there is in one new database."""
        name = f"snowflake_bench_{secrets.token_hex(4)}"
        key = Key("pgEdge snowflake", "snowflake.nextval()", make_conninfo(conninfo, dbname=name))
        with contextlib.ExitStack() as undo:
            admin = undo.enter_context(psycopg.connect(conninfo, autocommit=True))
            admin.execute(f"CREATE DATABASE {name}")
            undo.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
            admin.execute(f"ALTER DATABASE {name} SET snowflake.node = 1")
            admin.execute(f"ALTER DATABASE {name} SET jit = off")
            with key.connect() as connection:
                connection.execute("CREATE EXTENSION snowflake")
                connection.execute(f"SELECT {key.expression}")
            self.enter_context(undo.pop_all())
        return key
