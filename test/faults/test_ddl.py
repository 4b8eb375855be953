"""Commands that drop, copy, rewrite or empty the state table."""

import pytest
from harness import Database
from harness.lag import Lag
from harness.ledger import CREATE_ORDERS, INSERT, Client, Ledger
from harness.load import Load
from steps import refusal, resume_on_table_alone, state_rows

MIGRATION = f"CREATE EXTENSION snowflake; {CREATE_ORDERS}; {INSERT}"
# No renewal falls due during the test, so only an invalidation makes a backend look at the table.
LONG_MARGIN = {"snowflake.safety_margin": "10min"}


def assert_table_covers(database, ledger):
    assert max((ms for _, ms in state_rows(database)), default=0) >= ledger.last_ms


@pytest.mark.every_version
@pytest.mark.parametrize("restart", [False, True])
def test_drop_extension_and_create_it_again(shop, ledger, lag, restart):
    ledger.take(shop, INSERT)
    shop.sql("DROP TABLE orders; DROP EXTENSION snowflake")
    if restart:
        shop.server.restart()
    lag.resume(ledger, shop, query=MIGRATION)
    assert_table_covers(shop, ledger)


@pytest.mark.parametrize("undo", ["ROLLBACK", "ROLLBACK TO before; COMMIT"])
def test_a_migration_that_rolls_back_and_runs_again(new_shop, ledger, lag, undo):
    shop = new_shop(LONG_MARGIN, empty=True)
    with Client(shop, ledger) as client:
        client.take(f"BEGIN; SAVEPOINT before; {MIGRATION}")
        client.execute(undo)
        lag.resume(ledger, client, query=MIGRATION)
    assert_table_covers(shop, ledger)


@pytest.mark.parametrize("change", ["TRUNCATE snowflake_state", "DELETE FROM snowflake_state"])
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_the_next_id_after_a_change_is_covered(new_shop, ledger, change, ending):
    shop = new_shop(LONG_MARGIN)
    with Client(shop, ledger) as changer, Client(shop, ledger) as bystander:
        bystander.take()
        changer.execute(f"BEGIN; {change}")
        shop.server.clock.step(3600)
        changer.take()
        changer.execute(ending)
        for client in (changer, bystander):
            client.take()
            assert_table_covers(shop, ledger)
            shop.sql(change)


def test_a_renewal_survives_a_delete_that_commits_later(shop, ledger):
    ledger.take(shop)
    with shop.connect(autocommit=False) as deleter:
        deleter.execute("DELETE FROM snowflake_state")
        shop.server.clock.step(10)
        ledger.take(shop)
    assert_table_covers(shop, ledger)


def test_a_database_made_from_a_template(shop, ledger, lag):
    ledger.take(shop, INSERT)
    Database(shop.server, "template1").sql("CREATE DATABASE copy TEMPLATE postgres")
    copy = Database(shop.server, "copy")
    resume_on_table_alone(copy, lag)
    with Load(ledger, shop, copy) as load:
        load.run()
    assert_table_covers(copy, Ledger.of_copy(copy))


@pytest.mark.slow
@pytest.mark.parametrize("command", ["VACUUM FULL", "VACUUM FREEZE", "TRUNCATE", "DELETE FROM"])
def test_maintenance_of_the_state_table_under_load(shop, ledger, lag, chance, command):
    with Client(shop, ledger) as idle, shop.connect() as admin:
        idle.take(f"BEGIN; {INSERT}")  # an open transaction keeps no lock on the state table
        with Load(ledger, shop, allow={"SF001"} if lag is Lag.HOUR else ()) as load:
            for _ in range(6):
                load.run(chance.randrange(30))
                admin.execute(f"{command} snowflake_state")
            lag.impose(shop.server.clock, ledger)
            admin.execute(f"{command} snowflake_state")
            if lag is Lag.HOUR:
                refusal(shop, "SF001")
                shop.server.clock.set(0)
            load.run(0)
            ledger.take(shop, INSERT)
    resume_on_table_alone(shop, lag)


@pytest.mark.parametrize(
    "change, undo",
    [
        ("CREATE INDEX i ON snowflake_state (worker_id)", "DROP INDEX i"),
        ("ALTER TABLE snowflake_state SET UNLOGGED", "ALTER TABLE snowflake_state SET LOGGED"),
        ("ALTER TABLE snowflake_state ADD note text", "ALTER TABLE snowflake_state DROP note"),
        (
            "ALTER TABLE snowflake_state ADD a float8 DEFAULT random(), ADD b int, ADD c int",
            "ALTER TABLE snowflake_state DROP a, DROP b, DROP c; VACUUM FREEZE snowflake_state",
        ),
    ],
    ids=["index", "unlogged", "column", "filled_columns"],
)
def test_an_altered_state_table_stops_ids_until_the_change_is_undone(shop, ledger, change, undo):
    ledger.take(shop, INSERT)
    shop.sql(change)
    assert refusal(shop, "55000").hint == "Undo the change."
    shop.psql(undo)
    for _ in range(2):
        shop.server.clock.step(1)
        ledger.take(shop, INSERT)
        assert_table_covers(shop, ledger)
