"""An online run that finds the disk full."""

import errno

import pytest
from harness import raises_sqlstate
from harness.disk import Disk, Operation
from program import (
    SHOP,
    adopt,
    after_locking_run,
    assert_no_trace,
    assert_same,
    assert_sound,
    contents,
    run_step,
    stop_before,
)

pytestmark = pytest.mark.slow


def files(db):
    """The files of users' relations that take up room. A dropped one is emptied at once."""
    oid = db.value("SELECT oid FROM pg_database WHERE datname = current_database()")
    folder = db.server.data_directory / "base" / str(oid)
    taken = [path.name for path in folder.iterdir() if path.name.isdigit() and path.stat().st_size]
    return {name for name in taken if int(name) >= 16384}


@pytest.mark.parametrize("action", ["copy", "index", "swap"])
def test_the_run_can_be_aborted_on_a_full_disk_or_go_on_once_there_is_room(new_server, action):
    server = new_server({"autovacuum": "off"}, start=False)
    disk = Disk(server)
    db = server.start().create_database()
    db.sql(SHOP.format(rows=8000))
    before, expected, own_files = contents(db), after_locking_run(db), files(db)

    def fill_the_disk():
        step = stop_before(db, action)[0]
        if action == "copy":
            assert db.value("SELECT done FROM snowflake_internal.copy_rows('orders', 0)") < 1
        taken = files(db)
        with disk.failing(Operation.GROW_TABLE, errno.ENOSPC):
            with db.connect() as connection, raises_sqlstate("53100"):
                connection.execute("SET lock_timeout = 500")
                run_step(connection, step)
            result = adopt(db, "--online", check=False)
        assert result.returncode == 2 and "No space left on device" in result.stderr, result.stderr
        assert "The same command goes on" in result.stderr
        assert files(db) == taken > own_files
        assert_same(contents(db), before)

    fill_the_disk()
    with disk.failing(Operation.GROW_TABLE, errno.ENOSPC):
        adopt(db, "--abort")
    assert files(db) == own_files
    assert_no_trace(db)

    fill_the_disk()
    output = adopt(db, "--online").stdout
    assert "begin a copy of table public.orders" not in output
    assert_same(contents(db), expected)
    assert_sound(db)
