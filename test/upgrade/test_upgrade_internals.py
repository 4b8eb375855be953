"""The releases kept their internals in the user's schema, which the update and a dump must bear."""

import pytest
from harness import Database, Server, raises_sqlstate
from harness.pages import code_block
from harness.release import LATEST_RELEASE
from upgrading import UPDATE, restart_with, update, version_of

pytestmark = pytest.mark.slow

SETTINGS = {"snowflake.worker_id": 42}

SCHEMA = """
    CREATE EXTENSION snowflake; CREATE ROLE clerk LOGIN;
    CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
    INSERT INTO orders DEFAULT VALUES;
    GRANT ALL ON ALL FUNCTIONS IN SCHEMA public TO clerk;
    GRANT SELECT ON snowflake_status TO clerk;
    REVOKE ALL ON FUNCTION snowflake_adopt, snowflake_nextval() FROM PUBLIC
"""

GRANTS = """
    SELECT proname, ARRAY(SELECT unnest(proacl)::text ORDER BY 1) FROM pg_proc
    WHERE proname IN ('snowflake_adopt', 'snowflake_nextval') ORDER BY 1, pronargs
"""


@pytest.fixture(scope="module")
def old(release):
    """A stopped server of the release, with its dump and its grants."""
    with Server(SETTINGS, installation=release.installation()).init().start() as server:
        shop = Database(server, "postgres")
        shop.sql(SCHEMA)
        server.dump, server.grants = shop.run("pg_dump").stdout, shop.sql(GRANTS)
        server.stop()
        yield server


@pytest.fixture
def shop(new_server, old):
    """Not updated yet, under the new library."""
    return Database(new_server(SETTINGS, copy_of=old), "postgres")


def test_the_update_keeps_the_grants_on_documented_objects(shop, old):
    update(shop)
    assert shop.sql(GRANTS) == old.grants
    assert shop.value("SELECT worker_id FROM snowflake_status", user="clerk") == 42
    dump = shop.run("pg_dump").stdout.splitlines()
    assert len([line for line in dump if "ON FUNCTION public.snowflake_adopt(" in line]) == 2


def test_a_view_that_calls_snowflake_adopt_stops_the_update(shop):
    shop.sql("CREATE VIEW plan AS SELECT * FROM snowflake_adopt('orders', 'id', dry_run => true)")
    with raises_sqlstate("2BP01") as error:
        update(shop)
    assert "plan" in error.detail
    shop.sql("DROP VIEW plan")
    update(shop)


def test_an_extension_in_pg_catalog_is_updated(shop):
    shop.sql("ALTER EXTENSION snowflake SET SCHEMA pg_catalog")
    update(shop)
    shop.sql("CREATE TABLE items (order_id int REFERENCES orders)")
    assert shop.sql("SELECT object FROM snowflake_check()") == [("column public.items.order_id",)]


def test_the_registrys_rows_stay_hidden_before_and_after_the_update(shop):
    shop.sql("CREATE ROLE guest LOGIN; CREATE ROLE monitor LOGIN IN ROLE pg_monitor")
    assert shop.sql("TABLE snowflake_workers", user="monitor") == []
    with pytest.raises(Exception, match="permission denied|awaits ALTER EXTENSION"):
        shop.sql("SELECT snowflake_read_workers()", user="guest")
    update(shop)
    assert shop.sql("TABLE snowflake_workers", user="monitor") == []
    with raises_sqlstate("42501"):
        shop.sql("SELECT snowflake_internal.read_workers()", user="guest")


def test_a_dump_that_grants_on_all_functions_restores_by_the_changelog(new_server, old, tmp_path):
    shop = new_server(SETTINGS).create_database("shop", worker_id=None, extension=False)
    shop.sql("CREATE ROLE clerk")
    (tmp_path / "dump.sql").write_text(old.dump)
    step = code_block("CHANGELOG.md", "0.3.0 (unreleased)", "sh")
    shop.run("/bin/sh", "-c", step, cwd=tmp_path)
    assert shop.sql(GRANTS) == old.grants
    assert shop.value("SELECT count(*) FROM orders") == 1


@pytest.mark.parametrize("is_updated", [False, True])
def test_pg_upgrade(shop, new_server, is_updated):
    if is_updated:
        update(shop)
    version = version_of(shop)
    shop.server.stop()
    new = new_server(SETTINGS, start=False)
    new.run(
        "pg_upgrade",
        *("--old-bindir", shop.server.installation.bindir),
        *("--old-datadir", shop.server.data_directory, "--new-datadir", new.data_directory),
        "--username=postgres",
    )
    shop = shop.on(new.start())
    assert version_of(shop) == version
    update(shop)
    shop.sql("INSERT INTO orders DEFAULT VALUES; SELECT snowflake_adopt_all()")


def test_the_update_refuses_while_an_online_run_is_half_done(new_server, installation):
    released = LATEST_RELEASE.installation()
    shop = Database(new_server(SETTINGS, installation=released), "postgres")
    # The fill fails after the twins have been added.
    shop.sql(
        """CREATE EXTENSION snowflake; CREATE TABLE orders (id serial PRIMARY KEY);
           INSERT INTO orders DEFAULT VALUES;
           CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';
           CREATE TRIGGER fail BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION fail();
           ALTER TABLE orders ENABLE ALWAYS TRIGGER fail"""
    )
    assert shop.run("pg_snowflake", "adopt", "--online", check=False).returncode == 2

    restart_with(installation, shop.server)
    with raises_sqlstate("55000") as error:
        shop.sql(UPDATE)
    assert "adopt --online" in error.hint and "adopt --abort" in error.hint
    shop.run(released.bindir / "pg_snowflake", "adopt", "--abort")
    update(shop)
