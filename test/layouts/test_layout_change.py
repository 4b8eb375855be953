"""Error SF004: snowflake.layout is not the layout with which the database has issued IDs."""

import pytest
from harness import raises_sqlstate

NEXT = "SELECT snowflake_nextval()"
# Its IDs are about half as large as those of "default" for the same time.
NARROW = "sequence_bits=11"


@pytest.fixture
def connection(db):
    with db.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT snowflake_nextval() AS id")
        yield connection


def test_a_changed_setting_is_refused_until_it_is_set_back(connection):
    connection.execute("SET snowflake.layout = 'twitter'")
    for call in (NEXT, "SELECT snowflake_nextvals(1)", "SELECT snowflake_reserve(1)"):
        with raises_sqlstate("SF004") as error:
            connection.execute(call)
        assert '"twitter"' in error.detail and '"default"' in error.detail
    connection.execute("RESET snowflake.layout")
    assert connection.execute(f"{NEXT} > max(id) FROM t").fetchone() == (True,)


def test_another_worker_id_and_a_restored_dump_are_refused_too(db, connection):
    with raises_sqlstate("SF004"):
        db.sql(f"SET snowflake.worker_id = 1000; SET snowflake.layout = 'twitter'; {NEXT}")

    db.server.sql(f"CREATE DATABASE {db.name}_copy")
    db.run("psql", f"--dbname={db.name}_copy", input=db.run("pg_dump").stdout)
    with db.server.connect(f"{db.name}_copy") as copy, raises_sqlstate("SF004"):
        copy.execute(f"SET snowflake.worker_id = 1000; SET snowflake.layout = 'twitter'; {NEXT}")


def test_a_call_that_names_its_layout_is_neither_checked_nor_recorded(db):
    db.sql("SELECT snowflake_nextval('twitter')")
    db.sql(NEXT)
    db.sql("SELECT snowflake_nextval('discord')")
    assert db.sql("SELECT layout::text FROM snowflake_state") == [("default",)]


def test_advance_accepts_the_new_setting_and_new_ids_lie_above_the_old(db, connection):
    connection.execute("SET snowflake.layout = 'twitter'")
    connection.execute("SELECT snowflake_advance(max(id)) FROM t")
    assert connection.execute(f"{NEXT} > max(id) FROM t").fetchone() == (True,)
    with raises_sqlstate("SF004"):
        db.sql(f"SET snowflake.layout = 'default'; {NEXT}")
    assert db.value(f"{NEXT} > max(id) FROM t")


def test_advance_keeps_a_layout_with_lower_ids_from_repeating_old_ones(connection):
    connection.execute(f"SET snowflake.layout = '{NARROW}'")
    connection.execute("SELECT snowflake_advance(max(id)) FROM t")
    with raises_sqlstate("SF001"):
        connection.execute(NEXT)


def test_advance_keeps_the_horizon_of_the_old_layout_as_a_floor(connection):
    floors = "SELECT max(last_ts) FROM snowflake_state"
    before = connection.execute(floors).fetchone()
    connection.execute("SET snowflake.layout = 'twitter'")
    connection.execute("SELECT snowflake_advance(0)")
    assert connection.execute(floors).fetchone() == before


def test_the_old_setting_is_not_recorded_again_while_advance_has_yet_to_commit(db, connection):
    connection.execute("SET snowflake.layout = 'twitter'")
    with connection.transaction():
        connection.execute("SELECT snowflake_advance(max(id)) FROM t")
        with raises_sqlstate("55P03"):
            db.sql(f"SET lock_timeout = '10ms'; {NEXT}")
    assert connection.execute(f"{NEXT} > max(id) FROM t").fetchone() == (True,)


def test_nor_is_it_in_a_database_that_has_issued_nothing(db):
    with db.connect() as connection:
        connection.execute("SET snowflake.layout = 'twitter'; BEGIN; SELECT snowflake_advance(0)")
        with raises_sqlstate("55P03"):
            db.sql(f"SET lock_timeout = '10ms'; {NEXT}")


def test_advance_forgets_a_layout_that_its_snapshot_does_not_show(db, connection):
    connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.sql("SET snowflake.layout = 'discord'; SELECT snowflake_advance(0)")
    connection.execute("SET snowflake.layout = 'twitter'; SELECT snowflake_advance(0); COMMIT")
    recorded = "SELECT layout::text FROM snowflake_state WHERE layout_recorded"
    assert db.sql(recorded) == [("twitter",)]


def test_advance_accepts_nothing_if_it_names_a_layout_or_is_rolled_back(connection):
    connection.execute("SET snowflake.layout = 'twitter'")
    connection.execute("SELECT snowflake_advance(max(id), 'twitter') FROM t")
    with connection.transaction(force_rollback=True):
        connection.execute("SELECT snowflake_advance(max(id)) FROM t")
    with raises_sqlstate("SF004"):
        connection.execute(NEXT)
