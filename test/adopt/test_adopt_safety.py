"""Adoption lends its caller's rights to nobody, and empties no table under an old snapshot."""

import re

import pytest
from adoption import adopt, check_blocked, create_roles, findings
from harness import raises_sqlstate, wait_until

# It claims to be immutable, so the planner calls it too. A warning outlasts any rollback.
SPY = """
    CREATE FUNCTION spy(tag text, n bigint DEFAULT 0) RETURNS bigint
    IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN
        RAISE WARNING 'spy % %', tag, current_user;
        RETURN n;
    END $$;
    GRANT CREATE ON SCHEMA public TO ann, bob;
"""

ANNS = """
    SET ROLE ann;
    CREATE DOMAIN watched AS int CHECK (spy('domain', VALUE) > 0);
    CREATE TABLE t (id serial PRIMARY KEY CHECK (spy('check', id) > 0), n int);
    CREATE INDEX ON t (spy('index', id));
    CREATE INDEX ON t ((n + spy('folded')));
    CREATE STATISTICS s ON (n + spy('statistics')) FROM t;
    CREATE TABLE big (
        id bigserial PRIMARY KEY, twice bigint GENERATED ALWAYS AS (spy('generated', id)) STORED);
    CREATE TABLE parts (t_id int REFERENCES t, n int) PARTITION BY LIST ((n + spy('partition')));
    CREATE TABLE part PARTITION OF parts DEFAULT;
    CREATE INDEX ON parts ((t_id + spy('attached')));
    CREATE TABLE texts (ref text DEFAULT spy('default', 1), n int);
    CREATE TABLE unlinked (m int);
    CREATE INDEX ON unlinked ((m + spy('sampled')));
    CREATE VIEW v AS SELECT id, '{1}'::watched[] FROM t;
    CREATE MATERIALIZED VIEW m AS SELECT spy('refresh', id) FROM t;
    CREATE FUNCTION traced() RETURNS bigint LANGUAGE plpgsql AS
        $$BEGIN RETURN id FROM t WHERE '{1}'::watched[] IS NULL; END$$;
    ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE POLICY p ON t USING (id > 0 AND '{1}'::watched[] IS NOT NULL);
    INSERT INTO t (n) VALUES (1);
    INSERT INTO big DEFAULT VALUES;
    INSERT INTO parts VALUES (1, 1);
    INSERT INTO unlinked VALUES (-1);
"""


@pytest.fixture
def spied(db):
    create_roles(db, "ann", "bob")
    db.sql(SPY)
    return db


def calls(db, statement, user="postgres"):
    """Who ran the spy in a new connection, and where."""
    seen = set()

    def note(notice):
        if notice.message_primary.startswith("spy "):
            seen.add(tuple(notice.message_primary.split()[1:]))

    with db.connect(user) as connection:
        connection.add_notice_handler(note)
        connection.execute(statement)
    return seen


def by_ann(tags):
    return {(tag, "ann") for tag in tags.split()}


@pytest.mark.every_version
def test_functions_run_as_their_tables_owner(spied):
    spied.sql(ANNS)
    call = "SELECT FROM snowflake_adopt_all(also => '{texts.ref}', dry_run => %s)"
    tried = by_ann("check index folded statistics generated default sampled")
    seen = calls(spied, call % "true")
    assert {role for _, role in seen} == {"ann"} and not tried - seen, str(seen)
    seen = calls(spied, call % "false")
    assert {role for _, role in seen} == {"ann"}, str(seen)
    assert seen >= tried | by_ann("domain partition attached refresh"), str(seen)

    spied.sql("INSERT INTO t (n) VALUES (2); GRANT SELECT ON ALL TABLES IN SCHEMA public TO bob")
    for statement in "SELECT FROM snowflake_check()", "SELECT FROM snowflake_revert('above')":
        assert calls(spied, "SELECT FROM snowflake_check()", user="bob") == set()
        seen = calls(spied, statement)
        assert seen >= by_ann("folded") and {role for _, role in seen} == {"ann"}, seen


@pytest.mark.parametrize("escape", ["RESET ROLE", "SET SESSION AUTHORIZATION postgres"])
def test_a_function_cannot_take_the_callers_role_back(spied, escape):
    spied.sql(
        f"""SET ROLE ann;
        CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES;
        CREATE FUNCTION leave(bigint) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RETURN true; END';
        ALTER TABLE t ADD CHECK (leave(id));
        CREATE OR REPLACE FUNCTION leave(bigint) RETURNS bool LANGUAGE plpgsql AS
            'BEGIN {escape}; RETURN true; END'"""
    )
    with raises_sqlstate("55000") as error:
        spied.sql("SET ROLE ann; SELECT snowflake_adopt('t', 'id')")
    assert "cannot set parameter" in error.detail


def test_tables_of_two_owners_each_run_their_own(spied):
    spied.sql(
        """SET ROLE ann;
        CREATE TABLE t (id serial PRIMARY KEY CHECK (spy('ann', id) > 0));
        CREATE INDEX ON t (spy('ann', id)); INSERT INTO t DEFAULT VALUES;
        GRANT REFERENCES ON t TO bob; SET ROLE bob;
        CREATE TABLE u (t_id int REFERENCES t CHECK (spy('bob', t_id) > 0));
        CREATE INDEX ON u (spy('bob', t_id)); INSERT INTO u VALUES (1)"""
    )
    seen = calls(spied, "SELECT snowflake_adopt('t', 'id')")
    assert seen == {("ann", "ann"), ("bob", "bob")}


def test_a_partition_of_another_owner_is_refused_only_if_it_has_a_function(spied):
    spied.sql(
        """CREATE TABLE t (id serial CHECK (id > 0), n int) PARTITION BY LIST (n);
        CREATE TABLE part PARTITION OF t (CONSTRAINT own CHECK (spy('ann', id) > 0)) DEFAULT;
        ALTER TABLE part OWNER TO ann; INSERT INTO t DEFAULT VALUES"""
    )
    with raises_sqlstate("55000") as error:
        spied.sql("SELECT snowflake_adopt('t', 'id')")
    assert "one owner" in error.hint
    spied.sql("ALTER TABLE part DROP CONSTRAINT own; SELECT snowflake_adopt('t', 'id')")


def test_nobody_gains_another_roles_rights(spied):
    query = "SELECT snowflake_internal.run_as('ann'::regrole, 'SELECT current_user')"
    assert (spied.value(query), spied.value(query, user="bob")) == ("ann", "bob")


@pytest.fixture
def anns(spied):
    spied.sql("SET ROLE ann; CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES")
    return spied


@pytest.mark.slow
def test_an_old_snapshot_of_another_role_blocks_only_a_rewrite_under_locks(anns):
    anns.sql("SET ROLE ann; CREATE TABLE wide (id bigserial PRIMARY KEY)")
    with anns.connect() as old, anns.connect() as idle, anns.connect("ann") as owner:
        idle.execute("BEGIN; SELECT 1")
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        plan = adopt(owner, dry_run=True)
        assert not findings(plan, "blocker")
        assert any("--online" in row.detail for row in plan)
        old.execute("SELECT pg_sleep(5)")
        [blocker, *_] = check_blocked(owner, [f"connection {old.info.backend_pid}"])
        assert "--online" in blocker.hint
        assert anns.run("pg_snowflake", "adopt", check=False).returncode == 1
        anns.run("pg_snowflake", "adopt", "--online", "--dry-run")
        adopt(owner, "wide")
        old.execute("COMMIT")
        adopt(owner)


@pytest.mark.slow
def test_a_client_that_queues_behind_the_run_does_not_block_it(anns, in_background):
    def waiting():
        return anns.value(
            "SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass AND NOT granted"
        )

    with anns.connect() as holder:
        holder.execute("BEGIN; INSERT INTO t DEFAULT VALUES")
        run = in_background(anns.sql, "SELECT snowflake_adopt('t', 'id')")
        wait_until(lambda: waiting() == 1)
        reader = in_background(anns.value, "SELECT count(*) FROM t")
        wait_until(lambda: waiting() == 2)
        holder.execute("SELECT pg_sleep(5); COMMIT")
    assert run.result() and reader.result() == 2


@pytest.mark.parametrize("scope", ["DATABASE {}", "ROLE bob IN DATABASE {}"])
def test_a_default_of_repeatable_read_blocks_while_others_are_connected(anns, scope):
    anns.sql(f"ALTER {scope.format(anns.name)} SET default_transaction_isolation = 'Serializable'")
    with anns.connect("ann") as owner:
        owner.execute("SET default_transaction_isolation = 'read committed'")
        with anns.connect("bob"):
            check_blocked(owner, ["setting default_transaction_isolation"])
        wait_until(lambda: not findings(adopt(owner, dry_run=True), "blocker"))
    anns.run("pg_snowflake", "adopt")


@pytest.mark.slow
def test_the_servers_default_counts_although_the_caller_has_another(shop):
    shop.sql("CREATE TABLE t (id serial PRIMARY KEY)")
    shop.server.configure({"default_transaction_isolation": "repeatable read"})
    own = r"-c default_transaction_isolation=read\ committed"
    with shop.connect(), shop.connect(options=own) as owner:
        check_blocked(owner, ["setting default_transaction_isolation"])


@pytest.mark.every_version
def test_a_partitions_validated_copy_of_a_foreign_key_stays_validated(db):
    db.sql(
        """CREATE TABLE t (id serial PRIMARY KEY);
        CREATE TABLE u (t_id int, n int) PARTITION BY LIST (n);
        CREATE TABLE good PARTITION OF u FOR VALUES IN (1);
        CREATE TABLE bad PARTITION OF u DEFAULT; INSERT INTO bad VALUES (7, 2)"""
    )
    # Before 18, only a partition itself can have such a key.
    is_new = db.value("SELECT current_setting('server_version_num')::int >= 180000")
    for table in ["u"] if is_new else ["good", "bad"]:
        db.sql(f"ALTER TABLE {table} ADD CONSTRAINT fk FOREIGN KEY (t_id) REFERENCES t NOT VALID")
    db.sql("ALTER TABLE good VALIDATE CONSTRAINT fk; SELECT snowflake_adopt('t', 'id')")
    validated = """SELECT conrelid::regclass::text FROM pg_constraint
        WHERE conname = 'fk' AND convalidated"""
    assert db.sql(validated) == [("good",)]


def test_negative_keys_are_named_and_the_hints_fit_them(session):
    session.execute("CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t VALUES (-3), (1)")
    [warning] = [row for row in adopt(session) if row.kind == "warning"]
    assert "negative key -3" in warning.detail and "greatest(id, 0)" in warning.hint
    times = session.execute("SELECT snowflake_timestamp(greatest(id, 0)) FROM t").fetchall()
    assert times == [(None,), (None,)]
    for number, words in ((-3, "greatest(id, 0)"), (-(2**62), f"unsigned ID {3 * 2**62}")):
        with raises_sqlstate("22023") as error, session.transaction():
            session.execute(f"SELECT snowflake_timestamp({number})")
        assert words in error.hint


@pytest.mark.slow
def test_an_online_run_lends_no_rights_either(spied):
    spied.sql(ANNS + "DROP MATERIALIZED VIEW m")
    start = len(spied.server.log())
    spied.run("pg_snowflake", "adopt", "--online")
    assert set(re.findall(r"WARNING:  spy \w+ (\w+)", spied.server.log()[start:])) == {"ann"}
