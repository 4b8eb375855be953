"""A registry in ZooKeeper: who may write it, and what can go wrong on the way there."""

import contextlib
import re
import socket
from pathlib import Path

import pytest
from harness import raises_sqlstate, wait_until
from harness.etcd import PREFIX, hold_port
from harness.fleet import NEXT_WORKER, cause_in_view, cause_of_refusal, next_worker, status, workers
from harness.zookeeper import ZooKeeper
from kazoo.exceptions import NoAuthError
from registry_processes import registry_worker_of


@pytest.fixture
def zookeeper():
    with ZooKeeper() as started:
        yield started


@pytest.mark.slow
def test_with_a_password_nobody_else_can_write(zookeeper, join):
    zookeeper.use_password("shop", "correct horse")
    db = join(zookeeper, lease_ttl="1min")
    assert next_worker(db) == 0
    with zookeeper.client() as stranger:
        assert stranger.get(f"{PREFIX}0")[0].startswith(b"snowflake/1 ")
        with pytest.raises(NoAuthError):
            stranger.set(f"{PREFIX}0", b"mine")
        with pytest.raises(NoAuthError):
            stranger.delete(f"{PREFIX}0/alive")
        with pytest.raises(NoAuthError):
            stranger.create(f"{PREFIX}1")

    zookeeper.password_file.write_text("wrong secret")
    other = join(zookeeper)
    assert "is denied; check the user and the password" in cause_of_refusal(other)
    zookeeper.password_file.write_text("correct horse\r\n")
    wait_until(lambda: status(other).state == "ready")
    assert next_worker(other) == 1
    assert not re.search("horse|wrong secret|ZOO_", db.server.log() + other.server.log())

    zookeeper.password_file.unlink()
    assert "could not read password file" in cause_in_view(db)


@pytest.mark.slow
def test_wrong_addresses_and_a_member_that_hangs(zookeeper, join):
    db = join(zookeeper, zookeeper_prefix="no/slash")
    assert "check the prefix" in cause_in_view(db)
    with hold_port() as closed:
        dead = zookeeper.endpoints_at(closed.getsockname()[1])
        db.server.configure({"snowflake.zookeeper_hosts": dead, "snowflake.zookeeper_prefix": "/"})
        assert f"could not connect to {dead}" in cause_in_view(db)
        db.server.configure({"snowflake.zookeeper_hosts": f" {dead}, localhost:{zookeeper.port}"})
        assert (next_worker(db), list(workers(db))) == (0, [0])

    # PostgreSQL's signal handlers must never run in the client's threads.
    pid = registry_worker_of(db.server)
    threads = [task for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)]
    masks = [re.search(r"SigBlk:\s*(\w+)", (task / "status").read_text())[1] for task in threads]
    assert masks and all(mask.startswith("fffffff") for mask in masks)

    zookeeper.members[0].freeze()
    assert "could not connect" in cause_in_view(db)
    with raises_sqlstate("57014"):
        db.sql("SET statement_timeout = 100; SELECT * FROM snowflake_workers")
    db.server.stop()
    assert "could not release worker id 0" in db.server.log()


@pytest.mark.slow
def test_members_that_hang_do_not_fail_the_first_call(zookeeper, join):
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        ports = [*(member.getsockname()[1] for member in silent), zookeeper.port]
        hosts = ",".join(map(zookeeper.endpoints_at, ports))
        for worker_id in range(3):  # the members are tried in a random order
            db = join(zookeeper, zookeeper_hosts=hosts, lease_ttl="1min")
            assert db.value(NEXT_WORKER) == worker_id
            assert "could not connect" not in db.server.log()


def test_hosts_with_a_password_are_refused_and_not_repeated(db):
    with db.connect() as connection, raises_sqlstate("22023") as error:
        connection.execute("LOAD 'snowflake'")
        connection.execute("ALTER SYSTEM SET snowflake.zookeeper_hosts = 'me:hunter2@127.0.0.1'")
    assert "zookeeper_password_file" in error.hint and "hunter2" not in error.message + error.detail
