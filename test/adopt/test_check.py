"""snowflake_check() names what endangers the keys that are adopted already."""

import psycopg
import pytest
from adoption import create_roles, dump
from harness import code_block, code_blocks, raises_sqlstate
from psycopg.rows import namedtuple_row

ORDERS = "CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), made date);"

BROKEN = """
    CREATE FUNCTION bump(int) RETURNS int RETURN 1;
    CREATE FUNCTION g() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN PERFORM bump(id) FROM added; RETURN NULL; END';
    CREATE TRIGGER g AFTER INSERT ON orders REFERENCING NEW TABLE added EXECUTE FUNCTION g();
    CREATE FUNCTION listed() RETURNS SETOF int LANGUAGE plpgsql AS
        'BEGIN RETURN QUERY SELECT id FROM orders; END';
    CREATE FUNCTION sound() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN bump(1); END';
    CREATE FUNCTION unrelated() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN nothing(1); END';
    CREATE FUNCTION truth() RETURNS bool LANGUAGE plpgsql AS
        'BEGIN RETURN id::bool FROM orders; END';
    CREATE FUNCTION numbered() RETURNS bigint LANGUAGE plpgsql AS
        $$BEGIN RETURN nextval('orders_id_seq'); END$$;
    SET LOCAL check_function_bodies = off;
    CREATE FUNCTION in_sql() RETURNS int LANGUAGE sql AS 'SELECT bump(id) FROM orders';
"""


@pytest.fixture(scope="module")
def database(shared_server):
    database = shared_server.create_database(worker_id=212)
    database.sql(ORDERS)
    return database


@pytest.fixture
def session(database):
    with database.connect(row_factory=namedtuple_row) as connection:
        with connection.transaction(force_rollback=True):
            yield connection


def check(session):
    return {row.object: row for row in session.execute("SELECT * FROM snowflake_check()")}


def kinds(session):
    return {name: row.kind for name, row in check(session).items()}


@pytest.mark.every_version
def test_narrow_columns_are_named_until_they_are_widened(session):
    session.execute(
        """
        CREATE TABLE items (o int REFERENCES orders);
        CREATE TABLE notes (order_id int);
        CREATE TABLE small (id int DEFAULT snowflake_id());
        """
    )
    assert kinds(session) == {
        "column public.items.o": "blocker",
        "column public.notes.order_id": "warning",
        "column public.small.id": "blocker",
    }
    session.execute("SELECT snowflake_adopt_all(widen_suspects => true)")
    assert check(session) == {}


@pytest.mark.every_version
def test_functions_that_no_longer_resolve(session):
    session.execute(BROKEN)
    found = check(session)
    assert {name: row.kind for name, row in found.items()} == {
        f"function public.{name}()": "blocker"
        for name in ("g", "in_sql", "listed", "numbered", "truth")
    }
    assert "function bump(bigint) does not exist" in found["function public.g()"].detail
    assert "cannot cast type bigint to boolean" in found["function public.truth()"].detail


def test_a_default_whose_layout_is_not_that_of_the_ids(session):
    session.execute(
        """
        INSERT INTO orders (made) VALUES (now());
        CREATE TABLE named (id bigint DEFAULT snowflake_nextval('twitter'));
        INSERT INTO named DEFAULT VALUES;
        CREATE TABLE lower (id bigint DEFAULT snowflake_nextval('twitter'));
        INSERT INTO lower VALUES (snowflake_min_id(now(), 'default'));
        CREATE TABLE higher (id bigint DEFAULT snowflake_id());
        INSERT INTO higher VALUES (snowflake_min_id(now() - interval '1 month', 'discord'));
        CREATE TABLE dated (id bigint DEFAULT snowflake_nextval(), made date, at timestamptz);
        INSERT INTO dated VALUES (175928847299117063, NULL, '2016-04-30 11:18 UTC');
        """
    )
    found = check(session)
    assert set(found) == {f"column public.{name}.id" for name in ("lower", "higher", "dated")}
    assert "in the layout twitter" in found["column public.lower.id"].detail
    assert "new IDs sort below" in found["column public.higher.id"].detail
    assert "discord" in found["column public.dated.id"].detail


def test_partitions_that_are_about_to_run_out(session):
    days_by_table = {
        "none": [],
        "past": [(-9, -1)],
        "gap_now": [(-9, -1), (1, 400)],
        "ending": [(-28, 2)],
        "gap_soon": [(-28, 2), (30, 400)],
        "long": [(-300, 60)],
        "daily": [(-1, 1), (1, 2), (2, 3), (3, 4)],
        "with_default": [(-9, -1)],
    }
    bound = "snowflake_min_id(now() + interval '{} days', 'twitter')".format
    for table, ranges in days_by_table.items():
        session.execute(
            f"""CREATE TABLE "{table}" (id bigint DEFAULT snowflake_nextval('twitter'))
                PARTITION BY RANGE (id)"""
        )
        for number, (start, end) in enumerate(ranges):
            session.execute(
                f"""CREATE TABLE {table}_{number} PARTITION OF {table}
                    FOR VALUES FROM ({bound(start)}) TO ({bound(end)})"""
            )
    session.execute(
        f"""
        CREATE TABLE rest PARTITION OF with_default DEFAULT;
        CREATE TABLE divided PARTITION OF long
            FOR VALUES FROM (MINVALUE) TO ({bound(-300)}) PARTITION BY RANGE (id)
        """
    )
    assert kinds(session) == {
        **{f"table public.{name}": "blocker" for name in ('"none"', "past", "gap_now")},
        **{f"table public.{name}": "warning" for name in ("ending", "gap_soon")},
    }
    with raises_sqlstate("23514"), session.transaction():
        session.execute("INSERT INTO gap_now DEFAULT VALUES")

    session.execute(check(session)['table public."none"'].hint.partition(": ")[2])
    assert 'table public."none"' not in check(session)


def test_the_state_table_in_a_publication_and_with_other_triggers(session):
    session.execute(
        """
        CREATE PUBLICATION everything FOR ALL TABLES;
        CREATE PUBLICATION chosen FOR TABLE orders;
        ALTER TABLE snowflake_state ENABLE TRIGGER ALL;
        """
    )
    found = check(session)
    assert set(found) == {"publication everything", "table public.snowflake_state"}
    session.execute(found["table public.snowflake_state"].hint.partition(": ")[2])
    assert set(check(session)) == {"publication everything"}


def test_any_role_can_check_and_nothing_changes(db):
    create_roles(db, "onlooker")
    db.sql(f"{ORDERS} INSERT INTO orders DEFAULT VALUES; CREATE TABLE notes (order_id int)")
    before = dump(db), db.sql("TABLE snowflake_state")
    query = "SET TRANSACTION READ ONLY; SELECT object FROM snowflake_check()"
    assert db.sql(query, user="onlooker") == [("column public.notes.order_id",)]
    assert (dump(db), db.sql("TABLE snowflake_state")) == before


def test_the_page_runs_as_printed(db):
    example, mending = code_blocks("docs/checking.md", "An example")
    printed = db.psql(example)
    assert "blocker|function public.count_order()" in printed
    assert "blocker|column public.notes.order_id" in printed
    db.psql(mending)

    in_ci = code_block("docs/checking.md", "Checking later")
    db.sql(in_ci)
    db.sql("CREATE TABLE added (order_id int)")
    with pytest.raises(psycopg.errors.RaiseException, match="column public.added.order_id"):
        db.sql(in_ci)
