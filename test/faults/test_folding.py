"""A state table that restores or snowflake_advance() have filled comes back to a few rows."""

import pytest
from harness import wait_until
from harness.ledger import INSERT, Client, Ledger
from harness.load import Load
from steps import add_database, refusal, resume_on_table_alone, state_rows

FLOORS = (
    "SELECT worker_id, max(last_ts) FROM snowflake_state WHERE worker_id IN (-1, 900) GROUP BY 1"
)
BLOCKS = "SELECT pg_relation_size('snowflake_state') / 8192"
NEXT = "SELECT snowflake_nextval()"
FOLDING = "SELECT FROM pg_stat_activity WHERE backend_type = 'snowflake folding'"
FEEDBACK = {"hot_standby_feedback": "on", "wal_receiver_status_interval": "1s"}


def fill(database, rows):
    """Old floors of worker 42, of worker 900 and of every worker."""
    database.sql(
        """INSERT INTO snowflake_state (worker_id, last_ts, run_id)
           SELECT (ARRAY[-1, 42, 900])[n % 3 + 1], 1700000000000 + n, n
           FROM generate_series(1, {}) n""".format(
            rows
        )
    )


def wait_until_folded(database):
    """A new connection's first call reads the table."""
    wait_until(lambda: database.sql(NEXT) and database.value(BLOCKS) == 1)


def workers_started(database):
    """The server must log at debug1."""
    return database.server.log().count('registering background worker "snowflake folding"')


@pytest.mark.every_version
def test_old_rows_are_folded_and_no_floor_is_lost(db):
    fill(db, 5000)
    floors = sorted(db.sql(FLOORS))
    with db.connect() as earlier:
        # As a dump that has its snapshot, but has yet to reach the table.
        earlier.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        db.sql(f"BEGIN READ ONLY; {NEXT}; ROLLBACK")
        wait_until_folded(db)
        assert sorted(earlier.execute(FLOORS)) == sorted(db.sql(FLOORS)) == floors
    assert len(state_rows(db)) <= 4

    db.sql(f"ALTER DATABASE {db.name} SET snowflake.layout = twitter")
    refusal(db, "SF004")


def test_removing_a_mistaken_floor_after_a_fold_leaves_the_others(db):
    fill(db, 1000)
    advance = "SELECT snowflake_advance(snowflake_min_id(now() + interval '{}'))"
    db.sql(f"{advance.format('1 hour')}; {advance.format('1 year')}")
    wait_until(lambda: refusal(db, "SF001") and db.value(BLOCKS) == 1)
    db.sql("DELETE FROM snowflake_state WHERE last_ts = (SELECT max(last_ts) FROM snowflake_state)")
    refusal(db, "SF001")


def test_the_pages_of_deleted_rows_go_too(db):
    fill(db, 1000)
    db.sql("DELETE FROM snowflake_state")
    wait_until_folded(db)


# Where no layout is set, one more scan finds the recorded one.
@pytest.mark.parametrize(("setup", "expected"), [("SET snowflake.layout = 'default'", 1), ("", 2)])
def test_advance_reads_the_table_only_at_its_first_call_in_a_transaction(db, setup, expected):
    scans = "SELECT pg_stat_get_xact_numscans('snowflake_state'::regclass)"
    advance = "SELECT snowflake_advance(n) FROM generate_series(1, 500) n"
    db.sql("SELECT snowflake_advance(1)")
    assert db.value(f"{setup}; {advance}; {scans}") == expected
    wait_until(lambda: db.sql("SELECT snowflake_advance(1)") and db.value(BLOCKS) == 1)


@pytest.mark.parametrize(
    "undo", ["ROLLBACK TO before", "DELETE FROM snowflake_state", "SET snowflake.layout = twitter"]
)
def test_advance_still_records_the_layout_after_a_change_in_its_transaction(db, undo):
    advance = "SELECT snowflake_advance(1)"
    recorded = """SELECT layout::text = current_setting('snowflake.layout')
                  FROM snowflake_state WHERE layout_recorded"""
    assert db.value(f"BEGIN; SAVEPOINT before; {advance}; {undo}; {advance}; {recorded}")


@pytest.mark.slow
def test_a_fold_under_load_survives_a_crash_and_reaches_a_standby(new_shop, ledger, lag):
    shop = new_shop({"wal_consistency_checking": "all"})
    standby = shop.server.standby(FEEDBACK)
    with Load(ledger, shop) as load:
        load.run(0)
        fill(shop, 2000)
        wait_until(lambda: shop.value(BLOCKS) == 1)
        load.run()
    standby.catch_up(shop.server)
    assert sorted(shop.on(standby).sql(FLOORS)) == sorted(shop.sql(FLOORS))
    lag.impose(standby.clock, ledger)
    standby.promote()
    lag.resume(Ledger.of_copy(shop.on(standby)), shop.on(standby))
    resume_on_table_alone(shop, lag)


@pytest.mark.slow
def test_a_table_that_calls_never_stop_reading_is_folded(shop, ledger):
    fill(shop, 100_000)
    with Load(ledger, shop) as load:
        wait_until(lambda: shop.value(BLOCKS) == 1)
        load.run()


@pytest.mark.slow
def test_a_dump_puts_off_the_fold_and_holds_up_no_call(shop, ledger):
    fill(shop, 1000)
    queued = "SELECT FROM pg_locks WHERE NOT granted"
    with shop.connect(autocommit=False) as dump, Client(shop, ledger) as client:
        dump.execute("LOCK snowflake_state IN ACCESS SHARE MODE")
        client.take()
        wait_until(lambda: shop.sql(FOLDING))
        while shop.sql(FOLDING):
            assert not shop.sql(queued)
        assert shop.value(BLOCKS) > 1
    wait_until_folded(shop)


@pytest.mark.slow
def test_so_does_a_dump_that_begins_while_the_fold_waits_for_another(shop, ledger):
    fill(shop, 1000)
    with shop.connect(autocommit=False) as first, shop.connect(autocommit=False) as second:
        first.execute("LOCK snowflake_state IN ACCESS SHARE MODE")
        ledger.take(shop)
        wait_until(lambda: shop.sql(f"{FOLDING} AND wait_event_type = 'Extension'"))
        second.execute("LOCK snowflake_state IN ACCESS SHARE MODE")
        first.rollback()
        while shop.sql(FOLDING):
            assert not shop.sql("SELECT FROM pg_locks WHERE NOT granted")
    wait_until_folded(shop)


@pytest.mark.slow
def test_a_table_of_many_workers_is_left_alone(shop, ledger):
    shop.sql("INSERT INTO snowflake_state SELECT n, 1 FROM generate_series(0, 1023) n")
    shop.server.configure({"log_min_messages": "debug1"})
    ledger.take(shop)
    # The postmaster hears of a new worker before the call ends, and so before it hears of a reload.
    shop.server.reload()
    assert workers_started(shop) == 0

    fill(shop, 5000)
    wait_until(lambda: shop.sql(NEXT) and workers_started(shop) > 0)


@pytest.mark.every_version
def test_a_plain_owner_can_drop_the_database_under_the_worker(shop):
    shop.sql("CREATE ROLE keeper LOGIN")
    doomed = add_database(shop.server, owner="keeper")
    fill(doomed, 1000)
    with doomed.connect("keeper", autocommit=False) as dump:
        dump.execute(f"LOCK snowflake_state IN ACCESS SHARE MODE; {NEXT}")
        wait_until(lambda: shop.sql(f"{FOLDING} AND wait_event_type = 'Extension'"))
        shop.sql(f"DROP DATABASE {doomed.name} WITH (FORCE)", user="keeper")
        assert 'worker "snowflake folding" due to administrator command' in shop.server.log()
        dump.close()


@pytest.mark.slow
@pytest.mark.every_version
@pytest.mark.parametrize("feedback", [FEEDBACK, {}], ids=["with_feedback", "without"])
def test_a_dump_on_a_standby_puts_off_the_fold(new_shop, feedback):
    shop = new_shop({"log_min_messages": "debug1", "autovacuum": "off"})
    standby = shop.server.standby({**feedback, "max_standby_streaming_delay": 0})
    with shop.on(standby).connect() as dump:
        dump.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM snowflake_state")
        fill(shop, 1000)
        # A second worker starts only when the first has given up.
        wait_until(
            lambda: shop.sql(NEXT) and (workers_started(shop) > 1 or shop.value(BLOCKS) == 1)
        )
        standby.catch_up(shop.server)
        dump.execute("SELECT FROM snowflake_state; COMMIT")
    if not feedback:
        fill(shop, 10_000)
    wait_until_folded(shop)


@pytest.mark.slow
def test_a_subscriber_loses_no_floor_to_the_publishers_fold(new_shop, ledger):
    shop = new_shop({"wal_level": "logical"})
    subscriber = new_shop({"snowflake.worker_id": 43})
    shop.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    subscriber.sql(
        f"CREATE SUBSCRIPTION everything CONNECTION $${shop.server.conninfo()}$$"
        " PUBLICATION everything WITH (copy_data = false)"
    )
    fill(shop, 1000)
    wait_until_folded(shop)
    ledger.take(shop, INSERT)
    wait_until(lambda: subscriber.sql("SELECT FROM orders"))
    assert len(state_rows(subscriber)) == 1000
