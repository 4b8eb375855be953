"""A clock that is far ahead removes no partition."""

import time

import pytest
from harness import raises_sqlstate

DAY = 86400
YEAR = 365 * DAY


@pytest.fixture
def events(shop):
    """A partitioned table, on a server that has issued no ID."""
    shop.sql("CREATE TABLE events (id bigint DEFAULT snowflake_id()) PARTITION BY RANGE (id)")
    return shop


def maintain(db, arguments):
    return db.sql(f"SELECT action FROM snowflake_maintain_partitions('events', {arguments})")


def restart(server, offset):
    server.stop()
    server.clock.set(offset)
    server.start()


def test_a_leap_is_refused_until_it_is_corrected_or_accepted(events):
    maintain(events, "'1 year', 5")
    events.server.clock.set(3 * YEAR)
    for _ in range(2):
        with raises_sqlstate("SF002") as error:
            maintain(events, "'1 year', keep => '1 year'")
        assert "the clock leapt forward" in error.message
        maintain(events, "'1 year'")

    events.server.clock.set(0)
    assert maintain(events, "'1 year', keep => '1 year'") == []
    events.server.clock.set(3 * YEAR)
    events.server.configure({"snowflake.max_clock_leap": 0})
    maintain(events, "'1 year'")
    events.server.configure({"snowflake.max_clock_leap": None})
    assert ("drop",) in maintain(events, "'1 year', keep => '1 year'")


def test_a_leap_before_the_servers_first_call_is_refused(events):
    uptime = time.clock_gettime(time.CLOCK_BOOTTIME)
    maintain(events, "'1 year', 50")
    restart(events.server, 0)
    events.server.clock.set(3 * YEAR + uptime)
    assert maintain(events, "'1 year'") == []
    with raises_sqlstate("SF002"):
        maintain(events, "'1 year', keep => '1 year'")


def test_a_server_that_starts_late_must_catch_up_first(events):
    maintain(events, "'1 day', 0")
    maintain(events, "'1 day', 999, since => now() + '999 days'")
    restart(events.server, 32 * DAY)
    with raises_sqlstate("SF002") as error:
        maintain(events, "'1 day', 0, keep => '1 day'")
    assert 'without "keep"' in error.hint
    assert maintain(events, "'1 day', 0") == [("create",)]
    assert maintain(events, "'1 day', 0, keep => '1 day'") == [("drop",)]

    restart(events.server, 61 * DAY)
    assert maintain(events, "'1 day', 0, keep => '1 day'") == [("drop",), ("create",)]
