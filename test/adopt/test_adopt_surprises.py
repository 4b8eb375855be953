"""After an adoption with no blocker and no warning, nothing fails because of it.

Each case is tried for real too: without the findings in the way, does a new ID break it?
"""

import psycopg
import pytest
from adoption import adopt

pytestmark = [pytest.mark.every_version, pytest.mark.slow]

CATEGORIES = "CREATE TABLE categories (id serial PRIMARY KEY, code text);"
ITEMS = "CREATE TABLE items (n int, shelf int REFERENCES categories);"
BUMP = "CREATE FUNCTION bump(int) RETURNS int RETURN 1;"
LOG = "CREATE TABLE log (n int, m int);"

F, G = "function public.f()", "function public.g()"


def function(body, signature="f() RETURNS void", language="plpgsql"):
    return f"CREATE FUNCTION {signature} LANGUAGE {language} AS $f$ {body} $f$;"


def block(statements, declarations="", signature="f() RETURNS void"):
    return function(f"DECLARE {declarations} BEGIN {statements} END", signature)


def trigger(statements, declarations="", when="BEFORE INSERT ON categories FOR EACH ROW"):
    return block(f"{statements} RETURN NEW;", declarations, "g() RETURNS trigger") + (
        f"CREATE TRIGGER g {when} EXECUTE FUNCTION g();"
    )


# The schema, then each finding's kind, its object and some of its words. All of these raise an
# error once the key has new IDs.
FAILING = {
    "a trigger passes the key": (
        BUMP + trigger("PERFORM bump(NEW.id);"),
        ("blocker", G, "does not exist: function bump(bigint)"),
    ),
    "a query passes the key": (
        BUMP + function("SELECT bump(id) FROM categories", language="sql"),
        ("blocker", F, "bump(bigint)"),
    ),
    "a query passes a reference": (
        BUMP + ITEMS + block("PERFORM bump(i.shelf) FROM items i;"),
        ("blocker", F, "public.items.shelf"),
    ),
    "through a view, a CTE and a UNION": (
        BUMP
        + "CREATE VIEW v AS SELECT id AS k FROM categories;"
        + block(
            "PERFORM (WITH w AS (SELECT 0 x UNION SELECT k FROM v) SELECT max(bump(x)) FROM w);"
        ),
        ("blocker", F, "bump(bigint)"),
    ),
    "through a record": (
        BUMP
        + block("FOR r IN TABLE categories LOOP PERFORM bump(r.id + 1); END LOOP;", "r record;"),
        ("blocker", F, "bump(bigint)"),
    ),
    "through a cursor": (
        BUMP
        + block(
            "FOR r IN c(1) LOOP IF bump(r.id) > 0 THEN NULL; END IF; END LOOP;",
            "c CURSOR (n int) FOR SELECT id FROM categories LIMIT n;",
        ),
        ("blocker", F, "bump(bigint)"),
    ),
    "through %TYPE": (
        BUMP + block("RAISE DEBUG '%', bump(v);", "v public.categories.id%TYPE;"),
        ("blocker", F, "bump(bigint)"),
    ),
    "through %ROWTYPE and an alias": (
        BUMP + block("PERFORM bump(s.id);", "r categories%ROWTYPE; s ALIAS FOR r;"),
        ("blocker", F, "bump(bigint)"),
    ),
    "through a transition table": (
        BUMP
        + trigger(
            "PERFORM bump(id) FROM added;",
            when="AFTER INSERT ON categories REFERENCING NEW TABLE added",
        ),
        ("blocker", G, "bump(bigint)"),
    ),
    "through EXECUTE": (
        BUMP + trigger("EXECUTE 'SELECT bump($1)' USING NEW.id;"),
        ("blocker", G, "bump(bigint)"),
    ),
    "by name, to a procedure": (
        "CREATE PROCEDURE p(a text DEFAULT '', b int DEFAULT 0) LANGUAGE sql AS '';"
        + trigger("CALL p(b => NEW.id);"),
        ("blocker", G, "function p("),
    ),
    "on the function's own path": (
        "CREATE SCHEMA s; CREATE FUNCTION s.bump(int) RETURNS int RETURN 1;"
        + trigger("PERFORM bump(NEW.id);")
        + "ALTER FUNCTION g SET search_path = s;",
        ("blocker", G, "bump(bigint)"),
    ),
    "to a function of PostgreSQL's": (
        trigger("PERFORM pg_advisory_xact_lock(7, NEW.id);"),
        ("blocker", G, "pg_advisory_xact_lock(integer, bigint)"),
    ),
    "to an operator": (
        block("PERFORM FROM categories WHERE ARRAY[id] && v;", "v int[];"),
        ("blocker", F, "operator bigint[] && integer[]"),
    ),
    "RETURN QUERY": (
        block(
            "RETURN QUERY SELECT 'a', id FROM categories;", "", "f() RETURNS TABLE (a text, b int)"
        ),
        ("blocker", F, "column 2"),
    ),
    "RETURN QUERY into the table's type": (
        block("RETURN QUERY SELECT 1, 'a'::text;", "", "f() RETURNS SETOF categories"),
        ("blocker", F, "column 1"),
    ),
    "a recursive query": (
        block(
            "PERFORM (WITH RECURSIVE w AS (SELECT 1 UNION SELECT id FROM categories, w) SELECT 1);"
        ),
        ("blocker", F, "column 1 of w"),
    ),
    "a history table": (
        "CREATE TABLE history (LIKE categories);" + trigger("INSERT INTO history SELECT NEW.*;"),
        ("blocker", "column public.history.id", "function public.g() stores public.categories.id"),
    ),
    "a history table, by dynamic SQL": (
        "CREATE TABLE history (LIKE categories, at date);"
        + trigger("EXECUTE format('INSERT INTO %I SELECT $1.*', 'history') USING NEW;"),
        ("blocker", "column public.history.id", "as a copy"),
    ),
    "stored through a variable and a function": (
        LOG
        + function("INSERT INTO log VALUES (0, 0), (0, $1)", "note(bigint) RETURNS void", "sql")
        + trigger("v := coalesce(NEW.id, 0); PERFORM note(v);", "v bigint;"),
        ("blocker", "column public.log.m", "public.note(bigint)"),
    ),
    "stored by UPDATE": (
        LOG
        + "INSERT INTO log VALUES (0, 0);"
        + block("UPDATE log SET (n, m) = (SELECT 1, max(id) FROM categories);"),
        ("blocker", "column public.log.m", "stores"),
    ),
    "stored by a rule": (
        LOG + "CREATE RULE r AS ON INSERT TO categories DO ALSO INSERT INTO log VALUES (NEW.id);",
        ("blocker", "column public.log.n", "rule r on public.categories"),
    ),
    "stored in a short string": (
        trigger("NEW.label := 'CAT-' || NEW.id;") + "ALTER TABLE categories ADD label varchar(20);",
        ("blocker", "column public.categories.label", "character varying(20)"),
    ),
    "stored in a composite type": (
        "CREATE TYPE pair AS (a int, b text);"
        + function("TABLE categories", "f() RETURNS SETOF pair", "sql"),
        ("blocker", "column public.pair.a", "stores"),
    ),
    "kept in a variable": (
        block("INSERT INTO categories DEFAULT VALUES RETURNING id INTO STRICT v;", "v int;"),
        ("warning", F, "the variable v (integer)"),
    ),
    "fetched into a variable": (
        block("OPEN c FOR TABLE categories; FETCH c INTO v, w;", "c refcursor; v int; w text;"),
        ("warning", F, "the variable v"),
    ),
    "cast to its present type": (
        function("SELECT s.id FROM (SELECT id::int FROM categories) s", language="sql"),
        ("warning", F, "a cast to integer"),
    ),
    "returned as an integer": (
        function("SELECT max(id) FROM categories", "f() RETURNS int", "sql"),
        ("warning", F, "the result (integer)"),
    ),
    "in a statement that is built": (
        block("EXECUTE 'SELECT max(id) FROM categories' || ' LIMIT 1' INTO v;", "v int;"),
        ("warning", F, "cannot be analyzed"),
    ),
    "in a column whose name is computed": (
        trigger("EXECUTE 'SELECT ($1).' || 'i' || 'd' INTO v USING NEW;", "v int;"),
        ("warning", G, "cannot be analyzed"),
    ),
    "in a temporary table": (
        block("CREATE TEMP TABLE w (k int); INSERT INTO w SELECT id FROM categories;"),
        ("warning", F, "cannot be analyzed"),
    ),
}

# These go wrong with no error, or only when the application does its part.
SILENT = {
    "lpad in a trigger": (
        trigger("NEW.code := lpad(NEW.id::text, 8, '0');"),
        ("warning", G, "lpad keeps only 8"),
    ),
    "lpad in a view": (
        "CREATE VIEW v AS SELECT lpad(id::text, 8, '0') FROM categories;",
        ("warning", "view public.v", "lpad keeps only 8"),
    ),
    "to_char, grouped": (
        "CREATE VIEW v AS SELECT to_char(id, 'FM000000') FROM categories GROUP BY id;",
        ("warning", "view public.v", "to_char keeps only 6"),
    ),
    "a short string in a view": (
        "CREATE VIEW v AS SELECT id::varchar(8) FROM categories;",
        ("warning", "view public.v", "character varying(8)"),
    ),
    "a short string in a trigger": (
        trigger("NEW.code := CAST(NEW.id AS char(10));"),
        ("warning", G, "character(10)"),
    ),
    "a float": (
        "CREATE VIEW v AS SELECT id::float8 FROM categories;",
        ("warning", "view public.v", "double precision"),
    ),
    "an assignment after a string like a comment": (
        trigger("NEW.code := '--'; NEW.id := 1;"),
        ("blocker", "trigger g on public.categories", "assigns to id"),
    ),
    "an assignment after a string like a block comment": (
        trigger("""NEW.code := $$/*$$; n."id" = 1; NEW.code := '*/';""", "n ALIAS FOR new;"),
        ("blocker", "trigger g on public.categories", "assigns to id"),
    ),
    "nextval on an identity's sequence": (
        "ALTER TABLE categories ALTER id DROP DEFAULT; DROP SEQUENCE categories_id_seq;"
        "ALTER TABLE categories ALTER id ADD GENERATED BY DEFAULT AS IDENTITY;"
        + block("PERFORM nextval('categories_id_seq');"),
        ("blocker", F, "only where the library is preloaded"),
    ),
    "an argument that is compared with the key": (
        function("SELECT code FROM categories WHERE id = $1", "f(int) RETURNS text", "sql"),
        ("warning", "function public.f(integer)", "the argument $1"),
    ),
    "a cast that is compared with the key": (
        "CREATE POLICY p ON categories USING (id = current_setting('app.category')::int);",
        ("warning", "policy p on public.categories", "a cast to integer"),
    ),
    "a column that is joined to the key": (
        LOG + "CREATE VIEW v AS SELECT code FROM categories JOIN log ON m = id AND n < id;",
        ("blocker", "column public.log.m", "view public.v matches it"),
    ),
    "a policy's subquery passes the key": (
        BUMP + LOG + "CREATE POLICY p ON log USING (n IN (SELECT bump(id) FROM categories));",
        ("blocker", "policy p on public.log", "bump(bigint)"),
    ),
    "a standard body passes the key": (
        BUMP + "CREATE FUNCTION f() RETURNS int RETURN (SELECT bump(id) FROM categories);",
        ("blocker", F, "bump(bigint)"),
    ),
    "a trigger function that chooses by its table": (
        BUMP
        + "CREATE TABLE other (id int);"
        + trigger("IF TG_TABLE_NAME = 'other' THEN PERFORM bump(NEW.id); END IF;")
        + "CREATE TRIGGER g BEFORE INSERT ON other FOR EACH ROW EXECUTE FUNCTION g();",
        ("warning", G, "bump(bigint)"),
    ),
}

HARMLESS = {
    "a count": function("SELECT count(id)::int FROM categories", "f() RETURNS int", "sql"),
    "a count in a variable": block(
        "SELECT count(id), max(length(code)) INTO n, m FROM categories;", "n int; m int;"
    ),
    "another column is passed": BUMP + ITEMS + block("PERFORM bump(n) FROM items WHERE shelf > 0;"),
    "another table's id is passed": BUMP
    + "CREATE TABLE other (id serial);"
    + block("PERFORM bump(o.id) FROM other o, categories c WHERE c.id > 0;"),
    "an overload takes bigint": BUMP
    + "CREATE FUNCTION bump(bigint) RETURNS int RETURN 2;"
    + function("SELECT code FROM categories WHERE id = $1", "look(int) RETURNS text", "sql")
    + function("SELECT code FROM categories WHERE id = $1", "look(bigint) RETURNS text", "sql")
    + trigger("PERFORM bump(NEW.id);"),
    "strings and comments": BUMP
    + trigger("NEW.code := 'x; NEW.id := bump(NEW.id)'; /* a /* b */ ; NEW.id := lastval(); */"),
    "a remainder": LOG + trigger("INSERT INTO log VALUES (NEW.id % 16, NEW.id & 255);"),
    "room for the digits": trigger("NEW.code := lpad(NEW.id::varchar(19), 20, '0');"),
    "variables that follow the key": block(
        "SELECT * INTO r FROM categories; v := r.id; SELECT v AS x INTO s; s.x := v;",
        "r categories; v categories.id%TYPE; s record;",
    ),
    "the table's own rows": block(
        "RETURN QUERY TABLE categories;", "", "f() RETURNS SETOF categories"
    ),
    "two arrays that both change": ITEMS
    + block("PERFORM ARRAY[id] @> ARRAY[shelf], ARRAY[id] && '{1}' FROM categories, items;"),
    "a constant and a limit": block(
        "PERFORM FROM categories WHERE id = root LIMIT n;",
        "root int := 1;",
        "f(n int DEFAULT 1) RETURNS void",
    ),
    "dynamic SQL that does not name the key": block(
        "EXECUTE 'SELECT count(*) FROM ' || 'categories' INTO n;", "n int;"
    ),
    "another sequence": "CREATE SEQUENCE s;"
    + block("PERFORM nextval('s'), currval('s') FROM categories;"),
}


@pytest.fixture(scope="module")
def database(shared_server):
    database = shared_server.create_database(worker_id=211)
    database.sql(CATEGORIES)
    return database


@pytest.fixture
def session(database):
    with database.connect() as connection, connection.transaction(force_rollback=True):
        yield connection


def findings_of(session):
    plan = adopt(session, "categories", dry_run=True)
    return [row for row in plan if row.kind != "step"]


def exercise(session):
    session.execute("INSERT INTO categories DEFAULT VALUES")
    if session.execute("SELECT to_regproc('f')").fetchone() != (None,):
        session.execute("SELECT f()")


def cases(all_cases, *quick):
    """A plan takes a while, so make test runs only these."""
    assert set(quick) <= set(all_cases)
    return [pytest.param(c, marks=() if c in quick else pytest.mark.slow) for c in all_cases]


@pytest.mark.parametrize(
    "case",
    cases(
        {**FAILING, **SILENT},
        *("a trigger passes the key", "a query passes a reference", "through a record"),
        *("a history table", "kept in a variable", "lpad in a trigger", "a short string in a view"),
        "an assignment after a string like a comment",
    ),
)
def test_it_is_found_once(session, case):
    schema, (kind, subject, words) = {**FAILING, **SILENT}[case]
    session.execute(schema)
    [finding] = findings_of(session)
    assert (finding.kind, finding.object) == (kind, subject)
    assert words in finding.detail and finding.hint


@pytest.mark.parametrize("case", FAILING)
def test_it_works_with_old_ids_and_fails_with_new_ones(session, case):
    with session.transaction(force_rollback=True):
        session.execute(FAILING[case][0])
        exercise(session)
    session.execute(
        """
        SET LOCAL check_function_bodies = off;
        ALTER TABLE categories ALTER id TYPE bigint,
            ALTER id SET DEFAULT snowflake_min_id(clock_timestamp()) + nextval('categories_id_seq');
        """
        + FAILING[case][0]
        .replace("shelf int", "shelf bigint")
        .replace("LIKE categories", "id int, code text")
    )
    with pytest.raises((psycopg.DataError, psycopg.ProgrammingError)):
        exercise(session)


@pytest.mark.parametrize("case", cases(HARMLESS, "a count", "strings and comments"))
def test_it_is_harmless(session, case):
    session.execute(HARMLESS[case])
    assert [row for row in adopt(session, "categories") if row.kind != "step"] == []
    if "%TYPE" in HARMLESS[case]:
        session.execute("ALTER FUNCTION f COST 1")  # compile it again, as a new connection would
    exercise(session)


SUSPECTS = {
    "category_id": "int",
    "categoryId": "smallint",
    "CATEGORY_ID": "float8",
    "old_category_id": "numeric(10)",
    "categoryid": "int",
    "id_category": "int",
    "category_ids": "int[]",
    "categories": "int[]",
    "address_id": "int",
    "person_id": "real",
    "artist": "int",
    "owner_id": "int",
    "tag_id": "int",
    "parent_id": "int",
    "editor_id": "int",
    "created_by": "int",
    "main_hostid": "int",
}

INNOCENT = {
    "owner_type": "text",
    "tag_type": "text",
    "country_id": "int",
    "home_country_id": "int",
    "kind_id": "int REFERENCES countries",
    "big_category_id": "bigint",
    "exact_category_id": "numeric(19)",
    "any_category_id": "numeric",
    "addresses": "int",
    "sort_category": "int",
    "paid": "int",
    "left_idx": "int",
    "person": "float8",
    "own_id": "serial",
    "status_id": "int CHECK (status_id IN (1, 2))",
    "address": "int CHECK (address = 4)",
}


def test_suspects_are_named_once_and_widened(session):
    columns = ", ".join(f'"{name}" {type}' for name, type in {**SUSPECTS, **INNOCENT}.items())
    session.execute(
        f"""
        CREATE TABLE addresses (id serial PRIMARY KEY);
        CREATE TABLE artist (id serial PRIMARY KEY);
        CREATE TABLE people (id serial PRIMARY KEY);
        CREATE TABLE hosts (hostid serial PRIMARY KEY);
        CREATE TABLE countries (id int PRIMARY KEY, code text);
        CREATE TABLE tags (id int PRIMARY KEY);
        CREATE TABLE loose (id serial PRIMARY KEY, {columns});
        INSERT INTO loose ("CATEGORY_ID", old_category_id) VALUES (7, 8);
        """
    )
    call = "SELECT kind, object FROM snowflake_adopt_all({}) WHERE kind <> 'step'"
    found = session.execute(call.format("dry_run => true")).fetchall()
    assert sorted((kind, name.replace('"', "")) for kind, name in found) == sorted(
        ("blocker", f"column public.loose.{name}") for name in SUSPECTS
    )

    assert session.execute(call.format("widen_suspects => true")).fetchall() == []
    wide = """SELECT attname FROM pg_attribute
        WHERE attrelid = 'loose'::regclass AND atttypid IN ('int8'::regtype, 'int8[]'::regtype)"""
    assert {name for (name,) in session.execute(wide)} == {*SUSPECTS, "id", "big_category_id"}
    assert session.execute('SELECT "CATEGORY_ID", old_category_id FROM loose').fetchall() == [
        (7, 8)
    ]


def test_widen_suspects_follows_the_key_from_copy_to_copy(session):
    session.execute(
        "CREATE TABLE history (LIKE categories);"
        + LOG
        + trigger("INSERT INTO history SELECT NEW.*;")
        + block("INSERT INTO log SELECT id FROM history;")
    )
    session.execute("SELECT snowflake_adopt_all(widen_suspects => true)")
    exercise(session)
    assert session.execute("SELECT n = id FROM log, categories").fetchall() == [(True,)]


def test_many_keys_give_one_finding(session):
    session.execute(
        BUMP
        + "CREATE TABLE shops (id serial PRIMARY KEY);"
        + trigger("PERFORM bump(NEW.id), bump(NEW.id);")
        + "CREATE TRIGGER g AFTER UPDATE ON shops FOR EACH ROW EXECUTE FUNCTION g();"
    )
    call = "SELECT detail FROM snowflake_adopt_all(dry_run => true) WHERE kind <> 'step'"
    [(detail,)] = session.execute(call)
    assert "public.categories.id, public.shops.id" in detail and detail.count("bump") == 1


def test_reading_a_body_runs_none_of_it_and_keeps_no_lock(session):
    session.execute(
        LOG
        + block("RAISE query_canceled;", "", "trap(int) RETURNS bool")
        + "CREATE DOMAIN trapped AS int CHECK (trap(VALUE));"
        + block("PERFORM trap(1), ' {1}'::trapped[], U&'\\007B1}'::trapped[] FROM pg_am;")
    )
    assert findings_of(session) == []
    assert not session.execute(
        "SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND relation = 'log'::regclass"
        " AND mode <> 'AccessExclusiveLock'"
    ).rowcount


def test_a_body_that_stops_anywhere_is_no_error(session):
    words = """
        #variable_conflict use_variable <<top>> DECLARE a ALIAS FOR $9 ; c CURSOR ( n int ) FOR
        SELECT 1 ; v categories . id % TYPE := 1 ; r record ; BEGIN FOR i IN 1 .. 2 LOOP v [ 1 ] :=
        ) ; FOREACH v IN ARRAY x LOOP FOR r IN c LOOP FETCH c INTO r , top . v ; OPEN c FOR EXECUTE
        'x''' USING 1 ; RAISE 'x' , 1 USING hint = 2 ; SELECT 1 INTO $0 ;
        RETURN QUERY SELECT ; ' END
    """.split()
    session.execute("SET LOCAL check_function_bodies = off")
    for count in range(len(words) + 1):
        session.execute(function(" ".join(words[:count]), f"f{count}() RETURNS void"))
    assert {row.kind for row in findings_of(session)} <= {"warning"}
