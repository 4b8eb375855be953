"""snowflake_nextvals() and snowflake_reserve() under the faults that single IDs meet."""

import pytest
from harness import raises_sqlstate


@pytest.mark.parametrize("function", ["snowflake_nextvals", "snowflake_reserve"])
def test_a_batch_can_be_cancelled(db, function):
    with db.connect() as connection:
        connection.execute("SET statement_timeout = '200ms'")
        with raises_sqlstate("57014"):
            connection.execute(f"SELECT count(*) FROM (SELECT {function}(1000000000)) ids")
        connection.execute("RESET statement_timeout")
        above = "SELECT snowflake_currval() < snowflake_nextval()"
        assert connection.execute(above).fetchone() == (True,)


@pytest.mark.every_version
def test_reserved_ids_are_not_issued_again_after_a_crash_and_a_step_back(server):
    shop = server.create_database(worker_id=42)
    reserved = shop.value("SELECT max(upper(block)) - 1 FROM snowflake_reserve(100000) block")
    server.stop("immediate")
    server.clock.set(-3600)
    server.start()
    with raises_sqlstate("SF001"):
        shop.sql("SELECT snowflake_reserve(1)")
    server.configure({"snowflake.on_clock_rollback": "continue"})
    assert shop.value("SELECT min(lower(block)) FROM snowflake_reserve(10000) block") > reserved


def test_discard_clears_currval_and_a_rollback_does_not(db):
    with db.connect() as connection:
        for discard in ("DISCARD ALL", "DISCARD SEQUENCES"):
            with connection.transaction(force_rollback=True):
                issued = connection.execute("SELECT snowflake_nextval()").fetchone()
            connection.execute("DISCARD PLANS")
            assert connection.execute("SELECT snowflake_currval()").fetchone() == issued
            connection.execute(discard)
            with raises_sqlstate("55000"):
                connection.execute("SELECT snowflake_currval()")
