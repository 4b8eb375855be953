"""The user's schema holds what the manual names, and snowflake_internal the rest."""

import re

import pytest
from harness import CHECKOUT, raises_sqlstate

pytestmark = pytest.mark.every_version

SCHEMA = """SELECT nspowner::regrole::text, nspacl::text FROM pg_namespace
            WHERE nspname = 'snowflake_internal'"""


@pytest.fixture
def owner(db):
    """A plain role that owns the database, which lacks the extension."""
    name = f"owner_of_{db.name}"
    db.sql(f"DROP EXTENSION snowflake; CREATE ROLE {name} LOGIN")
    db.sql(f"ALTER DATABASE {db.name} OWNER TO {name}")
    return name


def test_the_manual_names_all_that_is_in_the_users_schema(db):
    manual = set(re.findall(r"\w+", (CHECKOUT / "docs/reference.md").read_text()))
    names = db.sql(
        """SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace
           UNION SELECT typname FROM pg_type WHERE typnamespace = 'public'::regnamespace
               AND typelem = 0 AND oid NOT IN (SELECT prorettype FROM pg_proc WHERE proretset)"""
    )
    assert len(names) > 20
    assert {name for (name,) in names} - manual == set()


def test_an_empty_schema_is_taken_from_its_maker(db, owner):
    db.sql(
        """CREATE SCHEMA snowflake_internal; GRANT ALL ON SCHEMA snowflake_internal TO PUBLIC;
           ALTER DEFAULT PRIVILEGES IN SCHEMA snowflake_internal GRANT ALL ON TABLES TO PUBLIC""",
        user=owner,
    )
    db.sql(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO {owner}, PUBLIC")
    db.sql("CREATE EXTENSION snowflake", user=owner)

    assert db.sql(SCHEMA) == [("postgres", "{postgres=UC/postgres,=U/postgres}")]
    assert db.sql("SELECT FROM pg_default_acl WHERE defaclnamespace <> 0") == []
    with raises_sqlstate("42501"):
        db.sql("CREATE TABLE snowflake_internal.mine ()", user=owner)


@pytest.mark.parametrize(
    "thing", ["TABLE {}.mine ()", "FUNCTION {}.mine() RETURNS int RETURN 1", "DOMAIN {}.mine int"]
)
def test_a_schema_that_holds_anything_is_refused(db, owner, thing):
    db.sql("CREATE SCHEMA snowflake_internal", user=owner)
    db.sql("CREATE " + thing.format("snowflake_internal"), user=owner)
    with raises_sqlstate("42P06") as error:
        db.sql("CREATE EXTENSION snowflake", user=owner)
    assert "snowflake_internal.mine" in error.detail
    assert db.sql(SCHEMA) == [(owner, None)]


def test_the_extension_itself_cannot_be_in_that_schema(db, owner):
    db.sql("CREATE SCHEMA snowflake_internal", user=owner)
    with raises_sqlstate("42939"):
        db.sql("CREATE EXTENSION snowflake SCHEMA snowflake_internal", user=owner)


def test_the_schema_comes_and_goes_with_the_extension(db, owner):
    for _ in range(2):
        assert db.sql(SCHEMA) == []
        db.sql("CREATE EXTENSION snowflake; SELECT snowflake_nextval()", user=owner)
        db.sql("DROP EXTENSION snowflake", user=owner)


def test_installing_in_pg_catalog_leaves_the_owner_no_way_into_the_catalogs(db, owner):
    with db.connect(owner) as connection, connection.transaction():
        connection.execute(
            "CREATE EXTENSION snowflake SCHEMA pg_catalog; SELECT snowflake_nextval()"
        )
        assert connection.execute("SHOW allow_system_table_mods").fetchone() == ("off",)
