"""snowflake_check() sees keys that are back on a sequence, and servers that share a worker id."""

import pytest
from harness import Database

ADOPTED = """
    CREATE TABLE orders (id serial PRIMARY KEY);
    SELECT snowflake_adopt('orders', 'id');
    INSERT INTO orders DEFAULT VALUES;
"""

# As Django 3.2 changes an AutoField to a BigAutoField.
DJANGO = """
    ALTER TABLE orders ALTER COLUMN id TYPE bigint USING id::bigint;
    DROP SEQUENCE IF EXISTS orders_id_seq CASCADE;
    CREATE SEQUENCE orders_id_seq;
    ALTER TABLE orders ALTER COLUMN id SET DEFAULT nextval('orders_id_seq');
    SELECT setval('orders_id_seq', MAX(id)) FROM orders;
    ALTER SEQUENCE orders_id_seq OWNED BY orders.id;
"""

KEY = "column public.orders.id"
CHECK = "SELECT object, detail, hint FROM snowflake_check()"


@pytest.mark.parametrize(
    "change, column, words",
    [
        (DJANGO, KEY, "counts on from an ID"),
        (f"SELECT snowflake_revert('above'); {DJANGO}", KEY, "counts on from an ID"),
        ("ALTER TABLE orders ALTER id SET DEFAULT nextval('orders_id_seq')", KEY, "is parked"),
        ("ALTER SEQUENCE orders_id_seq INCREMENT 1", KEY, "counting again"),
        ("CREATE TABLE t (id serial PRIMARY KEY)", "column public.t.id", "other keys"),
        (
            "CREATE TABLE t (id int8 GENERATED ALWAYS AS IDENTITY)",
            "column public.t.id",
            "other keys",
        ),
    ],
    ids=["django", "reverted_first", "parked", "unparked", "serial", "identity"],
)
def test_drift_is_reported_and_its_hint_ends_it(session, change, column, words):
    session.execute(ADOPTED + change)
    [(name, detail, hint)] = session.execute(CHECK)
    assert name == column and words in detail
    session.execute(hint.partition(": ")[2])
    assert session.execute(CHECK).fetchall() == []


@pytest.mark.parametrize("counting", ["resume", "above"])
def test_a_revert_is_no_drift(session, counting):
    session.execute(f"{ADOPTED} SELECT snowflake_revert('{counting}')")
    session.execute("INSERT INTO orders DEFAULT VALUES")
    assert session.execute(CHECK).fetchall() == []


def issue(db):
    return db.value("INSERT INTO orders DEFAULT VALUES RETURNING id")


def test_a_later_id_with_this_servers_worker_id_is_reported(new_shop):
    east, west = (new_shop({"snowflake.safety_margin": "10s"}) for _ in range(2))
    issue(east)
    east.sql("SELECT pg_sleep(0.01); INSERT INTO orders (id) VALUES (snowflake_make(now(), 43, 0))")
    assert east.sql(CHECK) == []
    stray = issue(west)
    east.sql("INSERT INTO orders (id) VALUES (%s)", [stray])
    [(name, detail, _)] = east.sql(CHECK)
    assert name == KEY and f"It holds {stray}, which has this server's worker id" in detail
    east.sql("SELECT snowflake_advance(%s)", [stray])
    assert east.sql(CHECK) == []


@pytest.mark.slow
def test_a_restart_or_a_restore_raises_no_alarm(new_shop):
    shop, other = new_shop(), new_shop()
    issue(other)
    other.sql("SELECT pg_sleep(0.2)")
    issue(shop)
    assert shop.sql(CHECK) == []
    for mode in "fast", "immediate":
        issue(shop)
        shop.server.restart(mode)
        assert shop.sql(CHECK) == []

    # The other server has the same worker id, and issued its own last ID earlier.
    other.sql("CREATE DATABASE restored")
    restored = Database(other.server, "restored")
    restored.psql(shop.run("pg_dump").stdout)
    assert restored.value("SELECT count(*) FROM orders") == 3
    assert restored.sql(CHECK) == []


def test_peers_are_compared(shared_server):
    def peer(worker_id, default="snowflake_nextval()"):
        db = shared_server.create_database(
            worker_id=worker_id, extension=False, template="with_snowflake"
        )
        db.sql(f"CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT {default})")
        return db

    def check(*peers):
        options = (f"--peer={shared_server.conninfo(db.name)}" for db in peers)
        result = east.run("pg_snowflake", "check", *options, check=False)
        return result.returncode, result.stdout + result.stderr

    east, west, twin, unset = peer(1), peer(2), peer(2), peer(None)
    assert check(west) == (0, "")
    status, printed = check(west, twin, unset, peer(3, "snowflake_nextval('discord')"))
    assert status == 1
    assert "blocker: worker id 2: Both peer 1 and peer 2 have it" in printed
    assert "blocker: peer 3: It has no worker id." in printed
    assert f"blocker: {KEY}: It has the layout default on this server, but" in printed
    assert "the layout discord on peer 4" in printed
    shared_server.sql(f"ALTER DATABASE {west.name} SET snowflake.layout = twitter")
    assert "blocker: the database: It has the layout default on this" in check(west)[1]
    status, printed = check(Database(shared_server, "nowhere"))
    assert status == 2 and "error: peer 1: " in printed
