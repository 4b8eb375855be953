"""What adoption costs beside hand-written statements, and how it grows with rows and tables."""

import statistics

from harness import Database

from ..backends import cpu_seconds, time_query
from ..lab import Lab
from ..report import Result, Table, at_most
from ..rounds import in_turn, medians_of, paired_ratio

SCHEMA = """
    CREATE TABLE orders AS SELECT id, 0 AS total FROM generate_series(1, {rows}) id;
    CREATE TABLE items AS SELECT id AS order_id FROM generate_series(1, {rows}, 10) id;
    ALTER TABLE orders ADD PRIMARY KEY (id);
    ALTER TABLE items ADD FOREIGN KEY (order_id) REFERENCES orders;
"""

ADOPT = "SELECT snowflake_adopt('orders', 'id')"

BY_HAND = """
    ALTER TABLE orders ALTER COLUMN id TYPE bigint;
    ALTER TABLE items ALTER COLUMN order_id TYPE bigint;
    ANALYZE orders, items
"""


def seconds(database: Database, query: str) -> tuple[float, float]:
    """Elapsed and processor time. The change is undone, so that the next finds the same tables."""
    database.sql("VACUUM ANALYZE")
    database.sql("CHECKPOINT")
    with database.connect() as connection, connection.transaction(force_rollback=True):
        return time_query(connection, query), cpu_seconds(connection)


def measure(lab: Lab) -> Result:
    """snowflake_adopt at 1 and 10 million rows"""
    sizes = lab.size((1_000_000, 10_000_000), quick=(1_000, 10_000))
    table, cpu_a_row = [], []
    # With no parallel workers, one backend's processor time is all of it.
    with lab.new_server({"max_parallel_workers": 0}) as server:
        for rows in sizes:
            database = server.create_database()
            database.sql(SCHEMA.format(rows=rows))
            elapsed, cpu = seconds(database, ADOPT)
            _, cpu_by_hand = seconds(database, BY_HAND)
            table.append(
                [f"{rows:,}", f"{elapsed:.1f} s", f"{cpu:.1f} s", f"{cpu / cpu_by_hand:.2f}×"]
            )
            cpu_a_row.append(cpu / rows)

    growth = cpu_a_row[1] / cpu_a_row[0]
    return Result(
        [Table(["Rows", "Elapsed", "Processor time", "Ratio to plain `ALTER TABLE`"], table)],
        [at_most("Processor time a row, at ten times the rows", growth, 1.25)],
    )


STAR = """
    CREATE TABLE users (id serial PRIMARY KEY);
    CREATE TABLE shops (id serial PRIMARY KEY);
    CREATE TABLE products (id serial PRIMARY KEY);
    CREATE TABLE sales (id serial, buyer int, shop int, product int, total int);
    INSERT INTO users SELECT generate_series(1, 1000);
    INSERT INTO shops TABLE users;
    INSERT INTO products TABLE users;
    INSERT INTO sales SELECT n, n % 997 + 1, n % 991 + 1, n % 983 + 1, 0
        FROM generate_series(1, {rows}) n;
    ALTER TABLE sales ADD PRIMARY KEY (id), ADD FOREIGN KEY (buyer) REFERENCES users,
        ADD FOREIGN KEY (shop) REFERENCES shops, ADD FOREIGN KEY (product) REFERENCES products;
    CREATE INDEX ON sales (buyer);
    CREATE INDEX ON sales (shop);
    CREATE INDEX ON sales (product);
"""

STAR_WAYS = {
    "`snowflake_adopt_all`": "SELECT snowflake_adopt_all()",
    # As an expert would: one rewrite a table, and one check of each foreign key.
    "By hand": """
        ALTER TABLE sales DROP CONSTRAINT sales_buyer_fkey, DROP CONSTRAINT sales_shop_fkey,
            DROP CONSTRAINT sales_product_fkey;
        ALTER TABLE users ALTER id TYPE bigint, ALTER id SET DEFAULT snowflake_nextval();
        ALTER TABLE shops ALTER id TYPE bigint, ALTER id SET DEFAULT snowflake_nextval();
        ALTER TABLE products ALTER id TYPE bigint, ALTER id SET DEFAULT snowflake_nextval();
        ALTER TABLE sales ALTER id TYPE bigint, ALTER id SET DEFAULT snowflake_nextval(),
            ALTER buyer TYPE bigint, ALTER shop TYPE bigint, ALTER product TYPE bigint;
        ALTER TABLE sales ADD FOREIGN KEY (buyer) REFERENCES users,
            ADD FOREIGN KEY (shop) REFERENCES shops, ADD FOREIGN KEY (product) REFERENCES products;
        ANALYZE users, shops, products, sales
    """,
    "`snowflake_adopt` for each key": """
        SELECT snowflake_adopt(name::regclass, 'id')
        FROM unnest('{users,shops,products,sales}'::text[]) name
    """,
}


def measure_database(lab: Lab) -> Result:
    """snowflake_adopt_all beside hand-written statements"""
    with lab.new_server({"max_parallel_workers": 0}) as server:
        database = server.create_database()
        database.sql(STAR.format(rows=lab.size(1_000_000, quick=1_000)))

        def seconds_and_wal(way: str) -> tuple[float, float]:
            position = "SELECT pg_current_wal_insert_lsn() - '0/0'"
            before = database.value(position)
            elapsed, _ = seconds(database, STAR_WAYS[way])
            return elapsed, float(database.value(position) - before)

        database.sql("VACUUM FREEZE")
        ours, by_hand, loop = STAR_WAYS
        samples = in_turn([ours, by_hand], seconds_and_wal, lab.size(3, quick=1))
        samples[loop] = [seconds_and_wal(loop)]

    elapsed = medians_of(samples, lambda sample: sample[0])
    wal = medians_of(samples, lambda sample: sample[1])
    ratio = paired_ratio((s[0] for s in samples[ours]), (s[0] for s in samples[by_hand]))
    rows = [[way, f"{elapsed[way]:.1f} s", f"{wal[way] / 2**20:.0f} MB"] for way in STAR_WAYS]
    return Result(
        [Table(["Way", "Elapsed", "WAL"], rows)],
        [
            at_most("Time, to hand-written statements", ratio, 1.2),
            at_most("WAL, to hand-written statements", wal[ours] / wal[by_hand], 1.2),
        ],
    )


ONE_OF_MANY = """
    CREATE TABLE t{n} (id serial PRIMARY KEY, note text,
        owner int REFERENCES t{owner} CHECK (owner > 0), previous int REFERENCES t{previous});
    CREATE INDEX ON t{n} (owner);
    CREATE VIEW v{n} AS SELECT id, owner FROM t{n};
    CREATE FUNCTION f{n}(wanted bigint) RETURNS bigint LANGUAGE plpgsql
        AS 'BEGIN RETURN (SELECT count(*) FROM t{n} WHERE id = wanted); END';
"""


def measure_planning(lab: Lab) -> Result:
    """A dry run of snowflake_adopt_all, by the number of tables"""
    sizes = lab.size((60, 240, 960), quick=(2, 4, 8))
    dry_run = "SELECT count(*) FROM snowflake_adopt_all(dry_run => true)"
    took = {}
    with lab.new_server({"fsync": "off"}) as server:
        for size in sizes:
            database = server.create_database()
            tables = (
                ONE_OF_MANY.format(n=n, owner=n // 2, previous=max(n - 1, 0)) for n in range(size)
            )
            database.psql("".join(tables))
            runs = []
            for _ in range(lab.size(3, quick=1)):
                with database.connect() as connection:
                    runs.append(time_query(connection, dry_run))
            took[size] = statistics.median(runs)

    _, middle, large = sizes
    rows = [[f"{n:,}", f"{took[n]:.1f} s", f"{1000 * took[n] / n:.1f} ms"] for n in sizes]
    growth = (took[large] / large) / (took[middle] / middle)
    return Result(
        [Table(["Tables", "Dry run", "For each table"], rows)],
        [
            at_most(f"A dry run of {middle} keys", took[middle], 6.8, "{:.1f} s"),
            at_most("Time a table, at four times the tables", growth, 1.25),
        ],
    )
