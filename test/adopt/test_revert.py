"""snowflake_revert gives adopted keys their sequences back."""

import re

import pytest
from harness import raises_sqlstate

pytestmark = pytest.mark.every_version

SCHEMA = r"""
    CREATE TABLE plain (id bigserial PRIMARY KEY);
    CREATE TABLE "Always" (
        id bigint GENERATED ALWAYS AS IDENTITY (START 10 INCREMENT 5) PRIMARY KEY);
    COMMENT ON SEQUENCE "Always_id_seq" IS E'Ours\nand ''quoted''.';
    GRANT USAGE ON SEQUENCE "Always_id_seq" TO pg_monitor;
    CREATE SEQUENCE everything CACHE 1 START 100;
    CREATE TABLE a (id bigint PRIMARY KEY DEFAULT nextval('everything'));
    CREATE TABLE b (id bigint PRIMARY KEY DEFAULT nextval('everything'));
    CREATE TABLE parted (id bigserial PRIMARY KEY) PARTITION BY HASH (id);
    CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
"""
TABLES = ["plain", '"Always"', "a", "b", "part"]


def insert_in_each(db):
    return [db.value(f"INSERT INTO {table} DEFAULT VALUES RETURNING id") for table in TABLES]


def schema_of(db):
    return re.sub(r"(?m)^\\.*$", "", db.run("pg_dump", "--schema-only").stdout)


@pytest.fixture
def original(db):
    db.sql(SCHEMA)
    assert insert_in_each(db) == [1, 10, 100, 101, 1]
    db.sql("INSERT INTO plain DEFAULT VALUES; DELETE FROM plain WHERE id = 2")
    return schema_of(db)


@pytest.fixture
def shop(db, original):
    db.sql("SELECT snowflake_adopt_all()")
    assert min(insert_in_each(db)) > 10**15
    return db


def test_resume_restores_the_schema_and_the_count_after_a_dump(shop, original):
    shop.sql("SELECT setval('plain_id_seq', max(id)) FROM plain")  # as fixtures do
    copy = shop.server.create_database(worker_id=None, extension=False)
    copy.psql(shop.run("pg_dump").stdout)
    files = "SELECT array_agg(relfilenode ORDER BY oid) FROM pg_class WHERE relkind IN ('r', 'i')"
    before = copy.value(files)

    planned = copy.sql("SELECT * FROM snowflake_revert('resume', dry_run => true)")
    assert schema_of(copy) == schema_of(shop)
    assert copy.sql("SELECT * FROM snowflake_revert('Resume')") == planned
    assert schema_of(copy) == original and copy.value(files) == before
    assert insert_in_each(copy) == [3, 15, 102, 103, 2]
    assert copy.sql("SELECT * FROM snowflake_revert('resume')") == []


def test_above_goes_on_above_every_id_and_frees_the_extension(shop):
    shop.sql("CREATE TABLE born (id bigint DEFAULT snowflake_id()); INSERT INTO a VALUES (8e18)")
    highest = shop.value("INSERT INTO plain DEFAULT VALUES RETURNING id")
    shop.sql("TRUNCATE plain; SELECT snowflake_revert('above'); DROP EXTENSION snowflake")
    first = insert_in_each(shop)
    assert min(first) > highest and first[2:4] == [8 * 10**18 + 1, 8 * 10**18 + 2]
    assert insert_in_each(shop)[:2] == [first[0] + 1, first[1] + 5]
    assert shop.value("INSERT INTO born DEFAULT VALUES RETURNING id") > highest


def test_only_the_named_tables_go_back_and_can_be_adopted_again(shop):
    shop.sql("SELECT snowflake_revert('resume', '{plain}')")
    small = [id < 10**15 for id in insert_in_each(shop)]
    assert small == [True, False, False, False, False]
    shop.sql("SELECT snowflake_adopt('plain', 'id'); SELECT snowflake_revert('resume')")
    assert insert_in_each(shop)[0] == 4


def test_bad_requests_change_nothing(shop):
    before = schema_of(shop)
    for sqlstate, statement in [
        ("22023", "SELECT snowflake_revert('back')"),
        ("22004", "SELECT snowflake_revert(NULL)"),
        ("42P01", "SELECT snowflake_revert('above', '{nowhere}')"),
        ("42P10", "SELECT snowflake_revert('above', '{plain, snowflake_state}')"),
        ("55000", "SELECT snowflake_revert('above', '{b}')"),
        ("55000", "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT snowflake_revert('above')"),
        ("42501", "SET ROLE pg_monitor; SELECT snowflake_revert('above')"),
    ]:
        with raises_sqlstate(sqlstate):
            shop.sql(statement)
    shop.sql("BEGIN; SELECT snowflake_revert('resume'); ROLLBACK")
    assert schema_of(shop) == before
    with raises_sqlstate("2200H"):
        shop.sql("SELECT nextval('plain_id_seq')")


def test_the_program(shop):
    def revert(*options):
        return shop.run("pg_snowflake", "revert", *options, check=False)

    for options in ([], ["--resume", "--above"], ["--above", "--table", "nowhere"]):
        assert revert(*options).returncode == 2
    assert "SET DEFAULT nextval" in revert("--resume", "--dry-run").stdout
    assert revert("--resume", "--table", "plain").stdout.endswith("Done.\n")
    assert revert("--above").stdout.endswith("Done.\n")
    assert revert("--above").stdout == "Nothing to do.\n"
    assert [id < 10**15 for id in insert_in_each(shop)] == [True, False, False, False, False]
