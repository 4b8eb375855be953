"""A call that names no layout takes its column's, or else the one that the database recorded."""

from datetime import datetime, timezone

import pytest
from harness import raises_sqlstate

pytestmark = pytest.mark.every_version

THEN = datetime(2025, 6, 1, tzinfo=timezone.utc)
OWN = "js53 epoch=2025-01-01"

# Each of these tables has one row, whose ID is from THEN.
SCHEMA = f"""
    CREATE TABLE small (id bigint PRIMARY KEY DEFAULT snowflake_nextval('js53'));
    CREATE TABLE plain (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
    INSERT INTO small VALUES (snowflake_make('{THEN}', 1, 0, 'js53'));
    INSERT INTO plain VALUES (snowflake_make('{THEN}', 1, 0, 'default'));

    CREATE TABLE child (n int, id bigint UNIQUE REFERENCES small, UNIQUE (n, id));
    CREATE TABLE grandchild (id bigint, n int, FOREIGN KEY (n, id) REFERENCES child (n, id));
    CREATE DOMAIN key AS bigint DEFAULT snowflake_id(layout => 'js53'::text);
    CREATE TABLE typed (id key);
    CREATE TABLE parted (LIKE small INCLUDING DEFAULTS) PARTITION BY HASH (id);
    CREATE TABLE part (id bigint NOT NULL);
    ALTER TABLE parted ATTACH PARTITION part FOR VALUES WITH (MODULUS 1, REMAINDER 0);
    INSERT INTO child SELECT 1, id FROM small;
    INSERT INTO grandchild SELECT id, 1 FROM small;
    INSERT INTO typed TABLE small;
    INSERT INTO parted TABLE small;

    CREATE VIEW renamed AS SELECT 0 AS n, id AS number FROM child;
    CREATE VIEW guarded WITH (security_barrier) AS SELECT number AS id FROM renamed WHERE n = 0;
    CREATE MATERIALIZED VIEW stored AS TABLE guarded;
    CREATE VIEW dated AS SELECT snowflake_timestamp(id) AS created FROM small;
    CREATE FUNCTION all_small() RETURNS SETOF guarded LANGUAGE plpgsql
        AS 'BEGIN RETURN QUERY TABLE small; END';
    CREATE FUNCTION created(bigint) RETURNS timestamptz STABLE RETURN snowflake_timestamp($1);
"""

SOURCES = [
    *"small plain child grandchild typed parted part guarded stored".split(),
    "all_small()",
    "(SELECT (all_small()).id) s",
    "(TABLE small LIMIT 5) s",
    "(TABLE small UNION TABLE typed) s",
    "(SELECT id FROM small UNION ALL SELECT id FROM child LIMIT 1) s",
    "small FULL JOIN child USING (id)",
    "(SELECT max(id) AS id FROM small) s",
    "(SELECT avg(id)::bigint AS id FROM small) s",
    "(SELECT (array_agg(id))[1] AS id FROM small) s",
    "(SELECT unnest(array_agg(id)) AS id FROM small) s",
    "unnest(ARRAY(TABLE small), ARRAY(TABLE plain)) s (other, id)",
    "(SELECT first_value(id) OVER () AS id FROM small) s",
    "(WITH w AS MATERIALIZED (TABLE small) TABLE w) s",
    "(WITH RECURSIVE w AS (TABLE small UNION TABLE w) TABLE w) s",
]

# Each gives THEN.
READINGS = [
    "SELECT snowflake_timestamp(id) FROM {}",
    "SELECT (snowflake_decode(id)).ts FROM {}",
    "SELECT ts FROM {}, snowflake_decode(id) WHERE worker_id = 1",
    "SELECT ts FROM {}, snowflake_decode(id) WITH ORDINALITY WHERE worker_id = 1",
    "SELECT (SELECT ts FROM snowflake_decode(id)) FROM {}",
    "SELECT (SELECT ts FROM {}, LATERAL (SELECT * FROM snowflake_decode(id)) d) FROM typed o(x)",
    "SELECT created(id) FROM {}",
    "SELECT min(snowflake_timestamp(id)) FROM {}",
    "SELECT snowflake_timestamp(coalesce(max(id), 0)) FROM {}",
    "SELECT snowflake_timestamp(id) FROM {} GROUP BY id",
    "SELECT snowflake_timestamp((SELECT id FROM {}))",
    "SELECT snowflake_timestamp(snowflake_from_uuid(snowflake_to_uuid(id), 'twitter'), 'twitter')"
    " FROM {}",
    *(
        f"SELECT timestamptz '{THEN}' FROM {{}} WHERE {condition}"
        for condition in (
            f"snowflake_timestamp(id) = '{THEN}'",
            f"snowflake_in_range(id, '{THEN}', '2025-06-02')",
            f"id BETWEEN snowflake_min_id('{THEN}') AND snowflake_max_id('{THEN}')",
            f"(SELECT snowflake_make('{THEN}', 1, 0)) = id",
            f"id IN (snowflake_make('{THEN}', 1, 0), snowflake_make('{THEN}', 2, 0))",
            f"id = ALL (SELECT snowflake_make('{THEN}', 1, 0))",
            f"(id, 1) > (snowflake_min_id('{THEN}'), 0)",
            f"id::bigint <@ int8range(snowflake_min_id('{THEN}'), snowflake_max_id('{THEN}'))",
        )
    ),
]


@pytest.fixture
def shop(db):
    db.sql(f"SET snowflake.worker_id = 1; {SCHEMA}")
    return db


@pytest.mark.parametrize("rewriting", ["on", "off"])
def test_a_column_is_read_in_its_own_layout(shop, rewriting):
    with shop.connect(options=f"-c snowflake.rewrite_time_queries={rewriting}") as connection:
        for query in (reading.format(source) for reading in READINGS for source in SOURCES):
            assert connection.execute(query).fetchall() == [(THEN,)], query


def test_so_it_is_in_a_connections_first_query(shop):
    for query in (*(reading.format("guarded") for reading in READINGS), "TABLE dated"):
        assert shop.sql(query) == [(THEN,)], query


def test_each_column_of_a_query_has_its_own(shop):
    many = "SELECT generate_series(1, 5000)"  # which makes it worth hashing an EXISTS
    shop.sql(f"INSERT INTO plain {many}; INSERT INTO small {many}; ANALYZE")
    for one, other in (("small", "plain"), ("plain", "small")):
        same = "snowflake_timestamp(a.id) = snowflake_timestamp(b.id)"
        for query in (
            f"SELECT FROM {one} a JOIN {other} b ON {same}",
            f"SELECT FROM {one} a WHERE a.id = 0 OR EXISTS (SELECT FROM {other} b WHERE {same})",
        ):
            assert len(shop.sql(query)) == 1, query


def test_writes_take_the_columns_layout(shop):
    made, same = (f"snowflake_make('{THEN}', {worker}, 0)" for worker in (2, 1))
    for statement in (
        f"INSERT INTO typed VALUES ({made}), ({made})",
        f"INSERT INTO parted SELECT {made}",
        f"UPDATE typed SET id = {made}",
        f"INSERT INTO child SELECT 1, id FROM small ON CONFLICT (id) DO UPDATE SET id = {same}",
    ):
        assert set(shop.sql(f"{statement} RETURNING snowflake_timestamp(id)")) == {(THEN,)}
    assert shop.sql("DELETE FROM typed WHERE id < snowflake_min_id('2025-01-01') RETURNING 1") == []

    shop.sql("SELECT snowflake_advance(max(id)) FROM small")
    assert shop.sql("SELECT last_ts FROM snowflake_state") == [(THEN.timestamp() * 1000,)]


def test_another_setting_is_refused_with_the_right_call(shop):
    calls = {
        "SELECT snowflake_timestamp(id) FROM child": "snowflake_timestamp(id, 'js53')",
        "SELECT * FROM stored, snowflake_decode(id)": "snowflake_decode(id, 'js53')",
        "SELECT FROM small WHERE id > snowflake_min_id(now())": "snowflake_min_id(ts, 'js53')",
        "SELECT snowflake_in_range(id, now(), now()) FROM small": "(id, since, until, 'js53')",
        "EXECUTE saved": "snowflake_timestamp(id, 'js53')",
    }
    with shop.connect() as connection:
        connection.execute("PREPARE saved AS TABLE dated; EXECUTE saved")
        for setting in ("'default'", "twitter"):
            connection.execute(f"SET snowflake.layout = {setting}")
            for query, right in calls.items():
                with raises_sqlstate("SF004") as error:
                    connection.execute(query)
                assert right in error.hint
        connection.execute("SET snowflake.layout = js53")
        assert connection.execute("EXECUTE saved").fetchall() == [(THEN,)]


def test_two_layouts_for_one_call_are_refused(shop):
    for query in (
        "SELECT snowflake_timestamp(id) FROM (TABLE small UNION ALL TABLE plain) s",
        "SELECT FROM small s, plain p WHERE s.id > snowflake_min_id(now())"
        " AND p.id > snowflake_min_id(now())",
    ):
        with raises_sqlstate("SF004") as error:
            shop.sql(query)
        assert "small.id" in error.detail and "plain.id" in error.detail


def test_a_saved_plan_follows_the_default_of_the_key_that_it_refers_to(shop):
    with shop.connect() as connection:
        connection.execute("PREPARE saved AS SELECT snowflake_timestamp(id) FROM grandchild")
        assert connection.execute("EXECUTE saved").fetchall() == [(THEN,)]
        shop.sql(
            "ALTER TABLE small ALTER id SET DEFAULT snowflake_nextval('js53 epoch=2021-01-01')"
        )
        assert connection.execute("EXECUTE saved").fetchone()[0].year == 2026


def test_a_ring_of_foreign_keys_ends(db):
    db.sql("CREATE TABLE ring (id bigint PRIMARY KEY REFERENCES ring); INSERT INTO ring VALUES (1)")
    assert db.sql("SELECT snowflake_timestamp(id) FROM ring") == [(None,)]


@pytest.mark.parametrize("argument", ["", f"'{OWN}'"], ids=["setting", "setting and default"])
def test_a_dump_keeps_the_layout(db, argument):
    db.sql(f"ALTER DATABASE {db.name} SET snowflake.layout = '{OWN}'")
    db.sql(f"ALTER DATABASE {db.name} SET snowflake.worker_id = 7")
    db.sql(f"CREATE TABLE t (id bigint DEFAULT snowflake_nextval({argument}))")
    first = db.value("INSERT INTO t DEFAULT VALUES RETURNING id")
    time = db.value("SELECT snowflake_timestamp(%s)", [first])

    copy = db.server.create_database(worker_id=8, extension=False)
    with copy.connect() as early:
        copy.psql(db.run("pg_dump", "--schema-only").stdout)
        assert early.execute("SELECT snowflake_timestamp(%s)", [first]).fetchone() != (time,)
        copy.psql(db.run("pg_dump", "--data-only").stdout)
        assert early.execute("SELECT snowflake_timestamp(%s)", [first]).fetchone() == (time,)
    assert copy.value("SELECT layout = %s FROM snowflake_status", [OWN])
    assert first < copy.value("SELECT snowflake_nextval()") < 2**53

    parallel = "SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0"
    alone = "SET parallel_leader_participation = off; SET parallel_tuple_cost = 0"
    assert copy.value(f"{parallel}; {alone}; SELECT snowflake_timestamp(id) FROM t") == time


def test_an_open_connection_learns_of_a_layout_that_a_rolled_back_call_recorded(db):
    ends = "SELECT max_id FROM snowflake_capacity()"
    with db.connect() as reader:
        assert reader.execute(ends).fetchone() == (2**63 - 1,)
        settings = "SET snowflake.layout = js53; SET snowflake.worker_id = 9"
        db.sql(f"BEGIN; {settings}; SELECT snowflake_nextval(); ROLLBACK")
        assert reader.execute(ends).fetchone() == (2**53 - 1,)
        db.sql("SET snowflake.layout = 'default'; SELECT snowflake_advance(0)")
        assert reader.execute(ends).fetchone() == (2**63 - 1,)


def test_a_call_that_names_the_setting_overrules_no_recorded_layout(db):
    db.sql("SELECT snowflake_nextval()")
    db.sql("SET snowflake.layout = twitter; SELECT snowflake_nextval('twitter')")
    assert db.sql("SELECT layout::text FROM snowflake_state") == [("default",)]


def test_merged_dumps_with_two_layouts_are_not_guessed_at(db):
    db.sql(
        """INSERT INTO snowflake_state (worker_id, last_ts, layout_recorded, layout)
           VALUES (1, 0, true, 'js53'), (2, 0, true, 'twitter')"""
    )
    with raises_sqlstate("SF004"):
        db.sql("SELECT snowflake_timestamp(1)")
    assert db.value("SELECT detail FROM snowflake_status").startswith("SF004")
    db.sql("SET snowflake.layout = js53; SELECT snowflake_advance(0)")
    assert db.value("SELECT layout::text FROM snowflake_status") == "js53"
