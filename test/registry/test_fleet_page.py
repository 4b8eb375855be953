"""docs/fleet.md, run as printed, and worker ids from the host's name."""

import math
import re

from harness import CHECKOUT, code_block, code_blocks, raises_sqlstate, run, wait_until
from harness.fleet import next_worker, status

PAGE = "docs/fleet.md"


def test_joining_the_registry_without_a_restart_and_taking_a_range(etcd, server):
    db = server.create_database(worker_id=None)
    setup, watching = code_blocks(PAGE, "The registry")
    setup, replaced = re.subn(r"'http://[^']*'", f"'{etcd.endpoints}'", setup)
    assert replaced == 1
    db.psql(setup)
    wait_until(lambda: status(db).worker_source == "etcd")
    assert (status(db).state, status(db).worker_id, etcd.keys()) == ("ready", None, {})
    assert next_worker(db) == 0
    assert db.psql(watching).startswith("ready||0|")

    db.run(
        "sh", "-ec", code_block(PAGE, "From a configuration service", "sh"), env={"RANGE": "64-95"}
    )
    wait_until(lambda: next_worker(db) == 64)


def test_the_host_names_hash(new_server):
    server = new_server({"snowflake.worker_source": "hostname", "snowflake.worker_range": "32-63"})
    db = server.create_database(worker_id=None)
    expected = int(run("sh", "-ec", code_block(PAGE, "By host name", "sh")).stdout)
    assert next_worker(db) == expected
    assert (status(db).worker_source, status(db).worker_id) == ("hostname", expected)

    with raises_sqlstate("SF003") as error:
        db.sql("SELECT snowflake_nextval('js53')")
    assert "snowflake.worker_range" in error.hint
    assert next_worker(server.create_database(worker_id=7)) == 7

    server.configure({"snowflake.worker_range": None, "snowflake.layout": "js53"})
    assert next_worker(server.create_database(worker_id=None)) == expected % 16


def test_a_bad_range_is_refused(db):
    with db.connect() as connection, raises_sqlstate("22023") as error:
        connection.execute("LOAD 'snowflake'")
        connection.execute("ALTER SYSTEM SET snowflake.worker_range = '63-32'")
    assert '"32-63"' in error.detail


def test_the_odds_of_a_collision():
    rows = re.findall(r"^\| (\d+) \| (\S+)% \| (\S+)% \|$", (CHECKOUT / PAGE).read_text(), re.M)
    assert rows
    for hosts, *odds in rows:
        distinct = [math.perm(ids, int(hosts)) / ids ** int(hosts) for ids in (32, 1024)]
        assert odds == [f"{100 * (1 - chance):.1f}" for chance in distinct]


def test_a_stateful_sets_ordinal():
    command = code_block(PAGE, "From a StatefulSet's ordinal", "sh").strip()
    assert (
        run(
            "sh", "-ec", f"postgres() {{ echo $2; }}; {command}", env={"HOSTNAME": "my-db-11"}
        ).stdout
        == "snowflake.worker_id=43\n"
    )
