"""A disk that fails, and state files that are damaged or out of reach."""

import contextlib
import errno
import os
import random

import psycopg
import pytest
from harness.disk import Operation
from harness.fleet import status
from harness.lag import Lag
from harness.ledger import INSERT, Client
from harness.load import Load
from steps import (
    add_database,
    kill_backend,
    outlive_horizon,
    refusal,
    state_file,
    state_rows,
    wait_until_waiting,
)

pytestmark = pytest.mark.slow

RECORD_OFFSETS = (0, 4096)

# The operation, its errno, the SQLSTATE, and what the message says could not be done.
FAILURES = {
    "full": (Operation.WRITE, errno.ENOSPC, "53100", "write"),
    "torn_write": (Operation.SECOND_HALF_OF_WRITE, errno.EIO, "58030", "write"),
    "failed_sync": (Operation.SYNC_FILE, errno.EIO, "58030", "sync"),
    "failed_folder_sync": (Operation.SYNC_FOLDER, errno.EIO, "58030", "sync the directory of"),
}


def tear(contents, *offsets):
    """As a write does that stops after the new time, and before its checksum."""
    torn = bytearray(contents)
    for offset in offsets:
        torn[offset + 8] ^= 0x55
    return bytes(torn)


DAMAGE = {
    "empty": lambda contents: b"",
    "cut_short": lambda contents: contents[:20],
    "torn": lambda contents: tear(contents, *RECORD_OFFSETS),
    "zeroed": lambda contents: bytes(len(contents)),
    "garbled": lambda contents: random.Random(1).randbytes(len(contents)),
}


@contextlib.contextmanager
def with_mode(path, mode):
    before = path.stat().st_mode
    path.chmod(mode)
    try:
        yield
    finally:
        path.chmod(before)


@contextlib.contextmanager
def with_contents(path, change):
    before = path.read_bytes()
    path.write_bytes(change(before))
    yield
    path.write_bytes(before)


def assert_refuses(shop, sqlstate, message):
    rows = state_rows(shop)
    for _ in range(2):  # a sync that failed is not taken for done at the second try
        assert refusal(shop, sqlstate).message == message
    assert state_rows(shop) == rows
    assert status(shop).state == "refusing" and message in status(shop).detail


def check_fault(shop, ledger, lag, fault, sqlstate, message, *, hides_the_floor):
    """The fault comes and goes on a running server. Then it comes again, and outlasts a crash."""
    unused = add_database(shop.server)
    ledger.take(shop)
    outlive_horizon(shop)
    with fault():
        assert_refuses(shop, sqlstate, message)
    lag.resume(ledger, shop)
    assert status(shop).state == "ready"

    outlive_horizon(shop)
    with fault():
        refusal(shop, sqlstate)
        shop.server.restart("immediate")
        lag.impose(shop.server.clock, ledger)
        refusal(unused, "SF001" if lag is Lag.HOUR and not hides_the_floor else sqlstate)
    lag.resume(ledger, unused, shop)


@pytest.mark.parametrize("failure", ["full", "torn_write", "failed_sync"])
def test_a_failing_disk(shop, disk, ledger, lag, failure):
    operation, error_number, sqlstate, verb = FAILURES[failure]
    message = f'could not {verb} file "snowflake/42": {os.strerror(error_number)}'

    def fault():
        return disk.failing(operation, error_number)

    check_fault(shop, ledger, lag, fault, sqlstate, message, hides_the_floor=False)


# The sync of the folder that makes the state file durable does the same for the note.
@pytest.mark.parametrize(
    "file, failure",
    [("42", failure) for failure in FAILURES]
    + [("owners", failure) for failure in FAILURES if failure != "failed_folder_sync"],
)
def test_a_disk_that_fails_as_a_file_is_first_made(shop, disk, ledger, failure, file):
    operation, error_number, sqlstate, verb = FAILURES[failure]
    if file != "owners":
        add_database(shop.server)  # which notes the worker id
    with disk.failing(operation, error_number):
        message = f'could not {verb} file "snowflake/{file}": {os.strerror(error_number)}'
        assert_refuses(shop, sqlstate, message)
        shop.server.restart("immediate")
    ledger.take(shop)
    assert sorted(os.listdir(state_file(shop.server).parent)) == ["42", "owners"]


@pytest.mark.parametrize("failure", ["full", "failed_sync"])
def test_no_id_passes_the_horizon_while_the_disk_fails_under_load(shop, disk, ledger, failure):
    operation, error_number, sqlstate, _ = FAILURES[failure]
    with Load(ledger, shop, allow={sqlstate}) as load:
        load.run()
        with disk.failing(operation, error_number):
            shop.server.clock.step(10)
            refusal(shop, sqlstate)
            assert ledger.last_ms < shop.server.clock.now_ms() - 9000
        load.run()


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file(shop, ledger, lag, damage):
    def fault():
        return with_contents(state_file(shop.server), DAMAGE[damage])

    message = 'snowflake state file "snowflake/42" is damaged'
    check_fault(shop, ledger, lag, fault, "XX001", message, hides_the_floor=True)


def test_an_unreadable_folder(shop, ledger, lag):
    def fault():
        return with_mode(state_file(shop.server).parent, 0)

    message = 'could not open file "snowflake/42": Permission denied'
    check_fault(shop, ledger, lag, fault, "42501", message, hides_the_floor=True)


def test_a_file_that_cannot_be_written(shop, ledger):
    ledger.take(shop)
    outlive_horizon(shop)
    path = state_file(shop.server)
    with with_mode(path, 0o400), with_mode(path.parent, 0o500):
        assert "Permission denied" in refusal(shop, "42501").message
        assert "Permission denied" in refusal(shop, "42501").message
    ledger.take(shop)


@pytest.mark.parametrize("offset", RECORD_OFFSETS)
def test_one_torn_record_loses_nothing(shop, ledger, lag, offset):
    unused = add_database(shop.server)
    with Load(ledger, shop) as load:
        load.run()
    shop.server.stop("immediate")
    path = state_file(shop.server)
    path.write_bytes(tear(path.read_bytes(), offset))
    shop.server.start()
    lag.resume(ledger, unused)
    first, second = (path.read_bytes()[offset:][:28] for offset in RECORD_OFFSETS)
    assert first == second


def test_a_damaged_file_stops_no_other_worker(shop, ledger):
    other = add_database(shop.server, worker_id=7)
    ledger.take(shop)
    outlive_horizon(shop)
    state_file(shop.server).write_bytes(b"")
    refusal(shop, "XX001")
    ledger.take(other)


@pytest.mark.parametrize("restart", [False, True])
def test_once_a_damaged_file_is_removed_the_table_still_holds(shop, ledger, lag, restart):
    ledger.take(shop, INSERT)
    outlive_horizon(shop)
    state_file(shop.server).write_bytes(b"")
    if restart:
        shop.server.restart()
    refusal(shop, "XX001")
    state_file(shop.server).unlink()
    lag.resume(ledger, shop)
    shop.server.clock.step(10)
    ledger.take(shop)
    assert state_file(shop.server).exists()


@pytest.mark.parametrize("operation", [Operation.SECOND_HALF_OF_WRITE, Operation.SYNC_FILE])
@pytest.mark.parametrize("write", ["first", "later"])
def test_a_crash_in_the_middle_of_a_write(shop, disk, ledger, lag, in_background, write, operation):
    unused = add_database(shop.server)
    ledger.take(shop)
    outlive_horizon(shop)
    with Client(shop, ledger) as client, disk.hanging(operation):
        if write == "first":
            client.execute("SET snowflake.worker_id = 7")
        call = in_background(client.take)
        wait_until_waiting(client, "SnowflakeStateSync")
        kill_backend(shop.server, client.pid)
        assert isinstance(call.exception(), psycopg.OperationalError)
    lag.resume(ledger, unused)
    ledger.take(shop, "SET snowflake.worker_id = 7; SELECT snowflake_nextval()")
