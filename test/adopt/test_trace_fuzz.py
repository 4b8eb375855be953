"""No code, however odd or wrong, makes a dry run or snowflake_check() crash, hang or fail.

`make test-adopt SEED=$RANDOM` tries other code.
"""

import re

import psycopg
import pytest
from adoption import adopt

SCHEMA = """
    SET check_function_bodies = off;
    SET statement_timeout = '2min';
    CREATE TABLE t (id serial PRIMARY KEY, gone int, n int, code text COLLATE "C");
    ALTER TABLE t DROP gone;
    CREATE TABLE "é ""%"" s" (id bigint DEFAULT snowflake_nextval(), n int, code varchar(9));
    CREATE VIEW v AS TABLE t;
    CREATE TYPE pair AS (id int, n t);
    CREATE DOMAIN small AS int CHECK (VALUE > 0);
    CREATE DOMAIN some_t AS t;
    CREATE FUNCTION bump(a int, b int DEFAULT 0) RETURNS int RETURN 1;
    CREATE FUNCTION spread(VARIADIC a int[], OUT id int, OUT n text) LANGUAGE sql AS '';
    CREATE PROCEDURE p(a int, INOUT b int DEFAULT 0) LANGUAGE sql AS '';
"""

# A word in angle brackets stands for one of its choices. The first choice leads soonest to an end.
GRAMMAR = {
    "table": ["t", "t", "v", '"é ""%"" s"', "public.t", "added", "absent"],
    "type": "int int8 text small numeric(5) float8 varchar(3) int[] t pair some_t record".split(),
    "declared": ["<type>", "<table>.id%TYPE", "<table>%ROWTYPE", "x%TYPE", "$1%TYPE", "refcursor"],
    "variable": 'x x a r r.id w w.id w.n new new.id old.n top.x top.r.id "é;" q.n.id $1 $2'.split(),
    "value": ["<e>", "<e>", "<variable>", "<variable>", "bump(<variable>)", "x + <value>"],
    "e": [
        *"id id id n 1 NULL '1' '{1}' code lastval() currval('t_id_seq') nextval('none')".split(),
        *("<e> + <e>", "<e> / 2", "- <e>", "(<e>)::<type>", "coalesce(<e>, <e>)", "bump(<e>)"),
        *("bump(b => <e>, a => <e>)", "(spread(<e>, <e>)).id", "(ARRAY[<e>])[<e>]"),
        *("CASE <e> WHEN <e> THEN <e> END", "(ROW(<e>, <e>)).f1", "greatest(<e>)"),
        *("length(lpad(<e>::text, 8) || code)", "(SELECT max(<e>) FROM <from>)"),
        *("(<e> IN (SELECT <e> FROM <from>))::int", "nullif(<e>, <e>)", "lag(<e>) OVER ()"),
        *("(ROW(<e>, 1, '')::t).id", "((<e>, <e>) < (1, 2))::int", "currval(code)"),
    ],
    "from": [
        *("<table>", "<table>", "(<query>) s (id, n, code)", "t FULL JOIN v USING (id, n, code)"),
        *("(VALUES (1, 2, ''), (<e>, 3, '')) s (id, n, code)", "t, LATERAL spread(id) s (i, j)"),
        "ROWS FROM (spread(1), unnest(ARRAY[1])) WITH ORDINALITY s (id, code, n)",
    ],
    "query": [
        *("TABLE <table>", "SELECT <e> AS id, <e> AS n, code FROM <from>"),
        *("SELECT * FROM <from> WHERE <e> = <e>", "(<query>) UNION ALL (<query>)"),
        "SELECT id, max(n) n, '' code FROM <from> GROUP BY ROLLUP (id) HAVING <e> > 0",
        "WITH RECURSIVE w AS ((<query>) UNION SELECT w.* FROM w) TABLE w",
    ],
    "sql": [
        *("<query>", "SELECT <value>, <value> FROM <from>", "SELECT <variable>.*", "SELECT"),
        *("INSERT INTO <table> <query> RETURNING *", "DELETE FROM <table> WHERE id = <value>"),
        "INSERT INTO t VALUES (<value>) ON CONFLICT (id) DO UPDATE SET n = excluded.id",
        "UPDATE <table> SET (id, n) = (SELECT <e>, <value>::int) RETURNING id",
        "MERGE INTO t USING (<query>) s ON s.id = t.id WHEN MATCHED THEN UPDATE SET n = s.id",
        *("CALL p(<value>, x)", "CREATE TEMP TABLE made AS <query>", "NOTIFY c", "DO ''"),
    ],
    "dynamic": ["code", "$q$<sql>$q$", "$q$<sql>; <sql>$q$ USING <value>, r", "'' USING w.*"],
    "target": ["<variable>", "<variable>, <variable>"],
    "statements": ["", "<statement>;", "<statement>; <statements>", "<statement>; <statement>;"],
    "statement": [
        *("NULL", "<variable> := <value>", "a[<value>] = <value>", "PERFORM <value> FROM t"),
        *("SELECT <e>, <e> INTO <target> FROM <from>", "<sql>", "EXECUTE <dynamic>"),
        "EXECUTE $q$<query>$q$ INTO <target>",
        "DECLARE x <declared> := <value>; y ALIAS FOR r; BEGIN <statements> END",
        "BEGIN <statements> EXCEPTION WHEN OTHERS THEN <statements> END",
        "IF <value> THEN <statements> ELSIF <value> THEN <statements> ELSE <statements> END IF",
        "CASE <value> WHEN <value>, 2 THEN <statements> ELSE <statements> END CASE",
        *("LOOP <statements> EXIT WHEN <value>; END LOOP", "WHILE <value> LOOP END LOOP"),
        "FOR x IN REVERSE <value> .. <value> BY 2 LOOP <statements> END LOOP",
        "FOR <target> IN <query> LOOP <statements> END LOOP",
        "FOR r IN c(<value>) LOOP <statements> END LOOP",
        "FOR <target> IN EXECUTE <dynamic> LOOP <statements> END LOOP",
        "FOREACH <target> IN ARRAY ARRAY[<value>] LOOP <statements> END LOOP",
        *("OPEN c(<value>)", "OPEN d FOR <query>", "OPEN d FOR EXECUTE <dynamic>", "CLOSE c"),
        *("FETCH d INTO <target>", "FETCH c INTO <target>", "MOVE <value> FROM c", "COMMIT"),
        *("RAISE '%', <value> USING hint = <value>", "ASSERT <value>, <value>"),
        *("GET DIAGNOSTICS x = ROW_COUNT", "<return>"),
    ],
    "block": [
        """<<top>> DECLARE x <declared>; a int[]; r record; w t; q pair; "é;" <declared>;
        new t; old record; d refcursor; c CURSOR (k int) FOR <query>;
        BEGIN <statement>; <statement>; <statement>; <statements> END"""
    ],
}

RETURNS = {
    "int": ["RETURN <value>"],
    "t": ["RETURN <value>", "RETURN ROW(<value>, 1, '')"],
    "SETOF t": ["RETURN QUERY <query>", "RETURN NEXT <value>", "RETURN QUERY EXECUTE <dynamic>"],
    "TABLE (i int, j int8)": ["RETURN NEXT", "RETURN QUERY SELECT <e>, <e> FROM <from>"],
    "record": ["RETURN <value>"],
}
ARGUMENTS = ["int, int8", "t, small", "anyelement, text", "some_t, int[]", "record, refcursor"]


def generate(chance, grammar, text, depth=7):
    def choose(match):
        choices = grammar[match[1]]
        return generate(
            chance, grammar, chance.choice(choices[: None if depth > 0 else 1]), depth - 1
        )

    return re.sub(r"(?<!<)<(\w+)>", choose, text)


def mutate(chance, text):
    """Leaves two texts in three as they are, since most changes stop the parser."""
    words = re.findall(r"\s+|\w+|.", text)
    for _ in range(chance.choice([0, 0, 0, 0, 1, 3])):
        at = chance.randrange(len(words))
        words[at : at + chance.choice([0, 1, 1, 9])] = [chance.choice([*words, "'", "/*", "%type"])]
    return "".join(words)


def random_object(chance, name):
    result = chance.choice(list(RETURNS))
    grammar = {**GRAMMAR, "return": RETURNS[result]}
    head = f"CREATE FUNCTION {name}({chance.choice(ARGUMENTS)}) RETURNS {result}"
    grammar["e"] = [*GRAMMAR["e"], f"{name}(<e>, <e>)"]

    def code(text, **changes):
        return mutate(chance, generate(chance, {**grammar, **changes}, text))

    kind = chance.randrange(8)
    if kind < 3:
        return f"{head} LANGUAGE plpgsql AS $f${code('<block>')}$f$"
    if kind < 5:
        body = code("<block>", **{"return": ["RETURN <value>"]}).replace("new t; old record;", "")
        return f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $f${body}$f$;
            CREATE TRIGGER {name} AFTER INSERT ON t REFERENCING NEW TABLE added
            EXECUTE FUNCTION {name}()"""
    if kind == 5:
        return f"{head} LANGUAGE sql AS $f${code('<sql>; <sql>', variable=['$1', '$2'])}$f$"
    stored = [
        f"CREATE VIEW {name} AS <query>",
        f"CREATE POLICY {name} ON t USING (<e> = <e>)",
        f"CREATE RULE {name} AS ON UPDATE TO t DO ALSO <sql>",
        f"{head} BEGIN ATOMIC <query>; END",
    ]
    return code(chance.choice(stored), table=["t", "v"], variable=["new.id"])


def read_all(session):
    plan = adopt(session, dry_run=True)
    return plan + session.execute("SELECT * FROM snowflake_check()").fetchall()


QUICK = pytest.param(0, marks=pytest.mark.every_version)
SLOW = [pytest.param(turn, marks=pytest.mark.slow) for turn in range(1, 20)]


@pytest.mark.parametrize("turn", [QUICK, *SLOW])
def test_random_code(db, chance, turn):
    """Each object is committed, so that the reading begins with no lock."""
    with db.connect() as session:
        session.execute(SCHEMA + "SET synchronous_commit = off")
        for number in range(200):
            try:
                session.execute(random_object(chance, f"o{number}"))
            except psycopg.DatabaseError:
                assert not session.broken
        # So the code was not all too wrong to be read.
        assert "bump(bigint" in str(read_all(session))


def nested(template, core, depth):
    before, after = template.split("@")
    return before * depth + core + after * depth


DEEP = [
    nested("BEGIN @ END;", "NULL;", 3000),
    nested("IF true THEN @ END IF;", "NULL;", 20000),
    "PERFORM " + nested("(@)::int", "id", 3000) + " FROM t;",
    "PERFORM id" + " + id" * 50000 + " FROM t;",
    "PERFORM " + nested("(SELECT @)", "id", 1000) + " FROM t;",
    nested("WITH RECURSIVE w AS ((@) UNION TABLE w) TABLE w", "SELECT id FROM t", 40) + ";",
    f"UPDATE t SET ({', '.join(60 * ['n'])}) = ({', '.join(60 * ['id::int'])});",
    "SELECT id INTO r FROM t;" + "SELECT r AS a, r AS b INTO r;" * 100,
]


def test_deep_and_long_code(session):
    session.execute(SCHEMA)
    for number, statements in enumerate(DEEP):
        session.execute(
            f"""CREATE FUNCTION f{number}() RETURNS void LANGUAGE plpgsql AS
                $$DECLARE r record; BEGIN {statements} END$$"""
        )
    session.execute("CREATE FUNCTION last() RETURNS int LANGUAGE sql AS 'SELECT bump(id) FROM t'")
    assert "function public.last()" in str(read_all(session))
