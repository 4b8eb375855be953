"""No call hangs in silence, and the status says what a call would meet."""

import pytest
from harness import wait_until
from harness.disk import Operation
from harness.fleet import status
from harness.ledger import SELECT, Client
from harness.slow_disk import SlowDisk
from steps import add_database, refusal, wait_until_waiting


def test_a_clock_that_stands_still_is_refused_once_its_millisecond_is_spent(new_shop, ledger):
    shop = new_shop({"snowflake.clock_tolerance": 0})
    with shop.server.clock.frozen():
        shop.sql("SELECT snowflake_reserve(4095)")
        assert status(shop).state == "ready"
        shop.sql("SELECT snowflake_nextval()")
        found = status(shop)
        message = refusal(shop, "SF001").message
        assert "the clock stands still" in message
        assert (found.state, message in found.detail) == ("refusing", True)
    ledger.take(shop)
    assert (status(shop).state, status(shop).clock_refusals) == ("ready", 1)


@pytest.mark.slow
def test_so_is_one_that_stands_before_the_horizon_of_the_last_run(new_shop):
    shop = new_shop({"snowflake.clock_tolerance": 0, "snowflake.safety_margin": "1min"})
    shop.sql("SELECT snowflake_nextval()")
    shop.server.restart()
    with shop.server.clock.frozen():
        assert "the clock stands still" in refusal(shop, "SF001").message
        assert status(shop).state == "refusing"
    assert status(shop).state == "waiting"


@pytest.mark.parametrize("file", ["owners", "42"])
def test_the_status_tells_of_a_sync_that_hangs_and_does_not_wait_for_it(
    shop, disk, ledger, in_background, file
):
    if file != "owners":
        add_database(shop.server)  # which notes the worker id
    with Client(shop, ledger) as client:
        with disk.hanging(Operation.SYNC_FILE):
            call = in_background(client.take)
            wait_until_waiting(client, "SnowflakeStateSync")
            found = status(shop)
            assert (found.state, found.ids_issued) == ("waiting", 0)
            assert "The disk is slow, or hangs." in found.detail
        call.result()
    assert status(shop).state == "ready"


@pytest.mark.slow
def test_the_status_tells_of_a_flush_of_the_wal_that_hangs(new_shop, ledger, in_background):
    shop = new_shop({"fsync": "on", "snowflake.safety_margin": "10min"})
    disk = SlowDisk(shop.server)
    other = add_database(shop.server)
    ledger.take(other)  # the state file now needs no sync
    with Client(shop, ledger) as client:
        with disk.syncing_in(5):
            call = in_background(client.take)
            wait_until(lambda: "WAL" in (status(shop).detail or ""))
            assert status(shop).state == "waiting"
        call.result()
    assert status(shop).state == "ready"


def test_a_new_connection_does_not_wait_while_other_worker_ids_are_noted(
    shop, disk, ledger, in_background
):
    shop.server.configure({"snowflake.safety_margin": "10min"})
    ledger.take(shop)
    with Client(shop, ledger) as client:
        client.execute("SET snowflake.worker_count = 2")
        with disk.hanging(Operation.SYNC_FILE):
            call = in_background(client.take)
            wait_until_waiting(client, "SnowflakeStateSync")
            ledger.take(shop, f"SET statement_timeout = '10s'; {SELECT}")
        call.result()
