"""The extension shows the server no more than it must, and depends on no schema or search_path."""

import re

import pytest
from harness import CHECKOUT, raises_sqlstate, run
from harness.installation import system_pg_config
from psycopg.sql import SQL, Identifier, Literal

pytestmark = pytest.mark.every_version

ODD_SCHEMA = 'Odd "schema".\'$$ %s'

FUNCTIONS = """
    SELECT p.* FROM pg_proc p
    JOIN pg_depend ON (classid, objid, deptype) = (p.tableoid, p.oid, 'e')
    JOIN pg_extension e ON e.oid = refobjid AND extname = 'snowflake'
"""

# An argument of each type, so that a new function is called without a change here.
SAMPLES = {
    "bigint": "4096",
    "integer": "1",
    "text": "4096",
    "timestamp with time zone": "2024-01-01 00:00:00+00",
    "snowflake_layout": "default",
}

# Shadows all that the extension could name without a schema. Each shadow fails if it is used.
SET_TRAPS = """
CREATE PROCEDURE pg_temp.set_traps(schema name, words name[]) LANGUAGE plpgsql AS $procedure$
DECLARE
    common regtype[] = '{bool, int2, int4, int8, numeric, text, name, oid, "char", timestamptz,
                         interval, anyarray, anyelement, anycompatible, anycompatiblearray}';
    body text = $$LANGUAGE plpgsql AS 'BEGIN RAISE ''trapped''; END'$$;
    statement text;
BEGIN
    FOR statement IN
        SELECT format('CREATE FUNCTION %1$I.operator(%2$s, %3$s) RETURNS bool %4$s',
                      schema, oprleft::regtype, oprright::regtype, body)
        FROM pg_operator WHERE ARRAY[oprleft, oprright]::regtype[] <@ common
        GROUP BY oprleft, oprright
      UNION ALL
        SELECT format('CREATE OPERATOR %1$I.%2$s (LEFTARG = %3$s, RIGHTARG = %4$s, '
                      'FUNCTION = %1$I.operator)', schema, oprname, oprleft::regtype,
                      oprright::regtype)
        FROM pg_operator WHERE ARRAY[oprleft, oprright]::regtype[] <@ common
      UNION ALL
        SELECT format('CREATE FUNCTION %I.%I(%s) RETURNS bool %s', schema, proname,
                      replace(oidvectortypes(proargtypes), '"any"', 'text'), body)
        FROM pg_proc
        WHERE proname = ANY (words) AND NOT proargtypes::regtype[] && '{internal, cstring}'
      UNION ALL
        SELECT format('CREATE TABLE %I.%I ()', schema, typname)
        FROM pg_type WHERE typname = ANY (words)
    LOOP
        BEGIN
            EXECUTE statement;
        EXCEPTION WHEN duplicate_function OR duplicate_table THEN
            NULL;
        END;
    END LOOP;
END
$procedure$
"""

AUDIT = """
CREATE TABLE audit (event text, tag text, object text);
CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit VALUES (tg_event, tg_tag);
    IF tg_event = 'ddl_command_end' THEN
        INSERT INTO audit
        SELECT tg_event, tg_tag, object_identity FROM pg_event_trigger_ddl_commands();
    END IF;
END
$$;
CREATE EVENT TRIGGER at_start ON ddl_command_start EXECUTE FUNCTION audit();
CREATE EVENT TRIGGER at_end ON ddl_command_end EXECUTE FUNCTION audit();
CREATE EVENT TRIGGER at_drop ON sql_drop EXECUTE FUNCTION audit();
ALTER EVENT TRIGGER at_end ENABLE ALWAYS;
"""


def set_traps(connection, schema):
    sources = [*CHECKOUT.glob("src/**/*.sql"), *CHECKOUT.glob("src/[ap]*/**/*.?pp")]
    words = {word for path in sources for word in re.findall(r"\w+", path.read_text().lower())}
    connection.execute("CALL pg_temp.set_traps(%s, %s)", [schema, sorted(words)])


def install(db, schema, traps=False):
    """Create the extension as a plain role, in a schema which that role has had its hands on."""
    owner = f"owner_of_{db.name}"
    db.sql(f"DROP EXTENSION snowflake; CREATE ROLE {owner} LOGIN")
    db.sql(f"ALTER DATABASE {db.name} OWNER TO {owner}")
    connection = db.connect(owner)
    connection.execute(SQL("CREATE SCHEMA {}").format(Identifier(schema)))
    connection.execute(SET_TRAPS)
    if traps:
        set_traps(connection, schema)
    connection.execute(SQL("CREATE EXTENSION snowflake SCHEMA {}").format(Identifier(schema)))
    return connection


def calls(db, schema):
    """Each function with sample arguments, and whether it answers the same every time."""
    to_uuid = SQL("SELECT {}(4096)::text").format(Identifier(schema, "snowflake_to_uuid"))
    samples = {**SAMPLES, "uuid": db.value(to_uuid)}
    for name, types, repeatable in db.sql(
        f"""SELECT proname, proargtypes::regtype[]::text[], provolatile <> 'v' FROM ({FUNCTIONS}) p
            WHERE NOT (proargtypes::oid[] || prorettype)::regtype[]
                      && '{{internal, cstring, trigger}}'
              AND pronamespace <> 'snowflake_internal'::regnamespace
              AND proname !~ 'accept_copy|adopt|currval|partitions|revert'
            ORDER BY oid"""
    ):
        arguments = [Literal(samples[each.rpartition(".")[2]]) for each in types]
        call = SQL("SELECT * FROM {}({})").format(
            Identifier(schema, name), SQL(",").join(arguments)
        )
        yield call, repeatable


def use_everything(connection, db, schema):
    """Returns the answers that do not depend on the time."""

    def ask(query):
        names = {name: Identifier(schema, f"snowflake_{name}") for name in ("nextval", "currval")}
        return connection.execute(SQL(query).format(schema=Identifier(schema), **names)).fetchall()

    answers = []
    for call, repeatable in calls(db, schema):
        rows = connection.execute(call).fetchall()
        answers.append(rows if repeatable else None)

    db.sql(
        "DROP TABLE IF EXISTS public.lines, public.orders, public.events;"
        "CREATE TABLE public.orders (id serial PRIMARY KEY);"
        "CREATE TABLE public.lines (order_id int REFERENCES public.orders)",
        user=connection.info.user,
    )
    ask("SELECT * FROM {schema}.snowflake_adopt('public.orders', 'id')")
    issued = ask("INSERT INTO public.orders DEFAULT VALUES RETURNING id")
    assert ask("SELECT {currval}()") == issued < ask("SELECT {nextval}()")
    maintain = "SELECT action FROM {schema}.snowflake_maintain_partitions('public.events', "
    connection.execute(
        SQL(
            "CREATE TABLE public.events (id pg_catalog.int8 PRIMARY KEY DEFAULT {}())"
            " PARTITION BY RANGE (id)"
        ).format(Identifier(schema, "snowflake_id"))
    )
    assert ("create",) in ask(maintain + "'1 year', since => '2023-06-01')")
    assert ("drop",) in ask(maintain + "'1 year', keep => '1 day')")
    [(state, worker_id)] = ask("SELECT state, worker_id FROM {schema}.snowflake_status")
    assert state == "ready"
    assert (worker_id,) in ask("SELECT worker_id FROM {schema}.snowflake_state")
    return answers


def test_the_libraries_export_only_what_postgresql_calls(db, installation):
    def exports(library):
        symbols = run("nm", "--dynamic", "--defined-only", installation.pkglibdir / library).stdout
        return {line.split()[-1] for line in symbols.splitlines()}

    in_c = f"SELECT prosrc FROM ({FUNCTIONS}) p WHERE probin IS NOT NULL"
    called = {name for (name,) in db.sql(in_c)}
    for script in CHECKOUT.glob("src/sql/upgrade/**/*.sql"):
        called |= set(re.findall(r"'MODULE_PATHNAME', '(\w+)'", script.read_text()))
    called |= {f"pg_finfo_{name}" for name in called}
    assert exports("snowflake.so") == called | {
        "Pg_magic_func",
        "_PG_init",
        "snowflake_folding_main",
        "snowflake_registry_main",
        "snowflake_renewer_main",
    }
    assert exports("snowflake_etcd.so") == {"snowflake_open_store_2"}
    assert exports("snowflake_postgres.so") == {"snowflake_open_store_2"}


def test_it_works_in_any_schema_and_after_that_is_renamed(db):
    with install(db, ODD_SCHEMA) as connection:
        answers = use_everything(connection, db, ODD_SCHEMA)
        connection.execute(SQL("ALTER SCHEMA {} RENAME TO moved").format(Identifier(ODD_SCHEMA)))
        assert use_everything(connection, db, "moved") == answers


def test_a_hostile_search_path_changes_nothing(db):
    with install(db, "ids") as connection:
        answers = use_everything(connection, db, "ids")
        connection.execute("CREATE SCHEMA hostile")
        set_traps(connection, "hostile")
        owner = connection.info.user

    # A new connection, which has cached nothing from the harmless search_path.
    with db.connect(owner) as connection:
        connection.execute("CREATE TEMP TABLE snowflake_state (); CREATE TEMP TABLE pg_class ()")
        connection.execute("SET search_path = hostile, pg_catalog")
        with raises_sqlstate("P0001"):
            connection.execute("SELECT 1 = 1")
        assert use_everything(connection, db, "ids") == answers


def test_traps_in_the_extensions_own_schema_are_not_sprung(db):
    with install(db, "ids", traps=True) as connection:
        assert use_everything(connection, db, "ids")


def test_an_event_trigger_keeps_its_search_path_and_sees_what_is_made(db):
    db.sql("DROP EXTENSION snowflake")
    db.sql(AUDIT)
    db.sql("CREATE EXTENSION snowflake")
    assert db.sql("SELECT FROM audit WHERE object = 'public.snowflake_nextval()'")


@pytest.mark.slow
def test_an_update_springs_no_trap_breaks_no_event_trigger_and_waits_for_no_dump(
    release, new_server, installation
):
    server = new_server(installation=release.installation())
    db = server.create_database()
    install(db, "ids", traps=True).close()
    server.stop()
    server.installation = installation
    server.start()
    db.sql(f"SET search_path = ids; {AUDIT} GRANT INSERT ON audit TO PUBLIC")

    with db.connect(f"owner_of_{db.name}") as connection:
        with db.connect() as dump, dump.transaction():
            dump.execute("LOCK ids.snowflake_state IN ACCESS SHARE MODE")
            connection.execute("SET lock_timeout = '10s'; SET search_path = ids")
            connection.execute("ALTER EXTENSION snowflake UPDATE; RESET search_path")
        assert db.sql("SELECT FROM ids.audit WHERE object = 'ids.snowflake_nextval()'")
        db.sql("SET search_path = ids; DROP EVENT TRIGGER at_start, at_end, at_drop")
        assert use_everything(connection, db, "ids")


@pytest.mark.parametrize("goal", ["install", "uninstall"])
def test_make_leaves_the_files_of_pgedges_extension_alone(goal, tmp_path):
    pg_config = system_pg_config()
    share = run(pg_config, "--sharedir").stdout.strip()
    control = tmp_path / share.lstrip("/") / "extension/snowflake.control"
    control.parent.mkdir(parents=True)
    where = (f"--file={CHECKOUT / 'Makefile'}", f"PG_CONFIG={pg_config}", f"DESTDIR={tmp_path}")
    command = ("make", "--dry-run", *where, "CXX=false", goal)

    control.write_text((CHECKOUT / "snowflake.control").read_text())
    run(*command, cwd=tmp_path)
    control.write_text("default_version = '2.5'\nschema = snowflake\n")
    refused = run(*command, cwd=tmp_path, check=False)
    assert refused.returncode != 0 and "belongs to pgEdge's extension" in refused.stderr
