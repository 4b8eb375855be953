"""Physical copies. Each gets its state file before the last IDs are issued, or gets none."""

import shutil

import pytest
from harness import raises_sqlstate, scratch_directory, wait_until
from harness.ledger import INSERT, Client, Ledger
from harness.load import LOST, Load
from harness.process import give_to_server_user
from steps import outlive_horizon, refusal, state_file, state_rows, store_floor, wait_until_waiting

pytestmark = pytest.mark.every_version

CHECKED = {"wal_consistency_checking": "all", "wal_keep_size": "1GB"}


def make_synchronous(primary):
    primary.configure({"synchronous_standby_names": "standby"})
    wait_until(lambda: primary.sql("SELECT FROM pg_stat_replication WHERE sync_state = 'sync'"))


def accept_clone(copy):
    refusal(copy, "SF003")
    copy.sql("SELECT snowflake_accept_copy()")


def cut_off(standby):
    standby.configure({"primary_conninfo": None})
    wait_until(lambda: not standby.sql("SELECT FROM pg_stat_wal_receiver"))


@pytest.mark.parametrize("mode", ["synchronous", "asynchronous"])
def test_a_promoted_standby(new_shop, ledger, lag, chance, mode):
    shop = new_shop(CHECKED)
    primary = shop.server
    standby = primary.standby()
    # This row's hint bits will be set on the primary alone, on the page that renewals write.
    store_floor(shop, -60)
    if mode == "synchronous":
        make_synchronous(primary)

    with Load(ledger, shop, allow={LOST}) as load:
        load.run(200 + chance.randrange(100))
        if mode == "asynchronous":
            standby.catch_up(primary)
            cut_off(standby)
            load.run(100)
        primary.stop("immediate")

    copy = shop.on(standby)
    with Client(copy, Ledger()) as client:
        with raises_sqlstate("25006"):
            client.take()
        lag.impose(standby.clock, ledger)
        standby.promote()
        client.ledger = Ledger.of_copy(copy)
        assert (load.committed <= client.ledger.ids) == (mode == "synchronous")
        assert not state_file(standby).exists()
        lag.resume(client.ledger, client, copy)
    assert "inconsistent page" not in standby.log()


def test_a_renewal_reaches_a_synchronous_standby_before_its_transaction_ends(
    shop, ledger, in_background
):
    standby = shop.server.standby()
    make_synchronous(shop.server)
    ledger.take(shop)
    outlive_horizon(shop)
    cut_off(standby)
    with Client(shop, ledger) as client:
        call = in_background(client.take)
        wait_until_waiting(client, "SyncRep")
        standby.configure(
            {"primary_conninfo": f"{shop.server.conninfo()} application_name=standby"}
        )
        call.result()
    standby.catch_up(shop.server)
    assert state_rows(shop.on(standby))[0][1] >= ledger.last_ms


def test_a_renewal_reaches_a_standby_while_its_transaction_stays_open(shop, ledger):
    standby = shop.server.standby()
    with Client(shop, ledger) as client:
        client.take(INSERT)
        outlive_horizon(shop)
        # The WAL writer would flush a page that we fill, so we begin on an empty one.
        shop.sql("SELECT pg_switch_wal()")
        client.take(f"BEGIN; {INSERT}")
        copy = shop.on(standby)
        wait_until(lambda: any(ms >= ledger.last_ms for _, ms in state_rows(copy)), 10)


@pytest.mark.parametrize("folder", ["with_state_file", "without_state_file"])
def test_a_base_backup_taken_under_load(shop, ledger, lag, folder):
    with Load(ledger, shop) as load:
        load.run()
        backup = shop.server.clone()
    if folder == "without_state_file":
        shutil.rmtree(state_file(backup).parent)
    lag.impose(backup.clock, ledger)
    copy = shop.on(backup.start())
    accept_clone(copy)
    lag.resume(Ledger.of_copy(copy), copy)


def test_point_in_time_recovery(new_shop, ledger, lag, chance):
    archive = scratch_directory()
    shop = new_shop({"archive_mode": "on", "archive_command": f"cp %p {archive}/%f"})
    ledger.take(shop, INSERT)
    backup = shop.server.clone(
        {
            "archive_mode": "off",
            "restore_command": f"cp {archive}/%f %p",
            "recovery_target_name": "target",
            "recovery_target_action": "promote",
        }
    )
    with Load(ledger, shop) as load:
        load.run(250 + chance.randrange(100))
        shop.sql("SELECT pg_create_restore_point('target')")
        load.run(100)
    last_segment = shop.value("SELECT pg_walfile_name(pg_switch_wal())")
    archived = "SELECT FROM pg_stat_archiver WHERE last_archived_wal >= %s"
    wait_until(lambda: shop.sql(archived, [last_segment]))
    shop.server.stop()

    (backup.data_directory / "recovery.signal").touch()
    give_to_server_user(backup.data_directory / "recovery.signal")
    lag.impose(backup.clock, ledger)
    copy = shop.on(backup.start())
    wait_until(lambda: not copy.value("SELECT pg_is_in_recovery()"))
    recovered = Ledger.of_copy(copy)
    assert 3 < len(recovered.ids) and max(recovered.ids) < max(load.committed)
    accept_clone(copy)
    lag.resume(recovered, copy)


def test_failing_back_to_a_rewound_primary(shop, ledger, lag):
    first = shop.server
    second = first.standby()
    with Load(ledger, shop) as load:
        load.run(0)
        ledger.take(shop, INSERT)
        second.catch_up(first)
        second.promote()
        diverged = ledger.take(shop, INSERT)
    first.stop()

    with Load(Ledger.of_copy(shop.on(second)), shop.on(second)) as load:
        load.run(0)
        second.sql("CHECKPOINT")
        source = f"--source-server={second.conninfo()}"
        first.run("pg_rewind", "--no-sync", source, "--target-pgdata", first.data_directory)
        load.run(250)
    first.follow(second).start().catch_up(second)
    second.stop()

    first.promote()
    rewound = Ledger.of_copy(shop)
    assert load.committed <= rewound.ids and rewound.ids.isdisjoint(diverged)
    lag.resume(rewound, shop)


@pytest.mark.slow
def test_pg_upgrade(shop, new_server, ledger, lag):
    """To the same version, which takes the same steps. test/ecosystem goes from 14 to 18."""
    old, new = shop.server, new_server(shop.server.settings, start=False)
    with Load(ledger, shop) as load:
        load.run()
    old.stop()
    new.run(
        "pg_upgrade",
        *("--old-bindir", old.installation.bindir, "--old-datadir", old.data_directory),
        *("--new-datadir", new.data_directory, "--username=postgres", "--link"),
        *(["--no-sync"] if new.installation.major >= 15 else []),
    )
    assert not state_file(new).exists()
    lag.impose(new.clock, ledger)
    lag.resume(ledger, shop.on(new.start()))
