"""A private PostgreSQL server."""

import itertools
import os
import shutil
import signal
import subprocess
from typing import Any, Mapping

import psycopg
from psycopg.abc import Query
from psycopg.conninfo import make_conninfo
from psycopg.sql import SQL, Identifier, Literal

from .checks import wait_until
from .clock import Clock
from .database import Connection, Database, Parameters, Row
from .installation import Installation, default_installation
from .process import Argument, free_port, give_to_server_user, run, server_user
from .scratch import scratch_directory

Settings = Mapping[str, object]

# Tests crash servers and never the machine, so they need not wait for the disk.
DEFAULT_SETTINGS: Settings = {
    "fsync": "off",
    "shared_buffers": "32MB",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "max_wal_size": "1GB",
    "wal_keep_size": "64MB",
    "wal_retrieve_retry_interval": "100ms",
}

STOP_SIGNALS = {"smart": signal.SIGTERM, "fast": signal.SIGINT, "immediate": signal.SIGQUIT}

# These write data directories, so they run as the servers' user.
SERVER_PROGRAMS = {"initdb", "pg_basebackup", "pg_ctl", "pg_resetwal", "pg_rewind", "pg_upgrade"}


class Server:
    """Use as `with Server().init().start() as server`, or through a fixture.

    It listens on a socket in its own folder, and with `tcp` on the loopback interface too.
    `clock` steps its wall clock, unless `real_clock` leaves the shim out, as a benchmark should.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        installation: Installation | None = None,
        tcp: bool = False,
        real_clock: bool = False,
    ) -> None:
        self.installation = installation or default_installation()
        self.directory = scratch_directory()
        self.data_directory = self.directory / "data"
        self.log_file = self.directory / "server.log"
        self.host = str(self.directory)
        self.port = free_port() if tcp else 5432
        self.settings = {**DEFAULT_SETTINGS, **(settings or {})}
        self.clock = Clock()
        self.postmaster_env = {} if real_clock else dict(self.clock.env)
        self.listen_addresses = "127.0.0.1" if tcp else ""
        self._postmaster: subprocess.Popen[bytes] | None = None
        self._copies: list[Server] = []
        self._numbers = itertools.count(1)
        self.log_file.touch()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    # Its life

    def init(self, *initdb_options: Argument, copy_of: "Server | None" = None) -> "Server":
        """Make an empty cluster, or copy a stopped one. Only options give it a new identity."""
        if initdb_options:
            self.installation.initdb(self.data_directory, *initdb_options)
        else:
            source = copy_of.data_directory if copy_of else self.installation.empty_cluster
            run("cp", "-a", source, self.data_directory)
        with open(self.data_directory / "postgresql.conf", "a") as configuration:
            configuration.write("include = 'test.conf'\n")
        self._write_settings()
        return self

    def start(self) -> "Server":
        """Start, and wait until connections are accepted."""
        assert not self.running, "the server is running already"
        self._write_settings()
        command = [str(self.installation.bindir / "postgres"), "-D", str(self.data_directory)]
        with open(self.log_file, "ab") as log:
            self._postmaster = subprocess.Popen(
                [*command, "-k", self.host, "-h", self.listen_addresses, "-p", str(self.port)],
                env={**os.environ, **self.postmaster_env},
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **server_user(),
            )
        self.wait_until_ready()
        return self

    def wait_until_ready(self) -> None:
        """Wait until a connection succeeds, as it does again after crash recovery."""

        def accepts_connections() -> bool:
            if not self.running:
                raise RuntimeError(f"the server has stopped:\n{self.log()}")
            ping = psycopg.pq.PGconn.ping(self.conninfo().encode())
            return ping == psycopg.pq.Ping.OK

        wait_until(accepts_connections)

    def stop(self, mode: str = "fast") -> None:
        """Stop in one of pg_ctl's modes, if running. "immediate" acts like a crash."""
        if self._postmaster is not None:
            self._postmaster.send_signal(STOP_SIGNALS[mode])
            self._postmaster.wait(timeout=120)

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def destroy(self) -> None:
        """Stop and remove this server, and the copies made of it."""
        for copy in self._copies:
            copy.destroy()
        self.stop("immediate")
        shutil.rmtree(self.directory, ignore_errors=True)

    @property
    def running(self) -> bool:
        return self._postmaster is not None and self._postmaster.poll() is None

    @property
    def pid(self) -> int:
        assert self._postmaster is not None
        return self._postmaster.pid

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    # Settings

    def configure(self, settings: Settings) -> None:
        """Change settings in the configuration file, where None removes one, and reload."""
        self.settings.update(settings)
        self._write_settings()
        if self.running:
            self.reload()

    def reload(self) -> None:
        """On return, the next statement of every connection sees the new settings."""
        before = self.value("SELECT pg_conf_load_time()")
        os.kill(self.pid, signal.SIGHUP)
        wait_until(lambda: bool(self.value("SELECT pg_conf_load_time()") != before))

    def _write_settings(self) -> None:
        path = self.data_directory / "test.conf"
        with open(path, "w") as file:
            for name, value in self.settings.items():
                if value is not None:
                    quoted = str(value).replace("\\", "\\\\").replace("'", "''")
                    file.write(f"{name} = '{quoted}'\n")
        give_to_server_user(path)

    # Clients

    def conninfo(self, db: str = "postgres", user: str = "postgres") -> str:
        return make_conninfo(host=self.host, port=self.port, dbname=db, user=user)

    def connect(self, db: str = "postgres", user: str = "postgres", **options: Any) -> Connection:
        """A psycopg connection, in autocommit mode unless the options say otherwise."""
        options = {"autocommit": True, "prepare_threshold": None, **options}
        return psycopg.connect(self.conninfo(db, user), **options)

    def sql(
        self, query: Query, params: Parameters = None, db: str = "postgres", user: str = "postgres"
    ) -> list[Row]:
        return Database(self, db).sql(query, params, user)

    def value(
        self, query: Query, params: Parameters = None, db: str = "postgres", user: str = "postgres"
    ) -> Any:
        return Database(self, db).value(query, params, user)

    @property
    def env(self) -> dict[str, str]:
        """What makes a client program connect to this server."""
        address = {"PGHOST": self.host, "PGPORT": str(self.port), "PGUSER": "postgres"}
        return {**self.installation.env, **address}

    def run(
        self, program: Argument, *arguments: Argument, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run psql, pg_dump or any other program against this server, in `directory`."""
        user = server_user() if program in SERVER_PROGRAMS else {}
        env = {**self.env, **options.pop("env", {})}
        options = {"cwd": self.directory, **user, **options}
        return run(program, *arguments, env=env, **options)

    def create_database(
        self,
        name: str | None = None,
        *,
        worker_id: int | None = 1,
        extension: bool = True,
        owner: str = "postgres",
        template: str = "template1",
    ) -> Database:
        """A database with its own worker id, in which the owner has created the extension."""
        database = Database(self, name or f"db{next(self._numbers)}")
        quoted = Identifier(database.name)
        create = SQL("CREATE DATABASE {} OWNER {} TEMPLATE {}")
        self.sql(create.format(quoted, Identifier(owner), Identifier(template)))
        if worker_id is not None:
            alter = SQL("ALTER DATABASE {} SET snowflake.worker_id = {}")
            self.sql(alter.format(quoted, Literal(worker_id)))
        if extension:
            database.sql("CREATE EXTENSION snowflake", user=owner)
        return database

    # Copies

    def clone(self, settings: Settings | None = None) -> "Server":
        """A base backup, not yet started. It has these settings, and a clock that is right."""
        copy = Server({**self.settings, **(settings or {})}, installation=self.installation)
        self._copies.append(copy)
        self.run("pg_basebackup", "--checkpoint=fast", "--no-sync", "-D", copy.data_directory)
        return copy

    def standby(self, settings: Settings | None = None, name: str = "standby") -> "Server":
        """A started streaming standby. `name` is for synchronous_standby_names."""
        return self.clone(settings).follow(self, name).start()

    def follow(self, primary: "Server", name: str = "standby") -> "Server":
        """Be a standby of `primary` from the next start."""
        source = make_conninfo(primary.conninfo(), application_name=name)
        self.configure({"primary_conninfo": source, "synchronous_standby_names": None})
        (self.data_directory / "standby.signal").touch()
        give_to_server_user(self.data_directory / "standby.signal")
        return self

    def catch_up(self, primary: "Server") -> None:
        """Wait until this standby has replayed all that `primary` has flushed."""
        lsn = primary.value("SELECT pg_current_wal_flush_lsn()::text")
        wait_until(lambda: self.sql("SELECT WHERE pg_last_wal_replay_lsn() >= %s::pg_lsn", [lsn]))

    def promote(self) -> None:
        self.sql("SELECT pg_promote(wait => false)")
        wait_until(lambda: not self.value("SELECT pg_is_in_recovery()"))
