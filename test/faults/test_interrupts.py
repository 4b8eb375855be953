"""A cancel or a termination in each wait, and in the middle of a renewal."""

import contextlib
import errno

import pytest
from harness import raises_sqlstate
from harness.disk import Operation
from harness.fleet import status
from harness.ledger import Client
from harness.load import Load
from steps import add_database, outlive_horizon, wait_until_waiting

SIGNALS = {
    "pg_cancel_backend": "canceling statement due to user request",
    "pg_terminate_backend": "terminating connection due to administrator command",
}


class Scene:
    """Each method leads the victim into one wait, and keeps it there for a `with` block."""

    def __init__(self, shop, disk, ledger, in_background):
        self.shop, self.disk, self.in_background = shop, disk, in_background
        self.victim, self.bystander = Client(shop, ledger), Client(shop, ledger)

    def start_victim(self, event, *query):
        self.victims_call = self.in_background(self.victim.take, *query)
        wait_until_waiting(self.victim, event)

    def start_bystander(self, event):
        self.bystanders_call = self.in_background(self.bystander.take)
        if event:
            wait_until_waiting(self.bystander, event)

    @contextlib.contextmanager
    def table_locked(self):
        with self.shop.connect(autocommit=False) as locker:
            locker.execute("LOCK snowflake_state")
            yield

    @contextlib.contextmanager
    def spent_millisecond(self):
        self.start_victim("SnowflakeSequence", "SELECT count(*) FROM snowflake_reserve(1000000000)")
        self.start_bystander(None)
        yield

    @contextlib.contextmanager
    def clock(self):
        self.shop.server.clock.set(-55)
        self.start_victim("SnowflakeClock")
        self.start_bystander("SnowflakeClock")
        yield
        self.shop.server.clock.set(0)

    @contextlib.contextmanager
    def table_lock(self):
        with self.table_locked():
            self.start_victim("relation")
            self.start_bystander("relation")
            yield

    @contextlib.contextmanager
    def renewal_lock(self):
        with self.disk.hanging(Operation.SYNC_FILE):
            self.start_bystander("SnowflakeStateSync")
            self.start_victim("advisory")
            yield

    @contextlib.contextmanager
    def sync(self):
        with self.disk.hanging(Operation.SYNC_FILE):
            self.start_victim("SnowflakeStateSync")
            self.start_bystander("advisory")
            yield

    @contextlib.contextmanager
    def between_file_and_table(self):
        with contextlib.ExitStack() as stack:
            with self.disk.hanging(Operation.SYNC_FILE):
                self.start_victim("SnowflakeStateSync")
                stack.enter_context(self.table_locked())
            wait_until_waiting(self.victim, "relation")
            self.start_bystander("relation")
            yield


@pytest.mark.parametrize("function", SIGNALS)
@pytest.mark.parametrize(
    "wait",
    ["spent_millisecond", "clock", "table_lock", "renewal_lock", "sync", "between_file_and_table"],
)
def test_an_interrupt_leaves_no_one_stuck(shop, disk, ledger, lag, in_background, wait, function):
    ledger.take(shop)
    outlive_horizon(shop)
    scene = Scene(shop, disk, ledger, in_background)
    with scene.victim as victim, scene.bystander as bystander:
        with getattr(scene, wait)():
            shop.sql(f"SELECT {function}(%s)", [victim.pid])
            if wait != "sync":  # only the kernel can end that one
                scene.victims_call.exception(timeout=30)
        assert SIGNALS[function] in str(scene.victims_call.exception(timeout=30))
        scene.bystanders_call.result(timeout=30)

        outlive_horizon(shop)
        survivors = [victim, bystander] if function == "pg_cancel_backend" else [bystander]
        lag.resume(ledger, *survivors)
        assert not shop.sql("SELECT FROM pg_locks WHERE locktype = 'advisory'")


def test_an_error_that_is_caught_releases_the_renewal_lock(shop, disk, ledger):
    with Client(shop, ledger) as client:
        client.execute("BEGIN")
        with disk.failing(Operation.WRITE, errno.ENOSPC):
            client.execute(
                "DO $$ BEGIN PERFORM snowflake_nextval(); ASSERT false;"
                " EXCEPTION WHEN disk_full THEN END $$"
            )
        ledger.take(shop, "SET lock_timeout = '30s'; SELECT snowflake_nextval()")
        client.take()


def test_cancels_at_random_moments_under_load(new_shop, ledger, chance):
    shop = new_shop({"snowflake.safety_margin": "2ms"})  # so that most calls renew
    with Client(shop, ledger) as victim, Load(ledger, shop) as load:
        for _ in range(40):
            with raises_sqlstate("57014"):
                victim.execute(
                    f"SET LOCAL statement_timeout = {chance.randrange(1, 10)};"
                    "SELECT count(snowflake_nextval()) FROM (SELECT generate_series(1, 1e9)) g"
                )
        load.run()
        victim.take()


def test_others_carry_on_during_a_renewal_ahead_of_need(shop, disk, ledger, in_background):
    shop.server.configure({"snowflake.safety_margin": "10min"})
    ledger.take(shop)
    shop.server.clock.step(400)
    with Client(shop, ledger) as renewer:
        with disk.hanging(Operation.SYNC_FILE):
            call = in_background(renewer.take)
            wait_until_waiting(renewer, "SnowflakeStateSync")
            with Load(ledger, shop) as load:
                load.run(50)
            assert status(shop).state == "ready"
        call.result()
    assert status(shop).persists == 2


def test_a_locked_state_table_stops_no_other_database(shop, ledger, in_background):
    other = add_database(shop.server)
    with Client(shop, ledger) as blocked:
        with shop.connect(autocommit=False) as locker:
            locker.execute("LOCK snowflake_state")
            call = in_background(blocked.take)
            wait_until_waiting(blocked, "relation")
            with Load(ledger, other) as load:
                load.run(300)
        call.result()
