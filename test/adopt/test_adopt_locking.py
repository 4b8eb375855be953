"""snowflake_adopt among other connections."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from adoption import adopt, findings
from harness import raises_sqlstate, wait_until


@pytest.fixture
def shop(db):
    db.sql(
        """
        CREATE TABLE t (id bigserial PRIMARY KEY);
        CREATE TABLE child (t_id int REFERENCES t CHECK (t_id > 0));
        CREATE VIEW v AS TABLE child;
        INSERT INTO t SELECT generate_series(1, 10); INSERT INTO child TABLE t
        """
    )
    return db


def adopt_behind(db, first, then="SELECT"):
    """Adopt while another transaction, which ran `first`, keeps it waiting and runs `then`."""
    with ThreadPoolExecutor() as pool, db.connect() as connection, db.connect() as other:
        with other.transaction():
            other.execute(first)
            adoption = pool.submit(adopt, connection)
            waits = "SELECT pg_blocking_pids(%s)"
            wait_until(lambda: adoption.done() or db.value(waits, [connection.info.backend_pid]))
            other.execute(then)
        return adoption.result()


def test_a_dry_run_takes_no_strong_lock_issues_nothing_and_stores_nothing(shop):
    issued = "SELECT ids_issued FROM snowflake_status"
    before = shop.value(issued)
    with shop.connect() as writer, writer.transaction(), shop.connect() as connection:
        writer.execute("LOCK t, child, v IN EXCLUSIVE MODE")
        connection.execute("BEGIN READ ONLY; SET lock_timeout = '10s'")
        plan = adopt(connection, dry_run=True)
        assert connection.execute("SELECT pg_current_xact_id_if_assigned()").fetchone() == (None,)
        with raises_sqlstate("55000"):
            connection.execute("SELECT snowflake_currval()")
    assert shop.value(issued) == before
    assert shop.sql("TABLE snowflake_state") == []
    assert [(row.object, row.rewrite_bytes) for row in plan if row.rewrite_bytes] == [
        ("table public.child", shop.value("SELECT pg_total_relation_size('child')"))
    ]


def test_a_high_id_that_is_committed_during_the_wait_is_seen(shop):
    with raises_sqlstate("55000") as error:
        adopt_behind(shop, "INSERT INTO t VALUES (9e18)")
    assert "It holds 9000000000000000000" in error.detail


def test_a_reference_that_is_committed_during_the_wait_is_widened(shop):
    plan = adopt_behind(shop, "CREATE TABLE late (t_id int REFERENCES t)")
    assert "table public.late" in {row.object for row in plan if row.action == "widen"}


def test_a_new_owner_that_is_committed_during_the_wait_stays(shop):
    adopt_behind(shop, "ALTER VIEW v OWNER TO pg_monitor")
    assert shop.value("SELECT viewowner FROM pg_views WHERE viewname = 'v'") == "pg_monitor"


def test_a_reader_that_has_the_view_and_wants_the_table_is_no_deadlock(shop):
    shop.sql("CREATE MATERIALIZED VIEW m AS TABLE v")
    assert findings(adopt_behind(shop, "TABLE m", then="TABLE v; TABLE t"), "step")


def test_of_two_callers_at_once_the_second_finds_nothing_left_to_do(shop):
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = %s"
    with ThreadPoolExecutor() as pool, shop.connect() as reader:
        with reader.transaction():
            reader.execute("TABLE v")
            call = "SELECT count(*) FROM snowflake_adopt('t', 'id')"
            calls = [pool.submit(shop.value, call) for _ in range(2)]
            wait_until(lambda: len(shop.sql(waiting, [shop.name])) == 2)
        fewer, more = sorted(call.result() for call in calls)
    assert fewer == 0 < more


def test_lock_timeout_is_obeyed_and_a_blocked_call_waits_for_nobody(shop):
    with shop.connect() as reader, reader.transaction(), shop.connect() as connection:
        connection.execute("SET lock_timeout = '20ms'")
        reader.execute("TABLE t")
        with raises_sqlstate("55P03"):
            adopt(connection)
        shop.sql("INSERT INTO t VALUES (9e18)")
        with raises_sqlstate("55000"):
            adopt(connection)


def test_a_trigger_that_has_run_before_goes_on_working_in_every_connection(shop):
    shop.sql(
        """
        CREATE FUNCTION check_it() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN ASSERT NEW.t_id > 0; RETURN NEW; END';
        CREATE TRIGGER check_it BEFORE INSERT ON child FOR EACH ROW EXECUTE FUNCTION check_it();
        DROP VIEW v
        """
    )
    with shop.connect() as connection, shop.connect() as other:
        insert = "INSERT INTO child SELECT max(id) FROM t"
        connection.execute(insert)
        other.execute(insert)
        with connection.transaction():
            adopt(connection)
            connection.execute(f"INSERT INTO t DEFAULT VALUES; {insert}")
        other.execute(insert)
    assert shop.value("SELECT count(*) FROM child WHERE t_id > 2 ^ 53") == 2


def test_each_step_is_reported(shop):
    notices = []
    with shop.connect() as connection:
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        plan = adopt(connection)
    assert notices == [f"step {s.step} of {len(plan)}: {s.action} {s.object}" for s in plan]
