"""Who may choose the worker id, change the state table, and weaken a guard."""

import pytest
from harness import Database, raises_sqlstate

NEXT = "SELECT snowflake_nextval()"
WORKER = "SELECT (snowflake_decode(snowflake_nextval())).worker_id"


@pytest.fixture
def shop(server):
    """Its owner, who is no superuser, has created the extension."""
    server.sql("CREATE ROLE boss LOGIN; CREATE ROLE clerk LOGIN")
    server.sql("CREATE DATABASE shop OWNER boss")
    server.sql("ALTER DATABASE shop SET snowflake.worker_id = 42")
    shop = Database(server, "shop")
    shop.sql("CREATE EXTENSION snowflake", user="boss")
    return shop


def test_a_plain_role_issues_even_when_it_cannot_see_the_schema(shop):
    shop.sql(
        """CREATE SCHEMA app;
           CREATE TABLE app.t (id bigint DEFAULT snowflake_nextval());
           GRANT USAGE ON SCHEMA app TO clerk;
           GRANT ALL ON app.t TO clerk;
           REVOKE ALL ON SCHEMA public FROM PUBLIC"""
    )
    issued = shop.value("INSERT INTO app.t DEFAULT VALUES RETURNING id", user="clerk")
    assert shop.value("SELECT (snowflake_decode(%s)).worker_id", [issued]) == 42


def test_only_the_owner_adds_or_removes_state_rows_whatever_is_granted(shop):
    changes = (
        "INSERT INTO snowflake_state VALUES (1, 1)",
        "SELECT snowflake_advance(1)",
        "DELETE FROM snowflake_state",
        "TRUNCATE snowflake_state",
    )
    shop.sql(NEXT)
    for grant in ("SELECT", "GRANT ALL ON ALL TABLES IN SCHEMA public TO clerk"):
        shop.sql(grant)
        for change in (*changes, "UPDATE snowflake_state SET last_ts = 0"):
            with raises_sqlstate("42501"):
                shop.sql(change, user="clerk")
    assert shop.sql("SELECT worker_id FROM snowflake_state", user="clerk") == [(42,)]

    for change in changes:
        shop.sql(change, user="boss")
    assert shop.sql("TABLE snowflake_state") == []


def test_only_a_superuser_chooses_the_worker_id_or_the_layout(shop):
    with shop.connect("boss") as connection:
        connection.execute(NEXT)
        for setting in ("worker_id = 7", "layout = 'twitter'"):
            for command in ("SET", "ALTER DATABASE shop SET", "ALTER ROLE boss SET"):
                with raises_sqlstate("42501"):
                    connection.execute(f"{command} snowflake.{setting}")
        assert connection.execute(WORKER).fetchone() == (42,)
    assert shop.value(f"SET snowflake.worker_id = 7; {WORKER}") == 7
    with shop.connect(options="-c snowflake.worker_id=8") as connection:
        assert connection.execute(WORKER).fetchone() == (8,)


def test_a_plain_role_that_overrules_any_placeholder_gets_no_id(shop):
    settings = shop.sql(
        "LOAD 'snowflake'; SELECT name, setting FROM pg_settings"
        " WHERE name LIKE 'snowflake.%' AND context <> 'user'"
    )
    assert len(settings) >= 6
    for name, value in settings:
        with shop.connect("clerk", options=f"-c {name}={value}") as connection:
            with raises_sqlstate("42501"):
                connection.execute(NEXT)
        with shop.connect("clerk") as connection:
            connection.execute("SELECT set_config(%s, %s, false)", [name, value])
            with raises_sqlstate("42501"):
                connection.execute(NEXT)
    assert shop.value(WORKER, user="clerk") == 42


def test_the_owner_cannot_accept_a_layout_by_hiding_the_configured_one(shop):
    shop.sql("ALTER DATABASE shop SET snowflake.layout = 'twitter'")
    with shop.connect("boss", options="-c snowflake.layout=js53") as connection:
        with raises_sqlstate("42501"):
            connection.execute("SELECT snowflake_advance(1)")


def test_a_mistyped_setting_of_a_preloaded_library_is_mended_as_the_hint_says(shop):
    shop.server.configure({"shared_preload_libraries": "snowflake", "snowflake.layout": "oops"})
    shop.server.restart()
    with raises_sqlstate("22023") as error:
        shop.sql(NEXT)
    assert error.hint.startswith("Replace the value with a valid one, and reload.")
    shop.server.configure({"snowflake.layout": "default"})
    assert shop.value(WORKER) == 42


def test_a_mistyped_layout_does_not_read_or_make_ids_by_the_default(shop):
    shop.server.configure({"snowflake.layout": "twiter"})
    with shop.connect() as connection:
        for call in ("timestamp(1)", "min_id(now())", "make(now(), 1, 1)", "to_uuid(1)"):
            with raises_sqlstate("22023"):
                connection.execute(f"SELECT snowflake_{call}")
        connection.execute("SELECT snowflake_timestamp(1, 'twitter')")


@pytest.mark.parametrize("name", ["max_clock_leap", "on_clock_rollback", "layout"])
def test_a_mistyped_setting_is_not_replaced_by_its_default(shop, name):
    good = shop.value(f"LOAD 'snowflake'; SHOW snowflake.{name}")
    shop.server.configure({f"snowflake.{name}": "oops"})
    with shop.connect() as connection:
        with raises_sqlstate("22023") as error:
            connection.execute(NEXT)
        assert name in error.message
        shop.server.configure({f"snowflake.{name}": good})
        assert connection.execute(WORKER).fetchone() == (42,)


def test_the_257th_worker_id_is_refused_and_the_others_go_on(shop):
    with shop.connect() as connection:
        for worker_id in range(256):
            connection.execute(f"SET snowflake.worker_id = {worker_id}; {NEXT}")
        connection.execute("SET snowflake.worker_id = 256")
        with raises_sqlstate("53400"):
            connection.execute(NEXT)
        assert connection.execute("SELECT state FROM snowflake_status").fetchone() == ("refusing",)
    assert shop.value(WORKER) == 42
