"""A seeded workload on tables of many shapes. Each transaction does the same to a model of them.

The model is in the same database and is never adopted. So under any snapshot, before or after a
crash, here or on a standby, each table must equal its model.
"""

import contextlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg

TABLES = """
    CREATE TABLE {s}.orders (gone text, id {key} PRIMARY KEY, lane int, note text,
        rank int UNIQUE DEFERRABLE INITIALLY DEFERRED);
    ALTER TABLE {s}.orders DROP gone, ALTER note SET STORAGE EXTERNAL;
    INSERT INTO {s}.orders SELECT n, n % 8, n, -n FROM generate_series(1, 4000) n;
    ALTER TABLE {s}.orders ADD total int NOT NULL DEFAULT 7;
    CREATE TABLE {s}.items (
        order_id {int} REFERENCES {s}.orders ON UPDATE CASCADE ON DELETE CASCADE, amount int);
    CREATE INDEX ON {s}.items (order_id) WHERE amount >= 0;
    INSERT INTO {s}.items SELECT n / 2, 0 FROM generate_series(2, 4000) n;
    CREATE TABLE {s}.events (id {key}, year int, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
    CREATE TABLE {s}.events_0 PARTITION OF {s}.events FOR VALUES IN (0);
    CREATE TABLE {s}.events_1 PARTITION OF {s}.events FOR VALUES IN (1);
    CREATE TABLE {s}.ticks (id {key});
    CREATE TRIGGER bump AFTER INSERT ON {s}.orders FOR EACH ROW WHEN (NEW.note = 'bump')
        EXECUTE FUNCTION model.bump();
"""

# It changes a row whose own insertion no trigger has heard of yet.
BUMP = """
    CREATE SCHEMA model;
    CREATE FUNCTION model.bump() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
        EXECUTE format('UPDATE %s SET total = total + 1 WHERE id = %s',
                       TG_RELID::regclass, NEW.id + 8);
        RETURN NULL;
    END$$;
"""

SCHEMA = (
    BUMP
    + TABLES.format(s="public", key="serial", int="int")
    + TABLES.format(s="model", key="bigint", int="bigint")
)
ARGUMENTS = ("--schema=public", "--also=ticks.id")

# A transaction has a lane to itself, and `a` and `b` are keys in that lane.
CHANGES = [
    "INSERT INTO {s}.orders VALUES ({a}, {lane}, 'new') ON CONFLICT (id) DO UPDATE SET total = {n}",
    """INSERT INTO {s}.orders VALUES ({a}, {lane}, 'bump'), ({a} + 8, {lane}, '')
        ON CONFLICT (id) DO NOTHING""",
    "UPDATE {s}.orders SET note = repeat('{n}', 3000) WHERE id = {a}",
    "UPDATE {s}.orders SET total = total + 1 WHERE id IN ({a}, {b})",
    """UPDATE {s}.orders SET id = {b}
        WHERE id = {a} AND NOT EXISTS (SELECT FROM {s}.orders WHERE id = {b})""",
    """UPDATE {s}.orders o SET rank = other.rank FROM {s}.orders other
        WHERE (o.id, other.id) IN (({a}, {b}), ({b}, {a}))""",
    "DELETE FROM {s}.orders WHERE id = {a}",
    "INSERT INTO {s}.items SELECT id, 0 FROM {s}.orders, generate_series(1, 3) WHERE id = {a}",
    "UPDATE {s}.items SET amount = amount + 1 WHERE order_id = {a} AND amount >= 0",
    "INSERT INTO {s}.events VALUES ({n} * 8 + {lane}, 0) ON CONFLICT DO NOTHING",
    """UPDATE {s}.events SET year = 1 - year WHERE id = {n} * 8 + {lane}
        AND (SELECT count(*) FROM {s}.events WHERE id = {n} * 8 + {lane}) = 1""",
    "COPY {s}.ticks FROM PROGRAM 'echo 1; echo 1'",
    "SAVEPOINT s; DELETE FROM {s}.orders WHERE id = {a}; ROLLBACK TO s",
]
MERGE = """MERGE INTO {s}.orders USING (SELECT) one ON id = {a} WHEN MATCHED THEN DELETE
    WHEN NOT MATCHED THEN INSERT VALUES ({a}, {lane}, 'merged', NULL, {n})"""

# All clients delete from among the same identical rows.
UNTICK = """
    WITH gone AS (DELETE FROM public.ticks WHERE ctid = (
        SELECT ctid FROM public.ticks LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id)
    INSERT INTO model.ticks SELECT -id FROM gone
"""

DIFFERENCES = " UNION ALL ".join(
    [
        *(
            f"(SELECT '{one}.{table}', ROW(t.*)::text FROM {one}.{table} t EXCEPT ALL "
            f"SELECT '{one}.{table}', ROW(t.*)::text FROM {other}.{table} t)"
            for table in ("orders", "items", "events")
            for one, other in (("public", "model"), ("model", "public"))
        ),
        """SELECT 'ticks', count(*)::text FROM public.ticks
            HAVING count(*) <> (SELECT coalesce(sum(id), 0) FROM model.ticks)""",
    ]
)


def write(connection, chance):
    changes = CHANGES + [MERGE] * (connection.info.server_version >= 150000)
    lane = chance.randrange(8)
    script = ["BEGIN", f"SELECT pg_advisory_xact_lock({lane})"]
    for change in chance.choices(changes, k=chance.randint(1, 3)):
        a, b = (chance.randrange(1, 700) * 8 + lane for _ in "ab")
        values = {"a": a, "b": b, "lane": lane, "n": chance.randrange(20)}
        script += [change.format(s=schema, **values) for schema in ("public", "model")]
    if chance.random() < 0.3:
        script.append(UNTICK)
    connection.execute(";".join(script))
    name = f"'{chance.random()}'"
    ending = chance.choice(["COMMIT"] * 6 + ["ROLLBACK", f"PREPARE TRANSACTION {name}"])
    connection.execute(ending)
    if name in ending:
        connection.execute(f"COMMIT PREPARED {name}")


def read(connection, chance):
    """The snapshot is older than the first lock, so a swap may come between them."""
    connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    connection.execute("SELECT pg_sleep(%s)", [chance.random() / 2])
    assert connection.execute(DIFFERENCES).fetchall() == []
    connection.execute("COMMIT")


@contextlib.contextmanager
def clients(db, seed, *, may_crash=False):
    """Any error fails the test, but for a lost connection if the server may crash."""
    stopping = threading.Event()

    def client(work, number):
        chance, rounds = random.Random(f"{seed} {number}"), 0
        while not stopping.wait(0.05):
            try:
                with db.connect(prepare_threshold=None) as connection:
                    while not stopping.wait(0.01):
                        work(connection, chance)
                        rounds += 1
            except psycopg.OperationalError as error:
                if not may_crash or (error.sqlstate or "57P")[:3] != "57P":
                    raise
        return rounds

    with ThreadPoolExecutor() as pool:
        running = [pool.submit(client, *each) for each in zip((write, write, write, read), "abcd")]
        try:
            yield
        finally:
            stopping.set()
        assert all(each.result() > 0 for each in running)
    assert db.sql(DIFFERENCES) == []
