"""snowflake_status says what a call would do. It never raises, never waits and changes nothing."""

import errno
from datetime import datetime, timedelta, timezone

import pytest
from harness import raises_sqlstate, wait_until
from harness.disk import Operation
from harness.fleet import next_worker, status
from steps import (
    HOUR,
    YEAR,
    outlive_horizon,
    refusal,
    state_file,
    store_floor,
    stores,
)


def as_time(unix_ms):
    return datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(milliseconds=unix_ms)


def test_ready_before_the_first_id_and_after(shop, ledger):
    unused = status(shop)
    assert (unused.state, unused.detail, unused.worker_id) == ("ready", None, 42)
    assert (unused.worker_source, unused.layout) == ("setting", "default")
    assert unused.layout_ends_at == as_time(1577836800000 + 2**41 - 1)
    assert unused.last_issued_at is unused.persisted_until is unused.registry_until is None
    assert (unused.ids_issued, unused.persists, unused.clock_behind) == (0, 0, timedelta(0))
    assert stores(shop) == ([], {})

    ledger.take(shop)
    used = status(shop)
    assert (used.state, used.ids_issued, used.last_issued_at) == (
        "ready",
        3,
        as_time(ledger.last_ms),
    )
    assert used.persisted_until >= used.last_issued_at
    assert used.persists >= 1 and used.persist_time > timedelta(0)


def test_monitors_read_it_and_plain_roles_do_not(shop):
    shop.sql("CREATE ROLE watcher LOGIN IN ROLE pg_monitor; CREATE ROLE plain LOGIN")
    store_floor(shop, HOUR)
    assert status(shop, user="watcher").detail.startswith("SF001")
    with raises_sqlstate("42501"):
        status(shop, user="plain")


def set_clock(seconds):
    return lambda shop: shop.server.clock.set(seconds)


def run(sql):
    return lambda shop: shop.sql(sql)


def restart_an_hour_behind(shop):
    shop.server.clock.set(-HOUR)
    shop.server.restart()


def leap(shop):
    shop.server.configure({"snowflake.max_clock_leap": "1min"})
    shop.server.clock.set(YEAR)


SET = "ALTER DATABASE postgres SET snowflake."

# What goes wrong after a first ID, and the state and the SQLSTATE that follow.
TROUBLES = {
    "no_worker_id": (run(f"{SET}worker_id = -1"), "unconfigured", "SF003"),
    "large_worker_id": (run(f"{SET}worker_id = 1024"), "refusing", "SF003"),
    "clock_behind": (set_clock(-HOUR), "refusing", "SF001"),
    "clock_behind_at_start": (restart_an_hour_behind, "refusing", "SF001"),
    "floor": (lambda shop: store_floor(shop, HOUR), "refusing", "SF001"),
    "leap": (leap, "refusing", "SF002"),
    "layout_changed": (run(f"{SET}layout = twitter"), "refusing", "SF004"),
    "layout_not_issuable": (run(f"{SET}layout = sonyflake"), "refusing", "22023"),
    "layout_ended": (set_clock(100 * YEAR), "refusing", "22008"),
    "damaged_file": (lambda shop: state_file(shop.server).write_text(""), "refusing", "XX001"),
    "altered_table": (run("CREATE INDEX ON snowflake_state (last_ts)"), "refusing", "55000"),
}


@pytest.mark.slow
@pytest.mark.parametrize("trouble", TROUBLES)
def test_it_foretells_each_refusal(shop, ledger, trouble):
    cause, state, sqlstate = TROUBLES[trouble]
    ledger.take(shop)
    outlive_horizon(shop)
    cause(shop)
    before = stores(shop)
    found = status(shop)
    assert (status(shop).clock_refusals, stores(shop)) == (0, before)
    assert "refusing" not in shop.server.log()

    assert found.state == state
    assert found.detail.startswith(f"{sqlstate}: {refusal(shop, sqlstate).message}. ")
    if sqlstate == "SF001":
        assert timedelta(minutes=55) < found.clock_behind <= timedelta(hours=1, seconds=1)


def test_it_reports_a_failed_write_until_one_succeeds(shop, disk, ledger):
    with disk.failing(Operation.WRITE, errno.ENOSPC):
        message = refusal(shop, "53100").message
    found = status(shop)
    assert found.state == "refusing"
    assert found.detail.startswith(f"53100: {message}. ")
    ledger.take(shop)
    assert status(shop).state == "ready"


def test_it_does_not_wait_for_the_clock(shop, ledger):
    ledger.take(shop)
    shop.server.clock.set(-55)
    found = status(shop)
    assert (found.state, found.clock_waits) == ("waiting", 0)
    assert found.detail.startswith("Calls wait until the clock reads")
    assert timedelta(0) < found.clock_behind <= timedelta(seconds=55)


def test_it_does_not_wait_for_a_lock_on_the_table(shop, ledger):
    ledger.take(shop)
    with shop.connect(autocommit=False) as locker:
        locker.execute("LOCK snowflake_state")
        assert status(shop).state == "waiting"
        shop.server.clock.set(-HOUR)
        assert status(shop).detail.startswith("SF001")


@pytest.mark.every_version
def test_it_answers_on_a_standby(shop):
    standby = shop.server.standby()
    found = status(shop.on(standby))
    assert (found.state, found.worker_id) == ("standby", 42)
    assert found.detail.startswith("25006")
    assert found.detail.endswith('If it were promoted now, its state would be "ready".')
    standby.configure({"snowflake.worker_id": None})
    assert 'would be "unconfigured". SF003' in status(shop.on(standby)).detail
    standby.configure({"snowflake.worker_id": 42})
    standby.promote()
    assert status(shop.on(standby)).state == "ready"


def test_a_spare_ids_damaged_file_stops_only_calls_that_need_it(new_shop, ledger):
    shop = new_shop({"snowflake.worker_count": 2, "snowflake.on_clock_rollback": "switch"})
    ledger.take(shop)
    state_file(shop.server, 43).write_text("")
    found = status(shop)
    assert found.state == "ready" and "needs worker 43 will get XX001" in found.detail
    ledger.take(shop)

    shop.server.clock.set(-HOUR)
    found = status(shop)
    assert found.state == "refusing"
    assert found.detail.startswith(f"XX001: {refusal(shop, 'XX001').message}. ")


@pytest.mark.slow
def test_a_switch_does_not_hide_the_registrys_outage(join, etcd):
    db = join(etcd, worker_count=2, on_clock_rollback="switch")
    wait_until(lambda: next_worker(db) == 0 and len(status(db).worker_ids) == 2)
    db.sql("INSERT INTO snowflake_state VALUES (0, %s)", [db.server.clock.now_ms() + HOUR * 1000])
    assert next_worker(db) == 1
    etcd.kill()
    wait_until(lambda: "IDs flow until registry_until" in status(db).detail, 20)
    assert "so IDs come from worker 1" in status(db).detail


def test_an_error_that_it_reports_leaves_the_transaction_whole(shop):
    shop.sql("ALTER TABLE snowflake_state RENAME TO mislaid")
    with shop.connect(autocommit=False) as connection:
        connection.execute("INSERT INTO orders VALUES (1)")
        [(detail,)] = connection.execute("SELECT detail FROM snowflake_status")
        assert detail.startswith("42P01")
    assert shop.sql("SELECT id FROM orders") == [(1,)]
