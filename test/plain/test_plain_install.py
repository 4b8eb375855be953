"""Running the file of the plain SQL edition, and its page."""

import json
import re

import pytest
from harness import CHECKOUT, code_block, code_blocks, plain, raises_sqlstate, wait_until
from harness.ledger import CREATE_ORDERS, SELECT, worker_of
from harness.load import Load
from harness.plain import OWNER
from steps import refusal

PAGE = "docs/managed.md"
NEXT = "SELECT snowflake_nextval()"
NOTHING_IS_LEFT = """SELECT to_regnamespace('snowflake_internal') IS NULL
                        AND to_regproc('snowflake_currval') IS NULL"""


def shell(database, commands):
    url = database.server.conninfo(database.name, OWNER)
    env = {"PGUSER": OWNER, "DATABASE_URL": url}
    database.run("sh", "-ec", commands, env=env, cwd=CHECKOUT)


@pytest.mark.every_version
def test_the_page_runs_as_printed(empty):
    shell(empty, code_block(PAGE, "Installing", "sh"))
    id, time = empty.psql(code_block(PAGE, "Installing"), OWNER).strip().split("|")
    assert worker_of(int(id)) == 42

    search, generate = code_blocks(PAGE, "Searching by time")
    assert empty.value(search) == 1
    plan = empty.sql(f"SET enable_seqscan = off; EXPLAIN {search}")
    assert any("Index Cond" in line for (line,) in plan)
    empty.psql(generate, OWNER)
    assert empty.value("SELECT created_at::text FROM orders") == time


def test_the_readme_runs_as_printed(empty):
    shell(empty, code_block("README.md", "Managed PostgreSQL", "sh"))
    assert worker_of(empty.value("INSERT INTO orders DEFAULT VALUES RETURNING id")) == 42


def test_make_install_installs_this_version_of_it(installation):
    text = (installation.sharedir / "extension/snowflake-plain.sql").read_text()
    version = json.loads((CHECKOUT / "META.json").read_text())["version"]
    assert text == plain.script() and text.startswith(f"-- snowflake {version},")


def test_no_client_finds_a_parameter_an_escape_or_a_second_statement(empty):
    text = plain.script()
    assert text.isascii()
    assert re.findall(r"[%?\\{}@]|\$\d|(?<!:):\w", text) == []
    assert not re.search("[;'\"]", text.partition("DO $install$")[0])
    with empty.connect(OWNER) as connection:
        notices = []
        connection.add_notice_handler(notices.append)
        # A prepared statement is one statement, and a migration may go on in its transaction.
        with connection.transaction():
            connection.execute(text, [], prepare=True)
            connection.execute(text, binary=True)
            connection.execute(f"SELECT snowflake_set_worker_id(1); {CREATE_ORDERS}; {NEXT}")
        assert notices == []
    assert empty.value("SELECT to_regclass('public.orders') IS NOT NULL")


def test_running_it_again_mends_a_function_and_stops_no_insert(shop, ledger):
    shop.sql(
        """CREATE OR REPLACE FUNCTION snowflake_min_id(ts timestamptz) RETURNS bigint RETURN 7;
           CREATE SCHEMA other""",
        user=OWNER,
    )
    with Load(ledger, shop, unstored=[SELECT]) as load, shop.connect(OWNER) as connection:
        load.run(20)
        with connection.transaction():
            connection.execute("SET LOCAL search_path = other")
            connection.execute(plain.script())
            load.run(20)
        load.run(20)
    assert {worker_of(id) for id in ledger.ids} == {42}
    assert shop.value("SELECT snowflake_min_id('-infinity')") == 0
    assert shop.value("SELECT to_regproc('other.snowflake_nextval')") is None


def test_two_migrations_at_once_take_turns(empty, in_background):
    for step in (plain.script(), plain.script(), "SELECT snowflake_set_worker_id(42)"):
        with empty.connect(OWNER) as first, first.transaction():
            first.execute(step)
            second = in_background(empty.sql, step, user=OWNER)
            wait_until(lambda: empty.sql("SELECT FROM pg_locks WHERE NOT granted"))
        second.result()
    assert worker_of(empty.value(NEXT)) == 42


def test_the_layout_changes_only_until_the_first_id(empty):
    plain.install(empty, worker_id=42)
    with empty.connect() as early:
        early.execute("SELECT snowflake_min_id(now()), snowflake_decode(1)")
        plain.install(empty, worker_id=None, preset="js53")
        with raises_sqlstate("SF003") as error:
            early.execute(NEXT)
        assert "does not fit" in error.detail
        empty.sql("SELECT snowflake_set_worker_id(15)", user=OWNER)
        [(id, worker)] = early.execute(
            "SELECT id, worker_id FROM snowflake_nextval() id, snowflake_decode(id)"
        )
    assert id < 2**53 and worker == (id >> 8) & 15 == 15

    for other in ({}, {"preset": "js53", "epoch_ms": 1704067200000}):
        with raises_sqlstate("SF004") as error:
            plain.install(empty, worker_id=None, **other)
        assert "worker_bits=4" in error.detail
    plain.install(empty, worker_id=None, preset="js53")
    assert id < empty.value(NEXT) < 2**53


@pytest.mark.parametrize("layout", [{"epoch_ms": 7258118400000}, {"timestamp_bits": 30}], ids=str)
def test_a_layout_that_does_not_cover_the_present_issues_nothing(empty, layout):
    refusal(plain.install(empty, **layout), "22008")


def test_a_bad_layout_leaves_nothing(empty):
    for layout in (
        {"preset": "twitter"},
        {"epoch_ms": 1704067200},
        {"timestamp_bits": 43},
        {"worker_bits": -1},
        {"worker_bits": 1, "sequence_bits": 21},
        {"datacenter_bits": 11},
    ):
        with raises_sqlstate("22023"):
            plain.install(empty, **layout)
    assert empty.value(NOTHING_IS_LEFT)


def test_a_worker_id_must_be_set_and_fit_and_follows_the_transaction(empty):
    plain.install(empty, worker_id=None)
    for bad in ("-1", "1024", "NULL"):
        refusal(empty, "22023", f"SELECT snowflake_set_worker_id({bad})")
    with empty.connect() as client, empty.connect(OWNER) as owner:
        with owner.transaction(force_rollback=True):
            owner.execute("SELECT snowflake_set_worker_id(5)")
        with raises_sqlstate("SF003"):
            client.execute(NEXT)

        owner.execute("SELECT snowflake_set_worker_id(9)")
        client.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        [(first,)] = client.execute(NEXT)
        owner.execute("SELECT snowflake_set_worker_id(8); SELECT pg_sleep(0.002)")
        [(second,)] = client.execute(NEXT)
    assert (worker_of(first), worker_of(second)) == (9, 8) and first < second


def test_it_leaves_a_function_of_the_users_alone(empty):
    empty.sql("CREATE FUNCTION snowflake_id() RETURNS bigint RETURN 7", user=OWNER)
    with raises_sqlstate("42723"):
        plain.install(empty)
    assert empty.value(NOTHING_IS_LEFT) and empty.value("SELECT snowflake_id()") == 7


def test_it_refuses_a_database_that_has_the_extension(db):
    with raises_sqlstate("42710"):
        plain.install(db, user="postgres")


def test_it_goes_in_any_schema_and_takes_an_empty_one_that_rails_made(empty):
    schema = '"My ""IDs""; --"'
    empty.sql(f"CREATE SCHEMA snowflake_internal; CREATE SCHEMA {schema}", user=OWNER)
    with raises_sqlstate("3F000"):
        empty.sql(f"SET search_path = ''; {plain.script()}", user=OWNER)
    empty.sql(f"SET search_path = {schema}; {plain.script()}", user=OWNER)
    empty.sql(f"SELECT {schema}.snowflake_set_worker_id(3)", user=OWNER)
    assert worker_of(empty.value(f"SELECT {schema}.snowflake_id()")) == 3
