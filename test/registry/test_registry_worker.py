"""The registry's background worker: several ids, a refused leap, and how it shows itself."""

import pytest
from harness import raises_sqlstate, wait_until
from harness.fleet import cause_of_refusal, next_worker, status, workers

WORKER = "FROM pg_stat_activity WHERE backend_type = 'snowflake registry'"
# With so few IDs a millisecond, one statement needs every worker id.
SLOW_LAYOUT = "timestamp_bits=41 worker_bits=10 sequence_bits=1"
WORKERS_USED = """
    SELECT array_agg(DISTINCT (snowflake_decode(id)).worker_id) FROM snowflake_nextvals(400) id"""


def alive(db):
    return [id for id, row in workers(db).items() if row.alive]


def uses(db, ids):
    next_worker(db)
    return wait_until(lambda: db.value(WORKERS_USED) == ids)


def test_several_ids_are_claimed_resumed_and_released(etcd, join):
    db = join(etcd, worker_count=3, layout=SLOW_LAYOUT, lease_ttl="1min", safety_margin="100ms")
    etcd.ctl("put", "/idgen/workers/1", "someone else's")
    assert uses(db, [0, 2, 3])
    assert "snowflake holds worker ids 0, 2, 3" in db.server.log()

    db.server.stop("immediate")
    etcd.kill()
    db.server.start()
    assert uses(db, [0, 2, 3])

    etcd.start()
    wait_until(lambda: status(db).detail is None)
    db.server.configure({"snowflake.worker_count": 2, "snowflake.worker_range": "8-9"})
    assert uses(db, [8, 9])
    assert alive(db) == [8, 9]

    db.server.configure({"snowflake.worker_count": 3})
    with raises_sqlstate("SF003") as error:
        next_worker(db)
    assert "too few worker ids" in error.message


@pytest.mark.slow
def test_databases_whose_fixed_ranges_overlap_share_the_ids(etcd, join):
    first = join(etcd, worker_id=4, worker_count=3, layout=SLOW_LAYOUT, lease_ttl="1min")
    second = first.server.create_database(worker_id=6)
    assert uses(first, [4, 5, 6]) and uses(second, [6, 7, 8])
    assert (alive(first), status(second).detail) == ([4, 5, 6, 7, 8], None)


def test_a_refused_leap_does_not_reach_the_registry(etcd, join):
    db = join(etcd, max_clock_leap="1min", registry_grace="2s")
    next_worker(db)
    db.server.clock.set(86_400)
    with raises_sqlstate("SF002"):
        next_worker(db)
    before = workers(db)[0].last_ts
    after = wait_until(lambda: (now := workers(db)[0].last_ts) != before and now)
    db.server.clock.set(0)
    assert (after - db.value("SELECT now()")).total_seconds() < 60
    assert next_worker(db) == 0


@pytest.mark.every_version
def test_the_worker_is_in_pg_stat_activity_and_in_nobodys_way(etcd, join):
    db = join(etcd)
    next_worker(db)
    [(pid, database)] = db.sql(f"SELECT pid, datname {WORKER}")
    assert database is None
    db.sql(f"SELECT pg_cancel_backend(pid) {WORKER}")
    db.server.run("dropdb", db.server.create_database(extension=False).name)
    assert db.value(f"SELECT pid {WORKER}") == pid

    db.sql(f"SELECT pg_terminate_backend(pid, 60000) {WORKER}")
    assert workers(db)[0].last_released
    assert next_worker(db) == 0
    db.server.stop("smart")
    assert db.server.log().count("snowflake released worker id 0") == 2


def test_a_plain_role_is_not_told_the_registrys_address(etcd, join):
    db = join(etcd)
    db.sql("CREATE ROLE plain LOGIN; GRANT SELECT ON snowflake_status TO plain")
    etcd.kill()
    assert etcd.endpoints in cause_of_refusal(db)
    assert status(db, user="plain").detail.endswith("The server log has the cause.")
    assert etcd.endpoints in db.server.log()
