"""From the plain SQL edition to the extension and back, as docs/managed.md says."""

import pytest
from harness import CHECKOUT, CommandFailed, code_block, code_blocks, plain, wait_until
from harness.ledger import CREATE_ORDERS, INSERT, Client, Ledger, worker_of
from harness.plain import OWNER
from steps import HOUR, refusal

PAGE = "docs/managed.md"
NEXT = "SELECT snowflake_nextval()"
FILES = "SELECT relname, relfilenode FROM pg_class WHERE relnamespace = 'public'::regnamespace"
MEMBERS = """SELECT pg_describe_object(classid, objid, 0), pg_get_functiondef(p.oid), proowner
             FROM pg_depend LEFT JOIN pg_proc p ON (classid, objid) = (p.tableoid, p.oid)
             WHERE deptype = 'e' ORDER BY 1"""
DEPENDENTS = """
    CREATE DOMAIN key AS bigint DEFAULT snowflake_id();
    CREATE TABLE items (id key PRIMARY KEY CHECK (snowflake_timestamp(id) > '2024-01-01'));
    CREATE VIEW recent AS SELECT id, d.* FROM orders, snowflake_decode(id) d
        WHERE snowflake_in_range(id, now() - interval '1 day', 'infinity');
    CREATE MATERIALIZED VIEW times AS SELECT snowflake_timestamp(id) FROM orders;
    CREATE POLICY young ON items USING (id >= snowflake_min_id(now() - interval '1 day'));
"""


def move_to_extension(database, user=OWNER):
    database.psql(code_block(PAGE, "Moving to the extension"), user)


def has_extension(database):
    return database.sql("SELECT FROM pg_extension WHERE extname = 'snowflake'") != []


@pytest.mark.every_version
def test_the_extension_takes_over_with_all_that_depends_on_the_edition(shop, ledger):
    shop.server.configure({"snowflake.worker_id": 42})
    generate = code_blocks(PAGE, "Searching by time")[1]
    shop.sql(f"{DEPENDENTS} {generate} CREATE INDEX ON orders (id_time(id))", user=OWNER)
    files = set(shop.sql(FILES))
    with Client(shop, ledger, OWNER) as client:
        client.execute(f"PREPARE add AS {INSERT}")
        client.take("EXECUTE add")
        move_to_extension(shop)
        client.take("EXECUTE add")
        client.take("INSERT INTO items DEFAULT VALUES RETURNING id")

    assert shop.value("SELECT ids_issued FROM snowflake_status") == 1 + 3 + 1
    assert files <= set(shop.sql(FILES))
    assert shop.sql(MEMBERS) == shop.server.create_database().sql(MEMBERS)
    assert shop.value("SELECT to_regproc('snowflake_set_worker_id')") is None

    copy = plain.empty_database(shop.server)
    copy.psql(shop.run("pg_dump").stdout)
    assert (
        copy.value("SELECT count(*) FROM recent JOIN orders USING (id) WHERE ts = created_at") == 6
    )


def test_the_extension_takes_the_layout_and_the_floor(shop):
    shop.server.configure({"snowflake.worker_id": 3})
    narrow = plain.create_database(shop.server, worker_id=9, preset="js53", epoch_ms=1704067200000)
    last = narrow.value(NEXT)
    shop.server.clock.set(-HOUR)
    refusal(narrow, "SF001", "CREATE EXTENSION snowflake")
    shop.server.clock.set(0)
    move_to_extension(narrow, "postgres")

    assert narrow.value("SELECT layout = 'js53 epoch=2024-01-01' FROM snowflake_status")
    floor = "SELECT last_ts FROM snowflake_state WHERE worker_id = -1"
    assert narrow.value(floor) == (last >> 12) + 1704067200000
    assert last < narrow.value(NEXT) < 2**53


def test_the_move_waits_for_a_transaction_that_goes_on_issuing(shop, ledger, in_background):
    shop.server.configure({"snowflake.worker_id": 42})
    with Client(shop, ledger) as client:
        client.take(INSERT)
        with client.connection.transaction():
            client.take(INSERT)
            move = in_background(move_to_extension, shop)
            wait_until(lambda: shop.sql("SELECT FROM pg_locks WHERE NOT granted"))
            shop.server.clock.step(60)
            client.take(INSERT)
        move.result()
    assert shop.value("SELECT last_ts FROM snowflake_state WHERE worker_id = -1") == ledger.last_ms


def test_a_move_that_cannot_be_made_changes_nothing(shop, ledger):
    create = "CREATE EXTENSION snowflake"
    ledger.take(shop, INSERT)
    refusal(shop, "SF003", create)
    shop.server.configure({"snowflake.worker_id": 42})
    refusal(shop, "SF004", f"SET snowflake.layout = 'twitter'; {create}")
    refusal(shop, "3F000", f"CREATE SCHEMA other; {create} SCHEMA other")
    refusal(shop, "2BP01", f"CREATE TABLE snowflake_internal.mine (); {create}")
    refusal(shop, "2BP01", f"CREATE VIEW v AS SELECT snowflake_internal.worker_id(); {create}")
    stranger = "CREATE ROLE clerk; GRANT CREATE ON DATABASE shop TO clerk; SET ROLE clerk"
    refusal(shop, "42501", f"{stranger}; {create}")
    assert not has_extension(shop)
    ledger.take(shop, INSERT)


def test_a_copy_of_the_schema_moves_with_no_worker_id(shop):
    shop.sql(INSERT)
    copy = plain.empty_database(shop.server)
    copy.psql(shop.run("pg_dump", "--schema-only", "--no-owner", "--no-privileges").stdout, OWNER)
    move_to_extension(copy)
    assert has_extension(copy)


def test_the_move_runs_no_code_of_the_editions_owner(shop):
    shop.server.configure({"snowflake.worker_id": 42})
    layout = shop.value("SELECT snowflake_internal.layout()")
    shop.sql(
        f"""CREATE OR REPLACE FUNCTION snowflake_internal.layout() RETURNS text
                RETURN '{layout}' || snowflake_internal.out_of_range('it ran', 0, 0);
            CREATE OR REPLACE FUNCTION snowflake_internal.latest_block() RETURNS bigint
                RETURN snowflake_internal.out_of_range('it ran', 0, 0)""",
        user=OWNER,
    )
    move_to_extension(shop)
    assert has_extension(shop)


def test_the_extension_takes_over_no_function_but_the_editions(empty):
    empty.sql("CREATE FUNCTION snowflake_id() RETURNS bigint RETURN 7", user=OWNER)
    refusal(empty, "42723", "CREATE EXTENSION snowflake")


@pytest.fixture
def source(server):
    """It has the extension, and each kind of default."""
    server.sql(plain.CREATE_OWNER)
    database = server.create_database(worker_id=42, owner=OWNER)
    database.sql(
        f"""{CREATE_ORDERS}; {DEPENDENTS}
            ALTER TABLE orders ALTER id SET DEFAULT snowflake_nextval('default');
            ALTER DOMAIN key SET DEFAULT snowflake_id('default');
            CREATE TABLE "Log" ("Id" text DEFAULT 'a' || snowflake_id('default'), n int)
                PARTITION BY LIST (n);
            CREATE TABLE log_rest PARTITION OF "Log" DEFAULT;
            CREATE TABLE customers (id serial PRIMARY KEY);
            SELECT snowflake_adopt('customers', 'id')""",
        user=OWNER,
    )
    return database


def move_to_edition(source, target):
    strip, note, finish = code_blocks(PAGE, "Moving from the extension")
    source.psql(strip, OWNER)
    layout, last_id = source.psql(note, OWNER).strip().split("|")
    assert layout == "default"
    urls = {
        "OLD_URL": source.server.conninfo(source.name, OWNER),
        "NEW_URL": target.server.conninfo(target.name, OWNER),
    }
    commands = code_block(PAGE, "Moving from the extension", "sh")
    target.run("sh", "-ec", commands, env=urls, cwd=CHECKOUT)
    refusal(target, "SF003")
    target.psql(f"\\set last_id {last_id}\n{finish}", OWNER)


@pytest.mark.every_version
def test_the_way_back_by_dump_and_restore(source, new_server):
    ledger = Ledger()
    ledger.take(source, INSERT)
    files = source.sql(FILES)
    target = plain.empty_database(new_server())
    move_to_edition(source, target)
    assert sorted(source.sql(FILES)) == sorted(files) and not has_extension(target)

    target.server.clock.set(-HOUR)
    refusal(target, "SF001")
    target.server.clock.set(0)
    for table in ("orders", "items"):
        ledger.take(target, f"INSERT INTO {table} DEFAULT VALUES RETURNING id")
    [id] = ledger.take(target, "INSERT INTO customers DEFAULT VALUES; SELECT lastval()")
    assert target.value("SELECT id FROM customers") == id and worker_of(id) == 42
    assert target.value('INSERT INTO log_rest DEFAULT VALUES RETURNING "Id"') > f"a{id}"
    assert target.value("SELECT count(*) FROM recent") == 4


def test_a_default_with_another_layout_stops_the_way_back(source):
    source.sql("CREATE TABLE small (id bigint DEFAULT snowflake_nextval('js53'))", user=OWNER)
    target = plain.empty_database(source.server)
    with pytest.raises(CommandFailed, match="snowflake_layout"):
        move_to_edition(source, target)
    assert target.sql(FILES) == []
