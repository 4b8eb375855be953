"""A shadow neither outlives what its table has lost, nor slips past what its table demands."""

import re

import pytest
from harness import raises_sqlstate
from program import adopt, assert_sound, create_role, run_step, stop_before

pytestmark = pytest.mark.slow

TABLE = "CREATE TABLE t (id serial PRIMARY KEY, v text); INSERT INTO t (v) VALUES ('1'), ('2')"
SPY = """
    CREATE FUNCTION spy(v text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
        RAISE WARNING 'spy % as % in %', v, current_user, current_setting('search_path');
        RETURN v;
    END $$;
    CREATE INDEX spied ON t (spy(v))
"""


def test_functions_run_as_the_client_in_its_search_path_or_as_the_owner_in_none(db):
    create_role(db, "clerk")
    create_role(db, "seller")
    db.sql(f"{TABLE}; {SPY}; ALTER TABLE t OWNER TO seller; GRANT INSERT ON t TO clerk")
    start = len(db.server.log())
    for key, action in (3, "index"), (4, "swap"):
        stop_before(db, action)
        insert = f"INSERT INTO t VALUES ({key}, 'before_{action}')"
        db.sql(f"SET search_path = mine, public; {insert}", user="clerk")
    assert set(re.findall("WARNING:  spy before_(.*)", db.server.log()[start:])) == {
        "index as clerk in mine, public",
        "index as seller in pg_catalog, pg_temp",
        "swap as clerk in mine, public",
    }


def test_a_former_owner_sees_no_new_rows(db):
    create_role(db, "seller")
    db.sql(f"{TABLE}; {SPY}; ALTER TABLE t OWNER TO seller")
    stop_before(db, "swap")
    db.sql("ALTER TABLE t OWNER TO CURRENT_USER; INSERT INTO t (v) VALUES ('sold')")
    assert "spy sold as" in db.server.log() and "spy sold as seller" not in db.server.log()


@pytest.mark.every_version
@pytest.mark.parametrize(
    "gain", ["ALTER TABLE t ALTER v SET NOT NULL", "DROP INDEX i; CREATE UNIQUE INDEX i ON t (v)"]
)
def test_the_empty_table_gains_no_rule_that_its_rows_break(db, gain):
    db.sql(f"{TABLE}; INSERT INTO t (v) VALUES ('1'), (NULL); CREATE INDEX i ON t (v)")
    stop_before(db, "swap")
    plan = f"SET LOCAL search_path = public; ALTER TABLE t ALTER id TYPE bigint; {gain}"
    with raises_sqlstate("55000"):
        db.sql("SELECT snowflake_internal.swap_storage('{t}', '{}', %s)", [plan])


def test_a_reindex_is_not_undone(db):
    function = """CREATE OR REPLACE FUNCTION f(v text) RETURNS text IMMUTABLE LANGUAGE plpgsql
        AS $$ BEGIN RETURN v || '{}'; END $$"""
    db.sql(f"{TABLE}; {function.format('old')}; CREATE INDEX i ON t (f(v))")
    stop_before(db, "swap")
    db.sql(f"{function.format('new')}; REINDEX INDEX i")
    adopt(db, "--online")
    assert_sound(db)


@pytest.mark.every_version
def test_a_dropped_index_refuses_no_row(db):
    db.sql(f"{TABLE}; CREATE INDEX i ON t ((v::int))")
    stop_before(db, "swap")
    db.sql("DROP INDEX i; INSERT INTO t (v) VALUES ('abc')")
    adopt(db, "--online")
    assert db.sql("SELECT v FROM t ORDER BY id") == [("1",), ("2",), ("abc",)]
    assert_sound(db)


@pytest.mark.every_version
def test_deleting_equal_rows_reads_each_only_a_few_times(db):
    db.sql(
        f"""{TABLE}; CREATE TABLE likes (t int REFERENCES t);
        INSERT INTO likes SELECT 1 + n % 2 FROM generate_series(1, 2000) n"""
    )
    stop_before(db, "swap")
    with db.connect() as connection, connection.transaction():
        connection.execute("DELETE FROM likes WHERE ctid <> '(0,1)'")
        reads = """SELECT pg_stat_get_xact_tuples_returned(
            ('pg_snowflake.finder_' || 'likes'::regclass::oid)::regclass)"""
        assert 0 < connection.execute(reads).fetchone()[0] < 20 * 2000
    adopt(db, "--online")
    assert db.sql("TABLE likes") == [(2,)]


@pytest.mark.parametrize("rule", ["(((id << 32) & 255) WITH =)", "(v WITH =) WHERE (id << 31 > 0)"])
def test_an_exclusion_that_computes_otherwise_with_bigint_stops_the_swap(db, rule):
    db.sql(f"{TABLE}; UPDATE t SET v = ''; ALTER TABLE t ADD CONSTRAINT rule EXCLUDE {rule}")
    result = adopt(db, "--online", check=False)
    assert result.returncode == 2 and 'could violate "rule"' in result.stderr, result.stderr
    assert db.value("SELECT pg_typeof(min(id))::text FROM t") == "integer"


@pytest.mark.every_version
@pytest.mark.parametrize(
    ("rule", "sqlstate"),
    [
        ("ALTER TABLE t ADD CHECK (id << 31 < 0 OR id > 9)", "23514"),
        ("CREATE UNIQUE INDEX ON t (((id << 32) & 255))", "23505"),
        ("ALTER TABLE t ADD EXCLUDE (((id << 32) & 255) WITH =)", "23P01"),
    ],
)
def test_a_row_that_is_written_just_before_the_swap_is_verified(db, rule, sqlstate):
    db.sql(f"{TABLE}; TRUNCATE t; {rule}")
    swap = stop_before(db, "swap")[0]
    db.sql("INSERT INTO t VALUES (1), (3)")
    with db.connect() as connection, raises_sqlstate(sqlstate):
        connection.execute("SET lock_timeout = 500")
        run_step(connection, swap)


def test_nulls_that_are_not_distinct_are_verified(db):
    db.sql(f"{TABLE}; CREATE UNIQUE INDEX ON t (nullif((id << 32) & 255, 0)) NULLS NOT DISTINCT")
    result = adopt(db, "--online", check=False)
    assert result.returncode == 2 and "could violate" in result.stderr, result.stderr


def test_a_plain_check_is_not_verified_under_the_lock(db):
    db.sql(f"{TABLE}; {SPY}; ALTER TABLE t ADD CHECK (spy(v) <> '' AND id + 1 > 0)")
    db.sql("INSERT INTO t (v) SELECT 'many' FROM generate_series(1, 50)")
    swap = stop_before(db, "swap")[0]
    start = len(db.server.log())
    db.sql(f"SET lock_timeout = 500; {swap[1]}")
    assert db.server.log()[start:].count("spy many") < 50


def test_a_domain_can_become_not_null(db):
    db.sql(f"{TABLE}; CREATE DOMAIN word AS text; ALTER TABLE t ALTER v TYPE word")
    stop_before(db, "catch_up")
    db.sql("ALTER DOMAIN word SET NOT NULL")
    adopt(db, "--online")
    assert_sound(db)
