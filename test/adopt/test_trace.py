"""Users' code is read by PostgreSQL's own parsers, and reading it leaves nothing behind."""

import pytest
from adoption import adopt

SCHEMA = """
    CREATE TABLE t (id serial PRIMARY KEY, code text);
    CREATE TABLE issued (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
    CREATE FUNCTION bump(int) RETURNS int RETURN 1;
    CREATE PROCEDURE take(int) LANGUAGE sql AS '';
    SET LOCAL check_function_bodies = off;
"""

# Each passes the key to a function of int, and nothing else does.
STATEMENTS = [
    "DECLARE n int := bump(k); BEGIN END",
    "BEGIN EXCEPTION WHEN OTHERS THEN PERFORM bump(k); END",
    "IF bump(k) > 0 THEN END IF",
    "IF false THEN ELSIF bump(k) > 0 THEN END IF",
    "IF false THEN ELSIF false THEN PERFORM bump(k); END IF",
    "IF false THEN ELSE PERFORM bump(k); END IF",
    "CASE bump(k) WHEN 1 THEN END CASE",
    "CASE 'a'::text WHEN bump(k)::text THEN END CASE",
    "CASE WHEN false THEN ELSE PERFORM bump(k); END CASE",
    "LOOP EXIT WHEN bump(k) > 0; END LOOP",
    "WHILE bump(k) > 0 LOOP END LOOP",
    "FOR i IN 1..2 BY bump(k) LOOP END LOOP",
    "FOR r IN TABLE t LOOP PERFORM bump(r.id); END LOOP",
    "FOR s IN c(1) LOOP PERFORM bump(s.id); END LOOP",
    "FOR r IN EXECUTE 'TABLE t' LOOP PERFORM bump(r.id); END LOOP",
    "FOREACH v IN ARRAY ARRAY[bump(k)] LOOP END LOOP",
    "v := bump(k)",
    "r := (SELECT t FROM t); v := bump(r.id)",
    "SELECT id AS x INTO r FROM t; v := bump(r.x)",
    "EXECUTE 'SELECT bump($2)' USING 'a', k",
    "OPEN c(n := bump(k))",
    "OPEN c(1); MOVE c; FETCH c INTO r; CLOSE c; v := bump(r.id)",
    "OPEN d FOR EXECUTE 'TABLE t'; FETCH d INTO r; v := bump(r.id)",
    "RETURN NEXT bump(k)",
    "RETURN QUERY SELECT bump(k)",
    "RETURN QUERY EXECUTE 'SELECT bump(id) FROM t'",
    "RAISE '%', bump(k)",
    "RAISE 'x' USING hint = bump(k)",
    "ASSERT true, bump(k)",
    "CALL take(k)",
    "DECLARE k int; BEGIN END; v := bump(k)",
    "DECLARE k int; BEGIN v := bump(top.k); END",
    'DECLARE "A %" CONSTANT /* x */ public.t."id" % TYPE := 1; BEGIN v := bump("A %"); END',
    "DECLARE same k%TYPE; BEGIN v := bump(same); END",
]

HARMLESS = [
    "DECLARE k int; BEGIN v := bump(k); END",
    "DECLARE n t.id%TYPE; BEGIN END;\n DECLARE n int; BEGIN v := bump(n); END",
    "SELECT 1 AS id INTO r; v := bump(r.id)",
    "v := length('bump(k), lastval()') /* t_id_seq */",
]


def function(name, body, signature="() RETURNS SETOF int", language="plpgsql"):
    return f"CREATE FUNCTION {name}{signature} LANGUAGE {language} AS $f$ {body} $f$;"


def around(statement):
    return f"""<<top>> DECLARE k t.id%TYPE; v int; r record; d refcursor;
        c CURSOR (n int) FOR SELECT id FROM t LIMIT n; BEGIN {statement}; END"""


def found(session):
    plan = adopt(session, dry_run=True)
    return {(row.kind, row.object) for row in plan if row.kind != "step"}


@pytest.mark.every_version
def test_every_kind_of_statement_is_read(session):
    session.execute(SCHEMA)
    for number, statement in enumerate(STATEMENTS + HARMLESS):
        session.execute(function(f"f{number}", around(statement)))
    assert found(session) == {
        ("blocker", f"function public.f{number}()") for number in range(len(STATEMENTS))
    }


@pytest.mark.every_version
def test_every_kind_of_function_is_read(session):
    body = "BEGIN PERFORM bump(id) FROM t; END"
    session.execute(
        SCHEMA
        + function("on_ddl", body, "() RETURNS event_trigger")
        + function("any_type", body, "(anyelement) RETURNS anyelement")
        + function("in_sql", "SELECT bump(id), in_sql.a FROM t", "(a anyarray) RETURNS int", "sql")
        + function("sound", "BEGIN RETURN QUERY SELECT $1; END", "(anyelement) RETURNS SETOF int8")
        + function("no_type", "DECLARE v int; w absent; BEGIN SELECT id INTO v FROM t; END")
    )
    assert found(session) == {
        ("blocker", "function public.on_ddl()"),
        ("blocker", "function public.any_type(pg_catalog.anyelement)"),
        ("blocker", "function public.in_sql(pg_catalog.anyarray)"),
        ("warning", "function public.no_type()"),
    }


@pytest.mark.every_version
def test_reading_neither_leaves_nor_uses_a_compiled_function(db):
    body = "DECLARE v t.id%TYPE; BEGIN SELECT max(id) INTO v FROM t; RETURN pg_typeof(v); END"
    db.sql("CREATE TABLE t (id serial);" + function("f", body, "() RETURNS text"))
    db.sql(function("called", body, "() RETURNS text"))
    compiled = "SELECT ident FROM pg_backend_memory_contexts WHERE ident IN ('f()', 'called()')"
    with db.connect() as connection:
        connection.execute("SELECT called()")
        adopt(connection)
        assert connection.execute(compiled).fetchall() == [("called()",)]
        connection.execute("INSERT INTO t DEFAULT VALUES")
        assert connection.execute("SELECT f()").fetchone() == ("bigint",)
        assert connection.execute("SELECT * FROM snowflake_check()").fetchall() == []


@pytest.mark.every_version
def test_no_check_of_a_domain_is_run(session):
    statements = [
        "PERFORM E'\\x7b1}'::trapped[]",
        "PERFORM (WITH RECURSIVE w (n) AS (SELECT 1 UNION SELECT n FROM w)"
        " CYCLE n SET m TO _trapped '{1}' DEFAULT _trapped '{2}' USING p SELECT 1)",
        "DECLARE a trapped[] := '{1}'; BEGIN a = '{2}'; END",
        "EXECUTE 'SELECT ''{1}''::trapped[]'",
        "PERFORM JSON_VALUE('1', '$' RETURNING trapped)",
        "PERFORM FROM JSON_TABLE('1', '$' COLUMNS (a trapped PATH '$'))",
    ]
    session.execute(
        SCHEMA
        + function("trap", "BEGIN RAISE query_canceled; END", "() RETURNS bool IMMUTABLE")
        + "CREATE DOMAIN trapped AS int CHECK (trap());"
        + "".join(function(f"f{n}", f"BEGIN {each}; END") for n, each in enumerate(statements))
    )
    assert found(session) == set()


def test_a_missing_sequence_is_known_by_its_use_and_not_by_its_name(session):
    bodies = {
        "drawn": "PERFORM 'é', nextval('counter')",
        "cast": "PERFORM pg_catalog.setval('public.counter'::regclass, 1)",
        "selected": "PERFORM last_value FROM issued_id_seq",
        "a_table": "PERFORM FROM dna_sequences",
        "beside": "PERFORM nextval('t_id_seq') FROM gene_seq",
        "made": "CREATE TEMP SEQUENCE own_seq; PERFORM nextval('own_seq')",
    }
    session.execute(
        SCHEMA + "".join(function(f"f_{n}", f"BEGIN {body}; END") for n, body in bodies.items())
    )
    assert set(session.execute("SELECT kind, object FROM snowflake_check()")) == {
        ("warning", "column public.t.id"),  # a serial key beside an adopted one
        *(("blocker", f"function public.f_{name}()") for name in ("drawn", "cast", "selected")),
    }


def test_questions_to_a_sequence_matter_only_if_it_is_gone(session):
    asking = [
        "PERFORM currval(pg_get_serial_sequence('public.t', 'id'))",
        "EXECUTE 'SELECT ' || 'lastval()'",
        "DECLARE name text := 't'; BEGIN PERFORM pg_get_serial_sequence(name, 'id'); END",
    ]
    other = ["PERFORM currval(pg_get_serial_sequence('other', 'id')) FROM t"]
    session.execute(
        SCHEMA
        + "".join(function(f"f{n}", f"BEGIN {each}; END") for n, each in enumerate(asking + other))
    )
    assert found(session) == set()
    session.execute("ALTER TABLE t ALTER id TYPE bigint, ALTER id SET DEFAULT snowflake_nextval()")
    session.execute("DROP SEQUENCE t_id_seq")
    asks = "SELECT object FROM snowflake_check() WHERE detail ~ 'has no sequence'"
    assert session.execute(asks).fetchall() == [(f"function public.f{n}()",) for n in range(3)]


def test_a_sequence_with_an_odd_name_is_found_in_dynamic_sql(session):
    session.execute(
        SCHEMA
        + 'ALTER SEQUENCE t_id_seq RENAME TO "Zähler (t)";'
        + function("f", """BEGIN EXECUTE 'SELECT nextval' || '(''"Zähler (t)"'')'; END""")
    )
    assert found(session) == {("blocker", "function public.f()")}


def test_autoinc_is_a_blocker_only_for_its_own_column(session):
    session.execute(SCHEMA + "CREATE EXTENSION autoinc; ALTER TABLE t ADD valid int")
    for column in ("id", "valid"):
        session.execute(
            f"""CREATE TRIGGER on_{column} BEFORE INSERT ON t
                FOR EACH ROW EXECUTE FUNCTION autoinc({column}, s)"""
        )
    assert found(session) == {("blocker", "trigger on_id on public.t")}
