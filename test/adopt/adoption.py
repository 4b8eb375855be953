"""What the tests of snowflake_adopt share."""

import difflib
import re

from harness import raises_sqlstate
from psycopg.rows import namedtuple_row

CALL = "SELECT * FROM public.snowflake_adopt(%s, %s, %s, %s)"

COLUMN_TYPES = """
    SELECT format('%s.%I', attrelid::regclass, attname), atttypid::regtype::text
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    WHERE relkind IN ('r', 'p', 'f') AND attnum > 0 AND c.oid >= 16384
"""


def adopt(connection, table="t", column="id", also=(), dry_run=False):
    cursor = connection.cursor(row_factory=namedtuple_row)
    return cursor.execute(CALL, [table, column, list(also), dry_run]).fetchall()


def adopt_all(connection, **arguments):
    named = ", ".join(f"{name} => %({name})s" for name in arguments)
    cursor = connection.cursor(row_factory=namedtuple_row)
    return cursor.execute(
        f"SELECT * FROM public.snowflake_adopt_all({named})", arguments
    ).fetchall()


def findings(plan, kind):
    return {row.object for row in plan if row.kind == kind}


def create_roles(db, *names):
    """Roles outlive a test's database, so they may be there already."""
    for name in names:
        if not db.sql("SELECT FROM pg_roles WHERE rolname = %s", [name]):
            db.sql(f'CREATE ROLE "{name}" LOGIN')


def dump(db):
    """The schema, less the random key that newer versions of pg_dump print."""
    return re.sub(r"(?m)^\\(un)?restrict .*\n", "", db.run("pg_dump", "--schema-only").stdout)


def without_allowed_changes(schema, sequence):
    """Blot out integer types, the key's default, and the key's own sequence."""
    schema = schema.partition("--\n-- PostgreSQL database dump complete")[0]
    sections = re.split(r"(?m)^(?:--\n-- Name: |(?=SET default_))", schema)
    own = re.compile(rf"(SEQUENCE )?\"?{re.escape(sequence)}\"?; ")
    default = r"(nextval\('[^\n]*'::regclass\)|public\.snowflake_nextval\(\))"
    key_default = re.compile(
        rf"Type: DEFAULT;.*({re.escape(sequence)}|snowflake_nextval)", re.DOTALL
    )
    text = "".join(s for s in sections if not own.match(s) and not key_default.search(s))
    text = re.sub(
        f" DEFAULT {default}",
        lambda match: "" if sequence in match[0] or "snowflake" in match[0] else match[0],
        text,
    )
    text = text.replace(" DEFAULT NULL", "")  # a partition that lacked its parent's default
    return re.sub(r"\b(smallint|integer|bigint)\b", "INT", text).splitlines()


def check_adoption(db, widened, table="t", column="id", also=(), sequence="t_id_seq", **options):
    """Adopt, and check that just these columns changed type and that all else stayed as it was."""
    schema, types = dump(db), dict(db.sql(COLUMN_TYPES))
    with db.connect(**options) as connection:
        foreseen = adopt(connection, table, column, also, dry_run=True)
        plan = adopt(connection, table, column, also)
        assert plan == foreseen
        assert adopt(connection, table, column, also) == []

    changed = dict(db.sql(COLUMN_TYPES)).items() - types.items()
    assert {name for name, _ in changed} == set(widened), changed
    assert {new_type for _, new_type in changed} <= {"bigint", "bigint[]"}
    before, after = (without_allowed_changes(text, sequence) for text in (schema, dump(db)))
    assert before == after, "\n".join(difflib.unified_diff(before, after, lineterm=""))
    return plan


def check_blocked(connection, blockers, table="t", column="id", also=()):
    """A dry run lists just these blockers, and a real run names them all."""
    plan = adopt(connection, table, column, also, dry_run=True)
    assert findings(plan, "blocker") == set(blockers), plan
    with raises_sqlstate("55000") as error, connection.transaction():
        adopt(connection, table, column, also)
    for row in plan:
        if row.kind == "blocker":
            assert f"{row.object}: " in error.detail
            assert row.hint in error.hint
    return plan
