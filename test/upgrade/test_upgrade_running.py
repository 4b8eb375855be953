"""A package upgrade replaces the library under a running server. No ID may come twice."""

import psycopg
import pytest
from harness import raises_sqlstate
from harness.fleet import next_id, workers
from harness.ledger import INSERT, Client
from harness.load import Load
from harness.release import Package
from steps import add_database, refusal
from upgrading import UPDATE, update, version_of

pytestmark = pytest.mark.slow


@pytest.fixture
def package(release):
    return Package(release)


@pytest.fixture
def old_shop(new_server, package):
    def create(settings=None):
        settings = {
            "snowflake.worker_id": 42,
            "snowflake.safety_margin": "100ms",
            **(settings or {}),
        }
        return add_database(new_server(settings, installation=package))

    return create


def assert_a_restart_completes_the_upgrade(shop, ledger):
    shop.server.restart()
    ledger.take(shop, INSERT)
    update(shop)
    ledger.take(shop, INSERT)
    assert "terminated by signal" not in shop.server.log()


def test_old_connections_go_on_and_new_ones_ask_for_a_restart(old_shop, package, ledger):
    shop = old_shop()
    with Load(ledger, shop) as load:
        load.run()
        package.upgrade()
        for issuing in ("snowflake_nextval()", "snowflake_nextvals(9)", "snowflake_reserve(9)"):
            assert "restart the server" in refusal(shop, "55000", f"SELECT {issuing}").hint.lower()
            load.run()
        assert shop.value(
            "SELECT max(snowflake_timestamp(id)) > now() - '1h'::interval FROM orders"
        )
    assert_a_restart_completes_the_upgrade(shop, ledger)


def test_an_old_connection_that_issues_last_starts_no_second_generator(
    release, old_shop, package, ledger
):
    shop = old_shop()
    shop.server.restart()  # so that the release has no shared memory yet
    with Client(shop, ledger) as old:
        old.execute("SELECT snowflake_timestamp(1)")  # which loads the library, and no more
        package.upgrade()
        with Load(ledger, shop) as load:
            load.run()
            # The code of 0.1.0 is past changing, so its error cannot be a helpful one.
            with raises_sqlstate("XX000" if release.version == "0.1.0" else "55000"):
                old.take()
            load.run()
    assert_a_restart_completes_the_upgrade(shop, ledger)


def test_the_update_waits_for_the_restart_and_old_connections_go_on(
    release, old_shop, package, ledger
):
    shop = old_shop()
    with Load(ledger, shop) as load:
        load.run()
        package.upgrade()
        assert "restart the server" in refusal(shop, "55000", UPDATE).hint.lower()
        assert version_of(shop) == release.version
        load.run()
    assert_a_restart_completes_the_upgrade(shop, ledger)


def test_a_preloaded_release_serves_until_the_restart(release, old_shop, package, ledger):
    shop = old_shop({"shared_preload_libraries": "snowflake"})
    with Load(ledger, shop) as load:
        load.run()
        package.upgrade()
        ledger.take(shop, INSERT)
        # The update fails as a whole if it names a function that the loaded library lacks.
        try:
            shop.sql(UPDATE)
        except psycopg.errors.UndefinedFunction:
            assert version_of(shop) == release.version
        load.run()
    assert_a_restart_completes_the_upgrade(shop, ledger)


def test_an_old_connection_survives_the_registrys_new_client(
    release, old_shop, package, ledger, etcd
):
    """That client is a second library, which a connection loads when it first reads the view."""
    shop = old_shop({**etcd.settings, "snowflake.lease_ttl": "1min"})
    next_id(shop)
    with Client(shop, ledger) as old:
        old.take()
        package.upgrade()
        view = "SELECT worker_id FROM snowflake_workers"
        if release.version == "0.1.0":
            with raises_sqlstate("58000") as error:
                old.execute(view)
            assert "snowflake_etcd_open_1" in error.detail
        else:
            assert old.execute(view).fetchall() == [(42,)]
        old.take()
    shop.server.restart()
    assert next_id(shop) > max(ledger.ids) and list(workers(shop)) == [42]
    assert "terminated by signal" not in shop.server.log()
