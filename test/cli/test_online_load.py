"""An online run beside other work: clients, long transactions, triggers, standbys, subscribers."""

import os
import pty
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until
from program import SHOP, adopt, create_role, finish, read_until, started
from psycopg.errors import LockNotAvailable

# The trigger's expression is planned for an integer, in connections that outlive the run.
STAMP = """
    CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN NEW.note := NEW.id; RETURN NEW; END';
    CREATE TRIGGER stamp BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION stamp()
"""


def keep_writing(db, number, stopping):
    """Returns the orders that this client has left, and their numbers of items."""
    chance, mine = random.Random(number), {}
    with db.connect() as connection:
        # A few more rounds follow the run.
        rounds_left = 10
        while rounds_left:
            rounds_left -= stopping.wait(0.005)
            with connection.transaction():
                [(key,)] = connection.execute("INSERT INTO orders DEFAULT VALUES RETURNING id")
                connection.execute(f"INSERT INTO items (order_id, product) VALUES ({key}, {key})")
            mine[key] = 1
            key = chance.choice(list(mine))
            if chance.random() < 0.3:
                connection.execute(f"DELETE FROM orders WHERE id = {key}")
                del mine[key]
            else:
                connection.execute(f"INSERT INTO items (order_id, product) VALUES ({key}, {key})")
                mine[key] += 1
            old = chance.randrange(1, 5000)
            connection.execute(f"UPDATE items SET product = product WHERE order_id = {old}")
            connection.execute(f"SELECT * FROM order_sizes WHERE order_id = {old}")
    return mine


@pytest.mark.every_version
def test_no_client_fails_and_no_write_is_lost(db):
    db.sql(f"{SHOP.format(rows=5000)}; {STAMP}")
    stopping = threading.Event()
    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_writing, db, number, stopping) for number in range(3)]
        try:
            wait_until(lambda: db.value("SELECT count(*) > 5010 FROM orders"))
            adopt(db, "--online")
        finally:
            stopping.set()
        written = {key: items for client in clients for key, items in client.result().items()}

    assert min(written) < 2**31 and max(written) > 2**53
    matched = """SELECT id, count(order_id) FROM orders
        LEFT JOIN items ON order_id = id AND product = note AND note = id::text GROUP BY id"""
    assert dict(db.sql(matched)) == dict.fromkeys(range(1, 5001), 1) | written


def test_it_stays_out_of_the_queue_behind_a_long_transaction(db):
    db.sql(SHOP.format(rows=10))
    with db.connect(application_name="report") as reader:
        reader.execute("BEGIN; TABLE items")
        with started(db, "--online") as run:
            waiting = read_until(run, "waiting for")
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
                SELECT snowflake_internal.run_briefly('{log}', 'ACCESS EXCLUSIVE', 'SELECT')"""
            )


def test_no_client_pays_for_missing_statistics_or_for_the_first_id(db):
    db.sql(SHOP.format(rows=10))
    output = adopt(db, "--online").stdout
    assert output.rindex(": analyze ") < output.index(": add a twin of ")
    assert db.value("SELECT count(*) FROM snowflake_state") == 1
    assert output.index(": issue ") < output.index(": swap ")


@pytest.mark.slow
def test_an_old_snapshot_never_sees_an_empty_column(db):
    db.sql("CREATE TABLE log (id serial); INSERT INTO log DEFAULT VALUES")
    with db.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with started(db, "--online", "--table=log.id") as run:
            read_until(run, "waiting for|Done")
            assert reader.execute("SELECT id FROM log").fetchall() == [(1,)]
            reader.execute("COMMIT")
            finish(run)


@pytest.mark.parametrize("role, fired", [("postgres", 0), ("shopkeeper", 10)])
def test_update_triggers_fire_only_for_a_role_that_cannot_avoid_it(db, role, fired):
    create_role(db, "shopkeeper")
    db.sql(f"ALTER DATABASE {db.name} OWNER TO shopkeeper")
    db.sql(
        f"""{SHOP.format(rows=10)};
        CREATE TABLE audit (entry text);
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO audit VALUES (NEW.note); RETURN NEW; END';
        CREATE TRIGGER audit AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION audit()""",
        user="shopkeeper",
    )
    result = adopt(db, "--online", "-U", role)
    assert db.value("SELECT count(*) FROM audit") == fired
    assert ("fires trigger audit" in result.stderr) == (fired > 0)
    assert db.value("INSERT INTO orders DEFAULT VALUES RETURNING id", user="shopkeeper") > 2**53


@pytest.mark.slow
def test_it_pauses_while_a_standby_lags(server):
    db = server.create_database()
    standby = server.standby(name="replica")
    standby.sql("SELECT pg_wal_replay_pause()")
    db.sql(SHOP.format(rows=5000))
    with started(db, "--online", "--max-lag=100kB") as run:
        assert "standby replica" in read_until(run, "waiting for")
        assert db.sql("SELECT FROM pg_attribute WHERE attname ~ '^_snowflake'") == []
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
                read_until(run, "build a twin")
                write_and_compare()
                reader.execute("COMMIT")
                finish(run)
        write_and_compare()

    write_and_compare()
    adopt_with_a_write_halfway(target)

    addition = "ALTER TABLE public.orders ADD COLUMN _snowflake_id bigint;"
    assert addition in adopt(source, "--online", "--dry-run").stdout.partition("step 1")[0]
    target.sql(addition)
    adopt_with_a_write_halfway(source)
    target.sql("ALTER TABLE orders DROP COLUMN _snowflake_id")
    write_and_compare()
    assert target.value("SELECT max(id) FROM orders") > 2**53


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar(db):
    db.sql(SHOP.format(rows=5000))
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
        b"#-" in bar and b" rows, " in bar and b" left, step 3 of" in bar
        for bar in shown.split(b"\r")
    )
