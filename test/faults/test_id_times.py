"""An ID's time is the clock's, whether or not the hot path reuses its readings."""

import platform

import pytest
from harness.ledger import time_ms
from steps import HOUR

# A select list is worked out from left to right.
MISDATED = """
    SELECT count(*), count(*) FILTER (WHERE ts <= before - interval '1 ms' OR ts > after)
    FROM (SELECT clock_timestamp() AS before,
                 snowflake_timestamp(snowflake_nextval('sequence_bits=14 worker_bits=8'),
                                     'sequence_bits=14 worker_bits=8') AS ts,
                 clock_timestamp() AS after
          FROM (SELECT generate_series(1, 1000000)) g) calls
"""


def test_a_million_ids_each_lie_between_two_readings(db):
    assert db.sql(MISDATED) == [(1_000_000, 0)]


@pytest.mark.slow
def test_so_they_do_where_the_kernel_does_not_trust_the_counter(shop):
    shop.server.clock.hide_counter()
    assert shop.sql(MISDATED) == [(1_000_000, 0)]
    assert ("hid the clock source" in shop.server.log()) == (platform.machine() == "x86_64")


@pytest.mark.slow
def test_each_statement_sees_a_step_of_the_clock(shop):
    query = "SELECT min(id) FROM (SELECT snowflake_nextval() id FROM generate_series(1, 20000)) g"
    with shop.connect() as connection:
        for _ in range(20):
            shop.server.clock.step(HOUR)
            before_ms = shop.server.clock.now_ms()
            [(first,)] = connection.execute(query)
            assert time_ms(first) >= before_ms
