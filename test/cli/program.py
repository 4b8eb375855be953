"""What the tests of pg_snowflake share."""

import contextlib
import difflib
import os
import re
import subprocess

from harness import wait_until

SHOP = """
    CREATE TABLE orders (id serial PRIMARY KEY, note text);
    CREATE TABLE items (order_id int NOT NULL REFERENCES orders ON DELETE CASCADE, product text);
    CREATE INDEX ON items (order_id);
    CREATE VIEW order_sizes AS SELECT order_id, count(*) FROM items GROUP BY order_id;
    INSERT INTO orders (note) SELECT n FROM generate_series(1, {rows}) n;
    INSERT INTO items SELECT id, note FROM orders
"""


def create_role(db, name):
    """Roles outlive a test's database, so it may be there already."""
    if not db.sql("SELECT FROM pg_roles WHERE rolname = %s", [name]):
        db.sql(f"CREATE ROLE {name} LOGIN")


def adopt(db, *arguments, **options):
    return db.run("pg_snowflake", "adopt", *arguments, **options)


@contextlib.contextmanager
def started(db, *arguments):
    """A run that goes on while the test reads its output."""
    with subprocess.Popen(
        ["pg_snowflake", "adopt", *arguments],
        env={**os.environ, **db.server.env, "PGDATABASE": db.name},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, pattern):
    seen = []
    for line in process.stdout:
        if re.search(pattern, line):
            return line
        seen.append(line)
    raise AssertionError(f"the run ended without {pattern!r}:\n{''.join(seen)}")


def finish(process):
    output = process.stdout.read()
    assert process.wait() == 0, output
    return output


def dump(db):
    """The schema, less the random key that newer versions of pg_dump print."""
    return re.sub(r"(?m)^\\(un)?restrict .*\n", "", db.run("pg_dump", "--schema-only").stdout)


def contents(db):
    """The schema and the rows."""
    lines = dump(db).splitlines()
    with db.connect() as connection:
        tables = "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND oid >= 16384"
        for (table,) in sorted(connection.execute(tables)):
            if "snowflake_state" not in table:
                rows = connection.execute(f"SELECT ROW(t.*)::text FROM ONLY {table} t")
                lines += sorted(row for (row,) in rows)
    return lines


def assert_same(actual, expected):
    assert actual == expected, "\n".join(difflib.unified_diff(expected, actual, lineterm=""))


def assert_sound(db):
    """amcheck finds every heap and B-tree whole, and nothing is left of the run."""
    options = ["--heapallindexed", "--exclude-schema=pg_catalog"]
    if not db.value("SELECT pg_is_in_recovery()"):
        options.append("--install-missing=public")
    db.run("pg_amcheck", *options, "--exclude-schema=information_schema", db.name)
    assert_no_trace(db)


def assert_no_trace(db):
    assert db.sql("SELECT relname FROM pg_class WHERE relrewrite <> 0") == []
    assert db.sql("SELECT FROM pg_namespace WHERE nspname = 'pg_snowflake'") == []
    assert db.sql("SELECT tgname FROM pg_trigger WHERE tgname LIKE ' snowflake%'") == []


def copy_of(db):
    worker_id = db.value("SHOW snowflake.worker_id")
    return db.server.create_database(worker_id=int(worker_id), extension=False, template=db.name)


def after_locking_run(db, *arguments):
    copy = copy_of(db)
    adopt(copy, *arguments)
    result = contents(copy)
    db.server.sql(f"DROP DATABASE {copy.name} WITH (FORCE)")
    return result


def check_like_locking_run(db, *arguments):
    """Adopt online, which must keep the tables' OIDs and end as the locking run does."""
    tables = "SELECT oid FROM pg_class WHERE relkind = 'r' ORDER BY oid"
    expected, before = after_locking_run(db, *arguments), db.sql(tables)
    result = adopt(db, "--online", *arguments)
    assert_same(contents(db), expected)
    assert db.sql(tables) == before
    assert "planning again" not in result.stdout
    assert_sound(db)
    return result


def stop_before(db, action, user="postgres"):
    """Carries out the steps of a run up to the first with this action. Returns the others."""
    plan = """SELECT action::text, command FROM snowflake_internal.online_instructions(
        snowflake_internal.new_request(), false) WHERE kind = 'step'"""
    with db.connect(user) as connection:
        steps = connection.execute(plan).fetchall()
        connection.execute("SET lock_timeout = 500")
        while steps[0][0] != action:
            run_step(connection, steps.pop(0))
    return steps


def run_step(connection, step):
    action, command = step
    if action in ("copy", "catch_up"):
        wait_until(lambda: connection.execute(command.replace("$1", "1000")).fetchone()[1] == 1)
    else:
        connection.execute(command)
