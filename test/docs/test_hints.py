"""Each SQL line of each hint, pasted into psql as printed, ends the refusal that printed it."""

import re

import pytest
from harness import code_blocks, wait_until
from harness.fleet import status
from harness.ledger import Client
from psycopg.sql import SQL, Identifier
from steps import HOUR, YEAR, outlive_horizon, refusal, state_file, store_floor

SCHEMA = 'My "IDs"; --'


@pytest.fixture
def shop(new_shop):
    """Its names need quoting, and it has a worker id of its own, as in the README."""
    server = new_shop({"snowflake.worker_id": None}, empty=True).server
    server.sql("CREATE ROLE keeper LOGIN")
    name = 'Bob\'s "shop"; --'
    shop = server.create_database(name, worker_id=42, extension=False, owner="keeper")
    create = SQL("CREATE SCHEMA {0}; CREATE EXTENSION snowflake SCHEMA {0}")
    shop.sql(create.format(Identifier(SCHEMA)), user="keeper")
    configure(shop, "search_path", SCHEMA)
    return shop


def configure(database, name, value):
    alter = SQL("ALTER DATABASE {} SET {} = {}")
    database.sql(alter.format(Identifier(database.name), SQL(name), value))


def sql_lines(hint):
    return re.findall(r"^[A-Z]{2,} .*;$", hint, re.MULTILINE)


def paste(shop, line):
    """The person who pastes may have another search_path, and may be only the owner."""
    user = "keeper" if "DELETE FROM" in line else "postgres"
    shop.psql(f"SET search_path = '';\n{line}", user=user)
    wait_until(lambda: status(shop).state == "ready")


def leap(shop):
    shop.server.configure({"snowflake.max_clock_leap": "1min"})
    shop.server.clock.set(YEAR)


def restore_a_floor(shop):
    last_ms = shop.server.clock.now_ms() + HOUR * 1000
    shop.sql("INSERT INTO snowflake_state (worker_id, last_ts) VALUES (42, %s)", [last_ms])


def configure_role(name, value):
    return lambda shop: shop.sql(f"ALTER ROLE postgres SET {name} = {value}")


# The cause, its SQLSTATE, and how many ways out the hint prints.
REFUSALS = {
    "no_worker_id": (lambda shop: configure(shop, "snowflake.worker_id", -1), "SF003", 1),
    "large_worker_id": (lambda shop: configure(shop, "snowflake.worker_id", 1024), "SF003", 1),
    "roles_worker_id": (configure_role("snowflake.worker_id", 1024), "SF003", 1),
    "clock_behind": (lambda shop: shop.server.clock.set(-HOUR), "SF001", 2),
    "floor": (restore_a_floor, "SF001", 2),
    "floor_for_every_worker": (lambda shop: store_floor(shop, HOUR), "SF001", 1),
    "leap": (leap, "SF002", 1),
    "layout_changed": (lambda shop: configure(shop, "snowflake.layout", "twitter"), "SF004", 1),
    "roles_layout": (configure_role("snowflake.layout", "twitter"), "SF004", 1),
    "damaged_file": (lambda shop: state_file(shop.server).write_text(""), "XX001", 1),
}


@pytest.mark.slow
@pytest.mark.every_version
@pytest.mark.parametrize(
    "name, line", [(name, line) for name, (*_, lines) in REFUSALS.items() for line in range(lines)]
)
def test_a_hint_works_as_pasted(shop, ledger, name, line):
    cause, sqlstate, line_count = REFUSALS[name]
    ledger.take(shop)
    outlive_horizon(shop)
    cause(shop)
    lines = sql_lines(refusal(shop, sqlstate).hint)
    assert len(lines) == line_count
    paste(shop, lines[line])
    ledger.counting_on = "continue" in lines[line]
    ledger.take(shop)


def test_the_warning_of_snowflake_advance_says_how_to_undo_it(shop, ledger):
    store_floor(shop, -HOUR)
    hints = []
    with Client(shop, ledger) as client:
        client.connection.add_notice_handler(lambda notice: hints.append(notice.message_hint))
        client.execute("SELECT snowflake_advance(snowflake_min_id(now() + interval '1 day'))")
        [line] = sql_lines(*hints)
        paste(shop, line)
        client.take()
    assert shop.value("SELECT count(*) FROM snowflake_state WHERE worker_id = -1") == 1


@pytest.mark.parametrize("source", ["hint", "manual"])
def test_removing_a_floor_keeps_the_layout_that_a_restore_brought(shop, source):
    last_ms = shop.server.clock.now_ms() + HOUR * 1000
    shop.sql("INSERT INTO snowflake_state VALUES (42, %s, 0, 0, true, 'twitter')", [last_ms])
    if source == "hint":
        paste(shop, sql_lines(refusal(shop, "SF001").hint)[0])
    else:
        _, remove = code_blocks("docs/errors.md", "SF001: a floor is ahead of the clock")
        shop.psql(remove, user="keeper")
    age = shop.value("SELECT now() - snowflake_timestamp(snowflake_nextval(), 'twitter')")
    assert abs(age.total_seconds()) < 60


def test_a_suggested_worker_id_is_unused_even_after_a_restart(shop):
    configure(shop, "snowflake.layout", "worker_bits=1")
    configure(shop, "snowflake.worker_id", 0)
    shop.value("SELECT snowflake_nextval()")
    shop.server.restart()
    configure(shop, "snowflake.worker_id", -1)
    assert refusal(shop, "SF003").hint.endswith("snowflake.worker_id = 1;")
