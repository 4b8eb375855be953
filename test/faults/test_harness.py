"""The other tests prove nothing unless the harness does what it says."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import CHECKOUT, raises_sqlstate, wait_until


def test_the_clock_steps_while_the_server_runs(server):
    with server.connect() as connection:
        for offset in (-3600, 86400 * 365, -0.5, 0):
            server.clock.set(offset)
            before = time.time()
            [(now,)] = connection.execute("SELECT date_part('epoch', clock_timestamp())")
            assert before - 0.001 <= now - offset <= time.time() + 0.001


def test_a_reload_reaches_open_connections(server):
    with server.connect() as connection:
        server.configure({"work_mem": "7MB"})
        assert connection.execute("SHOW work_mem").fetchone() == ("7MB",)


def test_a_standby_follows_until_it_is_promoted(server):
    standby = server.standby()
    server.sql("CREATE TABLE t AS SELECT 1 AS n")
    standby.catch_up(server)
    with raises_sqlstate("25006"):
        standby.sql("INSERT INTO t VALUES (2)")
    standby.promote()
    standby.restart("immediate")
    assert standby.value("INSERT INTO t SELECT n + 1 FROM t RETURNING n") == 2


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_server_outlives_its_test_process(installation, ending):
    program = (
        "import harness, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "server = harness.Server().init().start();"
        "print(server.pid, server.directory, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], cwd=CHECKOUT / "test", **pipes) as child:
        pid, directory = child.stdout.readline().split()
        assert Path(f"/proc/{pid}/cmdline").read_bytes()
        child.send_signal(ending)
        child.wait()
    wait_until(lambda: not os.path.exists(directory))
    assert not os.path.exists(f"/proc/{pid}") or not Path(f"/proc/{pid}/cmdline").read_bytes()
