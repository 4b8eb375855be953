"""What the application and its migrations may do while the shadows are there."""

import pytest
from harness import raises_sqlstate
from program import (
    SHOP,
    adopt,
    after_locking_run,
    assert_no_trace,
    assert_same,
    assert_sound,
    contents,
    copy_of,
    create_role,
    read_until,
    run_step,
    started,
    stop_before,
)

pytestmark = pytest.mark.slow

WRITE = "UPDATE items SET product = 'changed' WHERE order_id = 1"
MIGRATIONS = {
    "reference": "ALTER TABLE orders ADD follows int REFERENCES orders",
    "column": f"ALTER TABLE items ADD size int DEFAULT 3; {WRITE}",
    "no column": "ALTER TABLE orders DROP note; INSERT INTO orders DEFAULT VALUES",
    "renamed": f"ALTER TABLE items RENAME product TO thing; {WRITE.replace('product', 'thing')}",
    "retyped": f"ALTER TABLE items ALTER product TYPE varchar; {WRITE}",
    "index": f"CREATE INDEX ON items (product); {WRITE}",
    "truncated": "TRUNCATE items; INSERT INTO items VALUES (2, 'only')",
    "rewritten": f"CLUSTER items USING items_order_id_idx; {WRITE}",
    "no triggers": f"""ALTER TABLE items DISABLE TRIGGER ALL; {WRITE};
        ALTER TABLE items ENABLE TRIGGER ALL""",
    "toast": "ALTER TABLE items SET (toast.autovacuum_enabled = off)",
    "dropped": "DROP TABLE items CASCADE",
}


@pytest.mark.parametrize("migration", MIGRATIONS.values(), ids=MIGRATIONS)
def test_a_migration_just_before_the_swap_ends_as_one_before_the_run(db, migration):
    db.sql(SHOP.format(rows=10))
    model = copy_of(db)
    swap = stop_before(db, "swap")[0]
    for each in (db, model):
        each.sql(migration)
    with db.connect() as connection, pytest.raises(Exception) as error:
        connection.execute("SET lock_timeout = 500")
        run_step(connection, swap)
    assert error.value.sqlstate in ("55000", "42P01")
    adopt(db, "--online")
    assert_same(contents(db), after_locking_run(model))
    assert_no_trace(db)


def run_around(db, migration):
    with db.connect() as old_snapshot:
        old_snapshot.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with started(db, "--online") as run:
            read_until(run, "waiting for the snapshot")
            db.sql(migration)
            old_snapshot.execute("COMMIT")
            return run.stdout.read(), run.wait()


def test_the_run_plans_again_by_itself(db):
    db.sql(SHOP.format(rows=10))
    migration = f"""{MIGRATIONS["truncated"]}; CREATE TABLE notes (about int REFERENCES orders);
        CREATE VIEW later AS SELECT * FROM orders"""
    model = copy_of(db)
    model.sql(migration)
    output, status = run_around(db, migration)
    assert status == 0 and "planning again" in output, output
    assert_same(contents(db), after_locking_run(model))
    assert_sound(db)


def test_a_blocker_that_is_made_during_the_run_stops_the_swap(db):
    db.sql(SHOP.format(rows=10))
    output, status = run_around(db, "CREATE TABLE history (was orders)")
    assert status != 0 and "history" in output
    assert db.value("SELECT pg_typeof(min(id))::text FROM orders") == "integer"


def test_a_dump_during_the_run_restores(db):
    create_role(db, "shopkeeper")
    db.sql(f"ALTER DATABASE {db.name} OWNER TO shopkeeper")
    db.sql(SHOP.format(rows=10), user="shopkeeper")
    stop_before(db, "catch_up")
    db.sql(WRITE)
    restored = db.server.create_database(extension=False)
    restored.psql(db.run("pg_dump", "--username=shopkeeper").stdout)
    assert_same(contents(restored), contents(db))
    assert_no_trace(restored)


@pytest.mark.every_version
def test_no_one_reads_a_shadow_and_only_the_owner_works_on_it(db):
    create_role(db, "auditor")
    db.sql(f"{SHOP.format(rows=10)}; GRANT pg_read_all_data TO auditor")
    stop_before(db, "swap")
    oid = db.value("SELECT 'orders'::regclass::oid")
    for part in ("shadow", "log"):
        with raises_sqlstate("55000"):
            db.sql(f"TABLE pg_snowflake.{part}_{oid}", user="auditor")
    statistics = "SELECT FROM pg_stats WHERE schemaname = 'pg_snowflake'"
    assert db.sql(statistics) and not db.sql(statistics, user="auditor")
    for call in ("drop_shadow('orders')", "swap_storage('{orders}', '{}', 'SELECT')"):
        with raises_sqlstate("42501"):
            db.sql(f"SELECT snowflake_internal.{call}", user="auditor")
