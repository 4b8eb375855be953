"""The set-up of docs/failover.md, with a real pgBackRest."""

import shlex

import pytest
from harness import code_blocks, raises_sqlstate, scratch_directory, wait_until
from harness.ledger import worker_of
from harness.process import give_to_server_user, server_user

INSERT = "INSERT INTO orders SELECT FROM generate_series(1, 5000) RETURNING id"
INCLUDE, HOSTS_FILE = code_blocks("docs/failover.md", "pgBackRest", "conf")


def give_worker_id(server, worker_id):
    (server.directory / "snowflake.conf").write_text(HOSTS_FILE.replace("42", str(worker_id)))


@pytest.fixture
def pgbackrest():
    """The command, with a repository and a configuration of its own."""
    folder = scratch_directory()
    (folder / "conf").write_text(
        f"[global]\nrepo1-path={folder}\nlock-path={folder}\nlog-path={folder}\n"
        f"spool-path={folder}/spool\ncompress-type=none\nstart-fast=y\n"
    )
    give_to_server_user(folder)
    return ["pgbackrest", f"--config={folder / 'conf'}", "--stanza=shop"]


@pytest.fixture
def original(new_server, pgbackrest):
    """A server that has issued IDs, and then been backed up."""
    server = new_server({"archive_mode": "on"}, start=False)
    data = f"--pg1-path={server.data_directory}"
    server.configure({"archive_command": shlex.join([*pgbackrest, data, "archive-push", "%p"])})
    with open(server.data_directory / "postgresql.conf", "a") as configuration:
        configuration.write(INCLUDE)
    give_worker_id(server, 42)
    server.start().sql("CREATE EXTENSION snowflake")
    server.sql("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval())")
    server.sql(INSERT)

    address = (data, f"--pg1-socket-path={server.host}", "--pg1-user=postgres")
    for action in ("stanza-create", "backup"):
        server.run(*pgbackrest, *address, action, **server_user())
    return server


@pytest.fixture
def restore(new_server, pgbackrest, original):
    """Restores the backup on another host, which has this worker id, and waits for promotion."""

    def on_host_with(worker_id, *options):
        copy = new_server(start=False)
        data = f"--pg1-path={copy.data_directory}"
        options = (data, "--delta", "--archive-mode=off", *options)
        copy.run(*pgbackrest, *options, "restore", **server_user())
        give_worker_id(copy, worker_id)
        copy.start()
        wait_until(lambda: not copy.value("SELECT pg_is_in_recovery()"))
        return copy

    return on_host_with


def test_a_restored_copy_issues_at_once_beside_its_original(original, restore):
    copy = restore(43)
    assert copy.value("SELECT count(*) FROM orders") == 5000
    copy.value("SET statement_timeout = '2s'; SELECT snowflake_nextval()")

    ours = {id for (id,) in original.sql(INSERT)}
    theirs = {id for (id,) in copy.sql(INSERT)}
    assert ({*map(worker_of, ours)}, {*map(worker_of, theirs)}) == ({42}, {43})


def test_a_copy_with_its_originals_id_refuses_until_it_is_accepted(original, restore):
    copy = restore(42)
    with raises_sqlstate("SF003"):
        copy.sql(INSERT)

    [(highest,)] = original.sql("SELECT max(id) FROM orders")
    original.stop()
    copy.sql("SELECT snowflake_accept_copy()")
    assert min(copy.sql(INSERT))[0] > highest


def test_by_default_only_a_restore_to_a_target_is_refused(original, restore):
    at_target = restore(42, "--type=immediate", "--target-action=promote")
    in_full = restore(42)
    for copy in (at_target, in_full):
        copy.sql("ALTER SYSTEM SET snowflake.on_copy = auto")
        copy.reload()
    with raises_sqlstate("SF003"):
        at_target.sql(INSERT)
    original.stop()
    assert in_full.sql(INSERT)
