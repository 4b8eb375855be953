"""Each row of the table of what the clock may do."""

import time
from collections import Counter
from datetime import datetime, timedelta, timezone

import pytest
from harness import raises_sqlstate
from harness.fleet import status
from harness.lag import Lag
from harness.ledger import Client, time_ms, worker_of
from harness.load import Load
from steps import (
    HOUR,
    YEAR,
    add_database,
    kill_backend,
    log_lines,
    outlive_horizon,
    refusal,
    store_floor,
    stores,
    wait_until_waiting,
)

CONTINUE = {"snowflake.on_clock_rollback": "continue"}
LEAP_LINE = "snowflake saw the clock leap"


def test_a_spent_millisecond_is_waited_out(shop, ledger):
    ids = ledger.take(
        shop, "SELECT generate_series(lower(r), upper(r) - 1) FROM snowflake_reserve(40960) r"
    )
    assert list(Counter(map(time_ms, ids)).values()) == [4096] * 10

    # With two IDs to a millisecond, even a slow machine outruns the clock.
    before = status(shop).sequence_waits
    ids = shop.sql("SELECT snowflake_nextval('sequence_bits=1') FROM generate_series(1, 200)")
    assert ids == sorted(set(ids))
    assert status(shop).sequence_waits > before


def test_a_step_back_within_the_tolerance_is_waited_out(shop, ledger, in_background):
    with Client(shop, ledger) as client:
        client.take()
        shop.server.clock.set(-50)
        call = in_background(client.take)
        wait_until_waiting(client, "SnowflakeClock")
        # The call does not sleep the 50 s through: it notices that the clock has been corrected.
        shop.server.clock.set(0)
        call.result(timeout=25)
    assert (status(shop).clock_waits, status(shop).clock_refusals) == (1, 0)


def test_the_default_tolerance_is_a_second(new_shop, ledger):
    shop = new_shop({"snowflake.clock_tolerance": None, "snowflake.safety_margin": None})
    ledger.take(shop)
    Lag.LITTLE.resume(ledger, shop)
    shop.server.clock.set(-30)
    assert "snowflake.clock_tolerance is 1.000 s" in refusal(shop, "SF001").detail


def test_a_tolerance_of_zero_refuses_what_would_be_waited_out(new_shop, ledger):
    shop = new_shop({"snowflake.clock_tolerance": 0})
    with Load(ledger, shop, clients=8) as load:
        load.run(300)  # busy clients never see a rollback that did not happen
    shop.server.clock.set(-50)
    refusal(shop, "SF001")


def test_steps_back_under_load_are_waited_out(shop, ledger, chance):
    with Load(ledger, shop) as load:
        for _ in range(8):
            load.run(chance.randrange(40))
            shop.server.clock.step(-chance.uniform(0.001, 0.08))
        load.run()


def test_a_refusal_changes_nothing_and_ends_by_itself(shop, ledger):
    with Client(shop, ledger) as client:
        client.take()
        before = stores(shop)
        shop.server.clock.set(-HOUR)
        for call in ("nextval()", "nextval('js53 worker_bits=6')", "nextvals(5)", "reserve(5)"):
            with raises_sqlstate("SF001") as error:
                client.execute(f"SELECT snowflake_{call}")
        assert error.message == "could not issue a snowflake ID because the clock moved backwards"
        last = datetime.fromtimestamp(ledger.last_ms / 1000, timezone.utc)
        assert f"behind the last ID of worker 42 at {last:%Y-%m-%d %H:%M:%S}" in error.detail
        assert stores(shop) == before
        assert status(shop).clock_refusals == 4
        Lag.LITTLE.resume(ledger, client)


@pytest.mark.every_version
@pytest.mark.parametrize("ending", ["none", "fast", "immediate", "killed_backend"])
def test_the_clock_is_checked_in_every_database(shop, ledger, lag, ending):
    """The database that has never issued an ID goes first: it has no row to go by."""
    server = shop.server
    unused = add_database(server)
    with Client(shop, ledger) as client:
        client.take()
        lag.impose(server.clock, ledger)
        if ending == "killed_backend":
            kill_backend(server, client.pid)
        elif ending != "none":
            server.restart(ending)
    lag.resume(ledger, unused, shop)


@pytest.mark.every_version
def test_an_ordinary_restart_waits_out_the_margin_and_raises_no_alert(new_shop, ledger):
    shop = new_shop({"snowflake.clock_tolerance": 0, "snowflake.safety_margin": "10min"})
    ledger.take(shop)
    shop.server.restart()
    assert status(shop).state == "waiting"
    shop.server.clock.set(600)
    ledger.take(shop)
    assert not log_lines(shop.server, "snowflake is refusing")


@pytest.mark.parametrize("restart", [False, True])
def test_continue_counts_on_from_the_last_id(new_shop, ledger, restart):
    shop = new_shop(CONTINUE)
    other = add_database(shop.server)
    ledger.take(shop)
    ledger.counting_on = True
    shop.server.clock.set(-HOUR)
    if restart:
        shop.server.restart("immediate")
    with Load(ledger, other, shop) as load:
        load.run(0)
    assert status(shop).state == "ready"
    assert status(shop).clock_behind > timedelta(minutes=55)

    # The horizons follow the IDs, which here run well past those that the right clock wrote.
    ledger.take(shop, "SELECT upper(snowflake_reserve(4096 * 500)) - 1")
    shop.server.restart("immediate")
    ledger.take(other)
    ledger.take(shop)

    ledger.counting_on = False
    Lag.RIGHT.resume(ledger, shop)


def test_continue_still_waits_within_the_tolerance(new_shop, ledger):
    shop = new_shop(CONTINUE)
    ledger.take(shop)
    Lag.LITTLE.resume(ledger, shop)


def test_continue_never_lets_ids_outrun_time(new_shop, ledger):
    shop = new_shop(CONTINUE)
    ledger.take(shop)
    shop.server.clock.set(-HOUR)
    began = time.monotonic()
    last = shop.value("SELECT max(upper(r)) - 1 FROM snowflake_reserve(4096 * 200) r")
    assert 199 <= time_ms(last) - ledger.last_ms <= (time.monotonic() - began) * 1000 + 2


def test_continue_does_not_pass_a_floor_that_only_one_database_has(new_shop, ledger):
    shop = new_shop(CONTINUE)
    other = add_database(shop.server)
    store_floor(other, HOUR)
    assert "on_clock_rollback = continue does not pass" in refusal(other, "SF001").hint
    ledger.take(shop)


def test_nor_can_an_owner_push_the_others_up_to_the_horizon(new_shop, ledger):
    shop = new_shop(
        {**CONTINUE, "snowflake.safety_margin": "1s", "snowflake.clock_tolerance": "1s"}
    )
    other = add_database(shop.server)
    ledger.take(other)
    ledger.counting_on = True
    shop.server.clock.set(-HOUR)

    # Moving past its own last ID costs a millisecond, and works.
    other.sql("SELECT snowflake_advance(%s)", [max(ledger.ids)])
    last_ms = time_ms(ledger.take(other)[-1])
    other.sql("SELECT snowflake_advance(snowflake_min_id(persisted_until)) FROM snowflake_status")
    refusal(other, "SF001")
    assert time_ms(ledger.take(shop)[-1]) == last_ms


def test_a_leap_forward_is_logged_and_counted_once(shop, ledger):
    other = add_database(shop.server, worker_id=7)
    with Load(ledger, shop, other) as load:
        load.run(0)
        shop.server.clock.step(0.5)
        load.run()
        assert not log_lines(shop.server, LEAP_LINE)
        shop.server.clock.step(HOUR)
        load.run()
    [line] = log_lines(shop.server, LEAP_LINE)
    assert float(line.split()[-2]) == pytest.approx(HOUR, abs=30)
    assert status(shop).clock_leaps + status(other).clock_leaps == 1


def test_an_idle_spell_is_no_leap(new_shop, ledger):
    shop = new_shop({"snowflake.max_clock_leap": "10ms"})
    for _ in range(3):
        ledger.take(shop)
        outlive_horizon(shop)
    assert status(shop).clock_leaps == 0


def test_by_default_a_leap_of_over_30_days_is_refused(shop, ledger):
    ledger.take(shop)
    shop.server.clock.step(29 * 24 * HOUR)
    ledger.take(shop)
    shop.server.clock.step(31 * 24 * HOUR)
    assert "ALTER SYSTEM SET snowflake.max_clock_leap" in refusal(shop, "SF002").hint
    shop.server.configure({"snowflake.max_clock_leap": "40d"})
    ledger.take(shop)


def test_a_leap_past_the_limit_is_refused_before_anything_is_stored(new_shop, ledger):
    shop = new_shop({"snowflake.max_clock_leap": "1min"})
    other = add_database(shop.server, worker_id=7)
    ledger.take(shop)
    shop.server.clock.step(30)
    ledger.take(shop)

    before = stores(shop)
    shop.server.clock.step(YEAR)
    for database in (shop, other, shop):
        assert "snowflake.max_clock_leap is 60.000 s" in refusal(database, "SF002").detail
    assert stores(shop) == before

    shop.server.clock.step(-YEAR)
    ledger.take(shop)
    ledger.take(other)


@pytest.mark.parametrize("response", ["refuse", "continue"])
def test_correcting_a_large_step_back_is_no_leap(new_shop, ledger, response):
    shop = new_shop({"snowflake.max_clock_leap": "1min", "snowflake.on_clock_rollback": response})
    ledger.take(shop)
    shop.server.clock.set(-HOUR)
    if response == "refuse":
        refusal(shop, "SF001")
    else:
        shop.sql("SELECT snowflake_reserve(4096 * 200)")
    shop.server.clock.set(0)
    outlive_horizon(shop)
    ledger.take(shop)
    assert not log_lines(shop.server, LEAP_LINE)


@pytest.mark.parametrize("way_out", ["continue", "unused_worker_id"])
def test_a_corrected_leap_of_a_year_needs_no_restart(new_shop, ledger, way_out):
    shop = new_shop({"snowflake.max_clock_leap": 0})
    server = shop.server
    with Load(ledger, shop, allow={"SF001"}) as load:
        load.run(0)
        server.clock.set(YEAR)
        load.run(0)
        server.clock.set(0)
        refusal(shop, "SF001")
        if way_out == "continue":
            ledger.counting_on = True
            server.configure(CONTINUE)
        else:
            server.configure({"snowflake.worker_id": 43})
        load.run(0)
    assert worker_of(ledger.take(shop)[0]) == (42 if way_out == "continue" else 43)

    # The way out lasts, and when the year has passed, the old worker id is safe to use again.
    server.restart("immediate")
    ledger.take(shop)
    server.configure({"snowflake.worker_id": 42, "snowflake.on_clock_rollback": None})
    refusal(shop, "SF001")
    ledger.counting_on = False
    server.clock.set(YEAR)
    ledger.take(shop)


@pytest.mark.parametrize("year", [1970, 2019, 2090, 2250])
@pytest.mark.parametrize("response", ["refuse", "continue"])
def test_a_clock_outside_the_layouts_life_stores_nothing(new_shop, ledger, year, response):
    shop = new_shop({"snowflake.on_clock_rollback": response})
    with Client(shop, ledger) as client:
        client.take()
        before = stores(shop)
        shop.server.clock.set(datetime(year, 6, 1, tzinfo=timezone.utc).timestamp() - time.time())
        with raises_sqlstate("22008") as error:
            client.take()
        assert f"would be {year}-06-01" in error.detail
        shop.server.clock.set(0)
        assert stores(shop) == before
        client.take()
