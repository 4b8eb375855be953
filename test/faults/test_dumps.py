"""Logical copies, on a server that has the source's worker id and knows nothing else of it."""

import pytest
from harness import raises_sqlstate, wait_until
from harness.ledger import INSERT, Client, Ledger
from harness.load import Load
from steps import HOUR, add_database, refusal, state_rows, store_floor

# The options of pg_dump, and the command that restores its output.
WAYS = {
    "plain": ([], ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file"]),
    "inserts": (["--column-inserts"], ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file"]),
    "custom": (["--format=custom"], ["pg_restore", "--single-transaction"]),
    "parallel": (["--format=directory", "--jobs=2"], ["pg_restore", "--jobs=2"]),
    "data_only": (["--format=custom"], ["pg_restore", "--data-only", "--disable-triggers"]),
}


def copy_by_dump(source, target, way, user="postgres"):
    dump_options, (program, *options) = WAYS[way]
    dump = source.server.directory / f"dump-for-{target.server.directory.name}"
    source.run("pg_dump", f"--username={user}", "--no-sync", f"--file={dump}", *dump_options)
    target.run(program, f"--username={user}", f"--dbname={target.name}", *options, dump)


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_a_dump_taken_under_load(shop, new_shop, ledger, lag, way):
    copy = new_shop(empty=way != "data_only")
    with Load(ledger, shop) as load:
        load.run()
        ledger.take(shop, INSERT)
        copy_by_dump(shop, copy, way)
    lag.resume(Ledger.of_copy(copy), copy)


@pytest.mark.every_version
@pytest.mark.parametrize("way", ["plain", "custom"])
def test_a_plain_role_dumps_and_restores(new_shop, ledger, lag, way):
    old, new = new_shop(empty=True).server, new_shop(empty=True).server
    for server in (old, new):
        server.sql("CREATE ROLE keeper LOGIN")
    shop = add_database(old, owner="keeper")
    copy = new.create_database(worker_id=None, extension=False, owner="keeper")
    ledger.take(shop, INSERT)
    copy_by_dump(shop, copy, way, user="keeper")
    with Client(copy, Ledger.of_copy(copy), user="keeper") as client:
        lag.resume(client.ledger, client)


@pytest.mark.slow
def test_a_copy_of_a_copy_keeps_the_floor(shop, new_shop, ledger, lag):
    ledger.take(shop, INSERT)
    first, second = new_shop(empty=True), new_shop(empty=True)
    copy_by_dump(shop, first, "custom")
    ledger.take(first, INSERT)
    copy_by_dump(first, second, "custom")
    lag.resume(ledger, second)


def test_a_restore_reaches_a_connection_that_is_issuing(shop, new_shop, ledger):
    """Its cached horizon is good for ten minutes, and its own row is lower than the dump's."""
    copy = new_shop({"snowflake.safety_margin": "10min"})
    copy.server.clock.set(-HOUR)
    ledger.take(shop, INSERT)
    with Client(copy, Ledger()) as client:
        client.take()
        copy_by_dump(shop, copy, "data_only")
        with raises_sqlstate("SF001"):
            client.take()


def test_one_bad_restore_stops_its_own_database_and_no_other(shop, new_shop, ledger):
    wrong = new_shop()
    wrong.server.clock.set(24 * HOUR)
    Ledger().take(wrong, INSERT)
    scratch = shop.server.create_database(worker_id=None, extension=False)
    with Load(ledger, shop) as load:
        copy_by_dump(wrong, scratch, "custom")
        for _ in range(3):
            assert "a floor for worker 42 in snowflake_state" in refusal(scratch, "SF001").detail
            load.run(50)

    # Nor has the floor found its way into the state file.
    shop.server.restart()
    refusal(scratch, "SF001")
    ledger.take(shop)
    scratch.sql("DELETE FROM snowflake_state")
    ledger.take(scratch)


@pytest.mark.every_version
def test_logical_replication_of_all_tables(new_shop, ledger, lag):
    shop = new_shop({"wal_level": "logical"})
    subscriber = new_shop()
    shop.sql("CREATE PUBLICATION everything FOR ALL TABLES")

    def catch_up():
        query = "SELECT id FROM orders ORDER BY id"
        ledger.take(shop, INSERT)
        wait_until(lambda: subscriber.sql(query) == shop.sql(query))

    with Load(ledger, shop) as load:
        load.run(0)
        subscriber.sql(
            f"CREATE SUBSCRIPTION everything CONNECTION $${shop.server.conninfo()}$$"
            " PUBLICATION everything"
        )
        syncing = "SELECT FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r')"
        wait_until(lambda: not subscriber.sql(syncing))
        [first_sync] = state_rows(subscriber)
        load.run()

    # Renewals and new workers' rows are not streamed. What SQL does to the table is.
    shop.sql("SET snowflake.worker_id = 7; SELECT snowflake_nextval()")
    catch_up()
    assert state_rows(subscriber) == [first_sync]
    store_floor(shop, HOUR)
    refusal(shop, "SF001")
    wait_until(lambda: len(state_rows(subscriber)) == 2)
    refusal(subscriber, "SF001")
    shop.sql("DELETE FROM snowflake_state")
    catch_up()
    assert state_rows(subscriber) in ([], [first_sync])
    assert "ERROR" not in subscriber.server.log().replace("ERROR:  could not issue", "")

    # To take over with the publisher's worker id, a subscriber has to be told how far it came.
    subscriber.sql("SELECT snowflake_advance(max(id)) FROM orders")
    lag.resume(Ledger.of_copy(subscriber), subscriber)


def test_a_streamed_floor_reaches_the_subscribers_open_connections(new_shop, ledger):
    shop = new_shop({"wal_level": "logical"})
    subscriber = new_shop({"snowflake.safety_margin": "10min"})  # no renewal comes to help
    shop.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    subscriber.sql(
        f"CREATE SUBSCRIPTION everything CONNECTION $${shop.server.conninfo()}$$"
        " PUBLICATION everything WITH (copy_data = false)"
    )
    with Client(subscriber, ledger) as client:
        client.take()
        store_floor(shop, HOUR)
        wait_until(lambda: len(state_rows(subscriber)) == 2)
        with raises_sqlstate("SF001"):
            client.take()
