"""The update mends, names or refuses whatever was stored from the false times of old keys."""

import pytest
from harness import Server, code_block, raises_sqlstate
from upgrading import UPDATE, restart_with, update, version_of

pytestmark = pytest.mark.slow

TIME = "snowflake_timestamp(id, 'default')"
NEW_ID = "snowflake_make('2025-01-01Z', 1, 0)"

STALE = f"""
    CREATE TABLE old (
        id bigint PRIMARY KEY, n int DEFAULT 1,
        "made at" timestamptz GENERATED ALWAYS AS ({TIME}) STORED,
        CHECK ({TIME} > '2019-01-01Z'));
    CREATE TABLE young (LIKE old INCLUDING ALL);
    CREATE TABLE parted (id bigint) PARTITION BY HASH (id);
    CREATE TABLE part PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    INSERT INTO old VALUES (7), ({NEW_ID});
    INSERT INTO young VALUES ({NEW_ID});
    INSERT INTO part VALUES (7);
    ALTER TABLE old ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;

    CREATE FUNCTION created(id bigint) RETURNS timestamptz IMMUTABLE RETURN {TIME};
    CREATE INDEX by_time ON old (n, {TIME});
    CREATE INDEX by_worker ON old
        (((snowflake_decode(layout => 'js53', id => id >> 9)).worker_id));
    CREATE INDEX in_range ON old (n)
        WHERE snowflake_in_range(id, '2000-1-1Z', '2030-1-1Z', 'default');
    CREATE INDEX wrapped ON old (created(id));
    CREATE INDEX ON parted ({TIME});
    CREATE INDEX untouched ON young (n, {TIME});
    CREATE VIEW dated AS SELECT {TIME} FROM part;
    CREATE MATERIALIZED VIEW stored AS TABLE dated;
"""

# The function fails if it runs with more rights than its table's owner has.
BROKEN = f"""
    CREATE FUNCTION as_owner() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS
        $$ BEGIN ASSERT current_user = 'owner'; RETURN true; END $$;
    CREATE DOMAIN key AS bigint CONSTRAINT timed
        CHECK (snowflake_timestamp(VALUE, 'default') IS NOT NULL);
    CREATE TABLE old (
        id bigint CONSTRAINT has_time CHECK (as_owner() AND {TIME} IS NOT NULL),
        made timestamptz NOT NULL GENERATED ALWAYS AS ({TIME}) STORED,
        also timestamptz GENERATED ALWAYS AS ({TIME}) STORED
            CONSTRAINT filled CHECK (also IS NOT NULL),
        other key);
    CREATE TABLE young (LIKE old INCLUDING ALL EXCLUDING DEFAULTS);
    ALTER TABLE young DROP other;
    CREATE TABLE parted (id bigint) PARTITION BY RANGE ({TIME});
    CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ('2021-01-01Z');
    INSERT INTO old (id, other) VALUES (7, 7);
    INSERT INTO young VALUES ({NEW_ID});
    INSERT INTO parted VALUES (7);
"""


@pytest.fixture(scope="module")
def databases(release, installation):
    with Server(installation=release.installation()).init().start() as server:
        server.sql("CREATE ROLE owner LOGIN")
        found = {}
        for name, schema in {"stale": STALE, "broken": BROKEN}.items():
            found[name] = server.create_database(name, owner="owner")
            found[name].sql(schema, user="owner")
        restart_with(installation, server)
        yield found


def test_indexes_are_rebuilt_and_columns_are_named(release, databases):
    shop = databases["stale"]
    if release.version != "0.1.0":  # meanwhile, conditions still use the key, and skip old ones
        query = "SELECT id FROM old WHERE snowflake_timestamp(id) < now()"
        assert "old_pkey" in str(shop.sql(f"SET enable_seqscan = off; EXPLAIN {query}"))
        assert len(shop.sql(query)) == 1

    listed = str(shop.sql(code_block("CHANGELOG.md", "Old keys have no time", "sql")))
    assert all(name in listed for name in ("by_time", "in_range", "made at", "old_id_check"))

    files = "SELECT relname, relfilenode FROM pg_class WHERE relkind = 'i'"
    before = set(shop.sql(files))
    warnings = []
    with shop.connect() as connection:
        connection.add_notice_handler(lambda notice: warnings.append(notice.message_hint))
        connection.execute(UPDATE)
    rebuilt = {name for name, _ in set(shop.sql(files)) - before}
    assert rebuilt == {
        "by_time",
        "by_worker",
        "in_range",
        "wrapped",
        "part_snowflake_timestamp_idx",
    }

    assert len(warnings) == 2
    for hint in warnings:
        shop.sql(hint.splitlines()[-1])
    assert shop.sql('SELECT id FROM old WHERE "made at" IS NULL') == [(7,)]
    assert shop.sql("TABLE stored") == [(None,)]
    shop.sql("CREATE EXTENSION amcheck")
    shop.sql("SELECT bt_index_check(unnest(%s::regclass[]), true)", [[*rebuilt, "untouched"]])


def test_a_constraint_that_an_old_key_would_break_stops_the_update(release, databases):
    shop = databases["broken"]
    with raises_sqlstate("55000") as error:
        shop.sql(UPDATE)
    assert version_of(shop) == release.version
    remedies = error.hint.splitlines()[1:]
    assert remedies == [
        "ALTER DOMAIN public.key DROP CONSTRAINT timed;",
        "ALTER TABLE public.old ALTER made DROP NOT NULL;",
        "ALTER TABLE public.old DROP CONSTRAINT filled;",
        "ALTER TABLE public.old DROP CONSTRAINT has_time;",
        "ALTER TABLE public.parted DETACH PARTITION public.early;",
    ]
    shop.sql("".join(remedies))
    update(shop)


def test_the_changelog_reads_an_id_that_was_issued_in_the_first_hour(db):
    query = code_block("CHANGELOG.md", "IDs of the first hour", "sql")
    db.sql("CREATE TABLE orders AS SELECT (90000::bigint << 22) + 4097 AS id")
    assert db.value(
        f"SELECT extract(epoch FROM made_at) FROM ({query.strip('; ' + chr(10))}) q"
    ) == (1767225600 + 90)
