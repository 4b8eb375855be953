"""Steps that the tests on real servers share."""

import os
import re
import shutil
import signal

from harness import raises_sqlstate, wait_until
from harness.fleet import status
from harness.ledger import CREATE_ORDERS, Ledger

HOUR = 3600
YEAR = 365 * 24 * HOUR


def add_database(server, name=None, worker_id=None, owner="postgres"):
    """Another database with the table `orders`. By default it shares the server's worker id."""
    database = server.create_database(name, worker_id=worker_id, owner=owner)
    database.sql(CREATE_ORDERS, user=owner)
    return database


def refusal(database, sqlstate, query="SELECT snowflake_nextval()"):
    """Asserts that a new connection is refused, and gives the error's texts."""
    with raises_sqlstate(sqlstate) as error:
        database.sql(query)
    return error


def state_file(server, worker_id=42):
    return server.data_directory / "snowflake" / str(worker_id)


def state_rows(database):
    return database.sql("SELECT worker_id, last_ts FROM snowflake_state ORDER BY 1, 2")


def stores(database):
    """All that is stored, to show that something left it alone."""
    files = state_file(database.server).parent.glob("*")
    return state_rows(database), {path.name: path.read_bytes() for path in files}


def outlive_horizon(database):
    """Wait until the next ID cannot be had without a renewal."""
    until_ms = status(database).persisted_until.timestamp() * 1000
    wait_until(lambda: database.server.clock.now_ms() > until_ms + 1)


def store_floor(database, seconds_ahead, user="postgres"):
    database.sql(
        "SELECT snowflake_advance(snowflake_min_id(now() + make_interval(secs => %s)))",
        [seconds_ahead],
        user,
    )


def wait_event(name, server):
    """Before 17, all of an extension's waits have one name."""
    return "Extension" if name.startswith("Snowflake") and server.installation.major < 17 else name


def wait_until_waiting(client, event):
    server = client.database.server
    query = "SELECT FROM pg_stat_activity WHERE pid = %s AND wait_event = %s"
    with server.connect() as watcher:
        wait_until(lambda: watcher.execute(query, [client.pid, wait_event(event, server)]).rowcount)


def kill_backend(server, pid):
    """The postmaster answers with crash recovery, in new shared memory."""
    crashes = server.log().count("reinitializing")
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: server.log().count("reinitializing") > crashes)
    server.wait_until_ready()


def resume_on_table_alone(database, lag):
    """As in a copy of the database: after a crash, and with no state file."""
    database.server.stop("immediate")
    shutil.rmtree(state_file(database.server).parent)
    database.server.start()
    lag.resume(Ledger.of_copy(database), database)


def log_lines(server, pattern):
    return re.findall(f"LOG: +({pattern}.*)", server.log())
