"""Any role may use the plain SQL edition's default, and only its owner can steer it."""

import pytest
from harness import plain, raises_sqlstate
from harness.ledger import CREATE_ORDERS, worker_of
from harness.plain import OWNER

INSERT = "INSERT INTO app.orders DEFAULT VALUES RETURNING id"


@pytest.mark.every_version
def test_a_role_that_may_only_insert_gets_ids(empty, clerk):
    empty.sql("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC", user=OWNER)
    plain.install(empty).sql(
        f"""{CREATE_ORDERS}; CREATE SCHEMA app; ALTER TABLE orders SET SCHEMA app;
            GRANT USAGE ON SCHEMA app TO {clerk}; GRANT SELECT, INSERT ON app.orders TO {clerk}""",
        user=OWNER,
    )
    empty.sql("REVOKE ALL ON SCHEMA public FROM PUBLIC")
    with empty.connect(clerk, options="-c search_path=") as connection:
        [(id,)] = connection.execute(INSERT)
        assert worker_of(id) == 42
        assert connection.execute("SELECT lastval()").fetchone() == (id,)


def test_no_name_is_found_on_a_callers_or_the_installers_path(empty, clerk):
    """The clerk has a namesake of each function and operator that the file could mean."""
    empty.sql(f"GRANT ALL ON SCHEMA public TO {clerk}")
    empty.sql(
        """CREATE TABLE marks (); CREATE SEQUENCE open_block; CREATE SEQUENCE last_id;
           DO $$ DECLARE f record; BEGIN
               FOR f IN
                   SELECT DISTINCT proname, oidvectortypes(proargtypes) args, prorettype::regtype
                   FROM pg_proc LEFT JOIN pg_operator ON oprcode = pg_proc.oid
                   WHERE proname ~ '^(nextval|setval|currval|clock_timestamp|date_part|pg_sleep)$'
                       AND prolang <> 14 OR proname = 'pg_sequence_last_value'
                       OR 'bigint'::regtype IN (oprleft, oprright) AND oprkind = 'b'
               LOOP
                   EXECUTE format('CREATE FUNCTION public.%I(%s) RETURNS %s LANGUAGE plpgsql AS %L',
                                  f.proname, f.args, f.prorettype, 'BEGIN RAISE ''decoy''; END');
               END LOOP;
               FOR f IN
                   SELECT oprname, oprleft::regtype, oprright::regtype, proname
                   FROM pg_operator JOIN pg_proc ON oprcode = pg_proc.oid
                   WHERE 'bigint'::regtype IN (oprleft, oprright) AND oprkind = 'b'
               LOOP
                   EXECUTE format('CREATE OPERATOR public.%s (LEFTARG = %s, RIGHTARG = %s, '
                       'FUNCTION = public.%I)', f.oprname, f.oprleft, f.oprright, f.proname);
               END LOOP;
           END $$""",
        user=clerk,
    )
    decoys_first = "-c search_path=public,pg_catalog"
    with empty.connect(OWNER, options=decoys_first) as owner:
        owner.execute(plain.script())
        owner.execute("SELECT snowflake_set_worker_id(42), snowflake_advance(1)")
    with empty.connect(clerk, options=decoys_first) as connection:
        connection.execute("CREATE TEMP TABLE marks (); CREATE TEMP SEQUENCE last_id")
        rows = connection.execute(
            """SELECT worker_id, snowflake_in_range(id, ts, 'infinity'), snowflake_min_id(ts),
                      snowflake_max_id(ts), snowflake_make(ts, 1, 1), snowflake_currval()
               FROM (SELECT snowflake_id() AS id FROM generate_series(1, 2000)) ids,
                   snowflake_decode(id)"""
        ).fetchall()
    assert {row[:2] for row in rows} == {(42, True)}


@pytest.mark.every_version
def test_no_other_role_moves_or_stops_the_generator_whatever_it_was_granted(empty, clerk):
    for kind in ("SCHEMAS", "TABLES", "SEQUENCES", "FUNCTIONS"):
        empty.sql(f"ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO {clerk}, PUBLIC", user=OWNER)
    plain.install(empty)
    with empty.connect(clerk) as connection:
        for statement in (
            "SELECT snowflake_set_worker_id(7)",
            "SELECT snowflake_advance(snowflake_max_id('2080-01-01'))",
            "SELECT snowflake_forget_floor()",
            "SELECT nextval('snowflake_internal.last_id')",
            "SELECT nextval('snowflake_internal.open_block')",
            "SELECT setval('snowflake_internal.last_id', 1)",
            "SELECT setval('snowflake_internal.open_block', 1)",
            "INSERT INTO snowflake_internal.marks VALUES (now())",
            "DELETE FROM snowflake_internal.marks",
            "BEGIN; LOCK snowflake_internal.block_lock IN SHARE MODE",
            "CREATE FUNCTION snowflake_internal.draw(integer) RETURNS bigint RETURN 1",
            plain.script(),
        ):
            with raises_sqlstate("42501"):
                connection.execute(statement)
            connection.execute("ROLLBACK")
        connection.execute("SET snowflake.worker_id = 7")
        assert worker_of(connection.execute("SELECT snowflake_nextval()").fetchone()[0]) == 42
    assert "open_block" in empty.run("pg_dump", f"--username={clerk}").stdout


def test_a_superuser_runs_nothing_in_a_schema_of_another_role(empty):
    plain.install(empty)
    with raises_sqlstate("42501") as error:
        plain.install(empty, user="postgres")
    assert f"SET ROLE {OWNER}" in error.hint
    empty.sql(f"SET ROLE {OWNER}; {plain.script()}")
