"""An online run can be stopped anywhere, and then be finished or aborted."""

import signal

import pytest
from harness import wait_until
from program import (
    SHOP,
    adopt,
    after_locking_run,
    assert_same,
    contents,
    copy_of,
    dump,
    finish,
    read_until,
    started,
)

# With every kind of step: a CHECK's twin, and a foreign key that is validated after the swap.
SCHEMA = f"""{SHOP.format(rows=500)};
    ALTER TABLE orders ADD CHECK (id > 0);
    ALTER TABLE items ADD replaced_by int REFERENCES orders DEFERRABLE
"""

# Ends the run's connection in its nth step that changes the schema, which undoes that step.
TRIPWIRE = """
    CREATE SEQUENCE fuse;
    CREATE FUNCTION trip() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
        IF current_query() !~ 'online_instructions' AND current_setting('test.fuse', true) <> ''
            AND current_query() IS DISTINCT FROM current_setting('test.step', true)
        THEN
            PERFORM set_config('test.step', current_query(), false);
            IF nextval('public.fuse') = current_setting('test.fuse')::int THEN
                PERFORM pg_terminate_backend(pg_backend_pid());
            END IF;
        END IF;
    END$$;
    CREATE EVENT TRIGGER trip ON ddl_command_end EXECUTE FUNCTION trip()
"""

KEY_TYPE = "SELECT pg_typeof(min(id))::text FROM orders"


def check_both_ways_out(db, before, expected):
    aborted = copy_of(db)
    adopt(aborted, "--abort")
    if db.value(KEY_TYPE) == "integer":
        assert dump(aborted) == before
    else:
        assert_same(contents(aborted), expected)
    db.server.sql(f"DROP DATABASE {aborted.name} WITH (FORCE)")
    adopt(db, "--online")
    assert_same(contents(db), expected)


@pytest.mark.slow
def test_a_lost_connection_in_every_step(db):
    db.sql(f"{SCHEMA}; {TRIPWIRE}")
    before, expected = dump(db), after_locking_run(db)
    plan = adopt(db, "--online", "--dry-run").stdout.splitlines()
    steps = [line for line in plan if line.startswith("step ")]

    stopped_in = set()
    for fuse in range(1, 100):
        copy = copy_of(db)
        result = adopt(copy, "--online", check=False, env={"PGOPTIONS": f"-c test.fuse={fuse}"})
        if result.returncode == 0:
            break
        assert "The same command goes on" in result.stderr
        step = [line for line in result.stdout.splitlines() if line.startswith("step ")][-1]
        stopped_in.add(step)
        check_both_ways_out(copy, before, expected)
        db.server.sql(f"DROP DATABASE {copy.name} WITH (FORCE)")

    # These fire no event trigger. Stopping in the step that follows finds each of them done.
    silent = {step for step in steps if step.split()[4] in ("fill", "analyze", "issue")}
    assert stopped_in == set(steps) - silent


@pytest.mark.parametrize(
    "how", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)]
)
def test_a_stop_in_an_index_build_and_a_second_run(db, how):
    db.sql(SCHEMA)
    before, expected = dump(db), after_locking_run(db)
    with db.connect(application_name="report") as old_snapshot, old_snapshot.transaction():
        old_snapshot.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with started(db, "--online") as run:
            waiting = read_until(run, "waiting for")
            assert f"process {old_snapshot.info.backend_pid} (role postgres, report" in waiting

            second = adopt(db, "--online", check=False)
            assert second.returncode == 2 and "another adoption is running" in second.stderr

            run.send_signal(how)
            assert run.wait() == (130 if how == signal.SIGINT else -how)
        wait_until(lambda: not db.sql("TABLE pg_stat_progress_create_index"))
    assert db.sql("SELECT FROM pg_index WHERE NOT indisvalid")
    check_both_ways_out(db, before, expected)


@pytest.mark.slow
def test_a_crash_in_the_fill_loses_nothing_and_the_fill_goes_on(server):
    db = server.create_database()
    db.sql(
        """
        CREATE TABLE orders (id serial PRIMARY KEY, note char(900) DEFAULT '')
            WITH (fillfactor = 10);
        INSERT INTO orders SELECT FROM generate_series(1, 6000);
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';
        CREATE TRIGGER stall BEFORE UPDATE ON orders FOR EACH ROW WHEN (NEW.id = 5900)
            EXECUTE FUNCTION stall();
        ALTER TABLE orders ENABLE ALWAYS TRIGGER stall
        """
    )
    before, expected = dump(db), after_locking_run(db)
    note = "SELECT description FROM pg_description WHERE description LIKE 'filled to page %'"
    holder = db.connect()
    holder.execute("SELECT pg_advisory_lock(1)")
    with started(db, "--online", "--batch-time=5") as run:
        wait_until(lambda: db.sql(note))
        db.sql("CHECKPOINT")
        server.restart("immediate")
        assert run.wait() == 2
    holder.close()

    moved, resumed = copy_of(db), copy_of(db)
    filled = read_filled(adopt(resumed, "--online").stdout)
    assert 100 < filled <= 6000 - 4096

    # The rows that are left now lie before the page that was noted.
    moved.sql("CREATE INDEX down ON orders (id DESC); CLUSTER orders USING down; DROP INDEX down")
    assert read_filled(adopt(moved, "--online").stdout) == filled
    assert_same(contents(moved), expected)
    check_both_ways_out(db, before, expected)


def read_filled(output):
    [line] = [line for line in output.splitlines() if line.startswith("  filled")]
    return int(line.split()[1])


@pytest.mark.slow
def test_what_is_made_during_the_run_is_kept(db):
    db.sql(SCHEMA)
    migration = "CREATE INDEX late ON orders (note, id); CREATE VIEW later AS SELECT id FROM orders"
    model = copy_of(db)
    model.sql(migration)
    with db.connect() as old_snapshot, db.connect() as migrator:
        old_snapshot.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with started(db, "--online") as run:
            read_until(run, "build a twin of index public.items")
            migrator.execute(migration)
            old_snapshot.execute("COMMIT")
            assert "planning again" in finish(run)
    assert_same(contents(db), after_locking_run(model))


def test_other_options_cannot_leave_a_run_half_done(db):
    db.sql(f"{SCHEMA}; CREATE TABLE log (order_id int); {TRIPWIRE}")
    adopt(db, "--online", "--also=log.order_id", check=False, env={"PGOPTIONS": "-c test.fuse=4"})
    online = adopt(db, "--online", check=False)
    assert online.returncode == 1
    assert "blocker: column public.log.order_id: An earlier run" in online.stderr
    locking = adopt(db, check=False)
    assert locking.returncode == 1 and "An online run has begun" in locking.stderr


@pytest.mark.slow
def test_busy_tables_are_swapped_in_parts_and_a_stop_between_them_can_only_be_finished(db):
    db.sql(
        f"""{SCHEMA}; DROP VIEW order_sizes;
        CREATE FUNCTION busy() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
            IF current_query() ~ 'swap_twins[(]''[{{][a-z.]+,'
                AND current_setting('test.busy', true) = 'on'
            THEN
                RAISE lock_not_available;
            ELSIF current_query() ~ 'swap_twins[(]''[{{]public.orders}}' THEN
                PERFORM pg_terminate_backend(pg_backend_pid());
            END IF;
        END$$;
        CREATE EVENT TRIGGER busy ON ddl_command_end EXECUTE FUNCTION busy()"""
    )
    expected = after_locking_run(db)
    result = adopt(db, "--online", check=False, env={"PGOPTIONS": "-c test.busy=on"})
    assert "smaller swaps" in result.stdout and result.stdout.endswith("swap table public.orders\n")

    half_swapped = copy_of(db)
    assert half_swapped.value("INSERT INTO orders DEFAULT VALUES RETURNING id") == 501
    half_swapped.sql("INSERT INTO items (order_id) VALUES (501); DELETE FROM orders WHERE id > 1")
    assert half_swapped.value("SELECT count(*) FROM items") == 1

    refused = adopt(db, "--abort", check=False)
    assert refused.returncode == 1 and "cannot be undone" in refused.stderr
    db.sql("ALTER EVENT TRIGGER busy DISABLE")
    adopt(db, "--online")
    db.sql("ALTER EVENT TRIGGER busy ENABLE")
    assert_same(contents(db), expected)


@pytest.mark.slow
@pytest.mark.parametrize("migration", ["SELECT", "ALTER INDEX orders_pkey RENAME TO orders_key"])
def test_a_stop_between_swaps_keeps_the_keys_and_the_index_that_is_referred_to(db, migration):
    # So many views make it swap in parts. details.id has a sequence, but takes orders' values.
    views = ";".join(f"CREATE VIEW v{number} AS SELECT id FROM details" for number in range(100))
    db.sql(
        f"""
        CREATE TABLE orders (id serial PRIMARY KEY);
        CREATE TABLE details (id serial PRIMARY KEY REFERENCES orders);
        {views};
        CREATE FUNCTION halt() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
            IF current_query() ~ 'swap_twins[(]''[{{]public.orders}}'
                AND current_setting('test.halt', true) = 'on' THEN RAISE 'halted'; END IF;
        END$$;
        CREATE EVENT TRIGGER halt ON ddl_command_end EXECUTE FUNCTION halt()
        """
    )
    model = copy_of(db)
    result = adopt(db, "--online", check=False, env={"PGOPTIONS": "-c test.halt=on"})
    assert "halted" in result.stderr and "swap table public.details" in result.stdout
    for each in (db, model):
        each.sql(migration)
    adopt(db, "--online")
    assert_same(contents(db), after_locking_run(model))


def test_a_trigger_that_skips_a_row_stops_the_fill_until_it_is_disabled(db):
    db.sql(
        f"""{SHOP.format(rows=10)};
        CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER skip BEFORE UPDATE ON orders FOR EACH ROW WHEN (OLD.note = '7')
            EXECUTE FUNCTION skip();
        ALTER TABLE orders ENABLE ALWAYS TRIGGER skip"""
    )
    result = adopt(db, "--online", check=False)
    assert result.returncode == 2
    assert "a trigger keeps the fill from updating rows of table public.orders" in result.stderr
    db.sql("ALTER TABLE orders DISABLE TRIGGER skip")
    adopt(db, "--online")
    assert db.sql("SELECT pg_typeof(id)::text, id FROM orders WHERE note = '7'") == [("bigint", 7)]
