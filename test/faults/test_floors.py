"""snowflake_advance(), and removing a floor."""

import pytest
from harness import raises_sqlstate, wait_until
from harness.fleet import status
from harness.ledger import SELECT, Client, time_ms
from harness.load import Load
from steps import HOUR, add_database, refusal, state_rows, store_floor, stores, wait_until_waiting


def advance(client, seconds_ahead):
    """Gives the ID that it passed, which has the highest worker id, and the warnings."""
    warnings = []
    client.connection.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    [(id, _)] = client.execute(
        "SELECT id, snowflake_advance(id)"
        " FROM snowflake_max_id(now() + make_interval(secs => %s)) id",
        [seconds_ahead],
    )
    return id, warnings


@pytest.mark.parametrize("worker_id", [0, 42, 1023])
def test_a_near_floor_is_waited_out_by_every_worker(shop, ledger, worker_id):
    with Client(shop, ledger) as client:
        client.execute(f"SET snowflake.worker_id = {worker_id}")
        client.take()
        id, warnings = advance(client, 0.2)
        assert client.take()[0] > id
    assert not warnings


@pytest.mark.every_version
def test_a_far_floor_warns_and_refuses_until_the_clock_gets_there(shop, ledger):
    with Client(shop, ledger) as client:
        id, [warning] = advance(client, HOUR)
    assert warning.startswith("snowflake IDs will be refused in this database until")
    refusal(shop, "SF001")
    shop.server.restart("immediate")
    refusal(shop, "SF001")
    shop.server.clock.step((time_ms(id) - 100 - shop.server.clock.now_ms()) / 1000)
    assert ledger.take(shop)[0] > id


@pytest.mark.parametrize("begin", ["SELECT", "BEGIN", "BEGIN ISOLATION LEVEL SERIALIZABLE"])
def test_a_floor_reaches_the_next_statement_of_other_connections(new_shop, ledger, begin):
    shop = new_shop({"snowflake.safety_margin": "10min"})  # no renewal comes to help
    with Client(shop, ledger) as client:
        client.execute(begin)
        client.take()
        client.take()
        store_floor(shop, HOUR)
        with raises_sqlstate("SF001"):
            client.take()


def test_a_floor_reaches_a_function_that_the_transaction_has_called(new_shop, ledger):
    shop = new_shop({"snowflake.safety_margin": "10min"})
    shop.sql(
        "CREATE FUNCTION new_id() RETURNS bigint LANGUAGE plpgsql"
        " AS 'BEGIN RETURN snowflake_nextval(); END'"
    )
    with Client(shop, ledger) as client:
        client.take("BEGIN; SELECT new_id()")
        client.take("SELECT new_id()")
        store_floor(shop, HOUR)
        with raises_sqlstate("SF001"):
            client.take("SELECT new_id()")


def test_a_floor_reaches_the_loop_that_stored_it_while_the_triggers_are_off(new_shop):
    shop = new_shop({"snowflake.safety_margin": "10min"})
    shop.sql("ALTER TABLE snowflake_state DISABLE TRIGGER ALL")
    refusal(
        shop,
        "SF001",
        """DO $$ DECLARE id bigint; BEGIN
             FOR turn IN 1..2 LOOP
               id := snowflake_nextval();
               PERFORM snowflake_advance(snowflake_min_id(now() + interval '1 hour'));
             END LOOP;
           END $$""",
    )


def test_a_floor_that_waits_for_a_dump_holds_up_no_call(shop, ledger, in_background):
    with shop.connect(autocommit=False) as dump, Client(shop, ledger) as client:
        dump.execute("LOCK snowflake_state IN ACCESS SHARE MODE")
        call = in_background(client.execute, "SELECT snowflake_advance(1)")  # it records the layout
        wait_until(lambda: shop.sql("SELECT FROM pg_locks WHERE NOT granted"))
        ledger.take(shop, f"SET lock_timeout = '5s'; {SELECT}")
        dump.rollback()
        call.result()


def test_a_floor_reaches_the_next_block_of_a_cursor(new_shop):
    shop = new_shop({"snowflake.safety_margin": "10min"})
    with shop.connect() as connection:
        connection.execute("BEGIN; DECLARE blocks CURSOR FOR SELECT snowflake_reserve(1000000)")
        connection.execute("FETCH 2 FROM blocks")
        store_floor(shop, HOUR)
        with raises_sqlstate("SF001"):
            connection.execute("FETCH blocks")


def test_a_floor_reaches_a_loop_that_is_running(shop, ledger, in_background):
    with Client(shop, ledger) as client:
        call = in_background(client.take, "SELECT count(*) FROM snowflake_reserve(1000000000)")
        ledger.take(shop)
        store_floor(shop, HOUR)
        with raises_sqlstate("SF001"):
            call.result(timeout=60)


def test_a_floor_that_is_rolled_back_leaves_no_trace(shop, ledger):
    with Client(shop, ledger) as client:
        client.take()
        client.execute("BEGIN")
        advance(client, HOUR)
        ledger.take(shop)
        with raises_sqlstate("SF001"):
            client.take()
        client.execute("ROLLBACK")
        client.take()


def test_a_lower_floor_lowers_nothing(shop):
    store_floor(shop, HOUR)
    store_floor(shop, -HOUR)
    refusal(shop, "SF001")


def test_the_owner_removes_a_floor_while_others_are_refused(shop, ledger):
    shop.sql("CREATE ROLE keeper LOGIN")
    owned = add_database(shop.server, owner="keeper")
    with Load(ledger, owned, allow={"SF001"}) as load:
        load.run(0)
        store_floor(owned, HOUR, user="keeper")
        refusal(owned, "SF001")
        owned.sql("DELETE FROM snowflake_state WHERE worker_id = -1", user="keeper")
        load.run()
    assert [worker_id for worker_id, _ in state_rows(owned)] == [42]


def test_removing_a_floor_ends_a_wait_for_it(shop, ledger, in_background):
    store_floor(shop, 55)
    with Client(shop, ledger) as client:
        call = in_background(client.take)
        wait_until_waiting(client, "SnowflakeClock")
        shop.sql("DELETE FROM snowflake_state")
        call.result(timeout=25)


def test_a_floor_that_is_waited_for_holds_up_no_other_database(shop, ledger, in_background):
    other = add_database(shop.server)
    store_floor(other, 55)
    with Client(other, ledger) as client:
        call = in_background(client.take)
        wait_until_waiting(client, "SnowflakeClock")
        ledger.take(shop, f"SET statement_timeout = '25s'; {SELECT}")
        shop.server.clock.set(55)
        call.result()


@pytest.mark.parametrize(
    "row", ["42, 9223372036854775807, 0", "-1, 9e18, 2147483647", "42, 9e15, -5"]
)
def test_an_absurd_floor_is_refused_like_any_other(shop, ledger, row):
    ledger.take(shop)
    shop.sql(f"INSERT INTO snowflake_state (worker_id, last_ts, lead_ms) VALUES ({row})")
    before = stores(shop)
    refusal(shop, "SF001")
    assert status(shop).detail.startswith("SF001")
    assert stores(shop) == before
    shop.sql("TRUNCATE snowflake_state")
    ledger.take(shop)
