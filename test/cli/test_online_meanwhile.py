"""What the application and its migrations may do while the twins are there."""

import pytest
from harness import wait_until
from program import (
    SHOP,
    adopt,
    after_locking_run,
    assert_same,
    contents,
    copy_of,
    create_role,
    dump,
    finish,
    read_until,
    started,
)

pytestmark = pytest.mark.slow

# The keys' triggers fire in the order of their OIDs as text, so an old one may come last.
OLD_KEYS_FIRE_LAST = """
    UPDATE pg_trigger SET tgname = 'RI_ConstraintTrigger_z_' || oid WHERE tgisinternal
"""


def stop_before_the_swap(db):
    db.sql(
        """
        CREATE FUNCTION halt() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
            IF current_query() ~ 'swap_twins[(]' THEN RAISE 'halted'; END IF;
        END$$;
        CREATE EVENT TRIGGER halt ON ddl_command_start EXECUTE FUNCTION halt()
        """
    )
    assert "halted" in adopt(db, "--online", check=False).stderr
    db.sql("DROP FUNCTION halt CASCADE")


def run_around(db, migration):
    """The migration comes after the plan, while the first index is built."""
    with db.connect() as old_snapshot:
        old_snapshot.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with started(db, "--online") as run:
            read_until(run, "build a twin of index public.items")
            db.sql(migration)
            old_snapshot.execute("COMMIT")
            return run.stdout.read(), run.wait()


@pytest.mark.parametrize(
    "migration",
    [
        "ALTER TABLE orders ADD follows int REFERENCES orders DEFERRABLE",
        "ALTER TABLE orders DROP CONSTRAINT small",
        "ALTER TABLE orders DROP shop",
    ],
    ids=["reference", "no check", "no column"],
)
def test_a_migration_during_the_run_ends_as_one_before_it(db, migration):
    db.sql(SHOP.format(rows=10))
    db.sql("ALTER TABLE orders ADD shop int, ADD UNIQUE (shop, id)")
    db.sql("ALTER TABLE orders ADD CONSTRAINT small CHECK (id <> 77)")
    model = copy_of(db)
    model.sql(migration)
    output, status = run_around(db, migration)
    assert status == 0, output
    assert_same(contents(db), after_locking_run(model))


def test_a_blocker_that_is_made_during_the_run_stops_the_swap(db):
    db.sql(SHOP.format(rows=10))
    output, status = run_around(db, "CREATE TABLE history (was orders)")
    assert status != 0 and "history" in output
    assert db.value("SELECT pg_typeof(min(id))::text FROM orders") == "integer"


def test_a_migration_that_the_swap_waits_for_is_planned_for(db):
    db.sql(SHOP.format(rows=10))
    # The step before the swap waits on the smallest table, which must not be the locked one.
    db.sql("INSERT INTO orders (note) SELECT n FROM generate_series(1, 1000) n")
    migration = "ALTER TABLE orders ADD follows int REFERENCES orders DEFERRABLE"
    model = copy_of(db)
    model.sql(migration)
    stop_before_the_swap(db)
    with db.connect() as migrator:
        migrator.execute("BEGIN; LOCK orders IN ACCESS SHARE MODE")
        with started(db, "--online") as run:
            read_until(run, ": swap ")
            read_until(run, "waiting for")
            migrator.execute(f"{migration}; COMMIT")
            finish(run)
    assert_same(contents(db), after_locking_run(model))


@pytest.mark.parametrize("key_type", ["serial", "bigserial"])
def test_a_reference_that_is_added_after_the_last_plan_is_widened(db, key_type):
    db.sql(
        f"""
        ALTER DATABASE {db.name} SET deadlock_timeout = '1min';
        CREATE TABLE gate (id bigserial PRIMARY KEY);
        CREATE TABLE orders (id {key_type} PRIMARY KEY, follows int)
        """
    )
    migration = "ALTER TABLE orders ADD FOREIGN KEY (follows) REFERENCES orders DEFERRABLE"
    with db.connect() as migrator:
        # The first step that changes this table comes after the last plan.
        migrator.execute("BEGIN; LOCK gate IN SHARE UPDATE EXCLUSIVE MODE")
        with started(db, "--online") as run:
            waiting = "SELECT FROM pg_stat_activity WHERE wait_event = 'relation' AND datname = %s"
            wait_until(lambda: db.sql(waiting, [db.name]))
            migrator.execute(f"{migration}; COMMIT")
            finish(run)
    assert db.value("SELECT pg_typeof(min(follows))::text FROM orders") == "bigint"


def test_an_index_under_a_foreign_key_may_change(db):
    db.sql(SHOP.format(rows=10))
    migration = "ALTER INDEX orders_pkey RENAME TO orders_key"
    model = copy_of(db)
    model.sql(migration)
    stop_before_the_swap(db)
    db.sql(migration)
    adopt(db, "--online")
    assert_same(contents(db), after_locking_run(model))


@pytest.mark.parametrize("way_out", ["--online", "--abort"])
@pytest.mark.parametrize(
    "migration",
    [
        "ALTER TABLE log DETACH PARTITION log_1",
        "ALTER TABLE orders DROP follows CASCADE",
        "ALTER TABLE orders RENAME follows TO comes_after",
        "DROP TABLE log",
    ],
    ids=["detach", "drop column", "rename column", "drop table"],
)
def test_twins_that_a_migration_orphans_are_dropped(db, migration, way_out):
    db.sql(
        f"""{SHOP.format(rows=10)};
        ALTER TABLE orders ADD follows int REFERENCES orders;
        CREATE TABLE log (id serial, year int, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
        CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1);
        CREATE TABLE log_2 PARTITION OF log FOR VALUES IN (2);
        INSERT INTO log (year) VALUES (1), (2)
        """
    )
    model = copy_of(db)
    stop_before_the_swap(db)
    for each in (db, model):
        each.sql(migration)
    adopt(db, way_out)
    assert_same(contents(db), contents(model) if way_out == "--abort" else after_locking_run(model))


def test_a_view_of_a_twin_is_a_blocker_for_both_ways_out(db):
    db.sql(SHOP.format(rows=10))
    stop_before_the_swap(db)
    db.sql("CREATE VIEW everything AS SELECT * FROM orders")
    before = dump(db)
    for way_out in ("--online", "--abort"):
        result = adopt(db, way_out, check=False)
        assert result.returncode == 1 and dump(db) == before
        assert "blocker: view public.everything: It uses the twin" in result.stderr
    db.sql("DROP VIEW everything")
    assert adopt(db, "--online").stdout.endswith("Done.\n")


def test_a_twin_follows_what_the_last_trigger_makes_of_a_row(db):
    db.sql(
        f"""{SHOP.format(rows=10)};
        CREATE FUNCTION redirect() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.order_id := 7; RETURN NEW; END';
        CREATE TRIGGER "я" BEFORE INSERT ON items FOR EACH ROW EXECUTE FUNCTION redirect()"""
    )
    stop_before_the_swap(db)
    db.sql("INSERT INTO items (order_id, product) VALUES (1, 'new')")
    adopt(db, "--online")
    assert db.value("SELECT order_id FROM items WHERE product = 'new'") == 7


def test_a_composite_key_acts_on_all_of_its_columns(db):
    db.sql(
        """
        CREATE TABLE orders (id serial PRIMARY KEY, shop int, UNIQUE (shop, id));
        CREATE TABLE notes (shop int, order_id int,
            FOREIGN KEY (shop, order_id) REFERENCES orders (shop, id) ON DELETE SET NULL);
        CREATE TABLE items (shop int, order_id int,
            FOREIGN KEY (shop, order_id) REFERENCES orders (shop, id) ON UPDATE CASCADE);
        INSERT INTO orders (shop) VALUES (1), (1);
        INSERT INTO notes VALUES (1, 1); INSERT INTO items VALUES (1, 2)
        """
    )
    db.sql(OLD_KEYS_FIRE_LAST)
    stop_before_the_swap(db)
    db.sql("DELETE FROM orders WHERE id = 1")
    assert db.sql("SELECT shop, order_id FROM notes") == [(None, None)]
    db.sql("UPDATE orders SET shop = 5, id = 6")
    assert db.sql("SELECT shop, order_id FROM items") == [(5, 6)]


@pytest.mark.parametrize(
    "action, change",
    [("UPDATE CASCADE", "UPDATE orders SET id = 6"), ("DELETE SET NULL", "DELETE FROM orders")],
)
def test_a_key_of_one_column_updates_a_row_once(db, action, change):
    db.sql(
        f"""
        CREATE TABLE orders (id serial PRIMARY KEY);
        CREATE TABLE items (order_id int REFERENCES orders ON {action}, version int DEFAULT 0);
        CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN NEW.version := OLD.version + 1; RETURN NEW; END';
        CREATE TRIGGER bump BEFORE UPDATE ON items FOR EACH ROW EXECUTE FUNCTION bump();
        INSERT INTO orders DEFAULT VALUES; INSERT INTO items VALUES (1)
        """
    )
    db.sql(OLD_KEYS_FIRE_LAST)
    stop_before_the_swap(db)
    db.sql(change)
    assert db.value("SELECT version FROM items") == 1


def test_a_deferred_trigger_that_the_fill_fires_has_the_usual_path(db):
    create_role(db, "shopkeeper")
    db.sql(f"ALTER DATABASE {db.name} OWNER TO shopkeeper")
    db.sql(
        f"""{SHOP.format(rows=10)};
        CREATE FUNCTION has_items() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN ASSERT EXISTS (SELECT FROM items); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER has_items AFTER UPDATE ON orders INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION has_items()""",
        user="shopkeeper",
    )
    assert adopt(db, "--online", "-U", "shopkeeper").stdout.endswith("Done.\n")
