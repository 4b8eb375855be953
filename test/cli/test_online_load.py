"""An online run beside other work: clients, long transactions, triggers, standbys, subscribers."""

import os
import pty
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import workload
from harness import wait_until
from program import (
    SHOP,
    adopt,
    assert_no_trace,
    assert_sound,
    finish,
    read_until,
    started,
    stop_before,
)
from psycopg.errors import LockNotAvailable, OperationalError

# The function is compiled and planned for an integer, in a connection that outlives the run.
STAMP = """
    CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql
        AS 'DECLARE key orders.id%TYPE := NEW.id; BEGIN NEW.note := key; RETURN NEW; END';
    CREATE TRIGGER stamp BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION stamp()
"""


@pytest.mark.every_version
def test_no_client_fails_and_every_snapshot_agrees_with_the_model(new_server, chance):
    server = new_server(
        {"max_prepared_transactions": 10, "wal_level": "minimal", "max_wal_senders": 0}
    )
    db = server.create_database()
    db.sql(workload.SCHEMA)
    with workload.clients(db, chance.random()):
        output = adopt(db, "--online", "--batch-time=1", *workload.ARGUMENTS).stdout
    assert output.count("copy table public.orders") == 1
    server.restart("immediate")
    assert db.sql(workload.DIFFERENCES) == []
    assert db.value("INSERT INTO orders DEFAULT VALUES RETURNING id") > 2**53
    assert_sound(db)


@pytest.mark.every_version
@pytest.mark.parametrize("arguments", [(), ("--online",)], ids=["locking", "online"])
def test_open_connections_compile_their_functions_afresh(db, arguments):
    db.sql(f"{SHOP.format(rows=1)}; {STAMP}")
    insert = "INSERT INTO orders DEFAULT VALUES RETURNING note"
    with db.connect() as connection:
        assert connection.execute(insert).fetchone() == ("2",)
        adopt(db, *arguments)
        assert int(connection.execute(insert).fetchone()[0]) > 2**53


def test_the_races_around_the_swap(db):
    pgxs = Path(db.run("/usr/bin/pg_config", "--pgxs").stdout.strip())
    tester = pgxs.parents[1] / "test/isolation/isolationtester"
    spec = Path(__file__).with_name("swap.spec")
    result = db.run(tester, db.server.conninfo(db.name), input=spec.read_text())
    assert result.stdout == spec.with_suffix(".out").read_text()


def test_it_stays_out_of_the_queue_behind_a_long_transaction(db):
    db.sql(SHOP.format(rows=10))
    with db.connect(application_name="report") as reader:
        reader.execute("BEGIN; TABLE items")
        with started(db, "--online") as run:
            waiting = read_until(run, "waiting for process")
            assert f"process {reader.info.backend_pid} (role postgres, report, in a" in waiting
            for _ in range(20):
                db.sql("BEGIN; LOCK items IN ROW EXCLUSIVE MODE NOWAIT")
            reader.execute("COMMIT")
            finish(run)


def test_each_partition_is_locked_within_the_one_time_limit(db):
    db.sql(
        """
        CREATE TABLE log (year int) PARTITION BY LIST (year);
        CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1)
        """
    )
    with db.connect() as reader:
        reader.execute("BEGIN; TABLE log_1")
        with pytest.raises(LockNotAvailable, match="LOCK TABLE ONLY public.log_1 "):
            db.sql(
                """SET lock_timeout = 20;
                SELECT snowflake_internal.lock_briefly('{log}', 'ACCESS EXCLUSIVE')"""
            )


def test_the_planner_has_statistics_straight_after_the_swap(db):
    db.sql(SHOP.format(rows=500))
    swap = stop_before(db, "swap")[0][1]
    db.sql(f"SET lock_timeout = 500; {swap}")
    assert db.value("SELECT reltuples FROM pg_class WHERE relname = 'orders'") == 500
    bounds = "SELECT histogram_bounds::text FROM pg_stats WHERE attname = 'order_id'"
    assert db.value(bounds).endswith(",500}")


@pytest.mark.slow
@pytest.mark.every_version
@pytest.mark.parametrize("feedback", ["on", "off"])
def test_an_old_snapshot_on_a_standby_reads_its_rows_or_is_ended(server, feedback):
    db = server.create_database()
    db.sql(SHOP.format(rows=10))
    standby = server.standby({"hot_standby_feedback": feedback, "max_standby_streaming_delay": 0})
    standby.catch_up(server)
    with db.on(standby).connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        if feedback == "on":
            wait_until(lambda: db.value("SELECT count(backend_xmin) FROM pg_stat_replication"))
            with started(db, "--online") as run:
                read_until(run, "waiting for the snapshot")
                assert reader.execute("SELECT count(*) FROM orders").fetchone() == (10,)
                reader.close()
                standby.reload()  # has it send feedback at once
                finish(run)
        else:
            start = db.value("SELECT pg_current_wal_lsn()::text")
            adopt(db, "--online")
            standby.catch_up(server)
            # Pruning the catalogs may end the snapshot too, but only this record is sure to.
            folder = db.value("SHOW data_directory")
            wal = db.run("pg_waldump", f"--path={folder}", f"--start={start}", check=False)
            assert "REUSE_PAGE" in wal.stdout
            with pytest.raises(OperationalError):
                reader.execute("SELECT count(*) FROM orders")
            assert "conflict with recovery" in standby.log()
            reader.close()


@pytest.mark.slow
@pytest.mark.every_version
def test_logical_decoding_sees_only_the_application(new_server):
    db = new_server({"wal_level": "logical"}).create_database()
    db.sql(f"{SHOP.format(rows=10)}; ALTER TABLE orders ALTER note SET STORAGE EXTERNAL")
    db.sql("SELECT pg_create_logical_replication_slot('feed', 'test_decoding')")
    write = "UPDATE orders SET note = repeat('x', 9000) WHERE id = 1"
    for action in ("copy", "swap"):
        stop_before(db, action)
        db.sql(write)
    adopt(db, "--online")
    db.sql(write)
    changes = """SELECT left(data, 40), length(data) > 9000
        FROM pg_logical_slot_get_changes('feed', NULL, NULL)
        WHERE data ~ '^table' AND data !~ 'snowflake_state'"""
    narrow, wide = (f"table public.orders: UPDATE: id[{t}]:1"[:40] for t in ("integer", "bigint"))
    assert db.sql(changes) == [(narrow, True), (narrow, True), (wide, True)]


@pytest.mark.slow
def test_it_pauses_while_a_standby_lags(server):
    db = server.create_database()
    standby = server.standby(name="replica")
    standby.sql("SELECT pg_wal_replay_pause()")
    db.sql(SHOP.format(rows=5000))
    with started(db, "--online", "--max-lag=100kB") as run:
        assert "standby replica" in read_until(run, "waiting for")
        assert_no_trace(db)
        standby.sql("SELECT pg_wal_replay_resume()")
        finish(run)
    standby.catch_up(server)
    assert db.on(standby).value("SELECT sum(order_id) FROM items") == 5000 * 5001 // 2


@pytest.mark.slow
def test_a_subscriber_and_then_its_publisher(new_server):
    source = new_server({"wal_level": "logical"}).create_database(worker_id=1)
    target = new_server().create_database(worker_id=2)
    for db in (source, target):
        db.sql("CREATE TABLE orders (id serial PRIMARY KEY, note text)")
    source.sql("INSERT INTO orders DEFAULT VALUES; CREATE PUBLICATION feed FOR TABLE orders")
    address = source.server.conninfo(source.name)
    target.sql(f"CREATE SUBSCRIPTION feed CONNECTION '{address}' PUBLICATION feed")

    def write_and_compare():
        source.sql("INSERT INTO orders DEFAULT VALUES; UPDATE orders SET note = now()")
        rows = "SELECT id, note FROM orders ORDER BY id"
        wait_until(lambda: target.sql(rows) == source.sql(rows))

    def adopt_with_a_write_halfway(db):
        with db.connect() as reader:
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            with started(db, "--online") as run:
                read_until(run, "waiting for the snapshot")
                write_and_compare()
                reader.execute("COMMIT")
                finish(run)
        write_and_compare()

    write_and_compare()
    adopt_with_a_write_halfway(target)

    adopt_with_a_write_halfway(source)
    assert target.value("SELECT max(id) FROM orders") > 2**53


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(db):
    db.sql(SHOP.format(rows=50000))
    ours, theirs = pty.openpty()
    shown = b""
    with ThreadPoolExecutor() as pool:
        options = {"capture_output": False, "stdout": theirs, "env": {"TERM": "xterm"}}
        run = pool.submit(adopt, db, "--online", "--batch-time=1", **options)
        run.add_done_callback(lambda _: os.write(theirs, b"<end>"))
        while not shown.endswith(b"<end>"):
            shown += os.read(ours, 65536)
        run.result()
    os.close(ours)
    os.close(theirs)
    assert any(
        b"#-" in bar and b" rows, " in bar and b" left, step 2 of" in bar
        for bar in shown.split(b"\r")
    )
