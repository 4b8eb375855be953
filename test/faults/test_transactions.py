"""Horizons are written outside the caller's transaction, whatever kind it is."""

import pytest
from harness.ledger import INSERT, Client
from harness.load import Load
from steps import outlive_horizon, resume_on_table_alone, state_rows


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_transactions_that_take_turns_at_renewing_do_not_conflict(shop, ledger, lag, level):
    with Client(shop, ledger) as one, Client(shop, ledger) as other:
        # Both snapshots are older than the worker's row.
        for client in (one, other):
            client.execute(f"BEGIN ISOLATION LEVEL {level}; SELECT FROM snowflake_state")
        for client in (one, other, one, other):
            client.take(INSERT)
            outlive_horizon(shop)
        for client in (one, other):
            client.execute("COMMIT")
            client.execute(f"SET default_transaction_isolation = '{level}'")
        lag.resume(ledger, one, other)
    assert len(state_rows(shop)) == 1
    resume_on_table_alone(shop, lag)


@pytest.mark.parametrize("mode", ["READ ONLY", "ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE"])
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_read_only_transaction_adds_and_raises_the_row(shop, ledger, lag, mode, ending):
    with Client(shop, ledger) as client:
        client.execute(f"BEGIN {mode}")
        client.take()
        outlive_horizon(shop)
        ids = client.take()
        client.execute(ending)
    shop.sql("INSERT INTO orders VALUES (%s)", [ids[-1]])
    resume_on_table_alone(shop, lag)


@pytest.mark.every_version
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_prepared_transaction_holds_nothing_up(new_shop, ledger, lag, ending):
    shop = new_shop({"max_prepared_transactions": 1})
    with Client(shop, ledger) as client:
        client.take(f"BEGIN; {INSERT}")
        outlive_horizon(shop)
        client.take(INSERT)
        client.execute("PREPARE TRANSACTION 'order'")
    with Load(ledger, shop) as load:
        load.run(0)
        shop.sql("VACUUM FULL snowflake_state")
        load.run()

    shop.server.restart("immediate")
    lag.resume(ledger, shop)
    shop.sql(f"{ending} PREPARED 'order'")
    resume_on_table_alone(shop, lag)
