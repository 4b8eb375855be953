"""The set-up of docs/failover.md, under a real Patroni."""

import contextlib
import os
import signal

import psycopg
import pytest
import yaml
from harness import code_block, free_port, run, scratch_directory, wait_until
from harness.ledger import worker_of
from harness.process import background, give_to_server_user

pytestmark = pytest.mark.timeout(600)

INSERT = "INSERT INTO orders SELECT FROM generate_series(1, 5000) RETURNING id"


class Member:
    def __init__(self, name, etcd, installation, worker_id):
        self.name = name
        self.worker_id = worker_id
        self.directory = scratch_directory()
        self.configuration = self.directory / "patroni.yml"
        self._running = contextlib.ExitStack()

        shared = yaml.safe_load(code_block("docs/failover.md", "Patroni", "yaml"))
        if worker_id is not None:
            shared["postgresql"]["parameters"] = {"snowflake.worker_id": worker_id}
        shared["postgresql"]["parameters"] |= {
            "snowflake.etcd_endpoints": etcd.endpoints,
            "unix_socket_directories": "",
            "wal_keep_size": "256MB",
        }
        shared["postgresql"]["use_pg_rewind"] = True
        shared["maximum_lag_on_failover"] = 2**30
        self.port = free_port()
        api, database = f"127.0.0.1:{free_port()}", f"127.0.0.1:{self.port}"
        own = {
            "scope": "shop",
            "name": name,
            "etcd3": {"host": etcd.endpoints.removeprefix("http://")},
            "restapi": {"listen": api, "connect_address": api},
            "watchdog": {"mode": "off"},
            "bootstrap": {
                "dcs": {"ttl": 20, "loop_wait": 1, "retry_timeout": 9, **shared},
                "initdb": ["data-checksums", "no-sync", {"auth": "trust"}],
            },
            "postgresql": {
                "listen": database,
                "connect_address": database,
                "data_dir": str(self.directory / "data"),
                "bin_dir": str(installation.bindir),
                "pgpass": str(self.directory / "pgpass"),
                "basebackup": [{"checkpoint": "fast"}, "no-sync"],
                "authentication": {
                    "superuser": {"username": "postgres"},
                    "replication": {"username": "replicator"},
                },
            },
        }
        self.configuration.write_text(yaml.safe_dump(own))
        give_to_server_user(self.directory)

    def start(self):
        in_its_folder = ("env", f"--chdir={self.directory}")
        self._running.enter_context(background(*in_its_folder, "patroni", self.configuration))

    def crash(self):
        self._running.close()
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            pid_file = self.directory / "data/postmaster.pid"
            os.kill(int(pid_file.read_text().split()[0]), signal.SIGQUIT)

    def sql(self, query, **options):
        address = {"host": "127.0.0.1", "port": self.port, "user": "postgres"}
        with psycopg.connect(**address, **options, autocommit=True) as connection:
            cursor = connection.execute(query)
            return [row[0] for row in cursor] if cursor.description else []

    def wait_for(self, condition):
        def holds():
            with contextlib.suppress(psycopg.OperationalError, psycopg.errors.UndefinedTable):
                return self.sql(f"SELECT {condition}") == [True]

        wait_until(holds, timeout_seconds=180)

    def control(self, *arguments, expected):
        command = ("patronictl", "-c", self.configuration, *arguments, "--force")
        wait_until(lambda: expected in run(*command, check=False).stdout)

    def take_over(self):
        self.control("switchover", f"--candidate={self.name}", expected="Successfully")
        return self.first_id_once_promoted()

    def first_id_once_promoted(self):
        self.wait_for("NOT pg_is_in_recovery()")
        return self.sql("SELECT snowflake_nextval()", options="-c statement_timeout=2s")


@pytest.fixture(params=[None, 42], ids=["registry", "one_worker_id"])
def members(request, etcd, installation):
    pair = [Member(name, etcd, installation, request.param) for name in ("first", "second")]
    yield pair
    for member in pair:
        member.crash()


def test_a_crash_failover_a_rewind_and_a_rebuilt_member(members):
    first, second = members
    first.start()
    first.wait_for("NOT pg_is_in_recovery()")
    first.sql("CREATE EXTENSION snowflake")
    first.sql("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    second.start()
    first.wait_for("state = 'streaming' FROM pg_stat_replication")
    before = first.sql(INSERT)
    second.wait_for("count(*) = 5000 FROM orders")

    # Rows that the standby never gets, so that the old primary has to be rewound.
    [sender] = first.sql("SELECT pid FROM pg_stat_replication")
    os.kill(sender, signal.SIGSTOP)
    before += first.sql(INSERT)
    first.sql("CHECKPOINT")
    first.crash()
    os.kill(sender, signal.SIGKILL)

    during = second.first_id_once_promoted() + second.sql(INSERT)
    assert second.sql("SELECT count(*) FROM orders") == [10_000]
    assert {*map(worker_of, before)}.isdisjoint(map(worker_of, during)) == (not first.worker_id)

    second.sql("CHECKPOINT")
    first.start()
    first.wait_for(f"pg_is_in_recovery() AND max(id) = {max(during)} FROM orders")
    assert (first.directory / "data/backup_label.old").read_text().count("pg_rewind") == 1

    after = first.take_over() + first.sql(INSERT)

    first_built = (second.directory / "data/backup_label.old").stat().st_mtime_ns
    first.control("reinit", "shop", "second", "--wait", expected="completed")
    second.wait_for(f"pg_is_in_recovery() AND max(id) = {max(after)} FROM orders")
    assert (second.directory / "data/backup_label.old").stat().st_mtime_ns > first_built
    rebuilt = second.take_over() + second.sql(INSERT)

    every_id = before + during + after + rebuilt
    assert len(set(every_id)) == len(every_id)
