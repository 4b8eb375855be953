"""Which syncs a call is spared, and that a stuck client holds up no one's renewal."""

import contextlib
import errno
import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import wait_until
from harness.disk import Disk, Operation
from harness.fleet import status
from harness.lag import Lag
from harness.ledger import INSERT, SELECT, Client, time_ms
from harness.load import LOST, Load
from harness.slow_disk import SlowDisk
from steps import (
    YEAR,
    add_database,
    kill_backend,
    outlive_horizon,
    refusal,
    state_rows,
    stores,
    wait_until_waiting,
)

ADD_ORDER = """
    CREATE FUNCTION add_order() RETURNS bigint LANGUAGE sql
        AS 'INSERT INTO orders DEFAULT VALUES RETURNING id';
    CREATE FUNCTION new_id() RETURNS bigint LANGUAGE plpgsql
        AS 'BEGIN RETURN snowflake_nextval(); END'"""


def pids(server, backend_type):
    query = "SELECT pid FROM pg_stat_activity WHERE backend_type = %s"
    return [pid for (pid,) in server.sql(query, [backend_type])]


class Wal:
    """A server with a margin of 600 s, on which only a caller can flush the WAL."""

    def __init__(self, shop, client):
        self.shop, self.client = shop, client
        [self.writer] = wait_until(lambda: pids(shop.server, "walwriter"))
        os.kill(self.writer, signal.SIGSTOP)

    def flushes(self, query):
        position = "SELECT pg_current_wal_flush_lsn()"
        before = self.client.execute(position).fetchone()
        self.client.take(query)
        return self.client.execute(position).fetchone() != before

    def crash(self):
        """Returns the horizon that was on disk."""
        kill_backend(self.shop.server, self.writer)
        [(_, last_ts)] = state_rows(self.shop)
        return last_ts


@pytest.fixture
def wal(new_shop, ledger):
    shop = new_shop(
        {"snowflake.safety_margin": "10min", "autovacuum": "off", "checkpoint_timeout": "1d"}
    )
    shop.sql(ADD_ORDER)
    with Client(shop, ledger) as client:
        client.take(INSERT)
        wal = Wal(shop, client)
        yield wal
        with contextlib.suppress(ProcessLookupError):
            os.kill(wal.writer, signal.SIGCONT)


@pytest.mark.every_version
def test_the_wal_is_flushed_only_when_an_id_passes_the_horizon_on_disk(wal, ledger):
    [(_, first_horizon)] = state_rows(wal.shop)
    wal.shop.server.clock.step(400)
    assert not wal.flushes(SELECT)
    assert state_rows(wal.shop)[0][1] > first_horizon

    # No renewal is due, so only the horizon on disk can close the hot path.
    wal.shop.server.clock.step(250)
    assert wal.flushes(SELECT)
    assert wal.crash() >= ledger.last_ms > first_horizon


@pytest.mark.every_version
def test_an_insert_inside_a_function_is_spared_the_flush(wal):
    wal.client.execute("SET synchronous_commit = off")
    wal.shop.server.clock.step(700)
    assert not wal.flushes("SELECT add_order()")


@pytest.mark.parametrize(
    "failure", ["", "RETURNING 1 / (id - id) INTO stored"], ids=["ok", "error"]
)
def test_a_selected_id_does_not_slip_through_after_an_insert(wal, failure):
    """The function's first ID has opened the hot path for it, in the same statement."""
    wal.client.execute(
        f"""CREATE FUNCTION mixed() RETURNS bigint LANGUAGE plpgsql AS $$
            DECLARE stored bigint;
            BEGIN
                PERFORM new_id(), pg_advisory_lock(1);
                BEGIN
                    INSERT INTO orders DEFAULT VALUES {failure};
                EXCEPTION WHEN division_by_zero THEN
                END;
                RETURN new_id();
            END $$"""
    )
    with wal.shop.connect() as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        wal.client.execute("BEGIN")
        wal.client.connection.pgconn.send_query(b"SELECT mixed()")
        wait_until_waiting(wal.client, "advisory")
        wal.shop.server.clock.step(700)
    id = int(wal.client.connection.pgconn.get_result().get_value(0, 0))
    assert wal.crash() >= time_ms(id)


def stop_reading(client, setup=""):
    """Asks for an ID such that any message about it overflows the socket, and reads nothing."""
    query = "'SELECT snowflake_nextval() --' || repeat('x', 2000000)"
    client.connection.pgconn.send_query(f"{setup} DO $$ BEGIN EXECUTE {query}; END $$".encode())


@pytest.mark.every_version
def test_an_error_under_the_renewal_lock_holds_up_no_one(shop, ledger):
    other = add_database(shop.server)
    begin = "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM orders; INSERT INTO orders VALUES "
    with Client(shop, ledger) as doomed, shop.connect() as winner:
        doomed.execute(begin + "(1)")
        winner.execute(begin + "(2); COMMIT")
        stop_reading(doomed)  # it fails as it inserts the worker's row
        wait_until_waiting(doomed, "ClientWrite")
        assert "could not serialize" in shop.server.log()
        for database in (other, shop):
            ledger.take(database, f"SET lock_timeout = '20s'; {SELECT}")


@pytest.mark.every_version
def test_a_line_about_the_wait_for_that_lock_holds_up_no_one(shop, disk, ledger, in_background):
    shop.server.configure({"log_lock_waits": "on", "deadlock_timeout": "10ms"})
    ledger.take(shop)
    outlive_horizon(shop)
    with Client(shop, ledger) as renewer, Client(shop, ledger) as deaf:
        with disk.hanging(Operation.SYNC_FILE):
            call = in_background(renewer.take)
            wait_until_waiting(renewer, "SnowflakeStateSync")
            stop_reading(deaf, "SET client_min_messages = log;")
            wait_until(lambda: "still waiting" in shop.server.log())
        call.result(timeout=30)
        outlive_horizon(shop)
        ledger.take(shop, f"SET lock_timeout = '20s'; {SELECT}")


def start_renewer(shop, client, pause_seconds):
    """Issues with pauses until the background worker bridges them."""
    for _ in range(6):
        client.take()
        time.sleep(pause_seconds)
    client.take()
    [pid] = wait_until(lambda: pids(shop.server, "snowflake renewer"))
    return pid


def let_it_look(renewer):
    """Wait until the worker has been through its loop, which ends in a sleep, at least once."""

    def sleeps():
        process = Path(f"/proc/{renewer}/status").read_text()
        return int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", process)[1])

    before = sleeps()
    wait_until(lambda: sleeps() >= before + 3)


def wait_until_it_stops(shop):
    wait_until(lambda: not pids(shop.server, "snowflake renewer"), 30)


@pytest.fixture
def renewed(new_shop):
    return new_shop({"snowflake.background_renewal": "1min"})


@pytest.mark.slow
@pytest.mark.every_version
def test_the_worker_renews_through_a_pause_and_then_rests(renewed, ledger):
    with Client(renewed, ledger) as client:

        def bridges_a_pause():
            client.take()
            time.sleep(0.2)
            return status(renewed).persisted_until.timestamp() * 1000 > ledger.last_ms + 200

        wait_until(bridges_a_pause)
        [renewer] = pids(renewed.server, "snowflake renewer")

        def rests():
            before = status(renewed).persists
            outlive_horizon(renewed)
            let_it_look(renewer)
            return status(renewed).persists == before

        wait_until(rests)
        renewed.server.configure({"snowflake.background_renewal": 0})
        wait_until_it_stops(renewed)
        client.take()


@pytest.mark.slow
def test_the_worker_stores_no_leap(renewed, ledger):
    with Client(renewed, ledger) as client:
        renewer = start_renewer(renewed, client, 0.5)
        # The leap is short enough to pass for a pause.
        renewed.server.configure({"snowflake.max_clock_leap": "10ms"})
        client.take()
        renewed.server.clock.step(0.6)
        leapt_ms = renewed.server.clock.now_ms()
        let_it_look(renewer)
        assert status(renewed).persisted_until.timestamp() * 1000 < leapt_ms
        refusal(renewed, "SF002")


@pytest.mark.slow
def test_a_corrected_leap_in_a_pause_leaves_no_trace(renewed, ledger):
    with Client(renewed, ledger) as client:
        start_renewer(renewed, client, 0.3)
        renewed.server.clock.set(YEAR)
        wait_until_it_stops(renewed)  # it takes the leap for a long pause
        renewed.server.clock.set(0)
        renewed.server.restart("immediate")
    Lag.RIGHT.resume(ledger, renewed)


@pytest.mark.slow
def test_calls_report_the_fault_that_stops_the_worker(renewed, ledger):
    disk = Disk(renewed.server)
    renewed.server.restart()
    with Client(renewed, ledger) as client:
        start_renewer(renewed, client, 0.3)
        with disk.failing(Operation.SYNC_FILE, errno.EIO):
            wait_until_it_stops(renewed)
            outlive_horizon(renewed)
            before = stores(renewed)[0]
            refusal(renewed, "58030")
            assert stores(renewed)[0] == before
        client.take()


@pytest.mark.slow
@pytest.mark.parametrize("function", ["pg_cancel_backend", "pg_terminate_backend"])
def test_calls_go_on_without_the_worker(renewed, ledger, function):
    with Client(renewed, ledger) as client:
        renewed.sql(f"SELECT {function}(%s)", [start_renewer(renewed, client, 0.15)])
        renewed.server.configure({"max_worker_processes": 0})
        for _ in range(2):
            with Load(ledger, renewed) as load:
                load.run(300)
            renewed.server.restart()


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["the_worker", "the_server"])
def test_no_id_repeats_after_a_crash_while_the_worker_renews(renewed, ledger, lag, chance, victim):
    server = renewed.server
    databases = [renewed, add_database(server)]
    with Load(ledger, *databases, allow={LOST}) as load:
        [pid] = wait_until(lambda: pids(server, "snowflake renewer"))
        load.run(chance.randrange(300))
        kill_backend(server, pid) if victim == "the_worker" else server.stop("immediate")
    if not server.running:
        lag.impose(server.clock, ledger)
        server.start()
    lag.resume(ledger, *databases)


@pytest.mark.slow
def test_on_a_slow_disk_the_margin_grows_by_at_most_the_tolerance(new_shop, ledger):
    shop = new_shop({"snowflake.clock_tolerance": "200ms"})

    def lead_after_renewals():
        for _ in range(3):
            outlive_horizon(shop)
            ledger.take(shop)
        return shop.value("SELECT lead_ms FROM snowflake_state")

    ledger.take(shop)
    with SlowDisk(shop.server).syncing_in(0.06):
        assert 100 < lead_after_renewals() <= 300
    wait_until(lambda: lead_after_renewals() <= 100)
