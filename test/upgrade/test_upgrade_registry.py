"""A release's records and saved grants hold, and old and new servers share a fleet."""

import psycopg
import pytest
from harness.fleet import cause_of_refusal, next_id, next_worker, workers
from harness.ledger import worker_of
from harness.release import RELEASES
from harness.stores import STORES
from steps import HOUR
from upgrading import restart_with, update

# 0.1.0 knew only etcd.
pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize(
        "release, store",
        [
            pytest.param(release, name, id=f"{release.version}-{name}")
            for release in RELEASES
            for name in (["etcd"] if release.version == "0.1.0" else STORES)
        ],
        indirect=["store"],
    ),
]


@pytest.fixture
def store(request):
    with STORES[request.param]() as started:
        yield started


@pytest.fixture
def join_as(release, new_server, store, installation):
    """Starts an "old" or a "new" server that uses the test's store."""
    installations = {"old": release.installation(), "new": installation}

    def create(age, **settings):
        named = {f"snowflake.{name}": value for name, value in settings.items()}
        server = new_server({**store.settings, **named}, installation=installations[age])
        return server.create_database(worker_id=None)

    return create


@pytest.mark.parametrize("ages", [("old", "new"), ("new", "old")], ids=" then ".join)
def test_old_and_new_servers_share_one_store(join_as, ages):
    first, second = (join_as(age, cool_down=0, lease_ttl="1min") for age in ages)
    assert (next_worker(first), next_worker(second)) == (0, 1)

    def holders(database):
        return [(row.worker_id, row.last_owner, row.alive) for row in workers(database).values()]

    assert holders(first) == holders(second) and len(holders(first)) == 2

    heir = second.server.create_database(worker_id=0)
    assert "Worker id 0 is held by" in cause_of_refusal(heir)
    last = next_id(first)
    first.server.stop()
    inherited = next_id(heir)
    assert worker_of(inherited) == 0 and inherited > last


def test_a_record_of_the_release_is_a_floor(join_as):
    old = join_as("old", worker_range="5", cool_down=0)
    last = next_id(old)
    old.server.stop()

    new = join_as("new", worker_range="5", cool_down=0)
    new.server.clock.set(-HOUR)
    with pytest.raises(psycopg.Error) as refused:
        next_id(new)
    assert refused.value.sqlstate in ("SF001", "SF003")
    new.server.clock.set(0)
    assert next_id(new) > last


def test_a_grant_that_the_release_saved_resumes_without_the_store(join_as, store, installation):
    shop = join_as("old", worker_range="5-9", registry_grace="1h")
    last = next_id(shop)
    store.kill()
    restart_with(installation, shop.server, "immediate")
    resumed = next_id(shop)
    assert worker_of(resumed) == 5 and resumed > last
    update(shop)
    assert next_id(shop) > resumed


def test_an_upgraded_server_takes_its_own_id_back_despite_the_cool_down(join_as, installation):
    shop = join_as("old", cool_down="1h")
    last = next_id(shop)
    restart_with(installation, shop.server)
    again = next_id(shop)
    assert worker_of(again) == worker_of(last) and again > last
