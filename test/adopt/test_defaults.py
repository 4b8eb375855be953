"""A default is known by what it calls, however it is written or printed."""

import pytest
from adoption import adopt, adopt_all, findings
from harness import raises_sqlstate

pytestmark = pytest.mark.every_version

DEFAULT = "SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 't'::regclass"


def test_an_extension_in_pg_catalog_knows_its_keys(db):
    db.sql("DROP EXTENSION snowflake; CREATE EXTENSION snowflake SCHEMA pg_catalog")
    db.sql("CREATE TABLE t (id serial PRIMARY KEY); SELECT snowflake_adopt_all()")
    assert db.sql("SELECT FROM snowflake_adopt_all()") == []
    db.sql("CREATE TABLE late (t_id int REFERENCES t)")
    assert db.sql("SELECT object FROM snowflake_check()") == [("column public.late.t_id",)]


def test_a_strangers_function_of_the_same_name_is_not_ours(session):
    session.execute(
        """CREATE SCHEMA other; CREATE FUNCTION other.snowflake_id() RETURNS int RETURN 1;
           CREATE TABLE t (id int PRIMARY KEY DEFAULT other.snowflake_id())"""
    )
    assert session.execute("SELECT FROM snowflake_check()").fetchall() == []


def test_a_key_that_casts_its_ids_down_is_seen_and_loses_the_cast(session):
    session.execute("CREATE TABLE t (id int PRIMARY KEY DEFAULT snowflake_id()::int)")
    assert session.execute("SELECT kind FROM snowflake_check()").fetchall() == [("blocker",)]
    adopt_all(session)
    assert session.execute(DEFAULT).fetchall() == [("snowflake_id()",)]


@pytest.mark.parametrize(
    "argument", ["'twitter'", "layout => 'twitter'", "'twitter'::text", "'twitter'::varchar"]
)
def test_a_layout_is_read_however_it_is_passed(session, argument):
    session.execute(f"CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval({argument}))")
    assert adopt_all(session, layout="twitter") == []
    assert findings(adopt_all(session, layout="discord"), "warning") == {"column public.t.id"}


def test_a_dry_run_does_not_evaluate_a_default_that_issues(session):
    session.execute("CREATE TABLE t (id serial); CREATE TABLE log (t text DEFAULT snowflake_id())")
    assert findings(adopt(session, also=["log.t"], dry_run=True), "blocker") == set()


@pytest.mark.parametrize("arguments", ["NULL, 'id'", "'t', NULL", "'t', 'id', dry_run => NULL"])
def test_a_null_argument_is_refused(session, arguments):
    session.execute("CREATE TABLE t (id serial)")
    assert session.execute("SELECT FROM snowflake_adopt('t', 'id', NULL, true)").fetchall()
    with raises_sqlstate("22004"):
        session.execute(f"SELECT snowflake_adopt({arguments})")
