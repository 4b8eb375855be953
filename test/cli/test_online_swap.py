"""What must come through the swap besides the rows, and what must not."""

import pytest
from harness import raises_sqlstate, scratch_directory
from program import SHOP, adopt, assert_sound, create_role, stop_before

pytestmark = pytest.mark.slow


def give_to_shopkeeper(db):
    create_role(db, "shopkeeper")
    db.sql(f"ALTER DATABASE {db.name} OWNER TO shopkeeper")
    db.sql("GRANT CREATE ON SCHEMA public TO shopkeeper")


@pytest.mark.every_version
def test_serializable_transactions_span_the_swap(db):
    # The rows that are left lie elsewhere in the copy, so a lock on their old places is no good.
    db.sql(
        """CREATE TABLE doctors (id serial PRIMARY KEY, on_call boolean DEFAULT true);
        INSERT INTO doctors SELECT generate_series(1, 1000); DELETE FROM doctors WHERE id < 999"""
    )
    swap = stop_before(db, "swap")[0][1]
    begin = "BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off; SELECT 1"
    is_on_call = "SELECT on_call FROM doctors WHERE id = %s"
    leave = "UPDATE doctors SET on_call = false WHERE id = %s"
    with db.connect() as first, db.connect() as second, db.connect() as reader:
        for connection in first, second, reader:
            connection.execute(begin)
        assert first.execute(is_on_call, [1000]).fetchall() == [(True,)]
        first.execute(leave, [999])
        first.execute("COMMIT")
        db.sql(f"SET lock_timeout = 500; {swap}")

        rows = reader.execute("SELECT pg_typeof(id)::text, * FROM doctors ORDER BY id").fetchall()
        assert rows == [("bigint", 999, True), ("bigint", 1000, True)]
        reader.execute("COMMIT")
        assert second.execute(is_on_call, [999]).fetchall() == [(True,)]
        with raises_sqlstate("40001") as error:
            second.execute(leave, [1000])
            second.execute("COMMIT")
        assert "read/write dependencies" in error.message
    assert db.sql("SELECT id FROM doctors WHERE on_call") == [(1000,)]


@pytest.mark.parametrize("action", ["copy", "swap"])
def test_a_plain_owner_goes_on_with_rows_that_a_policy_hides(db, action):
    give_to_shopkeeper(db)
    db.sql(SHOP.format(rows=8000), user="shopkeeper")
    for table, column in ("orders", "id"), ("items", "order_id"):
        db.sql(
            f"""ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
            CREATE POLICY few ON {table} USING ({column} = 1)"""
        )
    write = "UPDATE orders SET note = 'hidden' WHERE id IN (2, 7999); DELETE FROM items"
    stop_before(db, action, user="shopkeeper")
    db.sql("SELECT snowflake_internal.copy_rows('orders', 0)", user="shopkeeper")
    db.sql(f"{write} WHERE order_id = 3")
    rows = "SELECT * FROM orders LEFT JOIN items ON order_id = id ORDER BY id"
    expected = db.sql(rows)
    output = adopt(db, "--online", "-U", "shopkeeper").stdout
    assert "begin a copy of table public.orders" not in output and "planning again" not in output
    assert db.sql(rows) == expected
    assert db.sql("SELECT id, pg_typeof(id)::text FROM orders", user="shopkeeper") == [
        (1, "bigint")
    ]
    assert_sound(db)


@pytest.mark.every_version
def test_an_index_that_counts_on_the_search_path_refuses_no_first_row(db):
    db.sql(
        """CREATE TABLE t (id serial PRIMARY KEY, v text);
        CREATE FUNCTION helper(v text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower(v)';
        CREATE FUNCTION f(v text) RETURNS text IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN RETURN helper(v); END';
        CREATE INDEX ON t (f(v))"""
    )
    swap = stop_before(db, "swap")[0][1]
    db.sql("INSERT INTO t (v) VALUES ('A'), ('B'); UPDATE t SET v = 'C' WHERE v = 'B'")
    db.sql(f"SET lock_timeout = 500; {swap}")
    found = "SET enable_seqscan = off; SELECT id, pg_typeof(id)::text FROM t WHERE f(v) = 'c'"
    assert db.sql(found) == [(2, "bigint")]


def test_a_client_needs_no_grant_to_write_to_the_copy(db):
    create_role(db, "clerk")
    db.sql(
        """DROP EXTENSION snowflake; ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;
        CREATE EXTENSION snowflake;
        CREATE TABLE t (id serial PRIMARY KEY); GRANT ALL ON t TO clerk"""
    )
    stop_before(db, "swap")
    db.sql("INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE id = 1", user="clerk")
    adopt(db, "--online", "--widen-only")
    assert db.sql("TABLE t") == [(2,)]


@pytest.mark.every_version
def test_a_foreign_key_is_not_checked_row_by_row_against_the_empty_table(db):
    """The server checks in that way for a role that may not read the referring table."""
    give_to_shopkeeper(db)
    db.sql(
        """CREATE TABLE orders (id serial PRIMARY KEY); INSERT INTO orders DEFAULT VALUES;
        CREATE TABLE audit (about bigint REFERENCES orders) PARTITION BY LIST (about);
        CREATE TABLE audit_1 PARTITION OF audit DEFAULT; INSERT INTO audit VALUES (1)""",
        user="shopkeeper",
    )
    swap = stop_before(db, "swap", user="shopkeeper")[0][1]
    db.sql("REVOKE SELECT ON audit_1 FROM shopkeeper")
    db.sql(f"SET lock_timeout = 500; {swap}", user="shopkeeper")
    valid = "SELECT convalidated FROM pg_constraint WHERE contype = 'f'"
    assert db.sql(valid) == [(True,), (True,)]
    with raises_sqlstate("23503"):
        db.sql("DELETE FROM orders")


@pytest.mark.every_version
def test_an_event_triggers_update_is_not_lost_on_the_empty_table(db):
    db.sql(
        """CREATE TABLE version (id serial PRIMARY KEY, n int); INSERT INTO version (n) VALUES (0);
        CREATE FUNCTION bump() RETURNS event_trigger LANGUAGE plpgsql
            AS 'BEGIN UPDATE public.version SET n = n + 1; END';
        CREATE EVENT TRIGGER bump ON ddl_command_end EXECUTE FUNCTION bump()"""
    )
    result = adopt(db, "--online", check=False)
    assert result.returncode == 2 and "Disable the event trigger" in result.stderr, result.stderr
    db.sql("ALTER EVENT TRIGGER bump DISABLE")
    adopt(db, "--online")
    assert db.sql("SELECT id, pg_typeof(id)::text FROM version") == [(1, "bigint")]


@pytest.mark.every_version
def test_a_column_that_is_not_analyzed_keeps_the_statistics_that_it_has(db):
    db.sql(
        """CREATE TABLE t (id serial, frozen int, never int); INSERT INTO t VALUES (1, NULL, 1);
        ANALYZE t (frozen); INSERT INTO t VALUES (2, 2, 2);
        ALTER TABLE t ALTER frozen SET STATISTICS 0, ALTER never SET STATISTICS 0"""
    )
    if db.server.installation.major >= 18:
        db.sql("ALTER TABLE t ADD twice int GENERATED ALWAYS AS (2 * never) VIRTUAL")
    adopt(db, "--online", "--table=t.id")
    statistics = "SELECT attname, null_frac FROM pg_stats WHERE tablename = 't' ORDER BY 1"
    assert db.sql(statistics) == [("frozen", 1), ("id", 0)]


@pytest.mark.every_version
def test_files_keep_their_tablespaces_and_outlast_a_crash_with_minimal_wal(new_server):
    server = new_server({"wal_level": "minimal", "max_wal_senders": 0})
    db = server.create_database()
    db.sql(f"CREATE TABLESPACE far LOCATION '{scratch_directory()}'")
    for kind in "", "UNLOGGED":
        db.sql(
            f"""CREATE {kind} TABLE t{kind} (id serial PRIMARY KEY, v text) TABLESPACE far;
            ALTER TABLE t{kind} ALTER v SET STORAGE EXTERNAL;
            CREATE INDEX ON t{kind} (length(v)) TABLESPACE far;
            INSERT INTO t{kind} (v) VALUES (repeat('x', 9000))"""
        )
    places = """SELECT relname, reltablespace, relpersistence FROM pg_class
        WHERE relkind <> 'S' AND oid >= 'snowflake_state'::regclass ORDER BY 1"""
    before = db.sql(places)
    swap = stop_before(db, "swap")[0][1]
    # Files that are new in a transaction get no WAL, and are truncated in place. These are not new.
    db.sql(
        f"""BEGIN; SET lock_timeout = 500; {swap}; SAVEPOINT s; TRUNCATE t; ROLLBACK TO s;
        INSERT INTO t (v) VALUES (repeat('y', 9000)); COMMIT"""
    )
    server.restart("immediate")
    assert db.sql(places) == before
    rows = "SET enable_seqscan = off; SELECT id, right(v, 1) FROM t WHERE length(v) = 9000"
    assert sorted(db.sql(rows)) == [(1, "x"), (2, "y")]
    assert db.sql("INSERT INTO tunlogged VALUES (1); TABLE tunlogged") == [(1, None)]
    assert_sound(db)
