"""What a server does with its claims. The store makes no difference here, so it is etcd."""

import base64
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from harness import raises_sqlstate, run, wait_until
from harness.etcd import PREFIX, Proxy
from harness.fleet import cause_of_refusal, next_id, next_worker, status, workers
from harness.ledger import worker_of
from registry_processes import registry_worker_of, registry_workers, some_ids

pytestmark = pytest.mark.slow


def test_a_used_up_range_is_refused_until_an_id_comes_free(etcd, join):
    holder, waiter = (join(etcd, worker_range="5", cool_down="1s") for _ in range(2))
    last_id = next_id(holder)
    with raises_sqlstate("SF003") as error:
        next_worker(waiter)
    assert "Every worker id from 5 to 5 is held" in error.detail
    assert "snowflake is refusing to issue IDs" in waiter.server.log()

    holder.server.stop()
    released = workers(waiter)[5].last_released
    wait_until(lambda: status(waiter).state == "ready")
    waiter.server.clock.set(-3600)
    with raises_sqlstate("SF001"):  # it has issued nothing, but those milliseconds are not its own
        next_id(waiter)
    waiter.server.clock.set(0)
    assert next_id(waiter) > last_id
    assert workers(waiter)[5].last_assigned >= released + timedelta(seconds=1)


@pytest.mark.every_version
def test_a_clean_stop_releases_the_id_and_leaves_an_audit_trail(etcd, join):
    db, observer = join(etcd, lease_ttl="1min", registry_grace="1h", cool_down="10min"), join(etcd)
    issued_at = db.value("SELECT snowflake_timestamp(%s)", [next_id(db)])
    held = workers(observer)[0]
    assert (held.alive, held.last_released, held.cool_down_until) == (True, None, None)
    assert held.last_ts == status(db).registry_until > issued_at + timedelta(minutes=50)

    db.server.stop()
    released = workers(observer)[0]
    assert (released.alive, released.last_ts) == (False, issued_at)
    assert released.cool_down_until == released.last_released + timedelta(minutes=10)
    assert next_worker(observer) == 1

    db.server.start()
    assert next_worker(db) == 0, "its own cool-down does not hold it back"


def test_a_released_id_is_not_resumed_when_etcd_is_down(etcd, join):
    db = join(etcd)
    next_worker(db)
    db.server.restart()
    etcd.kill()
    assert "could not connect" in cause_of_refusal(db)


def test_a_clone_does_not_resume_its_twins_grant_when_etcd_is_down(etcd, join):
    db = join(etcd)
    next_worker(db)
    clone = db.on(db.server.clone().start())
    etcd.kill()
    assert "could not connect" in cause_of_refusal(clone)


def test_a_backup_restored_in_the_same_place_does_not_resume(etcd, join):
    db = join(etcd)
    next_worker(db)
    backup = db.server.clone()
    db.server.stop()
    etcd.kill()
    run("find", db.server.data_directory, "-mindepth", "1", "-delete")
    run("cp", "-a", f"{backup.data_directory}/.", db.server.data_directory)
    db.server.start()
    assert "could not connect" in cause_of_refusal(db)


def test_an_id_that_one_database_tried_long_ago_is_not_snatched(etcd, join):
    holder = join(etcd, worker_id=7, lease_ttl="1min")
    next_worker(holder)
    latecomer = join(etcd).server.create_database(worker_id=7)
    assert "is held by" in cause_of_refusal(latecomer)
    wait_until(lambda: status(latecomer).detail.startswith("The next call claims"))
    holder.server.restart()

    # The worker takes all its requests in turn, so one that still stood would now get its id.
    for other in (8, 9):
        assert next_worker(latecomer.server.create_database(worker_id=other)) == other
    assert workers(holder)[7].last_released
    assert next_worker(holder) == 7


def test_layouts_for_which_no_id_is_free_crowd_out_no_other(etcd, join):
    etcd.ctl("txn", input="\n" + "".join(f"put {PREFIX}{n}/alive x\n" for n in range(128)) + "\n\n")
    db = join(etcd)
    with db.connect() as connection:
        connection.execute("SET statement_timeout = 100")
        for bits in range(8):
            with raises_sqlstate("57014"):
                connection.execute(f"SELECT snowflake_nextval('worker_bits={bits}')")
    assert next_worker(db) == 128


def test_a_fixed_id_that_the_same_server_picks_first_is_shared(etcd, join):
    end_of_id_0 = base64.b64encode(f"{PREFIX}00".encode())
    with Proxy(etcd) as proxy:
        proxy.spoil = lambda _path, request, reply: None if end_of_id_0 in request else reply
        db = join(etcd, etcd_endpoints=proxy.url)
        fixed = db.server.create_database(worker_id=0)
        cause_of_refusal(fixed)
        assert (next_worker(db), next_worker(fixed)) == (0, 0)


def test_databases_of_one_server_can_have_fixed_ids_up_to_a_limit(etcd, join):
    db = join(etcd)
    assert next_worker(db) == 0
    with db.connect() as connection:
        for worker_id in [0, *range(11, 18)]:
            connection.execute(f"SET snowflake.worker_id = {worker_id}")
            assert worker_of(some_ids(connection)[0]) == worker_id
    assert "already claims 8" in cause_of_refusal(db.server.create_database(worker_id=18))
    assert list(workers(db)) == [0, *range(11, 18)]


@pytest.mark.every_version
def test_a_crashed_server_resumes_its_id_without_etcd(etcd, join):
    db = join(etcd, {"shared_preload_libraries": "snowflake"}, worker_range="3-9", lease_ttl="1min")
    last_id = next_id(db)
    assigned = workers(db)[3].last_assigned
    etcd.kill()
    for mode in ("immediate", "fast"):
        db.server.restart(mode)
        assert next_id(db) > last_id
        assert (status(db).state, status(db).worker_id) == ("ready", 3)
        assert "could not connect" in status(db).detail

    etcd.start()
    wait_until(lambda: status(db).detail is None)
    assert (workers(db)[3].alive, workers(db)[3].last_assigned) == (True, assigned)


def test_a_server_whose_clock_is_minutes_behind_passes_over_an_id_in_its_future(etcd, join):
    ahead, behind = join(etcd, cool_down=0), join(etcd, cool_down=0)
    behind.server.clock.set(-300)
    next_worker(ahead)
    ahead.server.stop()
    assert next_worker(behind) == 1


def test_the_grant_follows_ids_that_count_on_past_a_rollback(etcd, join):
    db = join(etcd, worker_id=4, on_clock_rollback="continue", registry_grace="2s")
    last_id = next_id(db)
    db.server.stop()
    db.server.clock.set(-3600)
    db.server.start()
    assert next_id(db) > last_id
    assert workers(db)[4].last_ts >= db.value("SELECT snowflake_timestamp(snowflake_nextval())")


def test_backends_that_outlive_the_worker_issue_nothing_past_its_release(etcd, join):
    # With this margin, and one ID at a time, a backend would not look up from its cached horizon.
    db = join(etcd, safety_margin="1min")
    next_worker(db)
    with db.connect() as connection:
        connection.execute("SELECT snowflake_nextval()")
        os.kill(registry_worker_of(db.server), signal.SIGTERM)
        wait_until(lambda: not registry_workers(db.server))
        assert workers(db)[0].last_released
        etcd.kill()
        connection.execute("SET statement_timeout = 500")
        with raises_sqlstate("57014"):
            connection.execute("SELECT snowflake_nextval()")


def test_an_idle_server_keeps_its_lease_and_its_grant(etcd, join):
    db = join(etcd, registry_grace="2s")
    next_worker(db)
    first = workers(db)[0]
    # Only renewals take the grant this far, by when the first lease and grant would be over.
    wait_until(
        lambda: (row := workers(db)[0]).alive and row.last_ts > first.last_ts + timedelta(seconds=3)
    )
    assert status(db).registry_until > first.last_ts
    assert workers(db)[0].last_assigned == first.last_assigned


def test_a_reload_moves_the_server_to_a_new_range_and_off_the_registry(etcd, join):
    db = join(etcd)
    with db.connect() as connection:
        assert worker_of(some_ids(connection)[0]) == 0
        db.server.configure({"snowflake.worker_range": "32-63"})
        assert worker_of(some_ids(connection)[0]) == 32
        db.server.configure({"snowflake.worker_source": "setting", "snowflake.worker_id": 99})
        assert worker_of(some_ids(connection)[0]) == 99
    wait_until(lambda: not registry_workers(db.server))
    assert all(row.last_released for row in workers(db).values())
    db.server.run("dropdb", "--force", db.name)


def test_a_statement_that_outlasts_the_registry_is_told_why_it_fails(etcd, join, in_background):
    db = join(etcd)
    next_worker(db)
    with db.connect() as locker:
        locker.execute("SELECT pg_advisory_lock(1)")
        statement = in_background(
            db.sql, "SELECT snowflake_nextval(), pg_advisory_lock(1), snowflake_nextval()"
        )
        wait_until(lambda: db.sql("SELECT FROM pg_locks WHERE NOT granted AND objid = 1"))
        db.server.configure({"snowflake.worker_source": "setting", "snowflake.worker_id": 99})
        wait_until(lambda: not registry_workers(db.server))
    with raises_sqlstate("SF003") as error:
        statement.result()
    assert "the settings were reloaded" in error.detail


def test_a_narrow_layout_gets_an_id_that_fits(etcd, join):
    db = join(etcd, worker_range="15-20")
    etcd.ctl("put", "/idgen/workers/15/alive", "")
    assert next_worker(db) == 16
    etcd.ctl("del", "/idgen/workers/15/alive")
    assert db.value("SELECT (snowflake_decode(snowflake_nextval('js53'), 'js53')).worker_id") == 15
    with raises_sqlstate("SF003") as error:
        db.value("SELECT snowflake_nextval('worker_bits=3')")
    assert "has no worker id that fits" in error.message


def test_three_primaries_merge_into_a_fourth_by_logical_replication(etcd, join, new_server):
    table = "CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval())"
    shards = [join(etcd, {"wal_level": "logical"}) for _ in range(3)]
    merged = new_server({"max_logical_replication_workers": 6}).create_database(worker_id=None)
    merged.sql(table)
    for number, shard in enumerate(shards):
        shard.sql(f"{table}; CREATE PUBLICATION orders FOR TABLE orders")
        source = shard.server.conninfo(shard.name)
        merged.sql(
            f"CREATE SUBSCRIPTION shard{number} CONNECTION '{source}' PUBLICATION orders"
            " WITH (copy_data = false)"
        )

    def load(shard):
        script = "INSERT INTO orders SELECT FROM generate_series(1, 20)"
        shard.run("pgbench", "--no-vacuum", "--client=2", "--transactions=500", "-f-", input=script)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(load, shards))
    wait_until(lambda: merged.value("SELECT count(*) FROM orders") == 60_000)
    by_worker = (
        "SELECT (snowflake_decode(id)).worker_id, count(*) FROM orders GROUP BY 1 ORDER BY 1"
    )
    assert merged.sql(by_worker) == [(0, 20_000), (1, 20_000), (2, 20_000)]
    assert "duplicate key" not in merged.server.log()
