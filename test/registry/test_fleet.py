"""On every store, servers that share a registry never share a worker id's milliseconds."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Database, raises_sqlstate, wait_until
from harness.fleet import cause_of_refusal, next_id, next_worker, status, try_briefly, workers
from harness.ledger import worker_of
from harness.stores import STORES, Relay
from registry_processes import children, frozen, registry_worker_of, some_ids

# make test leaves the newer stores to the contract, and to the tests of their clients.
KINDS = [pytest.param(name, marks=[] if name == "etcd" else pytest.mark.slow) for name in STORES]


@pytest.fixture(params=KINDS)
def store(request):
    with STORES[request.param]() as started:
        yield started


@pytest.fixture
def relay(store):
    with Relay(store) as started:
        yield started


@pytest.fixture
def member(new_server, model_shop):
    """Starts a server that uses a store or a relay. Keywords are snowflake's settings."""

    def create(store, **settings):
        named = {f"snowflake.{k}": v for k, v in {"lease_ttl": "2s", **settings}.items()}
        return Database(new_server({**store.settings, **named}, copy_of=model_shop), "postgres")

    return create


def issue(*fleet):
    """Some IDs of each server, taken at the same time."""

    def take(db):
        next_id(db)
        with db.connect() as connection:
            return some_ids(connection)

    with ThreadPoolExecutor(len(fleet)) as pool:
        return list(itertools.chain(*pool.map(take, fleet)))


def distinct(ids):
    return len(set(ids)) == len(ids)


def await_renewal(db):
    granted_until = status(db).registry_until
    db.server.clock.step(1200)
    wait_until(lambda: (now := status(db).registry_until) and now > granted_until)


@pytest.mark.slow
def test_twenty_servers_that_start_at_once_get_twenty_ids(store, member):
    fleet = [member(store, lease_ttl="1min") for _ in range(20)]
    ids = issue(*fleet)
    assert distinct(ids) and set(map(worker_of, ids)) == set(range(20))
    assert len({row.last_owner for row in workers(fleet[0]).values()}) == 20


def test_a_clone_takes_other_ids(store, member):
    db = member(store, worker_count=2, lease_ttl="1min")
    assert next_worker(db) == 0
    clone = db.on(db.server.clone().start())
    assert (clone.server.data_directory / "snowflake/grant-0-1023").stat().st_size > 0
    assert distinct(issue(db, clone))
    assert (next_worker(clone), next_worker(db)) == (2, 0)
    assert [id for id, row in workers(db).items() if row.alive] == [0, 1, 2, 3]


def test_a_promoted_standby_takes_another_id_while_its_primary_runs(store, member):
    db = member(store)
    assert next_worker(db) == 0
    standby = db.on(db.server.standby())
    with raises_sqlstate("25006"):
        next_worker(standby)
    assert (status(standby).state, list(workers(standby))) == ("standby", [0])

    standby.server.promote()
    assert distinct(issue(db, standby))
    assert (next_worker(standby), next_worker(db)) == (1, 0)


def test_a_fixed_id_has_one_holder(store, member):
    db = member(store, worker_id=700, lease_ttl="1min")
    last_id = next_id(db)
    clone = db.on(db.server.clone().start())
    assert f'Worker id 700 is held by "{workers(db)[700].last_owner}".' in cause_of_refusal(clone)

    db.server.stop()
    assert next_id(clone) > last_id
    assert status(clone).worker_id == 700


@pytest.mark.parametrize("skew_seconds", [0, 300])
def test_a_frozen_server_repeats_nothing_of_its_successor(store, member, skew_seconds):
    # With skew, the sleeper's grant is still good by its own clock when it wakes.
    sleeper = member(store, registry_grace="2min" if skew_seconds else "2s", cool_down=0)
    successor = member(store)
    next_worker(sleeper)
    successor.server.clock.set(skew_seconds)

    with sleeper.connect() as old, successor.connect() as new:
        ids = some_ids(old)
        claimant = registry_worker_of(sleeper.server)
        with frozen(claimant):
            with frozen(sleeper.server.pid, *set(children(sleeper.server)) - {claimant}):
                wait_until(lambda: not workers(successor)[0].alive)
                granted_until = workers(successor)[0].last_ts
                wait_until(lambda: successor.value("SELECT now()") > granted_until)
                assert next_worker(successor) == 0
                ids += some_ids(new)

            # Its backends wake first, and do not know yet. Then its clock reaches the successor's.
            if skew_seconds:
                assert next_worker(sleeper) == 0
                sleeper.server.clock.set(skew_seconds)
            assert try_briefly(sleeper) is None

        for _ in range(10):
            ids += some_ids(old) + some_ids(new)
    assert len(set(ids)) == len(ids)
    assert (next_worker(sleeper), next_worker(successor)) == (1, 0)
    assert "snowflake lost worker id 0" in sleeper.server.log()


@pytest.mark.slow
def test_an_outage_shorter_and_then_longer_than_the_grace(store, relay, member):
    db, other = member(relay, registry_grace="1h", cool_down=0), member(store)
    ids = issue(db)
    relay.cut_off()
    db.server.clock.step(3000)
    wait_until(lambda: "failed" in (status(db).detail or ""))
    assert status(db).state == "ready"
    db.server.restart("immediate")
    ids += issue(db)
    assert set(map(worker_of, ids)) == {0}

    wait_until(lambda: not workers(other)[0].alive)
    for each in (db, other):
        each.server.clock.set(3700)
    assert "The request to" in cause_of_refusal(db)
    assert next_worker(other) == 0

    relay.cut = False
    wait_until(lambda: status(db).state == "ready")
    assert distinct(ids + issue(db, other))
    assert next_worker(db) == 1


@pytest.mark.slow
def test_a_store_that_restarts_has_forgotten_nothing(store, member):
    db = member(store, registry_grace="1h")
    next_worker(db)
    assigned = workers(db)[0].last_assigned
    store.kill()
    store.start()
    await_renewal(db)
    wait_until(lambda: workers(db)[0].alive and status(db).detail is None)
    assert (next_worker(db), workers(db)[0].last_assigned) == (0, assigned)


@pytest.mark.slow
@pytest.mark.parametrize("name", STORES)
def test_a_lost_leader(name, member):
    with STORES[name](3) as cluster:
        db = member(cluster, registry_grace="1h")
        ids = issue(db)
        cluster.lose_leader()
        await_renewal(db)
        newcomer = member(cluster)
        assert distinct(ids + issue(db, newcomer))
        assert (next_worker(db), next_worker(newcomer)) == (0, 1)


def test_replies_that_are_lost_after_their_writes(store, relay, member):
    writes = []

    def lose_every_other_write(request):
        if b"snowflake/1 " not in request and b"/kv/txn" not in request:
            return False
        writes.append(request)
        return len(writes) % 2 == 1

    relay.loses = lose_every_other_write
    db = member(relay, registry_grace="2s")
    ids = []
    wait_until(lambda: ids.append(next_id(db)) or len(writes) > 6)
    assert ids == sorted(set(ids)) and set(map(worker_of, ids)) == {0}
    assert list(workers(db)) == [0]
    assert "lost worker id" not in db.server.log()


def test_a_record_that_someone_edited_is_given_up_and_left_alone(store, member):
    db = member(store, registry_grace="2s")
    ids = issue(db)
    store.overwrite(0, "snowflake/1 last_ts=oops")
    wait_until(lambda: next_worker(db) == 1)
    assert distinct(ids + issue(db))
    assert workers(db)[0].last_ts is None

    fixed = member(store, worker_id=0)
    assert "holds a record that snowflake did not write" in cause_of_refusal(fixed)


def test_a_reload_keeps_the_id_and_a_stop_releases_it(store, member):
    db, observer = member(store, lease_ttl="1min", cool_down="10min"), member(store)
    next_worker(db)
    db.server.reload()
    issued_at = db.value("SELECT snowflake_timestamp(%s)", [next_id(db)])
    wait_until(lambda: workers(observer)[0].alive)
    db.server.stop()
    released = workers(observer)[0]
    assert (released.alive, released.last_ts) == (False, issued_at)
    assert next_worker(observer) == 1
