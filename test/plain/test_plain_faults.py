"""The plain SQL edition through the faults that test/faults gives the extension."""

import pytest
from harness import code_block, plain, raises_sqlstate, wait_until
from harness.ledger import INSERT, SELECT, Client, Ledger, time_ms, worker_of
from harness.load import LOST, Load
from harness.plain import OWNER
from steps import HOUR, YEAR, kill_backend, refusal, store_floor, wait_until_waiting

NEXT = "SELECT snowflake_nextval()"
MANY = "SELECT count(snowflake_nextval()) FROM (SELECT generate_series(1, 1000000000)) n"
# Those that another call could wait for.
LOCKS = """SELECT count(*) FROM pg_locks
           WHERE locktype = 'advisory' OR locktype = 'relation' AND mode ~ '^(Share|Excl|AccessE)'
               AND relation::regclass::text ~ 'snowflake'"""


def load_on(ledger, shop, **options):
    return Load(ledger, shop, unstored=[SELECT], **options)


@pytest.mark.parametrize(
    "layout",
    [{}, {"preset": "js53"}, {"worker_bits": 0, "sequence_bits": 2}, {"sequence_bits": 0}],
    ids=str,
)
def test_clients_that_race_get_rising_ids_and_none_twice(empty, layout, in_background):
    """In the narrow layouts, numbers that are drawn in vain spill into the following blocks."""
    plain.install(empty, worker_id=0, **layout)
    count = 10_000 if "sequence_bits" not in layout else 150
    query = f"SELECT array_agg(snowflake_nextval()) FROM generate_series(1, {count})"
    batches = [batch.result() for batch in [in_background(empty.value, query) for _ in range(4)]]
    assert all(batch == sorted(batch) for batch in batches)
    ids = sum(batches, [])
    assert len(set(ids)) == 4 * count
    wrong = """SELECT FROM unnest(%s::bigint[]) id, snowflake_decode(id)
               WHERE worker_id <> 0 OR ts > now()"""
    assert empty.sql(wrong, [ids[::20]]) == []


def test_a_call_that_waited_for_the_lock_does_not_open_its_block_again(shop, in_background):
    with shop.connect(OWNER) as holder, shop.server.clock.frozen():
        with holder.transaction():
            holder.execute("LOCK snowflake_internal.block_lock IN SHARE UPDATE EXCLUSIVE MODE")
            calls = [in_background(shop.value, NEXT) for _ in range(3)]
            wait_until(lambda: shop.value("SELECT count(*) FROM pg_locks WHERE NOT granted") == 3)
        assert sorted(call.result() & 4095 for call in calls) == [0, 1, 2]


@pytest.mark.every_version
def test_a_step_of_the_clock(shop, ledger, lag):
    with Client(shop, ledger) as client:
        client.take(INSERT)
        lag.resume(ledger, client, shop)


def test_the_clock_steps_back_and_forth_under_load(shop, ledger, chance):
    with load_on(ledger, shop) as load:
        for _ in range(6):
            load.run(20)
            shop.server.clock.step(chance.choice([-0.2, -0.05, -0.001, 0.5]))
        load.run(20)


def test_a_refusal_leaves_currval_and_the_floor(shop):
    with shop.connect() as connection:
        [(id,)] = connection.execute(NEXT)
        shop.server.clock.set(-HOUR)
        for _ in range(2):
            with raises_sqlstate("SF001"):
                connection.execute(NEXT)
        assert connection.execute("SELECT snowflake_currval()").fetchone() == (id,)


def test_a_clock_that_stands_still_gives_one_block(shop):
    with shop.server.clock.frozen():
        ids = shop.value("SELECT array_agg(snowflake_nextval()) FROM generate_series(1, 4096)")
        assert "stands still" in refusal(shop, "SF001").message
    assert ids == list(range(ids[0], ids[0] + 4096)) and ids[0] & 4095 == 0
    assert time_ms(shop.value(NEXT)) > time_ms(ids[0])


def test_the_page_ends_the_refusal_after_a_leap(shop):
    shop.server.clock.set(YEAR)
    misdated = shop.value(NEXT)
    shop.server.clock.set(0)
    refusal(shop, "SF001")
    refusal(shop, "55000", "SELECT snowflake_forget_floor()")
    shop.sql("SELECT snowflake_advance(%s)", [misdated])
    refusal(shop, "55000", "SELECT snowflake_forget_floor()")
    shop.psql(code_block("docs/managed.md", "Errors"), OWNER)
    id = shop.value(NEXT)
    assert id < misdated and worker_of(id) == 43


def test_a_mistaken_floor_warns_and_can_be_forgotten_but_no_other(shop, ledger):
    ledger.take(shop)
    advance = "SELECT snowflake_advance(snowflake_min_id(now() + interval '1 year'))"
    assert "will be refused" in shop.run("psql", "-U", OWNER, "-c", advance).stderr
    refusal(shop, "SF001")
    shop.sql("SELECT snowflake_forget_floor()", user=OWNER)
    ledger.take(shop)

    with shop.server.clock.frozen():
        id = shop.value(NEXT)
        shop.sql("SELECT snowflake_forget_floor(), snowflake_advance(1)", user=OWNER)
        assert shop.value(NEXT) == id + 1


@pytest.mark.every_version
def test_a_crash_under_load(shop, ledger, lag):
    with load_on(ledger, shop, allow=[LOST]) as load:
        load.run()
        shop.server.stop("immediate")
    shop.server.start()
    stored = Ledger.of_copy(shop)
    assert load.committed <= stored.ids
    lag.resume(stored, shop)


def test_after_a_crash_in_the_same_millisecond_the_logged_numbers_stay_in_the_block(shop):
    """The sequence comes back up to 32 ahead, which here is in the next worker's block."""
    insert = "INSERT INTO orders SELECT FROM generate_series(1, 4095)"
    with shop.server.clock.frozen(), shop.connect() as victim:
        victim.execute(f"{insert}; CHECKPOINT")
        victim.execute("INSERT INTO orders DEFAULT VALUES")
        kill_backend(shop.server, victim.info.backend_pid)
        assert worker_of(shop.value("SELECT last_value FROM snowflake_internal.last_id")) == 43
        refusal(shop, "SF001")
    Ledger.of_copy(shop).take(shop, INSERT)


def test_a_floor_outlasts_a_crash(shop):
    store_floor(shop, HOUR, OWNER)
    shop.server.restart("immediate")
    refusal(shop, "SF001")


@pytest.mark.every_version
def test_a_failover_goes_on(shop, ledger, lag):
    standby = shop.server.standby()
    with load_on(ledger, shop, allow=[LOST]) as load:
        load.run()
        standby.catch_up(shop.server)
        refusal(shop.on(standby), "25006")
        shop.server.stop("immediate")
    standby.promote()
    lag.resume(Ledger.of_copy(shop.on(standby)), shop.on(standby))


def test_a_read_only_transaction_cannot_issue(shop):
    with shop.server.clock.frozen():
        for _in_a_new_block_and_in_an_open_one in range(2):
            refusal(shop, "25006", f"BEGIN READ ONLY; {NEXT}")
            shop.sql(NEXT)


@pytest.mark.every_version
@pytest.mark.parametrize("place", ["the_same_cluster", "a_new_cluster"])
def test_a_restored_dump_needs_a_worker_id_and_keeps_the_floor(shop, new_server, place):
    target = shop.server if place == "the_same_cluster" else new_server()
    copy = plain.empty_database(target, "copy")
    with shop.server.clock.frozen():
        shop.sql(INSERT)
        shop.run("pg_dump", "-U", OWNER, "-Fc", "-f", shop.server.directory / "dump")
        copy.run("pg_restore", "-U", OWNER, "-1", "-d", "copy", shop.server.directory / "dump")
        # In the same cluster, the clock is still in the block that the dump left open.
        assert "42" in refusal(copy, "SF003").detail
    plain.install(copy, worker_id=None)
    refusal(copy, "SF003")

    copy.sql("SELECT snowflake_set_worker_id(42)", user=OWNER)
    target.clock.set(-HOUR)
    refusal(copy, "SF001")
    target.clock.set(0)
    Ledger.of_copy(copy).take(copy, INSERT)


def test_a_dump_of_the_schema_alone_with_no_owners_or_rights(shop):
    shop.sql(INSERT)
    copy = plain.empty_database(shop.server)
    copy.sql("ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO PUBLIC", user=OWNER)
    copy.psql(shop.run("pg_dump", "--schema-only", "--no-owner", "--no-acl").stdout, OWNER)
    refusal(copy, "SF003")
    shop.sql("CREATE ROLE clerk LOGIN")
    copy.sql("SELECT snowflake_set_worker_id(7)", user=OWNER)
    id = copy.value(NEXT, user="clerk")
    assert copy.value("SELECT worker_id FROM snowflake_decode(%s)", [id], user="clerk") == 7
    with raises_sqlstate("42501"):
        copy.sql("SELECT setval('snowflake_internal.last_id', 1)", user="clerk")


def test_rewriting_the_tables_keeps_the_worker_id(shop, ledger):
    shop.run("vacuumdb", "--full", "--freeze", "--table=snowflake_internal.marks")
    ledger.take(shop)


@pytest.mark.slow
def test_pg_upgrade_goes_on(shop, new_server, ledger):
    """To the same version, which takes the same steps. test/ecosystem goes from 14 to 18."""
    old, new = shop.server, new_server(start=False)
    ledger.take(shop, INSERT)
    old.stop()
    new.run(
        "pg_upgrade",
        *("--old-bindir", old.installation.bindir, "--old-datadir", old.data_directory),
        *("--new-datadir", new.data_directory, "--username=postgres", "--link"),
        *(["--no-sync"] if new.installation.major >= 15 else []),
    )
    new.clock.set(-HOUR)
    refusal(shop.on(new.start()), "SF001")
    new.clock.set(0)
    ledger.take(shop.on(new), INSERT)


def test_an_open_transaction_holds_up_no_other(shop, ledger):
    with Client(shop, ledger) as slow, slow.connection.transaction():
        slow.take(INSERT)
        slow.execute("SELECT snowflake_advance(1); ANALYZE snowflake_internal.marks")
        with shop.server.clock.frozen():
            assert len(shop.sql(f"SET lock_timeout = '10s'; {INSERT}")) == 3


def test_timeouts_at_any_point_leave_no_lock(empty, chance):
    """In this layout, each call takes the lock."""
    narrow = plain.install(empty, sequence_bits=0)
    with narrow.connect() as connection, narrow.connect() as watcher:
        for _ in range(40):
            with raises_sqlstate("57014"):
                connection.execute(f"SET LOCAL statement_timeout = {chance.randint(1, 4)}; {MANY}")
            assert watcher.execute(LOCKS).fetchone() == (0,)
        assert watcher.execute(NEXT).fetchone()


def test_a_call_that_is_cancelled_with_the_lock_in_hand_releases_it(shop, ledger, in_background):
    """A transaction that alters last_id stops the call in the middle of opening a block."""
    with shop.connect(OWNER) as blocker, Client(shop, ledger) as client:
        client.execute("BEGIN; SAVEPOINT before")
        with blocker.transaction():
            blocker.execute("ALTER SEQUENCE snowflake_internal.last_id CACHE 1")
            call = in_background(client.take)
            wait_until_waiting(client, "relation")
            assert shop.value(f"{LOCKS} AND pid = {client.pid}") == 1
            client.connection.cancel()
            with raises_sqlstate("57014"):
                call.result()
        assert shop.value(LOCKS) == 0
        client.execute("ROLLBACK TO before")
        client.take(INSERT)


def test_a_call_that_waits_for_the_clock_holds_no_lock_and_can_be_cancelled(shop, in_background):
    with shop.server.clock.frozen(), Client(shop, Ledger()) as client:
        store_floor(shop, 0.5, OWNER)
        call = in_background(client.take)
        wait_until_waiting(client, "PgSleep")
        assert shop.value(LOCKS) == 0
        client.connection.cancel()
        with raises_sqlstate("57014"):
            call.result()
