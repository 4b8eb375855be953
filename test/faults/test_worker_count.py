"""One server with several worker ids: more IDs a millisecond, and a spare for a wrong clock."""

import shutil
from collections import Counter
from datetime import timedelta

import pytest
from harness import raises_sqlstate, settings_script, wait_until
from harness.fleet import next_worker, status
from harness.ledger import Client, time_ms, worker_of
from harness.load import Load
from steps import HOUR, YEAR, add_database, log_lines, refusal, state_file, state_rows, store_floor

FOUR = {"snowflake.worker_count": 4}
SWITCH = {
    "snowflake.worker_count": 2,
    "snowflake.on_clock_rollback": "switch",
    "snowflake.max_clock_leap": 0,
}
SWITCH_LINE = "snowflake switched to worker"
RESERVE = "SELECT generate_series(lower(r), upper(r) - 1) FROM snowflake_reserve({}) r"


def test_later_ids_serve_only_a_spent_millisecond(new_shop, ledger):
    shop = new_shop(FOUR)
    assert {worker_of(id) for id in ledger.take(shop)} == {42}
    assert [worker for worker, _ in state_rows(shop)] == [42]
    assert not state_file(shop.server, 43).exists()

    # With the clock held, no machine is too slow to spend all the sequences.
    with shop.server.clock.frozen():
        ids = [shop.value("SELECT snowflake_nextval()")]
        ids += [id for (id,) in shop.sql("SELECT snowflake_nextvals(5000)")]
        ids += [id for (id,) in shop.sql(RESERVE.format(5000))]
        ids += [id for (id,) in shop.sql("SELECT snowflake_id() FROM generate_series(1, 6383)")]
    assert ids == list(range(ids[0], ids[0] + 4 * 4096))
    assert worker_of(ids[0]) == 42 == worker_of(ledger.take(shop)[0])

    found = status(shop)
    assert (found.state, found.worker_id, found.worker_ids) == ("ready", 42, [42, 43, 44, 45])
    assert found.ids_issued == 4 * 4096 + 6


def test_a_range_that_does_not_fit_is_refused(db):
    with db.connect() as connection:
        connection.execute("SET snowflake.worker_id = 1022; SET snowflake.worker_count = 2")
        connection.execute("SELECT snowflake_nextval()")
        connection.execute("SET snowflake.worker_count = 3")
        with raises_sqlstate("SF003") as error:
            connection.execute("SELECT snowflake_nextval()")
        assert "1022 to 1024" in error.message
        [(detail,)] = connection.execute("SELECT detail FROM snowflake_status")
        assert error.message in detail

        connection.execute("SET snowflake.worker_id = 2147483647")
        with raises_sqlstate("SF003"):
            connection.execute("SELECT snowflake_nextval()")
        for count in ("0", "65", "'010'"):
            with raises_sqlstate("22023"):
                connection.execute(f"SET snowflake.worker_count = {count}")


@pytest.mark.slow
def test_ids_rise_across_busy_connections(new_shop, in_background):
    """Two IDs to a millisecond keep all four ids busy. A sequence tells which calls overlapped."""
    shop = new_shop(FOUR)
    shop.sql("CREATE SEQUENCE turn")
    query = """SELECT nextval('turn'), snowflake_nextval('sequence_bits=1'), nextval('turn')
               FROM generate_series(1, 3000)"""
    calls = [
        row for job in [in_background(shop.sql, query) for _ in range(3)] for row in job.result()
    ]
    assert {(id >> 1) & 1023 for _, id, _ in calls} == {42, 43, 44, 45}
    assert len({id for _, id, _ in calls}) == len(calls)

    latest_start = 0
    for began, id, ended in sorted(calls, key=lambda call: call[1]):
        assert ended > latest_start, f"{id} is above the ID of a call that began after it ended"
        latest_start = max(latest_start, began)


@pytest.mark.slow
def test_ranges_may_overlap_and_change_between_runs(new_shop, ledger, lag):
    shop = new_shop(FOUR)
    other = add_database(shop.server, worker_id=44)
    with shop.server.clock.frozen():
        seen = [
            id for (id,) in shop.sql(RESERVE.format(4 * 4096)) + other.sql(RESERVE.format(2 * 4096))
        ]
    assert Counter(map(worker_of, seen)) == dict.fromkeys(range(42, 48), 4096)
    ledger.enter(sorted(seen), {})

    for count in (1, 6):
        shop.server.configure({"snowflake.worker_count": count})
        lag.impose(shop.server.clock, ledger)
        shop.server.restart("immediate")
        lag.resume(ledger, other, shop)
    with Load(ledger, shop, other) as load:
        load.run()


@pytest.mark.slow
def test_a_copy_has_a_floor_for_each_id_that_was_used(new_shop, ledger):
    shop = new_shop(FOUR)
    with shop.server.clock.frozen():
        shop.sql("INSERT INTO orders SELECT FROM generate_series(1, 5000)")
    shop.server.stop("immediate")
    shutil.rmtree(state_file(shop.server).parent)
    shop.server.clock.set(-HOUR)
    shop.server.start()
    shop.sql("ALTER DATABASE postgres SET snowflake.worker_id = 43")
    assert "floor for worker 43" in refusal(shop, "SF001").detail
    shop.sql("ALTER DATABASE postgres SET snowflake.worker_id = 44")
    assert next_worker(shop) == 44


@pytest.mark.slow
def test_a_host_name_picks_a_whole_run_of_ids(new_shop):
    by_name = {"snowflake.worker_id": None, "snowflake.worker_source": "hostname"}
    shop = new_shop({**by_name, **FOUR, "snowflake.worker_range": "10-19"})
    assert status(shop).worker_ids in ([10, 11, 12, 13], [14, 15, 16, 17])
    assert next_worker(shop) == status(shop).worker_ids[0]
    shop.server.configure({"snowflake.worker_range": "10-12"})
    assert "worker_count" in refusal(shop, "SF003").message


def test_a_switch_heals_a_leap_of_a_year(new_shop, ledger):
    shop = new_shop(SWITCH)
    server = shop.server
    with Client(shop, ledger) as client:
        server.clock.set(YEAR)
        misdated = client.take()
        server.clock.set(0)
        assert status(shop).worker_id == 43
        healed = client.take() + ledger.take(shop) + client.take("SELECT snowflake_nextvals(9000)")
    assert {worker_of(id) for id in healed} == {43}
    assert healed == sorted(healed) and healed[-1] < misdated[0]
    assert len(log_lines(server, SWITCH_LINE)) == 1

    found = status(shop)
    assert (found.state, found.clock_switches, found.clock_refusals) == ("ready", 1, 0)
    assert found.detail.startswith("Worker 42 is ahead of the clock")
    assert found.clock_behind > timedelta(days=364)

    server.clock.set(-HOUR)
    assert "no worker id to switch to" in refusal(shop, "SF001").detail
    server.clock.set(YEAR + HOUR)
    assert worker_of(ledger.take(shop)[0]) == 42


@pytest.mark.slow
def test_a_switch_outlasts_a_crash_and_a_failover(new_shop, ledger):
    shop = new_shop(SWITCH)
    standby = shop.server.standby()
    shop.server.clock.set(YEAR)
    ledger.take(shop, "INSERT INTO orders DEFAULT VALUES RETURNING id")
    shop.server.clock.set(0)
    shop.server.restart("immediate")
    ids = ledger.take(shop, "INSERT INTO orders DEFAULT VALUES RETURNING id")

    standby.catch_up(shop.server)
    shop.server.stop("immediate")
    standby.promote()
    ids += ledger.take(shop.on(standby))
    assert {worker_of(id) for id in ids} == {43}


@pytest.mark.slow
def test_a_switch_under_load_repeats_nothing(new_shop, ledger):
    shop = new_shop({**SWITCH, **FOUR})
    with Load(ledger, shop) as load:
        for _ in range(3):
            load.run(0)
            shop.server.clock.step(-HOUR)
        load.run(0)
    assert set(ledger.highest()) == {42, 43, 44, 45}


@pytest.mark.slow
def test_a_floor_for_every_worker_leaves_no_id_to_switch_to(new_shop):
    shop = new_shop(SWITCH)
    store_floor(shop, HOUR)
    refusal(shop, "SF001")
    assert (status(shop).state, state_file(shop.server, 43).exists()) == ("refusing", False)


@pytest.mark.slow
def test_the_manuals_recipes_work_as_pasted(shop):
    for heading in ("Issuing faster", "Surviving a wrong clock"):
        shop.psql(settings_script("docs/several-ids.md", heading))
    wait_until(lambda: shop.value("SHOW snowflake.on_clock_rollback") == "switch")
    assert status(shop).worker_ids == list(range(40, 48))
    shop.server.clock.set(7 * 24 * HOUR)
    assert next_worker(shop) == 40
    shop.server.clock.set(0)
    assert next_worker(shop) == 41


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["fast", "immediate"])
def test_a_switch_works_with_the_registry_and_outlasts_a_restart(join, etcd, ending):
    db = join(etcd, worker_count=2, on_clock_rollback="switch", lease_ttl="1min", max_clock_leap=0)
    first = next_worker(db)
    wait_until(lambda: len(status(db).worker_ids) == 2)
    db.server.clock.set(YEAR)
    assert next_worker(db) == first
    db.server.clock.set(0)
    assert next_worker(db) == first + 1
    db.server.restart(ending)
    assert next_worker(db) != first


def test_carrying_the_sequence_spreads_a_quiet_servers_ids(db):
    query = "SELECT snowflake_nextval(), pg_sleep(0.001) FROM generate_series(1, 40)"
    with db.connect() as connection:
        assert {id % 4 for id, _ in connection.execute(query)} == {0}
        connection.execute("SET snowflake.carry_sequence = on")
        ids = [id for id, _ in connection.execute(query)]
    assert len(set(map(time_ms, ids))) == 40
    assert Counter(id % 4 for id in ids) == dict.fromkeys(range(4), 10)
