"""A registry in ZooKeeper: who may write it, and what can go wrong on the way there."""

import contextlib
import os
import re
import socket
from pathlib import Path

import pytest
from harness import code_block, raises_sqlstate, run, wait_until
from harness.etcd import PREFIX, hold_port
from harness.fleet import NEXT_WORKER, cause_in_view, cause_of_refusal, next_worker, status, workers
from harness.stores import Relay
from harness.zookeeper import ZooKeeper
from kazoo.exceptions import NoAuthError
from registry_processes import registry_worker_of
from registry_programs import use_test_resolver

CLOSE_SESSION = (-11).to_bytes(4, "big", signed=True)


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
def test_changing_the_password_as_the_manual_says(zookeeper, join, tmp_path):
    (tmp_path / "old").write_text("old horse\r\n")
    (tmp_path / "new").write_text("new horse")

    def accept(*files):
        script = code_block("docs/fleet.md", "Changing ZooKeeper's password", "sh")
        script = script.replace("zk1:2181", zookeeper.endpoints)
        path = f"{os.environ['PATH']}:/usr/share/zookeeper/bin"
        run("sh", "-ec", script, "accept", *files, env={"PATH": path}, cwd=tmp_path)

    def renews(db):
        granted_until = status(db).registry_until
        db.server.clock.step(1200)
        return wait_until(lambda: status(db).registry_until > granted_until)

    zookeeper.use_password("shop", "old horse")
    db = join(zookeeper, registry_grace="1h")
    assert next_worker(db) == 0

    # A file that is changed too early shows with no reload, and long before the grant runs out.
    zookeeper.password_file.write_text("new horse")
    wait_until(lambda: "is denied" in (status(db).detail or ""), timeout_seconds=20)
    assert "is denied" in db.server.log()

    zookeeper.use_password("shop", "old horse")
    laggard = join(zookeeper, registry_grace="1h")
    accept("old", "new")
    assert renews(db) and next_worker(laggard) == 1  # which makes a node with the old one alone

    zookeeper.password_file.write_text("new horse")
    accept("old", "new")
    accept("new")
    assert renews(db) and renews(laggard)
    assert (next_worker(db), next_worker(laggard)) == (0, 1)
    with zookeeper.client() as stranger:
        stranger.add_auth("digest", "shop:old horse")
        for node in ("0", "1"):
            with pytest.raises(NoAuthError):
                stranger.set(f"{PREFIX}{node}", b"mine")
        with pytest.raises(NoAuthError):
            stranger.create(f"{PREFIX}2")


@pytest.mark.slow
def test_a_member_that_hangs_does_not_hold_up_the_close_of_a_session(zookeeper, join):
    """The client waits for the member's answer, and must still be at it when the query is over."""
    with Relay(zookeeper) as relay, join(relay).connect() as connection:
        relay.swallows = lambda request: request.endswith(CLOSE_SESSION)
        connection.execute("TABLE snowflake_workers")
        assert len(os.listdir(f"/proc/{connection.info.backend_pid}/task")) > 1
        wait_until(lambda: len(os.listdir(f"/proc/{connection.info.backend_pid}/task")) == 1)


@pytest.mark.slow
def test_names_that_are_missing_or_take_for_ever_to_look_up_are_left_out(zookeeper, join):
    db = join(zookeeper, zookeeper_hosts=f"missing.test,hangs.test,{zookeeper.endpoints}")
    use_test_resolver(db.server)
    db.server.restart()
    assert next_worker(db) == 0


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
