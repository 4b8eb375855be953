"""docs/fleet.md, run as printed, and worker ids from the host's name."""

import math
import re
import time

import pytest
from harness import CHECKOUT, code_block, raises_sqlstate, run, settings_script, wait_until
from harness.fleet import next_id, next_worker, status
from harness.ledger import worker_of
from harness.stores import PostgresStore
from harness.zookeeper import ZooKeeper

PAGE = "docs/fleet.md"
OUTLASTS_A_RELOAD = "SELECT snowflake_nextval(), pg_advisory_lock(1), snowflake_nextval()"


def test_joining_the_registry_without_a_restart_and_taking_a_range(etcd, server):
    db = server.create_database(worker_id=None)
    setup, watching = settings_script(PAGE, "etcd"), code_block(PAGE, "Watching it")
    setup, replaced = re.subn(r"'http://[^']*'", f"'{etcd.endpoints}'", setup)
    assert replaced == 1
    db.psql(setup)
    wait_until(lambda: status(db).worker_source == "etcd")
    assert (status(db).state, status(db).worker_id, etcd.keys()) == ("ready", None, {})
    assert next_worker(db) == 0
    assert db.psql(watching).startswith("ready||0|")

    db.run(
        "sh", "-ec", code_block(PAGE, "From a configuration service", "sh"), env={"RANGE": "64-95"}
    )
    wait_until(lambda: next_worker(db) == 64)


def use_store(db, heading, store):
    setup, replaced = re.subn(
        rf"({store.address_setting} =\s+)'[^']*'",
        rf"\1'{store.endpoints}'",
        settings_script(PAGE, heading),
    )
    assert replaced == 1
    db.psql(setup)
    wait_until(lambda: status(db).worker_source == store.name)


@pytest.mark.slow
def test_moving_a_running_fleet_from_one_store_to_another(new_server, in_background):
    fleet = [new_server({"snowflake.worker_range": "0-511"}) for _ in range(2)]
    fleet = [server.create_database(worker_id=None) for server in fleet]
    with ZooKeeper() as old, PostgresStore() as new:
        for db in fleet:
            use_store(db, "ZooKeeper", old)
        ids = [[next_id(db)] for db in fleet]
        moving = True

        def keep_issuing(db, taken):
            while moving and db.server.running:
                taken.append(next_id(db))
                time.sleep(0.02)

        loads = [in_background(keep_issuing, *each) for each in zip(fleet, ids)]
        move = settings_script(PAGE, "Moving to another store")
        for db, taken in reversed(list(zip(fleet, ids))):
            # This statement still has the old range, in which the new store thinks id 0 free.
            with db.connect() as locker:
                locker.execute("SELECT pg_advisory_lock(1)")
                statement = in_background(db.sql, OUTLASTS_A_RELOAD)
                wait_until(lambda: db.sql("SELECT FROM pg_locks WHERE NOT granted AND objid = 1"))
                db.psql(re.sub("'host=[^']*'", f"'{new.endpoints}'", move))
                wait_until(lambda: worker_of(taken[-1]) >= 512)
            assert worker_of(statement.result()[0][-1]) == worker_of(taken[-1])
        moving = False
        for load in loads:
            load.result()
    assert [set(map(worker_of, taken)) for taken in ids] == [{0, 513}, {1, 512}]
    assert all(taken == sorted(set(taken)) for taken in ids)


def test_joining_a_registry_in_postgresql(server):
    db = server.create_database(worker_id=None)
    with PostgresStore() as store:
        use_store(db, "PostgreSQL", store)
        assert next_worker(db) == 0


def test_the_host_names_hash(new_server):
    server = new_server({"snowflake.worker_source": "hostname", "snowflake.worker_range": "32-63"})
    db = server.create_database(worker_id=None)
    expected = int(run("sh", "-ec", code_block(PAGE, "By host name", "sh")).stdout)
    assert next_worker(db) == expected
    assert (status(db).worker_source, status(db).worker_id) == ("hostname", expected)

    with raises_sqlstate("SF003") as error:
        db.sql("SELECT snowflake_nextval('js53')")
    assert "snowflake.worker_range" in error.hint
    assert next_worker(server.create_database(worker_id=7)) == 7

    server.configure({"snowflake.worker_range": None, "snowflake.layout": "js53"})
    assert next_worker(server.create_database(worker_id=None)) == expected % 16


def test_a_bad_range_is_refused(db):
    with db.connect() as connection, raises_sqlstate("22023") as error:
        connection.execute("LOAD 'snowflake'")
        connection.execute("ALTER SYSTEM SET snowflake.worker_range = '63-32'")
    assert '"32-63"' in error.detail


def test_the_odds_of_a_collision():
    rows = re.findall(r"^\| (\d+) \| (\S+)% \| (\S+)% \|$", (CHECKOUT / PAGE).read_text(), re.M)
    assert rows
    for hosts, *odds in rows:
        distinct = [math.perm(ids, int(hosts)) / ids ** int(hosts) for ids in (32, 1024)]
        assert odds == [f"{100 * (1 - chance):.1f}" for chance in distinct]


def test_a_stateful_sets_ordinal():
    command = code_block(PAGE, "From a StatefulSet's ordinal", "sh").strip()
    assert (
        run(
            "sh", "-ec", f"postgres() {{ echo $2; }}; {command}", env={"HOSTNAME": "my-db-11"}
        ).stdout
        == "snowflake.worker_id=43\n"
    )
