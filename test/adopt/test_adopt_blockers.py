"""What snowflake_adopt refuses, and what it warns of."""

import pytest
from adoption import adopt, check_blocked, create_roles, dump, findings
from harness import raises_sqlstate

pytestmark = [pytest.mark.every_version, pytest.mark.slow]

KEY = "CREATE TABLE t (id serial PRIMARY KEY, n int);"
BIG_KEY = "CREATE TABLE t (id bigserial PRIMARY KEY, n int);"
BY_RANGE = "CREATE TABLE t (id bigserial) PARTITION BY RANGE (id);"
TAKES_INT = "CREATE FUNCTION f(int) RETURNS bool IMMUTABLE RETURN true;"
READS_KEY = "CREATE FUNCTION f(bigint) RETURNS bool IMMUTABLE RETURN $1 IN (SELECT id FROM t);"
NEEDS_PATH = """
    INSERT INTO t VALUES (1, 1);
    CREATE FUNCTION e() RETURNS bool RETURN true;
    CREATE FUNCTION f(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN e(); END';
"""


def trigger(body):
    return f"""
        CREATE FUNCTION g() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN NEW; END $$;
        CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION g();
    """


def function(signature, body):
    return f"CREATE FUNCTION {signature} LANGUAGE plpgsql AS $$ {body} $$;"


BLOCKERS = {
    "IDs above the next": (BIG_KEY + "INSERT INTO t VALUES (9e18)", "column public.t.id"),
    "check": (
        KEY + "ALTER TABLE t ADD CONSTRAINT c CHECK (id < 1000000 AND n > 0)",
        "table constraint c on public.t",
    ),
    "check that overflows": (
        BIG_KEY + "CREATE TABLE r (t_id bigint REFERENCES t CONSTRAINT c CHECK (t_id::int > 0))",
        "table constraint c on public.r",
    ),
    "index that overflows": (KEY + "CREATE INDEX i ON t ((id * 1000))", "index public.i"),
    "generated column that overflows": (
        BIG_KEY + "ALTER TABLE t ADD short int GENERATED ALWAYS AS (id) STORED",
        "table column public.t.short",
    ),
    "range partitions": (
        BY_RANGE + "CREATE TABLE p PARTITION OF t FOR VALUES FROM (0) TO (1000000)",
        "table public.t",
    ),
    "int partition key": (
        KEY + "CREATE TABLE r (t_id int REFERENCES t) PARTITION BY HASH ((t_id + 1))",
        "column public.r.t_id",
    ),
    "a partition": (
        "CREATE TABLE p (id serial, n int) PARTITION BY LIST (n);"
        "CREATE TABLE t PARTITION OF p DEFAULT",
        "column public.t.id",
    ),
    "domain": (
        KEY + "CREATE DOMAIN d AS int; CREATE TABLE r (t_id d REFERENCES t)",
        "column public.r.t_id",
    ),
    "no integer": ("CREATE TABLE t (id uuid)", "column public.t.id"),
    "generated key": (
        "CREATE TABLE t (n int, id int GENERATED ALWAYS AS (n) STORED)",
        "column public.t.id",
    ),
    "row type": (
        KEY + "CREATE TYPE pair AS (a t); CREATE TABLE history (rows pair[])",
        "column public.history.rows",
    ),
    "row type of a view": (
        KEY + "CREATE VIEW v AS TABLE t; CREATE TABLE history (was v)",
        "table column public.history.was",
    ),
    "typed table": ("CREATE TYPE s AS (id int); CREATE TABLE t OF s", "column public.t.id"),
    "catalog table": (KEY + "ALTER TABLE t SET (user_catalog_table)", "column public.t.id"),
    "two parents": (
        KEY + "CREATE TABLE p (id int); CREATE TABLE r () INHERITS (t, p)",
        "column public.r.id",
    ),
    "trigger assigns": (
        KEY + trigger("IF NEW.id IS NULL THEN new.ID = 5; END IF;"),
        "trigger g on public.t",
    ),
    "trigger selects into": (
        KEY + trigger("SELECT 1, 2 INTO NEW.n, NEW.id;"),
        "trigger g on public.t",
    ),
    "view passes the key as int": (
        KEY + TAKES_INT + "CREATE VIEW v AS TABLE t; CREATE VIEW w AS SELECT f(id) FROM v",
        "view public.w",
    ),
    "recursive view": (
        KEY + "CREATE RECURSIVE VIEW v (i) AS SELECT 1 UNION SELECT id FROM t, v WHERE n = i",
        "view public.v",
        "column public.t.n",
    ),
    "index passes the key as int": (
        KEY + TAKES_INT + "CREATE INDEX i ON t (n) WHERE f(id)",
        "index public.i",
    ),
    "policy passes the key as int": (
        KEY + TAKES_INT + "CREATE POLICY p ON t USING (f(id))",
        "policy p on public.t",
    ),
    "trigger passes the key as int": (
        KEY
        + TAKES_INT
        + trigger("")
        + """CREATE TRIGGER "a FOR EACH ROW WHEN (" BEFORE UPDATE ON t FOR EACH ROW
            WHEN (f(OLD.id)) EXECUTE FUNCTION g(') EXECUTE FUNCTION ')""",
        'trigger "a FOR EACH ROW WHEN (" on public.t',
    ),
    "statistics pass the key as int": (
        KEY + TAKES_INT + "CREATE STATISTICS s ON (f(id)) FROM t",
        "statistics object public.s",
    ),
    "a view's index passes the key as int": (
        KEY + TAKES_INT + "CREATE MATERIALIZED VIEW m AS TABLE t; CREATE INDEX i ON m (f(id))",
        "index public.i",
    ),
    "held function": (
        KEY
        + READS_KEY
        + "CREATE TABLE r (x bigint CONSTRAINT c CHECK (f(x))); CREATE INDEX i ON r (f(x))",
        "table constraint c on public.r",
        "index public.i",
    ),
    "operator class": (
        KEY + "CREATE INDEX i ON t USING brin (id int4_bloom_ops);"
        "CREATE INDEX j ON t USING brin (id, n int4_bloom_ops)",
        "index public.i",
    ),
    "invalid index": (
        KEY + "CREATE UNIQUE INDEX i ON t (n);"
        "UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'i'::regclass",
        "index public.i",
    ),
    "index of whole rows": (KEY + "CREATE INDEX i ON t ((t))", "column public.i.t"),
    "comment on a row type": (
        KEY + "CREATE VIEW v AS TABLE t; COMMENT ON TYPE v IS 'rows'",
        "view public.v",
    ),
    "grant that outlived its grant option": (
        KEY + "CREATE VIEW v AS TABLE t; GRANT SELECT ON v TO pg_monitor WITH GRANT OPTION;"
        "SET ROLE pg_monitor; GRANT SELECT (id) ON v TO PUBLIC; RESET ROLE;"
        "REVOKE SELECT ON v FROM pg_monitor CASCADE",
        "view public.v",
    ),
    "open cursor": (KEY + "DECLARE c CURSOR FOR TABLE t", "table public.t"),
    "cycle of views": (
        KEY + "CREATE VIEW v AS SELECT id FROM t; CREATE VIEW w AS TABLE v;"
        "CREATE OR REPLACE VIEW v AS SELECT id FROM t UNION TABLE w",
        "view public.v",
        "view public.w",
    ),
    "unpopulated source": (
        KEY + "CREATE MATERIALIZED VIEW a AS SELECT 1 AS x; CREATE VIEW v AS TABLE a;"
        "CREATE MATERIALIZED VIEW b AS SELECT * FROM t, v;"
        "REFRESH MATERIALIZED VIEW a WITH NO DATA",
        "materialized view public.b",
    ),
    "member of an extension": (
        KEY + "CREATE VIEW v AS TABLE t; ALTER EXTENSION plpgsql ADD VIEW v",
        "view public.v",
    ),
    "security label": (
        KEY + "CREATE VIEW v AS TABLE t;"
        "INSERT INTO pg_seclabel VALUES ('v'::regclass, 'pg_class'::regclass, 1, 'mask', 'hide')",
        "view public.v",
    ),
    "disabled foreign key": (
        KEY + "CREATE TABLE r (t_id int CONSTRAINT k REFERENCES t);"
        "ALTER TABLE r DISABLE TRIGGER ALL",
        "table constraint k on public.r",
    ),
    "shared identity": (
        "CREATE TABLE t (id int GENERATED BY DEFAULT AS IDENTITY);"
        "CREATE TABLE r (id int DEFAULT nextval('t_id_seq'))",
        "sequence public.t_id_seq",
    ),
}

WARNINGS = {
    "returns int": (
        KEY + function("f() RETURNS int", "BEGIN RETURN max(id) FROM t; END"),
        "function public.f()",
    ),
    "takes int": (
        KEY
        + "CREATE TABLE r (t_id int REFERENCES t);"
        + function("f(p_t_id int) RETURNS void", "BEGIN END"),
        "function public.f(integer)",
    ),
    "keeps int": (KEY + trigger("DECLARE i int := NEW.id; BEGIN END;"), "function public.g()"),
    "currval in a default": (
        KEY + "CREATE TABLE r (t_id bigint DEFAULT currval('t_id_seq'))",
        "column public.r.t_id",
    ),
    "always": ("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY)", "column public.t.id"),
    "the key refers to another": (
        "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE t (id int REFERENCES p)",
        "column public.t.id",
    ),
    "narrowing cast": (KEY + "CREATE VIEW v AS SELECT id::smallint FROM t", "view public.v"),
    "undecided check": (
        KEY + "ALTER TABLE t ADD CONSTRAINT c CHECK (id < 1000 OR n > 0)",
        "table constraint c on public.t",
    ),
    "check on a child": (
        KEY + "CREATE TABLE old (CONSTRAINT c CHECK (id < 1000)) INHERITS (t)",
        "table constraint c on public.old",
    ),
    "partitioned by expression": (
        "CREATE TABLE t (id bigserial) PARTITION BY RANGE ((id / 10));"
        "CREATE TABLE p PARTITION OF t FOR VALUES FROM (0) TO (1000)",
        "table public.t",
    ),
    "foreign child": (
        KEY + "CREATE EXTENSION file_fdw; CREATE SERVER s FOREIGN DATA WRAPPER file_fdw;"
        "CREATE FOREIGN TABLE far () INHERITS (t) SERVER s OPTIONS (filename '/dev/null')",
        "column public.far.id",
    ),
    # These look like trouble, and are none.
    "open-ended partition": (
        BY_RANGE + "CREATE TABLE p PARTITION OF t FOR VALUES FROM (0) TO (MAXVALUE)",
    ),
    "harmless checks": (
        "CREATE TABLE t (id serial PRIMARY KEY CHECK (id > 0), up int REFERENCES t,"
        "CHECK (up <> id), CHECK (up IS NOT NULL AND id > 0))",
    ),
    "trigger only reads": (
        KEY + trigger("IF NEW.id = 1 THEN NEW.n := NEW.id % 2; END IF; -- NEW.id := 2;\n"),
    ),
    "view passes whole rows": (
        KEY + "CREATE FUNCTION f(t[]) RETURNS bool RETURN true;"
        "CREATE VIEW v AS SELECT max(id), f(array_agg(t)) FROM t",
    ),
    "policy passes the whole row": (
        KEY + "CREATE FUNCTION f(t) RETURNS bool RETURN true;"
        "CREATE POLICY p ON t USING (id > 0 AND f(t))",
    ),
    "a rule passes another column": (
        KEY + TAKES_INT + "CREATE RULE r AS ON DELETE TO t DO ALSO SELECT OLD.id, f(OLD.n)",
    ),
    "int passed from another column": (
        KEY
        + TAKES_INT
        + "CREATE TABLE r (id int); CREATE VIEW v AS SELECT t.id, f(r.id) FROM t, r",
    ),
}


@pytest.fixture(scope="module")
def database(shared_server):
    return shared_server.create_database(worker_id=204)


@pytest.fixture
def session(database):
    """A transaction that is rolled back, which costs less than a new database."""
    with database.connect() as connection, connection.transaction(force_rollback=True):
        yield connection


@pytest.mark.parametrize("case", BLOCKERS)
def test_blocker(session, case):
    schema, *blockers = BLOCKERS[case]
    session.execute(schema)
    check_blocked(session, blockers)


@pytest.mark.parametrize("case", WARNINGS)
def test_warning(session, case):
    schema, *warnings = WARNINGS[case]
    session.execute(schema)
    notices = []
    session.add_notice_handler(lambda n: notices.append((n.severity, n.message_primary)))
    assert findings(adopt(session), "warning") == set(warnings)
    assert {text for severity, text in notices if severity == "WARNING"} == {
        f"{name} may need attention" for name in warnings
    }


def test_all_blockers_are_named_nothing_changes_and_the_hints_work(db):
    db.sql(
        """
        CREATE DOMAIN d AS int;
        CREATE TABLE t (id serial PRIMARY KEY CONSTRAINT c CHECK (id < 100),
            twice bigint GENERATED ALWAYS AS (id * 2) STORED);
        CREATE TABLE r (t_id d REFERENCES t);
        """
        + trigger("NEW.id := 1;")
    )
    before = dump(db)
    blockers = {"column public.r.t_id", "table constraint c on public.t", "trigger g on public.t"}
    with db.connect() as connection:
        plan = check_blocked(connection, {*blockers, "table column public.t.twice"})
        assert dump(db) == before
        for row in plan:
            if row.kind == "blocker":
                connection.execute(row.hint.split(": ", 1)[1])
        assert findings(adopt(connection), "step")


def test_a_failure_that_no_plan_foresaw_undoes_everything(db):
    db.sql(KEY + "CREATE VIEW v AS TABLE t; CREATE RULE r AS ON DELETE TO t DO SELECT OLD.id::bool")
    before = dump(db)
    with db.connect() as connection, raises_sqlstate("55000") as error:
        adopt(connection)
    assert error.message == "cannot remake rule r on public.t"
    assert dump(db) == before


def test_a_function_that_counts_on_the_search_path(session):
    session.execute(KEY + NEEDS_PATH + "ALTER TABLE t ADD CONSTRAINT c CHECK (id > 0 AND f(n))")
    blockers = ["table constraint c on public.t"]
    if session.info.server_version < 170000:  # later ones cannot build this index at all
        session.execute("CREATE INDEX i ON t (f(n))")
        blockers.append("index public.i")
    [blocker, *_] = check_blocked(session, blockers)
    session.execute(blocker.hint.split(": ")[1])
    assert findings(adopt(session), "step")


def test_a_row_filter_that_passes_the_key_as_int(session, installation):
    if installation.major >= 15:
        session.execute(KEY + "CREATE PUBLICATION p FOR TABLE t WHERE (chr(id) <> 'a')")
        check_blocked(session, ["publication relation public.t in publication p"])


def test_a_check_that_is_not_enforced_is_no_obstacle(session, installation):
    if installation.major >= 18:
        session.execute(KEY + "ALTER TABLE t ADD CHECK (id < 5) NOT ENFORCED")
        assert findings(adopt(session), "warning") == set()


def test_a_trial_draws_nothing_from_a_sequence(session):
    session.execute(KEY + "CREATE SEQUENCE s; ALTER TABLE t ADD CHECK (id > nextval('s'))")
    adopt(session, dry_run=True)
    assert session.execute("SELECT nextval('s')").fetchone() == (1,)


def test_a_not_null_constraint_that_will_lose_its_name(session, installation):
    session.execute(
        """
        CREATE TABLE t (id serial, n int) PARTITION BY LIST (n);
        CREATE TABLE p (id int CONSTRAINT own NOT NULL, n int);
        ALTER TABLE t ATTACH PARTITION p DEFAULT
        """
    )
    has_a_name = installation.major >= 18
    assert findings(adopt(session), "warning") == ({"table public.t"} if has_a_name else set())


def test_pending_trigger_events(session):
    session.execute(KEY + "CREATE TABLE r (t_id int REFERENCES t INITIALLY DEFERRED)")
    session.execute("INSERT INTO t VALUES (1); INSERT INTO r VALUES (1)")
    [blocker, *_] = check_blocked(session, ["table public.r"])
    session.execute(blocker.hint.split(": ")[1])
    assert findings(adopt(session), "step")


def test_what_the_caller_may_not_do(database, session):
    create_roles(database, "keeper", "passer", "reader")
    session.execute(
        KEY
        + """
        CREATE SCHEMA closed; GRANT USAGE ON SCHEMA closed TO keeper;
        GRANT CREATE ON SCHEMA public TO keeper;
        CREATE TABLE theirs (t_id int REFERENCES t);
        CREATE VIEW their_view AS TABLE t;
        CREATE VIEW closed.v AS TABLE t;
        CREATE VIEW passed AS TABLE t;
        CREATE TABLE outside (id int PRIMARY KEY);
        ALTER TABLE t ADD CONSTRAINT k FOREIGN KEY (id) REFERENCES outside;
        ALTER TABLE t OWNER TO keeper; ALTER VIEW closed.v OWNER TO keeper;
        ALTER VIEW passed OWNER TO keeper;
        GRANT SELECT ON passed TO passer WITH GRANT OPTION;
        SET ROLE passer; GRANT SELECT ON passed TO reader;
        SET SESSION AUTHORIZATION keeper
        """
    )
    views = ["view public.their_view", "view closed.v", "view public.passed"]
    check_blocked(session, ["table public.theirs", "table constraint k on public.t", *views])


def test_each_privilege_that_a_step_needs_is_asked_for(database, session):
    create_roles(database, "keeper", "passer", "reader")
    session.execute(
        KEY
        + trigger("")
        + """
        CREATE SCHEMA closed; CREATE TABLE closed.other (x int);
        CREATE SCHEMA own AUTHORIZATION keeper;
        REVOKE ALL ON FUNCTION g FROM PUBLIC;
        CREATE TRIGGER moved BEFORE UPDATE OF id ON t FOR EACH ROW EXECUTE FUNCTION g();
        CREATE MATERIALIZED VIEW own.m AS SELECT id, x FROM t, closed.other;
        ALTER TABLE t OWNER TO keeper; ALTER TABLE own.m OWNER TO keeper;
        REVOKE UPDATE, DELETE, TRUNCATE, TRIGGER ON t FROM keeper;
        GRANT CREATE ON SCHEMA public TO keeper;
        GRANT SELECT ON own.m TO passer WITH GRANT OPTION; GRANT USAGE ON SCHEMA own TO passer;
        SET ROLE passer; GRANT SELECT ON own.m TO reader; RESET ROLE;
        REVOKE USAGE ON SCHEMA own FROM passer;
        SET ROLE keeper
        """
    )
    blockers = ["table public.t", "trigger moved on public.t", "materialized view own.m"]
    plan = check_blocked(session, blockers)
    grants = [row.hint.split(": ")[1] for row in plan if row.kind == "blocker"]
    assert sorted(grants) == [
        "GRANT EXECUTE ON FUNCTION public.g() TO keeper;",
        "GRANT SELECT ON TABLE closed.other TO keeper;",
        "GRANT TRIGGER ON TABLE public.t TO keeper;",
        "GRANT UPDATE ON TABLE public.t TO keeper;",
        "GRANT USAGE ON SCHEMA closed TO keeper;",
        "GRANT USAGE ON SCHEMA own TO passer;",
    ]
    session.execute(f"RESET ROLE; {' '.join(grants)} SET ROLE keeper")
    assert findings(adopt(session), "step")


def test_row_security_cannot_hide_a_high_id(database, session):
    create_roles(database, "keeper")
    session.execute(
        BIG_KEY
        + """
        INSERT INTO t VALUES (9e18);
        ALTER TABLE t OWNER TO keeper, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        SET ROLE keeper
        """
    )
    check_blocked(session, ["column public.t.id"])


def test_an_old_snapshot(session):
    session.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;" + KEY)
    check_blocked(session, ["this transaction"])


def test_a_temporary_view_of_another_connection(db):
    db.sql(KEY)
    with db.connect() as other, db.connect() as connection:
        other.execute("CREATE TEMP VIEW v AS TABLE t")
        [(schema,)] = other.execute("SELECT pg_my_temp_schema()::regnamespace::text")
        check_blocked(connection, [f"view {schema}.v"])
        assert "view pg_temp.v" in findings(adopt(other), "step")


def test_no_worker_id(shared_server):
    with shared_server.create_database(worker_id=None).connect() as connection:
        connection.execute(KEY)
        [blocker, *_] = check_blocked(connection, ["the generator"])
        assert "unconfigured" in blocker.detail

        create_roles(shared_server, "keeper")
        connection.execute("ALTER TABLE t OWNER TO keeper; GRANT CREATE ON SCHEMA public TO keeper")
        connection.execute("SET ROLE keeper")  # who may not read the status
        check_blocked(connection, ["the generator"])


@pytest.mark.parametrize(
    "sqlstate, table, column, also",
    [
        ("42809", "v", "id", []),
        ("42703", "t", "missing", []),
        ("42703", "t", "ctid", []),
        ("42703", "t", "id", ["t.missing"]),
        ("42P01", "t", "id", ["missing.id"]),
        ("42809", "t", "id", ["v.id"]),
        ("22023", "t", "id", ["n"]),
        ("22023", "t", "id", ["t.n; DROP TABLE t"]),
        ("22023", "t", "id", [None]),
    ],
)
def test_bad_arguments(session, sqlstate, table, column, also):
    session.execute(KEY + "CREATE VIEW v AS TABLE t")
    with raises_sqlstate(sqlstate):
        adopt(session, table, column, also)
