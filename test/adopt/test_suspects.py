"""Columns that hold keys without a foreign key are found by their values, and by their names."""

import pytest
from adoption import adopt_all, create_roles

# No name says what a column holds.
SHOP = """
    CREATE TABLE orders (id serial PRIMARY KEY);
    CREATE TABLE shops (id serial PRIMARY KEY);
    CREATE TABLE stock (n serial PRIMARY KEY);
    CREATE TABLE products (id int PRIMARY KEY);
    INSERT INTO orders SELECT FROM generate_series(1, 3000);
    INSERT INTO shops SELECT FROM generate_series(1, 40);
    INSERT INTO stock SELECT 3 * n FROM generate_series(1, 100) n;
    CREATE TABLE log (
        what int, place smallint, stars int, age int, price int, size int, product_id int
    ) {};
    {};
    INSERT INTO log
    SELECT n % 3001, n % 41, n % 6, n % 301, 1000 * n, n % 1000, n % 3001
    FROM generate_series(1, 20000) n
"""

PLAIN = SHOP.format("WITH (autovacuum_enabled = off)", "")
PARTITIONED = SHOP.format(
    "PARTITION BY LIST (stars)",
    "CREATE TABLE log_all PARTITION OF log DEFAULT WITH (autovacuum_enabled = off)",
)

HELD = {"column public.log.what": "orders.id", "column public.log.place": "shops.id"}


def assert_found(rows, held):
    details = {row.object: row.detail for row in rows if row.kind != "step"}
    assert details.keys() == held.keys()
    for column, key in held.items():
        assert f"it holds public.{key}" in details[column]


@pytest.mark.every_version
@pytest.mark.parametrize(
    "schema",
    [PLAIN, PARTITIONED, PLAIN.replace("INSERT INTO log", "ANALYZE; INSERT INTO log")],
    ids=["plain", "partitioned", "analyzed while empty"],
)
def test_a_sample_shows_which_key_a_column_holds(session, schema):
    session.execute(schema)
    assert_found(adopt_all(session, dry_run=True), HELD)


def test_statistics_spare_reading_the_table(db):
    db.sql(PLAIN)
    with db.connect() as holder, db.connect() as connection:
        db.sql("VACUUM ANALYZE")
        db.sql("SELECT pg_stat_reset()")
        with holder.transaction():
            holder.execute("LOCK log")
            connection.execute("SET lock_timeout = '5s'")
            assert_found(adopt_all(connection, dry_run=True), HELD)


def test_check_finds_them_after_adoption(session):
    session.execute(PLAIN)
    adopt_all(session, skip=["log"])
    session.execute("INSERT INTO orders DEFAULT VALUES")
    found = session.execute("SELECT object FROM snowflake_check()")
    assert {name for (name,) in found} == HELD.keys()


def test_values_that_the_caller_cannot_read_tell_it_nothing(db):
    create_roles(db, "guest")
    db.sql(f"{PLAIN}; SELECT snowflake_adopt_all(skip => '{{log}}'); ANALYZE")
    db.sql("GRANT SELECT ON orders, shops TO guest")
    assert db.sql("SELECT object FROM snowflake_check()", user="guest") == []


def test_names_with_a_prefix(session):
    session.execute(
        """CREATE TABLE page (page_id serial PRIMARY KEY, page_is_redirect int, per_page int);
           CREATE TABLE redirect (rd_id serial PRIMARY KEY, rd_len int, menu_order int);
           CREATE TABLE orders (id serial PRIMARY KEY);
           CREATE TABLE revision (rev_id serial PRIMARY KEY, rev_page int, rev_parent_id int);
           CREATE TABLE note (note_rev int, note_pages int)"""
    )
    held = {
        "column public.revision.rev_page": "page.page_id",
        "column public.revision.rev_parent_id": "revision.rev_id",
        "column public.note.note_rev": "revision.rev_id",
    }
    assert_found(adopt_all(session, dry_run=True), held)
