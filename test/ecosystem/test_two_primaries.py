"""docs/two-primaries.md, from serial keys to IDs that both servers issue at once."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import code_blocks, wait_until
from harness.conda import conda_postgresql

PAGE = "docs/two-primaries.md"
PGLOGICAL = {"shared_preload_libraries": "pglogical", "output_plugin_libraries": "pglogical_output"}
ROWS = "SELECT id, note FROM orders ORDER BY id"

pytestmark = pytest.mark.timeout(1800)


def start_pair(new_server, heading, settings=None, **options):
    east, west = (
        new_server({"wal_level": "logical", **(settings or {})}, **options).create_database(
            "shop", worker_id=worker_id
        )
        for worker_id in (1, 2)
    )
    for db in east, west:
        db.sql("CREATE TABLE orders (id serial PRIMARY KEY, note text)")
        db.sql("INSERT INTO orders (note) VALUES ('old')")
    for block in code_blocks(PAGE, heading):
        for name, db, peer in ("east", east, west), ("west", west, east):
            variables = f"\\set self '{address(db)}'\n\\set peer '{address(peer)}'\n"
            db.psql(f"{variables}\\set name {name}\n{block}")
    streaming = "SELECT count(*) = 1 FROM pg_stat_replication WHERE state = 'streaming'"
    wait_until(lambda: east.value(streaming) and west.value(streaming))
    return east, west


def address(db):
    return db.server.conninfo(db.name)


def follow_the_page(east, west):
    """Returns what the first step printed."""

    def shell(block):
        env = {"EAST": address(east), "WEST": address(west)}
        return east.run("sh", "-ec", f"exec 2>&1; {block}", env=env).stdout

    def write(db):
        with db.connect() as connection:
            for _ in range(100):
                connection.execute("INSERT INTO orders (note) SELECT generate_series(1, 10)")

    [compare] = code_blocks(PAGE, "Worker ids", "sh")
    widen, switch = code_blocks(PAGE, "The order of adoption", "sh")
    assert shell(compare) == ""
    printed = ""
    for key, line in enumerate(widen.splitlines(), 1):
        printed += shell(line)
        east.sql("INSERT INTO orders VALUES (%s, 'between the steps')", [100 + key])
        west.sql("INSERT INTO orders VALUES (%s, 'between the steps')", [200 + key])
    shell(switch)
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, (east, west)))
    wait_until(lambda: len(east.sql(ROWS)) == len(west.sql(ROWS)) == 2005)
    assert east.sql(ROWS) == west.sql(ROWS)
    assert shell(compare) == ""
    return printed


def test_postgresqls_own_replication(new_server, monkeypatch):
    monkeypatch.setenv("SNOWFLAKE_TEST_CXXFLAGS", "-O0 -g0 -U_FORTIFY_SOURCE")
    heading = "PostgreSQL's own replication"
    pair = start_pair(new_server, heading, installation=conda_postgresql(18))
    assert "It is published by shop." in follow_the_page(*pair)


def test_pglogical(new_server):
    pair = start_pair(new_server, "pglogical", PGLOGICAL)
    assert 'published by pglogical\'s replication set "default".' in follow_the_page(*pair)


def test_pglogical_stops_where_the_order_is_not_kept_and_then_goes_on(new_server):
    east, west = start_pair(new_server, "pglogical", PGLOGICAL)
    east.sql("CREATE ROLE ann LOGIN; ALTER TABLE orders OWNER TO ann")
    plan = "SELECT detail FROM snowflake_adopt('orders', 'id') WHERE kind = 'warning'"
    assert "published by pglogical" in east.value(plan, user="ann")
    east.sql("INSERT INTO orders (note) VALUES ('new')")
    wait_until(lambda: "out of range for type integer" in west.server.log())
    west.sql(plan)
    west.sql("SELECT pglogical.alter_subscription_enable('from_peer', true)")
    wait_until(lambda: west.sql(ROWS) == east.sql(ROWS), timeout_seconds=20)


def test_pglogical_goes_on_through_an_online_run_on_either_side(new_server):
    # With no conflicts to resolve, it applies a run of inserts in one batch.
    east, west = start_pair(
        new_server, "pglogical", {**PGLOGICAL, "pglogical.conflict_resolution": "error"}
    )
    keys = itertools.count(100, 100)

    def write_and_compare():
        for db in east, west:
            key = next(keys)
            db.sql(
                f"""INSERT INTO orders SELECT n, 'new' FROM generate_series({key}, {key} + 20) n;
                UPDATE orders SET id = id + 50, note = 'moved' WHERE id = {key};
                DELETE FROM orders WHERE id = {key} + 1"""
            )
            wait_until(lambda: east.sql(ROWS) == west.sql(ROWS))

    for db in west, east:
        with ThreadPoolExecutor() as pool, db.connect() as old_snapshot:
            old_snapshot.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            run = pool.submit(db.run, "pg_snowflake", "adopt", "--online", "--widen-only")
            wait_until(lambda: db.sql("SELECT FROM pg_class WHERE relname ~ '^finder_'"))
            write_and_compare()
            old_snapshot.execute("COMMIT")
            assert "swap table public.orders" in run.result().stdout
        write_and_compare()
    for db in west, east:
        db.run("pg_snowflake", "adopt", "--online")
        assert db.value("INSERT INTO orders DEFAULT VALUES RETURNING id") > 2**53
    write_and_compare()
    assert len(east.sql(ROWS)) == 1 + 10 * 20 + 2
    assert "ERROR" not in east.server.log() + west.server.log()
