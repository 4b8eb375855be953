"""A healthy server: many connections, no writes while idle, and shared memory however it is got."""

import stat
import time

import pytest
from harness import raises_sqlstate
from harness.fleet import status
from harness.ledger import CREATE_ORDERS, INSERT, Client
from harness.load import Load
from steps import add_database, refusal, state_file, state_rows

PRELOADED = {"shared_preload_libraries": "snowflake"}


@pytest.mark.every_version
@pytest.mark.parametrize("settings", [{}, PRELOADED], ids=["on_demand", "preloaded"])
def test_eight_connections_in_two_databases(new_shop, ledger, settings):
    shop = new_shop(settings)
    other = add_database(shop.server)
    with Load(ledger, shop, other, clients=8) as load:
        load.run(500)
    assert status(other).ids_issued == len(ledger.ids)
    assert len(state_rows(shop)) == len(state_rows(other)) == 1


def test_eight_connections_at_full_speed(shop, in_background):
    databases = [shop, add_database(shop.server)] * 4
    query = "SELECT array_agg(snowflake_nextval())::text FROM generate_series(1, 100000)"
    calls = [in_background(database.value, query) for database in databases]
    batches = [list(map(int, call.result().strip("{}").split(","))) for call in calls]
    assert all(batch == sorted(batch) for batch in batches)
    assert len(set().union(*batches)) == 800000


def test_an_idle_server_writes_nothing(new_shop, ledger):
    # These settings stop the WAL that PostgreSQL writes of its own accord.
    shop = new_shop({"wal_level": "minimal", "max_wal_senders": 0, "autovacuum": "off"})
    query = """
        SELECT pg_current_wal_insert_lsn(), pg_snapshot_xmax(pg_current_snapshot()), persists,
            (SELECT last_ts FROM snowflake_state)
        FROM snowflake_status
    """
    with Client(shop, ledger) as client:

        def writes():
            return client.execute(query).fetchall(), state_file(shop.server).stat().st_mtime_ns

        client.take()
        writes()  # a first read sets hint bits, which checksums put in the WAL
        before = writes()
        time.sleep(1)  # ten margins
        assert writes() == before


def test_renewals_come_twice_a_margin_and_do_not_bloat_the_table(shop, ledger):
    began = time.monotonic()
    with Load(ledger, shop) as load:
        load.run(500)
    assert 2 <= status(shop).persists <= (time.monotonic() - began) / 0.05 + 2
    assert shop.sql("SELECT ctid::text FROM snowflake_state") == [("(0,1)",)]


@pytest.mark.every_version
@pytest.mark.parametrize("settings", [{}, PRELOADED], ids=["on_demand", "preloaded"])
def test_first_use_after_the_lock_table_has_overflowed(new_shop, ledger, settings):
    shop = new_shop(settings)

    def overflow():
        with raises_sqlstate("53200"):
            shop.sql("SELECT count(pg_advisory_xact_lock(n)) FROM generate_series(1, 1000000) n")

    overflow()
    if not settings and shop.server.installation.major < 17:
        assert 'Add "snowflake" to shared_preload_libraries' in refusal(shop, "53200").hint
        assert status(shop).detail.startswith("53200")
        shop.server.configure(PRELOADED)
        shop.server.restart()
        overflow()
    ledger.take(shop)


@pytest.mark.parametrize("mode", [0o700, 0o750], ids=["private", "group_readable"])
def test_state_files_have_the_servers_modes(shop, ledger, mode):
    shop.server.stop()
    shop.server.data_directory.chmod(mode)
    shop.server.start()
    ledger.take(shop)
    path = state_file(shop.server)
    assert stat.S_IMODE(path.parent.stat().st_mode) == mode
    assert stat.S_IMODE(path.stat().st_mode) == mode & 0o666


def test_nothing_stands_in_the_way_of_drop_database(shop, ledger):
    other = shop.server.create_database("other", worker_id=None)
    ledger.take(other, f"{CREATE_ORDERS}; {INSERT}")
    shop.sql("DROP DATABASE other")
    ledger.take(shop)
