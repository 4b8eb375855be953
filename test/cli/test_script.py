"""A script is made on a copy of the schema, and adopts a database that has only the edition."""

import re
from dataclasses import dataclass

import pytest
from harness import Database, code_block, plain, raises_sqlstate
from program import SHOP, adopt, assert_same, contents, create_role
from test_online_result import ARGUMENTS, PARTITIONS, TABLES

ORDERS = SHOP.format(rows=20)
NEW_ORDER = "INSERT INTO orders DEFAULT VALUES RETURNING id"


@dataclass
class Service:
    """The database `real` belongs to a plain role. The database `copy` has the extension."""

    real: Database
    copy: Database

    def sql(self, statements):
        return self.real.sql(statements, user="tenant")

    def create(self, schema, edition=True):
        self.sql(schema)
        dump = self.real.run("pg_dump", "--schema-only", "--no-owner", "--no-privileges").stdout
        self.copy.psql(dump)
        if edition:
            plain.install(self.real, user="tenant")

    def script(self, *arguments):
        return adopt(self.copy, "--script", *arguments).stdout

    def refusal(self, script, sqlstate="55000"):
        """Runs a script that must fail, and leave all as it was."""
        before = contents(self.real)
        with raises_sqlstate(sqlstate) as error:
            self.sql(script)
        assert_same(contents(self.real), before)
        return f"{error.message}\n{error.detail}"


@pytest.fixture
def service(db):
    for role in "tenant", "reader", "stranger":
        create_role(db, role)
    db.sql(f"ALTER DATABASE {db.name} RESET snowflake.worker_id")
    real = db.server.create_database(worker_id=None, extension=False, owner="tenant")
    yield Service(real, db)
    db.server.sql(f"DROP DATABASE {real.name} WITH (FORCE)")


def users_objects(db):
    """The dump of all but the extension or the edition, with the rows and the counts."""
    dump = db.run("pg_dump", "--exclude-schema=snowflake*", "--exclude-table=snowflake*").stdout
    dump = re.sub(r"(?m)^SET default_.*\n+", "", dump)
    entries = re.split(r"(?m)^--\n-- (?=Name: |Data for Name: |PostgreSQL database dump c)", dump)
    return [entry.strip() for entry in entries[1:-1] if "snowflake" not in entry.partition(";")[0]]


def check_like_locking_run(service, schema, *arguments):
    service.create(schema)
    twin = service.real.server.create_database(worker_id=1023, owner="tenant")
    twin.sql(schema, user="tenant")
    adopt(twin, "--username=tenant", *arguments)
    copy_before = contents(service.copy)
    service.real.psql(service.script(*arguments), user="tenant")
    assert_same(users_objects(service.real), users_objects(twin))
    assert_same(contents(service.copy), copy_before)
    twin.server.sql(f"DROP DATABASE {twin.name} WITH (FORCE)")


@pytest.mark.every_version
def test_it_ends_as_the_locking_run_does(service):
    more = """
        CREATE SEQUENCE shared START 100; CREATE SEQUENCE pooled INCREMENT 50;
        COMMENT ON SEQUENCE shared IS 'ours';
        CREATE TABLE one (id int PRIMARY KEY DEFAULT nextval('shared'),
            state varchar(9) CHECK (state IN ('a', 'b') OR id > 0));
        CREATE TABLE two (id int PRIMARY KEY DEFAULT nextval('shared'));
        CREATE TABLE late (id int PRIMARY KEY DEFAULT nextval('pooled'::text));
        INSERT INTO one DEFAULT VALUES; INSERT INTO two DEFAULT VALUES;
        INSERT INTO late DEFAULT VALUES;
        CREATE MATERIALIZED VIEW filled AS
            SELECT id, 'x' AS mark FROM one WHERE state IN ('a', 'b') OR id BETWEEN 1 AND 999
            UNION SELECT id, 'y' FROM two WHERE now() > '2020-01-01';
        CREATE TABLE "$sql$ %s" ("item
            $script$" serial PRIMARY KEY, problem text);
        CREATE VIEW "it's \\" AS TABLE "$sql$ %s";
        CREATE POLICY hidden ON one USING (id < 0);
        CREATE TABLE of_one (one_id int REFERENCES one); INSERT INTO of_one VALUES (100);
        ALTER TABLE one ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        GRANT SELECT (id) ON filled TO reader WITH GRANT OPTION;
        GRANT USAGE ON t_id_seq, composite_id_seq TO reader;
        REVOKE EXECUTE ON FUNCTION newest FROM PUBLIC;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO stranger
    """
    check_like_locking_run(service, f"{TABLES}; {PARTITIONS}; {more}", *ARGUMENTS)
    assert service.sql("INSERT INTO t (shop) VALUES (1) RETURNING id")[0][0] > 2**53


@pytest.mark.slow
def test_the_page_runs_as_printed_and_the_extension_can_take_over(service, tmp_path):
    real = service.real
    service.sql(ORDERS)
    plain.install(real, 7, user="tenant", preset="js53")
    commands = code_block("docs/pg_snowflake.md", "Adopting with a script", "sh")
    real.run("/bin/sh", "-ec", commands, env={"SHOP": real.name}, cwd=tmp_path)
    real.server.sql("DROP DATABASE shop_copy WITH (FORCE)")
    real.psql((tmp_path / "adopt.sql").read_text(), user="tenant")
    assert 2**32 < service.sql(NEW_ORDER)[0][0] < 2**53

    real.sql(f"ALTER DATABASE {real.name} SET snowflake.worker_id = 7")
    real.sql("CREATE EXTENSION snowflake")
    assert service.sql(f"{NEW_ORDER}; SELECT currval('orders_id_seq') = max(id) FROM orders")[0][0]
    assert service.sql(f"SELECT snowflake_revert('resume'); {NEW_ORDER}") == [(21,)]


@pytest.mark.slow
def test_two_stages_and_only_the_second_needs_the_edition(service):
    service.create(ORDERS, edition=False)
    service.sql(service.script("--widen-only"))
    assert service.sql(NEW_ORDER) == [(21,)]

    adopt(service.copy, "--widen-only")
    assert service.script("--widen-only") == "-- Nothing to do.\n"
    script = service.script("--id-function=snowflake_id")
    assert "not on the search path" in service.refusal(script)
    service.sql(f"CREATE SCHEMA ids; SET search_path = ids; {plain.script()}")
    service.refusal(f"SET search_path = ids; {script}", "SF003")

    service.sql("SELECT ids.snowflake_set_worker_id(7)")
    with service.real.connect("tenant") as migration, migration.transaction():
        migration.execute("SET search_path = ids, public; SET timezone = 'Asia/Tokyo'")
        migration.execute("DO 'BEGIN END'")  # which loads the settings of PL/pgSQL
        settings = migration.execute("SHOW ALL").fetchall()
        migration.execute(script)
        assert migration.execute("SHOW ALL").fetchall() == settings
    assert "DEFAULT ids.snowflake_id()" in "".join(contents(service.real))
    assert service.sql(NEW_ORDER)[0][0] > 2**53
    assert "schema differs" in service.refusal(f"SET search_path = ids; {script}")


@pytest.mark.every_version
def test_a_sequence_gives_no_wrong_number_even_to_an_older_connection(service):
    service.create(f"{ORDERS}; GRANT ALL ON orders, orders_id_seq TO reader")
    with service.real.connect("reader") as client:
        client.execute(NEW_ORDER)
        assert client.execute("SELECT currval('orders_id_seq')", prepare=True).fetchone() == (21,)
        service.sql(service.script())
        [key] = client.execute(NEW_ORDER).fetchone()
        assert key > 2**53 and client.execute("SELECT lastval()").fetchone() == (key,)
        for sequence in "'orders_id_seq'", "pg_get_serial_sequence('orders', 'id')":
            with raises_sqlstate("55000"):
                client.execute(f"SELECT currval({sequence})", prepare=True)
        service.sql("SELECT setval('orders_id_seq', max(id)) FROM orders")
        with raises_sqlstate("2200H"):
            client.execute("SELECT nextval('orders_id_seq')")


@pytest.mark.every_version
def test_it_looks_at_the_real_rows(service):
    service.create(
        f"""{ORDERS};
        CREATE TABLE big (id bigserial PRIMARY KEY); INSERT INTO big VALUES (1::bigint << 62);
        ALTER TABLE big ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE TABLE log (subject int, code text); INSERT INTO log SELECT id, '007' FROM orders
        """
    )
    assert "log.subject seems to hold public.orders.id" in service.refusal(service.script())
    script = service.script("--also=log.subject", "--also=log.code")
    assert "public.log.code holds '007'" in service.refusal(script)
    service.sql("UPDATE log SET code = '7'")
    assert f"public.big holds the key {2**62}" in service.refusal(script)
    service.sql(f"TRUNCATE big; {script}")
    assert service.sql("SELECT sum(code), pg_typeof(max(subject))::text FROM log") == [
        (140, "bigint")
    ]


def test_it_refuses_a_schema_that_has_changed(service):
    service.create(ORDERS)
    script = service.script()
    for change, name in {
        "CREATE TABLE notes (order_id int REFERENCES orders)": "notes_order_id_fkey",
        "CREATE RULE quiet AS ON DELETE TO order_sizes DO INSTEAD NOTHING": "rule quiet",
        "CREATE OR REPLACE VIEW order_sizes AS SELECT order_id, count(product) FROM items"
        " GROUP BY order_id": "order_sizes",
        "ALTER VIEW order_sizes SET (security_barrier)": "order_sizes",
        "ALTER SEQUENCE orders_id_seq INCREMENT 50": "orders_id_seq",
        "CREATE TABLE heirs () INHERITS (orders)": "heirs",
    }.items():
        with raises_sqlstate("55000") as error:
            service.sql(f"{change}; {script}")
        assert "schema differs" in error.message and name in error.detail


@pytest.mark.slow
def test_it_refuses_what_it_was_not_made_for(service):
    service.create(f"{ORDERS}; GRANT SELECT ON order_sizes TO reader WITH GRANT OPTION")
    assert "another layout" in service.refusal(service.script("--layout=js53"))
    script = service.script("--layout=default", "--lock-timeout=10")
    assert "READ COMMITTED" in service.refusal(f"BEGIN ISOLATION LEVEL SERIALIZABLE; {script}")
    with service.real.connect() as client, client.transaction():
        client.execute("LOCK items IN ACCESS SHARE MODE")
        service.refusal(script, "55P03")
    service.real.sql("GRANT SELECT ON order_sizes TO stranger", user="reader")
    assert "granted by another" in service.refusal(script)


@pytest.mark.slow
def test_it_refuses_while_another_role_holds_an_old_snapshot(service):
    service.create(ORDERS)
    with service.real.connect("reader") as client:
        client.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        assert f"connection {client.info.backend_pid} " in service.refusal(service.script())


def test_code_that_asks_a_sequence_is_a_blocker(db):
    db.sql(
        f"""{ORDERS};
        CREATE FUNCTION by_name() RETURNS bigint LANGUAGE sql
            AS $$SELECT currval('orders_id_seq')$$;
        CREATE FUNCTION by_key() RETURNS bigint LANGUAGE sql
            AS $$SELECT nextval(pg_get_serial_sequence('orders', 'id'))$$;
        ALTER TABLE items ALTER order_id SET DEFAULT currval('orders_id_seq');
        CREATE TABLE one (id serial PRIMARY KEY, number int DEFAULT nextval('one_id_seq'))
        """
    )
    result = adopt(db, "--script", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    accepted = ["function public.by_key()", "function public.by_name()"]
    accepted.append("sequence public.one_id_seq")
    blockers = re.findall(r"(?m)^blocker: (.*?): ", result.stderr)
    assert blockers == ["default value for public.items.order_id", *accepted]

    db.sql("ALTER TABLE items ALTER order_id DROP DEFAULT")
    result = adopt(db, "--script", *(f"--accept={name}" for name in accepted))
    assert result.stdout.startswith("-- Made by") and result.stderr.count("warning: ") == 3


@pytest.mark.parametrize("option", ["--online", "--abort", "--dry-run", "--max-lag=1"])
def test_it_takes_no_option_that_it_would_ignore(shared_server, option):
    result = adopt(shared_server, "--script", option, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search("excludes|requires", result.stderr)
