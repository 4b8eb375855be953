"""A server that dies under load, at seeded random moments."""

import pytest
from harness.lag import Lag
from harness.ledger import INSERT, Client
from harness.load import LOST, Load
from steps import add_database, kill_backend

pytestmark = pytest.mark.every_version


@pytest.mark.parametrize("library", [None, "snowflake"], ids=["on_demand", "preloaded"])
@pytest.mark.parametrize("death", ["killed_backend", "immediate_stop"])
def test_no_id_repeats_after_a_crash(new_shop, ledger, lag, chance, death, library):
    shop = new_shop({"shared_preload_libraries": library})
    server = shop.server
    databases = [shop, add_database(server)]
    for _ in range(3):
        with Client(shop, ledger) as idle, Load(ledger, *databases, allow={LOST}) as load:
            uncommitted = idle.take(f"BEGIN; {INSERT}")
            load.run(chance.randrange(150))
            if death == "killed_backend":
                kill_backend(server, chance.choice([idle, *load.clients]).pid)
            else:
                server.stop("immediate")
        if not server.running:
            lag.impose(server.clock, ledger)
            server.start()

        stored = {id for database in databases for (id,) in database.sql("SELECT id FROM orders")}
        assert load.committed <= stored and stored.isdisjoint(uncommitted)
        chance.shuffle(databases)
        lag.resume(ledger, *databases)


def test_ids_that_left_no_trace_in_the_wal_do_not_repeat(new_shop, ledger, lag):
    """The transaction is open and the WAL writer asleep, so the crash may take the row too."""
    shop = new_shop({"wal_writer_delay": "10s"})
    with Client(shop, ledger) as client:
        client.execute("BEGIN")
        client.take()
        shop.server.restart("immediate")
    lag.resume(ledger, shop)


def test_crashes_in_a_row_do_not_push_ids_ahead(shop, ledger):
    for _ in range(3):
        shop.server.restart("immediate")
        shop.server.restart("immediate")
        Lag.RIGHT.resume(ledger, shop)
    assert shop.value("SELECT count(*) FROM snowflake_state") == 1
