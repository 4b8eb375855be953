"""A data directory that the release copied, or failed over to, under the new on_copy = auto."""

import pytest
from harness import Database
from harness.fleet import next_id, status
from steps import refusal
from upgrading import restart_with, update

pytestmark = pytest.mark.slow


@pytest.fixture
def old_shop(release, new_server):
    server = new_server({"snowflake.worker_id": 42}, installation=release.installation())
    server.sql("CREATE EXTENSION snowflake; SELECT snowflake_nextval()")
    return Database(server, "postgres")


@pytest.mark.parametrize("copy", ["failover", "idle after a failover", "base backup"])
def test_a_server_that_was_once_a_copy_goes_on(old_shop, installation, copy):
    server = old_shop.server.clone() if copy == "base backup" else old_shop.server.standby()
    old_shop.server.stop()
    server.start() if copy == "base backup" else server.promote()
    shop = old_shop.on(server)
    if copy != "idle after a failover":
        next_id(shop)

    restart_with(installation, server)
    next_id(shop)
    update(shop)
    next_id(shop)
    assert status(shop)[:2] == ("ready", None)


def test_the_update_notes_the_worker_id_for_later_clones(old_shop, installation, new_server):
    server = old_shop.server
    restart_with(installation, server)
    update(old_shop)
    server.stop()
    refusal(old_shop.on(new_server(server.settings, copy_of=server)), "SF003")
