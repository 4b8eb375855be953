"""Queries about the time of an ID read only the rows that they need."""

import pytest
from harness import raises_sqlstate
from plans import OFF, as_written, checked, explain

pytestmark = pytest.mark.every_version

ROWS = 90 * 48

# A row every half hour for the first 90 days of 2025, in a plain table and in monthly partitions.
SCHEMA = f"""
    SET TimeZone = 'UTC';
    CREATE TABLE orders (id bigint PRIMARY KEY, item int, note text);
    INSERT INTO orders
    SELECT snowflake_make(timestamptz '2025-01-01' + n * interval '30 min', n % 7, n % 3), n % 50,
           repeat('x', 200)
    FROM generate_series(0, {ROWS - 1}) n;

    CREATE TABLE parts (LIKE orders INCLUDING INDEXES) PARTITION BY RANGE (id);
    CREATE TABLE parts_1 PARTITION OF parts
        FOR VALUES FROM (0) TO (snowflake_min_id('2025-02-01'));
    CREATE TABLE parts_2 PARTITION OF parts
        FOR VALUES FROM (snowflake_min_id('2025-02-01')) TO (snowflake_min_id('2025-03-01'));
    CREATE TABLE parts_3 PARTITION OF parts
        FOR VALUES FROM (snowflake_min_id('2025-03-01')) TO (MAXVALUE);
    INSERT INTO parts TABLE orders;

    CREATE TABLE moments AS
    SELECT timestamptz '2025-03-02' + n * interval '1 day' AS at FROM generate_series(0, 19) n;
    ANALYZE;
"""

# Each selects rows of March alone.
CONDITIONS = [
    "{ts} >= '2025-03-31 20:00Z'",
    "'2025-03-31 20:00Z' < {ts}",
    "{ts} = '2025-03-05 10:30Z'",
    "{ts} BETWEEN '2025-03-05 10:00Z' AND '2025-03-05 12:00Z'",
    "{ts} > timestamp '2025-03-05 10:00' AND {ts} <= date '2025-03-06'",
    "{ts} > now() - (now() - '2025-03-31 20:00Z')",
    "{ts} > (SELECT max(at) + '10 days' FROM moments)",
    "NOT {ts} < '2025-03-31 20:00Z'",
    "{ts} = '2025-03-05 10:30Z' OR {ts} > '2025-03-31 22:00Z'",
    "{ts}::date = '2025-03-05'",
    "date({ts}) = current_date - (current_date - '2025-03-05')",
    "{ts}::date > timestamptz '2025-03-30 12:00Z'",
    "date_trunc('hour', {ts}) = '2025-03-05 10:00Z'",
    "date_trunc('DAY', {ts}, 'Asia/Tokyo') = '2025-03-05 15:00Z'",
    "date_bin('15 min', {ts}, '2001-01-01') = '2025-03-05 10:30Z'",
    "date_bin('1 day', {ts}, timestamp '2001-01-01 03:00') >= '2025-03-30Z'",
    "date_bin('2 hours', {ts} AT TIME ZONE 'Asia/Tokyo', '2001-01-01') = '2025-03-05 10:00'",
    "date_trunc('week', {ts})::date = '2025-03-31'",
    "({ts} AT TIME ZONE 'America/New_York')::date = '2025-03-09'",
]


@pytest.fixture
def shop(db):
    db.sql(SCHEMA)
    with db.connect(options="-c TimeZone=UTC -c jit=off") as connection:
        yield connection


def reads_only_its_rows(connection, query, table="orders"):
    run = checked(connection, query)
    assert run.rows_read(table) == run.nodes[0]["Actual Rows"], query
    return run


@pytest.mark.parametrize("layout", ["", ", 'default'"])
def test_conditions_use_the_key_and_prune_partitions(shop, layout):
    for table in ("orders", "parts"):
        shop.execute(
            f"""CREATE VIEW {table}_view AS
                SELECT *, snowflake_timestamp(id{layout}) AS created FROM {table}"""
        )
        forms = {
            f"snowflake_timestamp(id{layout})": table,
            f"(snowflake_decode(id{layout})).ts": table,
            "d.ts": f"{table}, snowflake_decode(id{layout}) d",
            "created": f"{table}_view",
        }
        for time, source in forms.items():
            for condition in CONDITIONS:
                query = f"SELECT id, note FROM {source} WHERE {condition.format(ts=time)}"
                run = reads_only_its_rows(shop, query, table)
                assert run.tables - {"moments"} <= {"orders", "parts_3"}, query

    query = f"SELECT * FROM parts WHERE snowflake_timestamp(id{layout}) < '2025-01-01 03:00Z'"
    assert reads_only_its_rows(shop, query, "parts").tables == {"parts_1"}


def test_the_first_query_the_estimate_and_the_switch(shop, db):
    for condition in ("snowflake_timestamp(id) < '2025-01-02Z'", "ts::date = '2025-02-02'"):
        query = f"SELECT * FROM orders, snowflake_decode(id) WHERE {condition}"
        with db.connect() as fresh:
            run = explain(fresh, query)
        assert run.rows_read("orders") == 48
        assert 40 <= run.nodes[0]["Plan Rows"] <= 56

        with db.connect() as fresh, fresh.transaction():
            fresh.execute(OFF)
            assert explain(fresh, query).rows_read("orders") == ROWS


def test_a_saved_plan_follows_its_parameters_and_the_settings(shop):
    shop.execute(
        """SET plan_cache_mode = force_generic_plan;
           PREPARE day(date) AS SELECT id FROM parts WHERE snowflake_timestamp(id)::date = $1"""
    )
    assert explain(shop, "EXECUTE day('2025-02-10')").tables == {"parts_2"}
    assert shop.execute("EXECUTE day(NULL)").fetchall() == []
    seen = []
    for setting in (
        "TimeZone = UTC",
        "TimeZone = 'Asia/Tokyo'",
        "snowflake.layout = 'epoch=2020-01-09'",
    ):
        shop.execute(f"SET {setting}")
        rows = sorted(shop.execute("EXECUTE day('2025-02-10')"))
        query = "SELECT id FROM parts WHERE snowflake_timestamp(id)::date = '2025-02-10'"
        assert rows == sorted(as_written(shop, query)) and rows not in seen
        seen.append(rows)


@pytest.mark.slow
def test_bounds_from_another_table(shop):
    for table in ("orders", "parts"):
        for condition in (
            "snowflake_timestamp(id) = at",
            "snowflake_timestamp(id) BETWEEN at AND at + '1 hour'",
            "snowflake_timestamp(id)::date = at::date",
        ):
            few = "(TABLE moments LIMIT 2) few" if "BETWEEN" in condition else "moments"
            for join in ("JOIN", "LEFT JOIN"):
                query = f"SELECT at, id, note FROM {few} {join} {table} ON {condition}"
                run = checked(shop, query)
                assert run.rows_read(table) <= run.nodes[0]["Actual Rows"], query
                assert run.tables - {"moments"} <= {"orders", "parts_3"}, query

    # Where the key cannot help, an equality must not decay into a comparison of every pair.
    query = "SELECT id, at FROM orders LEFT JOIN moments ON snowflake_timestamp(id) = at"
    assert not checked(shop, query).has("Nested Loop")

    # Nor may the bounds of a date be searched for with every pair, or with every row of the other.
    shop.execute(
        "CREATE TABLE days AS SELECT at::date AS day FROM moments; CREATE INDEX ON days (day)"
    )
    for scans in ("on", "off"):
        shop.execute(f"SET enable_seqscan = {scans}; SET enable_hashjoin = {scans}")
        for tables in ("parts LEFT JOIN days", "days RIGHT JOIN orders"):
            for test in ("= day", "> day", "= day OR day IS NULL"):
                query = f"SELECT id, day FROM {tables} ON snowflake_timestamp(id)::date {test}"
                assert "snowflake_internal.bound" not in str(checked(shop, query).nodes), query


@pytest.mark.parametrize("layout", ["", ", 'default'"])
def test_order_and_extremes(shop, layout):
    time = f"snowflake_timestamp(id{layout})"
    for table in ("orders", "parts"):
        shop.execute(f"CREATE VIEW {table}_view AS SELECT *, {time} AS created FROM {table}")
        for query in (
            f"SELECT note FROM {table} ORDER BY {time} DESC LIMIT 10",
            f"SELECT * FROM {table} ORDER BY {time}, id LIMIT 10",
            f"SELECT * FROM {table}_view WHERE created < '2025-02-09' ORDER BY 4 DESC LIMIT 10",
            f"SELECT d.* FROM {table}, snowflake_decode(id{layout}) d ORDER BY ts LIMIT 10",
            f"SELECT min({time}), max({time}) FROM {table}",
            f"SELECT max(created) - min(created), max(id) FROM {table}_view",
            f"SELECT max((snowflake_decode(id{layout})).ts) FROM {table} HAVING max(id) > 0",
            f"SELECT max(created) FROM {table}_view WHERE created::date = '2025-02-09'",
            f"SELECT min(id) FROM {table}_view WHERE created::date = date(timestamptz '2025-2-9')",
        ):
            assert checked(shop, query).rows_read(table) <= 13, query


def test_columns_that_the_planner_has_wrapped(shop):
    shop.execute("CREATE VIEW dated AS SELECT *, snowflake_timestamp(id) AS created FROM orders")
    lateral = "orders LEFT JOIN LATERAL snowflake_decode(id) d ON"
    for query in (
        f"SELECT * FROM {lateral} true WHERE d.ts::date = '2025-03-05'",
        f"SELECT * FROM {lateral} true ORDER BY d.ts LIMIT 48",
        f"SELECT max(d.ts) FROM {lateral} true",
        "SELECT item, count(*) FROM dated WHERE created >= '2025-03-31Z' GROUP BY ROLLUP (item)",
    ):
        assert checked(shop, query).rows_read("orders") <= 48, query

    # Here the join does make some of the times NULL.
    for ending in ("WHERE d.ts > '2025-03-31Z' OR item = 1", "ORDER BY d.ts, id LIMIT 9"):
        checked(shop, f"SELECT * FROM {lateral} d.worker_id = 1 {ending}")


def test_a_union_of_tables(shop):
    shop.execute(
        """CREATE VIEW all_orders AS
           SELECT id, note, snowflake_timestamp(id) AS created FROM orders UNION ALL
           SELECT id, note, snowflake_timestamp(id) FROM parts;
           CREATE VIEW mixed AS
           SELECT id, snowflake_timestamp(id) AS created FROM orders UNION ALL
           SELECT id, snowflake_timestamp(id, 'epoch=2020-01-09') FROM parts"""
    )
    for time in ("created", "snowflake_timestamp(id)"):
        for condition in CONDITIONS:
            query = f"SELECT * FROM all_orders WHERE {condition.format(ts=time)}"
            run = checked(shop, query)
            assert run.rows_read(("orders", "parts")) == run.nodes[0]["Actual Rows"], query
    checked(shop, "SELECT * FROM mixed WHERE created::date = '2025-03-05'")


def test_the_users_own_indexes_and_partition_keys_still_serve(shop):
    time = "snowflake_timestamp(id, 'default')"
    late = f"{time} > '2025-03-20Z'"
    cases = {
        f"({time})": [f"WHERE {late}", f"ORDER BY {time} LIMIT 1"],
        f"(item, {time})": [
            f"WHERE item = 1 AND {late}",
            f"WHERE item = 1 ORDER BY {time} LIMIT 1",
        ],
        f"(item) WHERE {late}": [f"WHERE item = 1 AND {late}"],
        f"((({time} AT TIME ZONE 'UTC')::date))": [
            f"WHERE ({time} AT TIME ZONE 'UTC')::date = '2025-03-05'"
        ],
    }
    for definition, endings in cases.items():
        with shop.transaction(force_rollback=True):
            shop.execute(
                f"""CREATE INDEX own ON orders {definition};
                    ALTER TABLE parts DROP CONSTRAINT parts_pkey;
                    CREATE INDEX ON parts_1 {definition}; CREATE INDEX ON parts_2 {definition};
                    CREATE INDEX own_3 ON parts_3 {definition};
                    ANALYZE orders, parts"""
            )
            for ending in endings:
                assert "own" in checked(shop, f"SELECT * FROM orders {ending}").indexes, ending
                assert "own_3" in checked(shop, f"SELECT * FROM parts {ending}").indexes, ending

    shop.execute(
        f"""CREATE TABLE keyed (LIKE orders) PARTITION BY RANGE ({time});
            CREATE TABLE keyed_1 PARTITION OF keyed FOR VALUES FROM (MINVALUE) TO ('2025-03-01Z');
            CREATE TABLE keyed_2 PARTITION OF keyed FOR VALUES FROM ('2025-03-01Z') TO (MAXVALUE);
            INSERT INTO keyed TABLE orders"""
    )
    assert checked(shop, f"SELECT * FROM keyed WHERE {late}").tables == {"keyed_2"}


def test_numbers_that_are_no_ids_are_passed_over(shop):
    shop.execute(
        """CREATE DOMAIN key AS bigint;
           CREATE TABLE odd (id key);
           INSERT INTO odd VALUES (-5), (7), (2 ^ 45), (2 ^ 60), (NULL)"""
    )
    for condition in ("< 'infinity'", "> '-infinity'", "::date <= 'infinity'"):
        query = f"SELECT id FROM odd WHERE snowflake_timestamp(id, 'js53') {condition}"
        assert shop.execute(query).fetchall() == [(2**45,)]
    shop.execute("DELETE FROM odd WHERE snowflake_timestamp(id) < '2021-01-01'")
    assert shop.execute("SELECT ARRAY(TABLE odd ORDER BY 1)::int8[]").fetchone() == (
        [-5, 7, 2**60, None],
    )


def test_privileges_and_row_security(shop):
    late = "snowflake_timestamp(id) >= '2025-03-31Z'"
    queries = [
        f"SELECT id FROM orders WHERE {late}",
        "SELECT id FROM orders, snowflake_decode(id) d WHERE d.ts >= '2025-03-31Z'",
    ]
    with shop.transaction(force_rollback=True):
        shop.execute("GRANT SELECT ON orders TO pg_monitor")

        def as_reader(statements):
            shop.execute(f"{statements}; SET ROLE pg_monitor")

        with shop.transaction(force_rollback=True):
            as_reader(
                """ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
                   CREATE POLICY few ON orders USING (item < 25)"""
            )
            assert checked(shop, queries[0]).rows_read("orders") == 48
            assert shop.execute(f"SELECT max(item) FROM orders WHERE {late}").fetchone() == (24,)

        with shop.transaction(force_rollback=True):
            as_reader(
                f"""ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
                    CREATE POLICY recent ON orders USING ({late})"""
            )
            reads_only_its_rows(shop, "SELECT * FROM orders")

        with shop.transaction(force_rollback=True):
            shop.execute("CREATE VIEW guarded WITH (security_barrier) AS TABLE orders")
            query = "SELECT * FROM guarded WHERE snowflake_in_range(id, '2025-03-31Z', now())"
            reads_only_its_rows(shop, query)

        # A role that was granted only what its queries name can still run them.
        with shop.transaction(force_rollback=True):
            as_reader(
                """REVOKE ALL ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC;
                   GRANT ALL ON FUNCTION snowflake_timestamp(bigint), snowflake_decode(bigint)
                   TO pg_monitor"""
            )
            assert [len(shop.execute(query).fetchall()) for query in queries] == [48, 48]

        # Nor does a plan that no longer calls a function outlive the right to call it.
        for number, query in enumerate(queries):
            shop.execute(f"SET ROLE pg_monitor; PREPARE saved{number} AS {query}")
            shop.execute(f"EXECUTE saved{number}; RESET ROLE")
        shop.execute(
            "REVOKE ALL ON FUNCTION snowflake_timestamp(bigint), snowflake_decode(bigint)"
            " FROM PUBLIC"
        )
        for number in range(len(queries)):
            shop.execute(f"RESET ROLE; EXECUTE saved{number}; SET ROLE pg_monitor")
            with raises_sqlstate("42501"), shop.transaction():
                shop.execute(f"EXECUTE saved{number}")


def test_decode_in_from_is_inlined_and_gives_the_same_rows(shop):
    shop.execute("CREATE TABLE few AS SELECT id FROM orders LIMIT 9; INSERT INTO few VALUES (NULL)")
    for query in (
        "SELECT * FROM few, snowflake_decode(id)",
        "SELECT * FROM few, snowflake_decode(layout => 'twitter'::text, id => id)",
        "SELECT * FROM few, snowflake_decode(id, 'twitter') d(a, b)",
        "SELECT d::text, to_jsonb(d) FROM few CROSS JOIN LATERAL snowflake_decode(id) d(a)",
        "SELECT id, d.*, d IS NULL FROM few LEFT JOIN snowflake_decode(id) d ON d.worker_id = 1",
        "SELECT snowflake_decode(id)::text, d.ts FROM few, snowflake_decode(id) d",
        "SELECT worker_id, count(*) FROM few, snowflake_decode(id) GROUP BY ROLLUP (worker_id)",
        "SELECT * FROM few, snowflake_decode(id) FOR UPDATE OF few",
    ):
        assert not checked(shop, query).has("Function Scan"), query
    for query in (
        "SELECT * FROM few, snowflake_decode(id) WITH ORDINALITY",
        "SELECT * FROM few, ROWS FROM (snowflake_decode(id), generate_series(1, 2))",
        "SELECT (SELECT ts FROM snowflake_decode(id)) FROM few",
        "SELECT * FROM few, to_jsonb(snowflake_decode(id)) j, snowflake_decode(id + 1)",
    ):
        checked(shop, query)


def test_a_foreign_table_is_sent_bounds_on_its_key(shop, db):
    shop.execute(
        f"""CREATE EXTENSION postgres_fdw;
            CREATE SERVER other FOREIGN DATA WRAPPER postgres_fdw OPTIONS
                (host '{shop.info.host}', port '{shop.info.port}', dbname '{db.name}');
            CREATE USER MAPPING FOR CURRENT_USER SERVER other OPTIONS (user 'postgres');
            CREATE FOREIGN TABLE far (id bigint, item int) SERVER other
                OPTIONS (table_name 'orders');
            CREATE TABLE shards (id bigint, item int) PARTITION BY LIST (item);
            CREATE FOREIGN TABLE far_shard PARTITION OF shards DEFAULT SERVER other
                OPTIONS (table_name 'orders')"""
    )
    conditions = [
        *(each.format(ts="snowflake_timestamp(id)") for each in CONDITIONS),
        "snowflake_timestamp(id, 'default') > '2025-03-31Z'",
        "snowflake_in_range(id, '2025-03-31Z', now())",
        "id >= snowflake_min_id('2025-03-31Z')",
    ]
    for table in ("far", "shards"):
        for condition in conditions:
            reads_only_its_rows(shop, f"SELECT * FROM {table} WHERE {condition}", "far")

    first = (
        "SELECT min(snowflake_timestamp(id)) FROM far WHERE snowflake_timestamp(id) > '2025-03-31Z'"
    )
    assert checked(shop, first).rows_read("far") <= 48

    each_day = """SELECT (SELECT count(*) FROM far WHERE snowflake_timestamp(id)::date = at::date)
                  FROM moments"""
    assert checked(shop, each_day).rows_read("far") == 20 * 48
    removed = shop.execute("DELETE FROM far WHERE snowflake_timestamp(id) < '2025-01-02Z'")
    assert removed.rowcount == 48


def test_the_planners_functions_refuse_what_the_planner_would_not_pass(shop):
    for call, sqlstate in {
        "bound_below('{}', now())": "22023",
        "bound_below('{later,>}', now())": "22023",
        "bound_below('{zone=Nowhere/Land,timestamp,>}', now())": "22023",
        "bound_through('{date_trunc=ages,<}', now())": "22023",
        "bounds_are_exact('{=}', 'noon'::text)": "42804",
        "decode_column(1::int8 << 50, 1)": "22023",
    }.items():
        with raises_sqlstate(sqlstate):
            shop.execute(f"SELECT snowflake_internal.{call}")
