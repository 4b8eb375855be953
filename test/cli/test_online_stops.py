"""An online run can be stopped anywhere, and then be finished or aborted."""

import contextlib
import signal
import time

import psycopg
import pytest
import workload
from harness import raises_sqlstate
from program import (
    SHOP,
    adopt,
    after_locking_run,
    assert_no_trace,
    assert_same,
    assert_sound,
    contents,
    copy_of,
    dump,
    read_until,
    started,
    stop_before,
)

KEY_TYPE = "SELECT pg_typeof(min(id))::text FROM orders"


def crash(server, db):
    server.restart("immediate")
    for (name,) in db.sql("SELECT gid FROM pg_prepared_xacts"):
        with contextlib.suppress(psycopg.Error):  # a new transaction's own client may be quicker
            db.sql(f"COMMIT PREPARED '{name}'")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["kill", "crash"])
def test_a_stop_in_every_kind_of_step_under_load(new_server, chance, how):
    server = new_server({"max_prepared_transactions": 10, "wal_keep_size": "1GB"})
    db = server.create_database()
    db.sql(workload.SCHEMA)
    standby = server.standby()
    stopped_in = set()

    def run_to_a_new_step():
        with started(db, "--online", "--batch-time=1", *workload.ARGUMENTS) as run:
            output = ""
            for line in run.stdout:
                output += line
                step = line.partition(": ")[2].partition(" public.")[0]
                if line.startswith("step ") and step not in stopped_in:
                    stopped_in.add(step)
                    time.sleep(chance.random() / 50)
                    run.kill() if how == "kill" else crash(server, db)
                    return True
            assert run.wait() == 0, output
        return False

    with workload.clients(db, chance.random(), may_crash=how == "crash"):
        while run_to_a_new_step():
            pass
    assert len(stopped_in) >= 9 and db.value(KEY_TYPE) == "bigint"
    assert_sound(db)
    standby.catch_up(server)
    assert db.on(standby).sql(workload.DIFFERENCES) == []
    assert_sound(db.on(standby))


@pytest.mark.slow
@pytest.mark.parametrize("action", ["copy", "index", "catch_up", "swap"])
def test_abort_leaves_no_trace(db, action):
    db.sql(SHOP.format(rows=500))
    relations = "SELECT oid, relfilenode FROM pg_class ORDER BY 1"
    before = contents(db), db.sql(relations)
    stop_before(db, action)
    assert dump(db).splitlines() == before[0][: len(dump(db).splitlines())]
    assert "An online run has begun" in adopt(db, check=False).stderr
    assert adopt(db, "--abort").stdout.endswith("Aborted.\n")
    assert (contents(db), db.sql(relations)) == before
    assert_no_trace(db)


def test_an_interrupt_and_a_second_run(db):
    db.sql(SHOP.format(rows=500))
    expected = after_locking_run(db)
    with db.connect(application_name="report") as old_snapshot, old_snapshot.transaction():
        old_snapshot.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with started(db, "--online") as run:
            read_until(run, "waiting for the snapshot of")
            second = adopt(db, "--online", check=False)
            assert second.returncode == 2 and "another adoption is running" in second.stderr
            run.send_signal(signal.SIGINT)
            assert run.wait() == 130
    assert "copy table" not in adopt(db, "--online").stdout
    assert_same(contents(db), expected)


@pytest.mark.slow
def test_the_copy_goes_on_after_a_failover(server):
    db = server.create_database()
    db.sql("CREATE TABLE orders (id serial); INSERT INTO orders SELECT generate_series(1, 20000)")
    standby = server.standby()
    stop_before(db, "copy")
    copied = db.value("SELECT rows FROM snowflake_internal.copy_rows('orders', 0)")
    db.sql("DELETE FROM orders WHERE id = 1")
    standby.catch_up(server)
    server.stop("immediate")
    standby.promote()
    db = db.on(standby)
    assert 0 < copied < 20000 and f"copied {20000 - copied} rows" in adopt(db, "--online").stdout
    assert db.sql("SELECT count(*), min(id) FROM orders") == [(19999, 2)]
    assert_sound(db)


@pytest.mark.slow
def test_a_crash_empties_an_unlogged_table_and_its_copy(server):
    db = server.create_database()
    db.sql("CREATE UNLOGGED TABLE orders (id serial PRIMARY KEY); INSERT INTO orders VALUES (1)")
    stop_before(db, "swap")
    server.restart("immediate")
    db.sql("INSERT INTO orders VALUES (2)")
    adopt(db, "--online")
    assert db.sql("TABLE orders") == [(2,)]
    server.restart("immediate")
    assert db.sql("SELECT FROM orders WHERE id = 2") == []


@pytest.mark.every_version
@pytest.mark.parametrize(
    "statement, sqlstate",
    [
        ("SELECT 1 / 0", "22012"),
        ("SELECT", "55000"),
        ("ALTER TABLE {t} ALTER id TYPE float8", "55000"),
        ("ALTER TABLE {t} ALTER id TYPE bigint, ADD more text", "55000"),
        ("ALTER TABLE {t} ALTER id TYPE bigint; CREATE INDEX ON {t} (note)", "55000"),
        (
            """ALTER TABLE {t} ALTER id TYPE bigint;
            DROP INDEX public.by_id; CREATE INDEX by_id ON {t} (id DESC)""",
            "55000",
        ),
        ("ALTER TABLE {t} ALTER id TYPE bigint; INSERT INTO {t} DEFAULT VALUES", "55006"),
    ],
    ids=["error", "narrow", "other type", "more columns", "more indexes", "other index", "written"],
)
def test_a_swap_whose_plan_goes_wrong_changes_nothing(ready, statement, sqlstate):
    swap = "SELECT snowflake_internal.swap_storage('{orders}', '{}', %s)"
    with raises_sqlstate(sqlstate):
        ready.sql(swap, [statement.format(t="public.orders")])
    assert ready.sql("SELECT id, pg_typeof(id)::text FROM orders") == [(1, "integer")]
    ready.sql(swap, ["ALTER TABLE public.orders ALTER id TYPE bigint"])
    assert ready.sql("SELECT id, pg_typeof(id)::text FROM orders") == [(1, "bigint")]


@pytest.fixture
def ready(db):
    db.sql(
        """CREATE TABLE orders (id serial, note text); CREATE INDEX by_id ON orders (id);
        INSERT INTO orders DEFAULT VALUES"""
    )
    stop_before(db, "swap")
    return db


@pytest.mark.slow
def test_a_stop_between_swaps_leaves_a_schema_that_works(db):
    for number in range(8):
        db.sql(f"CREATE TABLE t{number} (id serial PRIMARY KEY, up int REFERENCES t0)")
        db.sql(f"INSERT INTO t{number} (up) VALUES (1)")
    expected = after_locking_run(db)
    swap = stop_before(db, "swap")[0][1]
    db.sql(f"SET lock_timeout = 500; {swap}")
    aborted = copy_of(db)
    adopt(aborted, "--abort")
    assert_no_trace(aborted)
    assert aborted.value("INSERT INTO t7 (up) VALUES (1) RETURNING id") == 2
    with raises_sqlstate("23503"):
        aborted.sql("DELETE FROM t0")
    adopt(db, "--online")
    assert_same(contents(db), expected)
