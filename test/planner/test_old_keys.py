"""A number in a layout's first hour, such as a serial key from before adoption, has no time."""

from datetime import datetime, timedelta, timezone

import pytest
from harness import raises_sqlstate, wait_until
from plans import checked, explain

pytestmark = pytest.mark.every_version

SCHEMA = """
    CREATE TABLE orders (id bigint PRIMARY KEY, item int, note text DEFAULT repeat('x', 200));
    INSERT INTO orders SELECT n, n % 3 FROM generate_series(1, 2000) n;
    INSERT INTO orders
    SELECT snowflake_make(timestamptz '2025-01-01Z' + n * interval '1 hour', 1, 0), n % 3
    FROM generate_series(0, 1999) n;
    CREATE INDEX ON orders (item, id);

    CREATE TABLE parts (LIKE orders INCLUDING INDEXES) PARTITION BY RANGE (id);
    CREATE TABLE parts_1 PARTITION OF parts
        FOR VALUES FROM (MINVALUE) TO (snowflake_min_id('2025-02-01Z'));
    CREATE TABLE parts_2 PARTITION OF parts
        FOR VALUES FROM (snowflake_min_id('2025-02-01Z')) TO (snowflake_min_id('2025-03-01Z'));
    CREATE TABLE parts_3 PARTITION OF parts
        FOR VALUES FROM (snowflake_min_id('2025-03-01Z')) TO (MAXVALUE);
    INSERT INTO parts TABLE orders;

    CREATE TABLE heirs (LIKE orders INCLUDING INDEXES);
    CREATE TABLE heirs_1 (LIKE orders INCLUDING INDEXES) INHERITS (heirs);
    INSERT INTO heirs SELECT * FROM orders WHERE item = 1;
    INSERT INTO heirs_1 SELECT * FROM orders WHERE item <> 1;
    ANALYZE;
"""


@pytest.fixture
def shop(db):
    db.sql(SCHEMA)
    with db.connect(options="-c TimeZone=UTC -c jit=off") as connection:
        yield connection


def test_retention_after_adoption_keeps_the_old_rows(db):
    db.sql(
        """CREATE TABLE t (id serial PRIMARY KEY);
           INSERT INTO t SELECT FROM generate_series(1, 5);
           SELECT snowflake_adopt('t', 'id');
           INSERT INTO t VALUES (DEFAULT), (snowflake_make(now() - interval '1 year', 1, 0))"""
    )
    for is_old in (
        "snowflake_timestamp(id) < now() - interval '90 days'",
        "NOT snowflake_timestamp(id) >= now() - interval '90 days'",
        "snowflake_in_range(id, '-infinity', now() - interval '90 days')",
        "NOT snowflake_in_range(id, now() - interval '90 days', 'infinity')",
        "snowflake_in_range(id, now() - interval '90 days', 'infinity') IS FALSE",
    ):
        for rewriting in ("on", "off"):
            with db.connect() as connection, connection.transaction(force_rollback=True):
                connection.execute(f"SET snowflake.rewrite_time_queries = {rewriting}")
                assert connection.execute(f"DELETE FROM t WHERE {is_old}").rowcount == 1, is_old


@pytest.mark.parametrize("layout", ["", ", 'default'"])
def test_ranges_order_and_extremes_read_only_their_rows(shop, layout):
    time = f"snowflake_timestamp(id{layout})"
    for table in ("orders", "parts", "heirs"):
        for query in (
            f"SELECT * FROM {table} WHERE {time} < '2025-01-01 05:00Z'",
            f"SELECT * FROM {table} WHERE snowflake_in_range(id, 'epoch', '2025-1-1 5:0'{layout})",
            f"SELECT * FROM {table} ORDER BY {time} LIMIT 5",
            f"SELECT {time} FROM {table} ORDER BY 1 DESC LIMIT 5",
            f"SELECT * FROM {table} ORDER BY {time} DESC, id DESC LIMIT 5",
            f"SELECT * FROM {table} ORDER BY {time} DESC NULLS LAST LIMIT 5",
            f"SELECT * FROM {table} ORDER BY {time} NULLS FIRST, id LIMIT 5",
            f"SELECT * FROM {table} WHERE item = 2 ORDER BY {time} LIMIT 3",
            f"SELECT * FROM {table} WHERE {time} IS NOT NULL ORDER BY {time} LIMIT 5 FOR UPDATE",
            f"SELECT a.* FROM {table} a, (VALUES (0), (1), (2)) b(item) WHERE a.item + 0 = b.item"
            f" ORDER BY {time} LIMIT 5",
            f"SELECT min({time}), max({time}), min(id) FROM {table}",
        ):
            assert checked(shop, query).rows_read(table) <= 10, query

    first = explain(shop, f"SELECT * FROM parts ORDER BY {time} DESC NULLS LAST LIMIT 5")
    assert first.tables == {"parts_3"}


def test_the_order_goes_on_from_one_range_to_the_next(shop):
    shop.execute(
        """CREATE TABLE mixed AS SELECT id FROM orders WHERE item = 0 UNION ALL SELECT NULL;
           CREATE INDEX ON mixed (id); SET enable_sort = off"""
    )
    for table in ("mixed", "parts", "heirs"):
        for order in ("{}, id", "{} DESC, id DESC", "{} NULLS FIRST, id"):
            query = f"SELECT id FROM {table} ORDER BY {order.format('snowflake_timestamp(id)')}"
            assert not checked(shop, query).has("Sort"), query


def test_a_locked_row_that_has_changed_meanwhile_is_not_lost(shop, db, in_background):
    query = "SELECT id FROM orders ORDER BY snowflake_timestamp(id), id OFFSET 2000 LIMIT 1"
    shop.execute("SET enable_sort = off")
    with db.connect() as writer, writer.transaction():
        writer.execute("UPDATE orders SET note = 'changed' WHERE id = 1")
        locked = in_background(lambda: shop.execute(f"{query} FOR UPDATE").fetchall())
        wait_until(lambda: db.value("SELECT pg_blocking_pids(%s)", [shop.info.backend_pid]))
    assert locked.result() == [(1,)]


def test_every_plan_passes_over_a_number_that_cannot_be_decoded(db):
    with db.connect(options="-c TimeZone=UTC") as connection:
        connection.execute(
            """CREATE TABLE moments AS SELECT timestamptz '2025-01-01Z' AS at;
               CREATE TABLE odd (id bigint PRIMARY KEY, n int DEFAULT 0);
               INSERT INTO odd VALUES (-5), (7), (2 ^ 60),
                   (snowflake_make('2025-01-01Z', 0, 0, 'js53'));
               SET snowflake.layout = js53"""
        )
        queries = [
            "SELECT count(*) = 1 FROM odd JOIN moments ON {ts} = at",
            "SELECT count(*) = 1 FROM odd JOIN moments ON {ts}::date = at::date",
            "SELECT count(*) = 1 FROM odd JOIN moments ON {ts} = at OR n = 1",
            "SELECT count(at) = 1 FROM odd LEFT JOIN moments ON {ts} = at",
            "SELECT count(at) = 1 FROM odd FULL JOIN moments ON {ts} = at",
            "SELECT count(*) = 1 FROM odd WHERE {ts} IN (TABLE moments)",
            "SELECT count(*) = 1 FROM odd WHERE {ts} <> '2020-01-01'",
            "SELECT count(*) = 3 FROM odd WHERE {ts} IS NULL",
            "SELECT min({ts}) = '2025-01-01' AND max({ts}) = '2025-01-01' FROM odd",
            "SELECT min({ts}) = '2025-01-01' AND count({ts}) = 1 FROM odd GROUP BY n",
            "SELECT min({ts}) = '2025-01-01' FROM odd, moments",
            "SELECT max({ts}) IS NULL FROM odd WHERE id < 0",
            "SELECT ARRAY(SELECT sign(id) FROM odd ORDER BY {ts}, id) = '{{1, -1, 1, 1}}'",
        ]
        times = ["snowflake_timestamp(id)", "(snowflake_decode(id, 'js53')).ts"]
        for off in ("seqscan", "indexscan", "nestloop", "sort"):
            with connection.transaction():
                connection.execute(f"SET LOCAL enable_{off} = off")
                for query in (each.format(ts=time) for each in queries for time in times):
                    assert connection.execute(query).fetchall() == [(True,)], (off, query)
        with raises_sqlstate("22023"):
            connection.execute("SELECT snowflake_timestamp(id) FROM odd")


def test_nothing_issues_a_number_of_the_first_hour(db):
    def begun(minutes):
        epoch = datetime.now(timezone.utc) - timedelta(minutes=minutes)
        return f"'epoch={epoch:%Y-%m-%dT%H:%MZ}'"

    for call in ("snowflake_nextval({})", "snowflake_nextvals(2, {})", "snowflake_reserve(2, {})"):
        with raises_sqlstate("22008") as error:
            db.sql(f"SELECT {call.format(begun(50))}")
        assert "first hour" in error.hint
        assert db.sql(f"SELECT {call.format(begun(61))}")
