"""What the server log says."""

import errno
import re
import time

import pytest
from harness.disk import Operation
from harness.fleet import status
from harness.lag import Lag
from harness.ledger import Client
from steps import HOUR, YEAR, add_database, log_lines, outlive_horizon, refusal, store_floor

BEGAN = "snowflake is refusing to issue IDs"
ENDED = "snowflake is issuing IDs again"


@pytest.mark.every_version
def test_one_line_when_a_refusal_begins_and_one_when_it_ends(shop, ledger):
    server = shop.server
    other = add_database(server)
    ledger.take(shop)
    outlive_horizon(shop)
    server.clock.set(-HOUR)
    for database in [shop, other] * 5:
        message = refusal(database, "SF001").message
    assert log_lines(server, BEGAN) == [f'{BEGAN} in database "postgres": {message}']
    assert not log_lines(server, ENDED)

    server.clock.set(0)
    for database in [other, shop] * 2:
        ledger.take(database)
    assert log_lines(server, ENDED) == [f'{ENDED} in database "{other.name}", as worker 42']
    assert "Calls refused: 10 in" in server.log()


def test_the_end_is_logged_by_a_connection_whose_horizon_is_still_good(new_shop, ledger):
    shop = new_shop({"snowflake.safety_margin": "10min"})
    with Client(shop, ledger) as client:
        client.take()
        Lag.HOUR.resume(ledger, client)
    assert len(log_lines(shop.server, ENDED)) == 1


def test_a_refusal_that_comes_and_goes_does_not_flood_the_log(shop, ledger):
    began = time.monotonic()
    with Client(shop, ledger) as client:
        client.take()
        for _ in range(20):
            Lag.HOUR.resume(ledger, client)
    lines = log_lines(shop.server, BEGAN)
    assert 3 <= len(lines) <= 3 + (time.monotonic() - began) // 20
    assert len(log_lines(shop.server, ENDED)) == len(lines)
    assert status(shop).clock_refusals == 20


def test_one_databases_refusal_is_not_ended_by_anothers_ids(shop, ledger):
    other = add_database(shop.server)
    store_floor(other, HOUR)
    for _ in range(5):
        refusal(other, "SF001")
        ledger.take(shop)
    assert (len(log_lines(shop.server, BEGAN)), log_lines(shop.server, ENDED)) == (1, [])
    other.sql("TRUNCATE snowflake_state")
    ledger.take(other)
    assert len(log_lines(shop.server, ENDED)) == 1


def test_a_failing_disk_is_logged_like_a_clock(shop, disk, ledger):
    with disk.failing(Operation.WRITE, errno.ENOSPC):
        for _ in range(3):
            message = refusal(shop, "53100").message
    ledger.take(shop)
    assert [line.endswith(message) for line in log_lines(shop.server, BEGAN)] == [True]
    assert len(log_lines(shop.server, ENDED)) == 1


def test_more_refusals_than_are_remembered_are_all_logged(shop, ledger):
    store_floor(shop, HOUR)
    for worker_id in range(40):
        refusal(shop, "SF001", f"SET snowflake.worker_id = {worker_id}; SELECT snowflake_nextval()")
    assert len(log_lines(shop.server, BEGAN)) == 40
    shop.sql("TRUNCATE snowflake_state")
    ledger.take(shop)
    assert log_lines(shop.server, ENDED)


@pytest.mark.parametrize("years_left, warnings", [(5.1, 0), (4.9, 1)])
def test_a_warning_once_a_connection_in_the_last_five_years(shop, ledger, years_left, warnings):
    end = status(shop).layout_ends_at
    shop.server.clock.set(end.timestamp() - years_left * YEAR - time.time())
    for _ in range(2):
        with Client(shop, ledger) as client:
            details = []
            client.connection.add_notice_handler(lambda n: details.append(n.message_detail))
            client.take()
            client.take("SELECT snowflake_nextvals(3)")
        assert [f"It ends at {end:%Y-%m-%d}" in detail for detail in details] == [True] * warnings
    logged = re.findall(
        'WARNING: +snowflake layout "default" has less than five', shop.server.log()
    )
    assert len(logged) == 2 * warnings
