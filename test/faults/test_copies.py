"""A copied data directory that keeps its original's worker ids."""

import shutil

import pytest
from harness import Database, raises_sqlstate, wait_until
from harness.fleet import next_id, status
from harness.ledger import worker_of
from harness.process import give_to_server_user
from steps import add_database, log_lines, refusal

WARNING = "snowflake is issuing IDs with a copied worker id"
SUCCESSION = "snowflake takes this data directory for its original's successor"
REFUSE = {"snowflake.on_copy": "refuse"}
NO_ID = {"snowflake.worker_id": None}


@pytest.fixture
def copy_of(new_server):
    def copy(database, settings=None):
        database.server.stop()
        settings = {**database.server.settings, **(settings or {})}
        return Database(new_server(settings, copy_of=database.server), database.name)

    return copy


def assert_unsuspected(database):
    next_id(database)
    assert status(database)[:2] == ("ready", None)


def assert_refused(database):
    foretold = status(database)
    error = refusal(database, "SF003")
    assert "copied worker id" in error.message
    assert foretold.state == "refusing" and error.detail in foretold.detail


def backup_of(database, settings=None):
    return database.on(database.server.clone(settings).start())


def fail_over(database, standby):
    standby.catch_up(database.server)
    database.server.stop()
    standby.promote()
    return database.on(standby)


@pytest.mark.every_version
def test_a_base_backup_is_refused_beside_its_source_until_it_has_its_own_id(shop):
    next_id(shop)
    clone = backup_of(shop)
    assert_refused(clone)
    clone.server.restart()
    assert_refused(clone)
    clone.sql("ALTER DATABASE postgres SET snowflake.worker_id = 43")
    assert_unsuspected(clone)
    clone.sql("ALTER DATABASE postgres RESET ALL")
    assert_refused(clone)
    assert_unsuspected(shop)


def test_creating_the_extension_notes_the_worker_id(new_shop, copy_of):
    shop = add_database(new_shop(empty=True).server)
    assert_refused(copy_of(shop))
    assert_unsuspected(copy_of(shop, {"snowflake.worker_id": 43}))


@pytest.mark.parametrize("scope", ["DATABASE postgres", "ROLE postgres", "ROLE ALL"])
def test_a_base_backup_doubts_an_id_that_the_library_never_saw(new_shop, scope):
    shop = new_shop(NO_ID)
    shop.sql(f"ALTER {scope} SET snowflake.worker_id = 42")
    clone = backup_of(shop)
    assert_refused(clone)
    clone.sql(f"ALTER {scope} SET snowflake.worker_id = 43")
    assert worker_of(next_id(clone)) == 43
    assert_unsuspected(shop)


@pytest.mark.slow
def test_so_does_one_from_before_the_extension(new_shop):
    clone = add_database(new_shop(empty=True).server.clone().start())
    assert_refused(clone)
    clone.sql("SELECT snowflake_accept_copy()")
    assert_unsuspected(clone)


@pytest.mark.slow
def test_one_databases_id_does_not_vouch_for_another(new_shop):
    server = new_shop(NO_ID).server
    used, unused = add_database(server, worker_id=1), add_database(server)
    next_id(used)
    unused.sql(f"ALTER DATABASE {unused.name} SET snowflake.worker_id = 2")
    clone = server.clone().start()
    clone.sql(f"ALTER DATABASE {used.name} SET snowflake.worker_id = 3")
    assert_unsuspected(used.on(clone))
    assert_refused(unused.on(clone))


@pytest.mark.every_version
def test_a_failover_goes_on_and_a_backup_of_the_new_primary_does_not(shop):
    next_id(shop)
    standby = shop.server.standby()
    assert "If it were promoted now" in status(shop.on(standby)).detail
    assert "SF003" not in status(shop.on(standby)).detail
    primary = fail_over(shop, standby)
    assert_refused(backup_of(primary))  # the note is still the old primary's
    assert_unsuspected(primary)
    assert_unsuspected(primary)
    assert len(log_lines(standby, SUCCESSION)) == 1


@pytest.mark.slow
def test_a_stopped_copy_of_the_new_primary_is_refused(shop, copy_of):
    next_id(shop)
    primary = fail_over(shop, shop.server.standby())
    next_id(primary)
    assert_refused(copy_of(primary))


@pytest.mark.slow
@pytest.mark.parametrize("other_id", [42, 43])
def test_a_member_that_is_rebuilt_from_its_peer(shop, other_id):
    next_id(shop)
    second = fail_over(shop, shop.server.standby({"snowflake.worker_id": other_id}))
    next_id(second)
    assert_unsuspected(fail_over(second, second.server.standby({"snowflake.worker_id": 42})))


@pytest.mark.slow
@pytest.mark.every_version
def test_a_recovery_to_a_target_makes_a_clone_and_says_so_beforehand(shop):
    next_id(shop)
    copy = shop.on(shop.server.standby({"recovery_target_name": "target"}))
    shop.sql("SELECT pg_create_restore_point('target'); SELECT pg_switch_wal()")
    wait_until(lambda: copy.value("SELECT pg_is_wal_replay_paused()"))
    found = status(copy)
    assert found.state == "standby" and 'would be "refusing". SF003' in found.detail
    copy.server.promote()
    assert_refused(copy)

    # Nor does a failover make it the original's successor.
    standby = copy.server.standby({"recovery_target_name": None})
    assert_refused(fail_over(copy, standby))


@pytest.mark.slow
def test_a_move_to_another_disk_at_the_same_path(shop):
    next_id(shop)
    shop.server.stop()
    old_disk = shop.server.data_directory.rename(shop.server.directory / "old")
    shop.server.run("cp", "-a", old_disk, shop.server.data_directory)
    shop.server.start()
    assert_unsuspected(shop)
    assert log_lines(shop.server, SUCCESSION)


@pytest.mark.slow
def test_pg_upgrade_with_the_state_files(shop, new_server):
    old, new = shop.server, new_server(shop.server.settings, start=False)
    shutil.rmtree(new.data_directory)
    new.init("--no-instructions")  # with a system identifier of its own
    next_id(shop)
    old.stop()
    new.run(
        "pg_upgrade",
        *("--old-bindir", old.installation.bindir, "--old-datadir", old.data_directory),
        *("--new-datadir", new.data_directory, "--username=postgres"),
        *(["--no-sync"] if new.installation.major >= 15 else []),
    )
    new.run("cp", "-a", old.data_directory / "snowflake", new.data_directory)
    upgraded = shop.on(new.start())
    assert_refused(backup_of(upgraded))
    assert_unsuspected(upgraded)
    assert log_lines(new, SUCCESSION)


def test_no_id_is_issued_until_the_note_is_written(shop):
    blocker = shop.server.data_directory / "snowflake/owners.tmp"
    blocker.mkdir(parents=True)
    give_to_server_user(blocker.parent)
    assert "snowflake/owners" in refusal(shop, "42809").message
    blocker.rmdir()
    assert_unsuspected(shop)


def test_under_warn_a_copy_warns_once_and_goes_on_until_it_is_accepted(shop, copy_of):
    next_id(shop)
    copy = copy_of(shop, {"snowflake.on_copy": "warn"})
    for _ in range(2):
        state, detail = status(copy)[:2]
        assert state == "ready" and "a copy of one that used worker id 42" in detail
        next_id(copy)
    assert len(log_lines(copy.server, WARNING)) == 1

    copy.sql("SELECT snowflake_accept_copy()")
    assert_unsuspected(copy)


def test_a_copy_is_refused_any_range_that_overlaps(new_shop, copy_of):
    shop = new_shop({"snowflake.worker_count": 4})
    next_id(shop)  # it has used 42, and owns up to 45
    copy = copy_of(shop)
    for first, shared in ((39, 42), (45, 45), (42, 42)):
        copy.server.configure({"snowflake.worker_id": first})
        error = refusal(copy, "SF003")
        assert f"worker id {shared}." in error.detail
        assert status(copy).state == "refusing"
    copy.sql("SET snowflake.worker_id = 46; SELECT snowflake_nextval()")

    copy.sql("CREATE ROLE keeper LOGIN; ALTER DATABASE postgres OWNER TO keeper")
    accept = error.hint.splitlines()[-1]
    with copy.connect("keeper") as refused:
        for query, sqlstate in ((accept, "42501"), ("SELECT snowflake_nextval()", "SF003")):
            with raises_sqlstate(sqlstate):
                refused.execute(query)
        copy.sql(f"SET search_path = ''; {accept}")
        refused.execute("SELECT snowflake_nextval()")


@pytest.mark.slow
def test_the_original_is_never_taken_for_a_copy(new_shop):
    shop = new_shop(REFUSE)
    next_id(shop)
    shop.server.clone()
    shop.server.restart("immediate")
    assert_unsuspected(shop)

    shop.server.stop()
    shop.server.data_directory = shop.server.data_directory.rename(shop.server.directory / "moved")
    shop.server.start()
    assert_unsuspected(shop)


@pytest.mark.slow
def test_only_refuse_stops_a_restore_in_the_originals_place(new_shop):
    shop = new_shop(REFUSE)
    next_id(shop)
    backup = shop.server.clone()
    shop.server.stop()
    shutil.rmtree(shop.server.data_directory)
    shop.server.init(copy_of=backup).start()
    refusal(shop, "SF003")
    shop.server.configure({"snowflake.on_copy": None})
    assert_unsuspected(shop)


@pytest.mark.slow
@pytest.mark.parametrize("response", ["warn", "refuse"])
def test_a_promoted_standby_and_a_copy_of_it(new_shop, copy_of, response):
    shop = new_shop()
    next_id(shop)
    standby = shop.on(shop.server.standby({"snowflake.on_copy": response}))
    standby.server.promote()
    if response == "refuse":
        refusal(standby, "SF003")
    else:
        next_id(standby)
        assert log_lines(standby.server, WARNING)

    standby.server.configure({"snowflake.worker_id": 43})
    assert_unsuspected(standby)
    refusal(copy_of(standby, REFUSE), "SF003")


@pytest.mark.slow
def test_a_reload_stops_a_connection_that_is_issuing(shop, copy_of):
    next_id(shop)
    copy = copy_of(shop, {"snowflake.safety_margin": "10min", "snowflake.on_copy": "warn"})
    with copy.connect() as connection:
        connection.execute("SELECT snowflake_nextval()")
        copy.server.configure(REFUSE)
        with raises_sqlstate("SF003"):
            connection.execute("SELECT snowflake_nextval()")


@pytest.mark.slow
def test_a_folder_with_no_note_is_an_original_and_a_garbled_note_is_doubted(shop, copy_of):
    next_id(shop)
    (shop.server.data_directory / "snowflake/owners").unlink()
    copy = copy_of(shop, REFUSE)
    assert_unsuspected(copy)

    (copy.server.data_directory / "snowflake/owners").write_text("")
    copy.server.restart()
    refusal(copy, "SF003")
    copy.sql("SELECT snowflake_accept_copy()")
    assert_unsuspected(copy)


@pytest.mark.slow
def test_ids_from_a_hash_are_noted_and_those_from_a_registry_are_exempt(new_shop, copy_of, etcd):
    shop = new_shop({"snowflake.worker_id": None, "snowflake.worker_source": "hostname"})
    next_id(shop)
    copy = copy_of(shop)
    refusal(copy, "SF003")
    copy.server.configure({**etcd.settings, "snowflake.worker_id": status(copy).worker_id})
    assert_unsuspected(copy)
