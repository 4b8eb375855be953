"""An updated database defines what a fresh one does. A change to the SQL must keep this true."""

import difflib
import re

import pytest
from harness import Server
from psycopg.sql import SQL, Identifier
from upgrading import NEW_VERSION, restart_with, update, version_of

pytestmark = pytest.mark.slow

# By database: who installs the extension, and where.
PLACES = {"plain": ("postgres", "public"), "owned": ("owner", 'Our "IDs"')}

# The lines of a dump that differ between any two databases.
INCIDENTAL = re.compile(
    r"^(\\(un)?restrict |SET relfrozenxid = |SELECT pg_catalog.binary_upgrade_set_next_"
    r"|SELECT pg_catalog.binary_upgrade_create_empty_extension).*\n",
    re.MULTILINE,
)

MEMBERS = """
    WITH member AS (
        SELECT classid, objid FROM pg_depend
        WHERE deptype = 'e'
            AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'snowflake')
    )
"""

# What a dump leaves out, or gives only as OIDs.
UNDUMPED = {
    "the extension": """
        SELECT e::text FROM (
            SELECT extversion, extrelocatable, extconfig::regclass[], extcondition,
                obj_description(oid, 'pg_extension')
            FROM pg_extension WHERE extname = 'snowflake') e
    """,
    "dependencies": f"""{MEMBERS}
        SELECT DISTINCT concat_ws(' ', pg_describe_object(classid, objid, objsubid), deptype,
            pg_describe_object(refclassid, refobjid, refobjsubid))
        FROM pg_depend JOIN member USING (classid, objid)
    """,
    "initial privileges": f"""{MEMBERS}
        SELECT concat_ws(' ', pg_describe_object(classoid, objoid, objsubid), unnest(initprivs))
        FROM pg_init_privs JOIN member ON (classid, objid) = (classoid, objoid)
    """,
}


def definitions(database):
    """By object. In this mode, pg_dump prints an extension's members as it does any object."""
    dump = database.run("pg_dump", "--binary-upgrade", "--schema-only").stdout
    _, *parts = re.split(r"^--\n-- (Name: .*)\n--\n", INCIDENTAL.sub("", dump), flags=re.MULTILINE)
    found = {}
    for title, text in zip(parts[::2], parts[1::2]):
        lines = [line for line in text.splitlines() if line.strip("- ")]
        lines = [line for line in lines if line != "-- PostgreSQL database dump complete"]
        # Grants are listed in the order in which they were made, which means nothing.
        found.setdefault(title, []).extend(sorted(lines) if "Type: ACL" in title else lines)
    for title, query in UNDUMPED.items():
        found[title] = sorted(line for (line,) in database.sql(query))
    return found


def differences(fresh, updated):
    return "\n".join(
        line
        for title in sorted(fresh.keys() | updated.keys())
        for line in difflib.unified_diff(
            fresh.get(title, []),
            updated.get(title, []),
            f"fresh: {title}",
            f"updated: {title}",
            lineterm="",
        )
    )


def install(server, name, owner, schema):
    database = server.create_database(name, owner=owner, extension=False)
    create = SQL("CREATE SCHEMA IF NOT EXISTS {0}; CREATE EXTENSION snowflake SCHEMA {0}")
    database.sql(create.format(Identifier(schema)), user=owner)
    return database


@pytest.fixture(scope="module")
def old_databases(release, installation):
    """The release made them, and their server now has the new library."""
    with Server(installation=release.installation()).init().start() as server:
        server.sql("CREATE ROLE owner LOGIN")
        databases = {name: install(server, name, *place) for name, place in PLACES.items()}
        databases["moved"] = install(server, "moved", "postgres", "public")
        restart_with(installation, server)
        yield databases


@pytest.mark.parametrize("name", PLACES)
def test_an_updated_database_defines_what_a_fresh_one_does(release, old_databases, name):
    updated, (owner, schema) = old_databases[name], PLACES[name]
    assert version_of(updated) == release.version != NEW_VERSION
    update(updated, owner)
    fresh = install(updated.server, f"fresh_{name}", owner, schema)
    if found := differences(definitions(fresh), definitions(updated)):
        pytest.fail(f"the upgrade script and the install script differ:\n{found}", pytrace=False)


def test_an_extension_that_was_moved_is_updated_where_it_is(old_databases):
    moved = old_databases["moved"]
    moved.sql("CREATE SCHEMA ids; ALTER EXTENSION snowflake SET SCHEMA ids")
    update(moved)
    fresh = install(moved.server, "fresh_moved", "postgres", "ids")
    assert differences(definitions(fresh), definitions(moved)) == ""


@pytest.mark.parametrize(
    "change",
    [
        "COMMENT ON COLUMN snowflake_state.last_ts IS 'other'",
        "COMMENT ON CAST (text AS snowflake_layout) IS NULL",
        "REVOKE EXECUTE ON FUNCTION snowflake_currval() FROM PUBLIC",
        "GRANT UPDATE (last_ts) ON snowflake_state TO PUBLIC",
        "ALTER FUNCTION snowflake_nextval() COST 77",
        "ALTER TABLE snowflake_state DISABLE TRIGGER ALL",
        "ALTER EXTENSION snowflake DROP FUNCTION snowflake_currval()",
        "CREATE SCHEMA left_behind",
    ],
)
def test_the_comparison_notices(db, change):
    before = definitions(db)
    db.sql(change)
    assert differences(before, definitions(db))
