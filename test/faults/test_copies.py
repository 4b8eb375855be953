"""A copied data directory that keeps its original's worker ids."""

import shutil

import pytest
from harness import Database, raises_sqlstate
from harness.fleet import next_id, status
from steps import log_lines, refusal

WARNING = "snowflake is issuing IDs with a copied worker id"
REFUSE = {"snowflake.on_copy": "refuse"}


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


@pytest.mark.every_version
def test_a_copy_warns_once_and_goes_on_until_it_is_accepted(shop, copy_of):
    next_id(shop)
    copy = copy_of(shop)
    for _ in range(2):
        state, detail = status(copy)[:2]
        assert state == "ready" and "a copy of one that used worker id 42" in detail
        next_id(copy)
    assert len(log_lines(copy.server, WARNING)) == 1

    copy.sql("SELECT snowflake_accept_copy()")
    assert_unsuspected(copy)


def test_a_copy_is_refused_any_range_that_overlaps(new_shop, copy_of):
    shop = new_shop({"snowflake.worker_count": 4, **REFUSE})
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
def test_a_restore_in_the_originals_place_is_a_copy(new_shop):
    shop = new_shop(REFUSE)
    next_id(shop)
    backup = shop.server.clone()
    shop.server.stop()
    shutil.rmtree(shop.server.data_directory)
    shop.server.init(copy_of=backup).start()
    refusal(shop, "SF003")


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
    copy = copy_of(shop, {"snowflake.safety_margin": "10min"})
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
    refusal(copy, "SF003")
    copy.sql("SELECT snowflake_accept_copy()")
    assert_unsuspected(copy)


@pytest.mark.slow
def test_ids_from_a_hash_are_noted_and_those_from_a_registry_are_exempt(new_shop, copy_of, etcd):
    shop = new_shop({"snowflake.worker_id": None, "snowflake.worker_source": "hostname", **REFUSE})
    next_id(shop)
    copy = copy_of(shop)
    refusal(copy, "SF003")
    copy.server.configure({**etcd.settings, "snowflake.worker_id": status(copy).worker_id})
    assert_unsuspected(copy)
