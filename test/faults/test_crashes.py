"""A server that dies under load, at seeded random moments."""

import os
import signal

import pytest
from harness import wait_until
from harness.lag import Lag
from harness.ledger import INSERT, Client, time_ms
from harness.load import LOST, Load
from steps import HOUR, add_database, kill_backend, refusal, state_rows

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


@pytest.fixture
def unflushed(new_shop, ledger):
    """A client whose open INSERT wrote the horizon, and a crash before anyone else flushes it."""
    shop = new_shop({"snowflake.safety_margin": "10min", "autovacuum": "off"})
    query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
    [(wal_writer,)] = wait_until(lambda: shop.sql(query))
    os.kill(wal_writer, signal.SIGSTOP)
    with Client(shop, ledger) as client:
        client.take(f"BEGIN; {INSERT}")
        yield client, lambda: kill_backend(shop.server, wal_writer)


def test_ids_that_left_no_trace_in_the_wal_do_not_repeat(unflushed):
    client, crash = unflushed
    shop = client.database
    crash()
    assert state_rows(shop) == []
    shop.server.clock.set(-HOUR)
    refusal(shop, "SF001")


@pytest.mark.parametrize("taker", ["the_writer", "another_connection"])
def test_a_selected_id_has_its_horizon_on_disk(unflushed, ledger, taker):
    """The client may keep it over a crash, and then store it."""
    client, crash = unflushed
    shop = client.database
    ids = client.take() if taker == "the_writer" else ledger.take(shop)
    crash()
    [(_, last_ts)] = state_rows(shop)
    assert last_ts >= time_ms(ids[-1])


def test_crashes_in_a_row_do_not_push_ids_ahead(shop, ledger):
    for _ in range(3):
        shop.server.restart("immediate")
        shop.server.restart("immediate")
        Lag.RIGHT.resume(ledger, shop)
    assert shop.value("SELECT count(*) FROM snowflake_state") == 1
