"""What the tests of pg_snowflake share."""

import contextlib
import difflib
import os
import re
import subprocess

SHOP = """
    CREATE TABLE orders (id serial PRIMARY KEY, note text);
    CREATE TABLE items (order_id int NOT NULL REFERENCES orders ON DELETE CASCADE, product text);
    CREATE INDEX ON items (order_id);
    CREATE VIEW order_sizes AS SELECT order_id, count(*) FROM items GROUP BY order_id;
    INSERT INTO orders (note) SELECT n FROM generate_series(1, {rows}) n;
    INSERT INTO items SELECT id, note FROM orders
"""


# How the server logs that a statement reads a whole table.
SCAN = (
    r'DEBUG:  ((?:verifying table|validating foreign key|building index "(?!pg_toast))[^\n]*)'
    r".*?STATEMENT: ([^\n]*)"
)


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
    """The schema and the rows, whatever the order of each table's columns."""

    def sort_columns(table):
        return table[1] + "\n".join(sorted(table[2].replace(",\n", "\n").split("\n"))) + "\n)"

    schema = re.sub(r"(?ms)^(CREATE TABLE [^\n]* \(\n)(.*?)\n\)", sort_columns, dump(db))
    schema = re.sub(
        r"(?m)^(ALTER PUBLICATION .*? \(|CREATE STATISTICS .* ON )(.*?)(?=\)| FROM )",
        lambda listed: listed[1] + ", ".join(sorted(listed[2].split(", "))),
        schema,
    )
    lines = schema.splitlines()
    with db.connect() as connection:
        tables = "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND oid >= 16384"
        for (table,) in sorted(connection.execute(tables)):
            if "snowflake_state" not in table:
                rows = connection.execute(f"SELECT to_jsonb(t.*)::text FROM {table} t")
                lines += sorted(row for (row,) in rows)
    return lines


def assert_same(actual, expected):
    """pg_dump prints columns' settings, grants and comments in the order of the columns."""
    difference = difflib.unified_diff(expected, actual, lineterm="")
    assert sorted(actual) == sorted(expected), "\n".join(difference)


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
    """Adopt online, which must read no table under a lock, and end as the locking run does."""
    files = "SELECT oid, relfilenode FROM pg_class WHERE relkind = 'r' ORDER BY oid"
    expected, before = after_locking_run(db, *arguments), db.sql(files)
    logged = len(db.server.log())
    debug = {"PGOPTIONS": "-c log_min_messages=debug1 -c log_min_error_statement=debug1"}
    result = adopt(db, "--online", *arguments, env=debug)
    scans = re.findall(SCAN, db.server.log()[logged:], re.DOTALL)
    assert scans and [scan for scan, statement in scans if "lock_timeout" in statement] == []
    assert_same(contents(db), expected)
    assert db.sql(files) == before
    assert "planning again" not in result.stdout
    return result
