"""Runs each recipe for running a server, as printed, on a server that has the trouble."""

import re
import shutil
from pathlib import Path

import psycopg
import pytest
from harness import Database, code_blocks, raises_sqlstate, run, settings_script, wait_until
from harness.fleet import status
from harness.lag import Lag
from harness.ledger import INSERT, Client, Ledger, worker_of
from steps import HOUR, YEAR, add_database, outlive_horizon, refusal, state_file, store_floor

pytestmark = pytest.mark.slow

FIRST_TABLE = "docs/first-table.md"
ERRORS = "docs/errors.md"
OPERATIONS = "docs/operations.md"
REPLICATION = "docs/replication.md"
UPDATING = "docs/updating.md"


@pytest.fixture
def shop(new_shop, ledger):
    server = new_shop({"snowflake.worker_id": 42}, empty=True).server
    server.sql("CREATE ROLE keeper LOGIN")
    shop = add_database(server, "shop", owner="keeper")
    ledger.take(shop, INSERT)
    outlive_horizon(shop)
    return shop


def leap_and_return(shop, ledger):
    shop.server.configure({"snowflake.max_clock_leap": 0})
    shop.server.clock.set(YEAR)
    ledger.take(shop, INSERT)
    shop.server.clock.set(0)
    refusal(shop, "SF001")


def wait_for_state(shop, state):
    """pg_reload_conf() returns before the reload."""
    wait_until(lambda: status(shop).state == state)


def set_worker_id(database):
    database.psql(*code_blocks(FIRST_TABLE, "Set the worker id"))
    wait_until(lambda: status(database).worker_id == 43)


def test_every_recipe_has_a_test_here():
    sections = re.findall(r'\(([A-Z_]+), "([^"]+)"', Path(__file__).read_text())
    tested = {
        block for page, name in sections for block in code_blocks(globals()[page], name, None)
    }
    tested.add(code_blocks(ERRORS)[0])
    for page in (FIRST_TABLE, ERRORS, OPERATIONS, REPLICATION, UPDATING):
        assert tested >= set(code_blocks(page, language=None))


def test_the_first_table(server):
    server.sql("CREATE ROLE keeper LOGIN")
    shop = server.create_database(owner="keeper", worker_id=None, extension=False)
    shop.psql(*code_blocks(FIRST_TABLE, "Set the worker id"))
    wait_until(lambda: shop.value("SELECT current_setting('snowflake.worker_id', true)") == "43")
    printed = shop.psql("".join(code_blocks(FIRST_TABLE, "Create the table")), user="keeper")
    assert re.search(r"^tea\|.*\|43\n1$", printed, re.MULTILINE)


def test_the_first_look(shop):
    shop.server.clock.set(-HOUR)
    assert shop.psql(code_blocks(ERRORS)[0], user="keeper").startswith("refusing|SF001: ")


def test_another_worker_id(shop, ledger):
    leap_and_return(shop, ledger)
    set_worker_id(shop)
    assert worker_of(ledger.take(shop, INSERT)[0]) == 43


def test_continuing(shop, ledger):
    leap_and_return(shop, ledger)
    shop.psql(settings_script(ERRORS, "SF001: the clock moved backwards"))
    wait_for_state(shop, "ready")
    ledger.counting_on = True
    ledger.take(shop, INSERT)
    shop.psql("LOAD 'snowflake'; ALTER SYSTEM RESET ALL; SELECT pg_reload_conf();")
    wait_for_state(shop, "refusing")


def test_finding_and_removing_a_floor(shop, ledger):
    look, remove = code_blocks(ERRORS, "SF001: a floor is ahead of the clock")
    store_floor(shop, HOUR)
    floor, horizon, latest = (line.split("|") for line in shop.psql(look, "keeper").splitlines())
    assert (floor[0], horizon[0]) == ("-1", "42") and latest[0] < latest[1] < floor[1]
    shop.psql(remove, user="keeper")
    assert shop.sql("SELECT worker_id FROM snowflake_state") == [(42,)]
    ledger.take(shop, INSERT)


def test_accepting_a_leap(shop, ledger):
    accept = settings_script(ERRORS, "SF002: the clock leapt forward")

    def set_limit():
        shop.psql(accept.replace("= 0", "= '1h'"))
        wait_until(lambda: shop.value("SHOW snowflake.max_clock_leap") == "1h")

    set_limit()
    shop.server.clock.step(YEAR)
    refusal(shop, "SF002")
    shop.psql(accept)
    wait_for_state(shop, "ready")
    ledger.take(shop)
    set_limit()
    outlive_horizon(shop)
    ledger.take(shop)
    shop.server.clock.step(YEAR)
    refusal(shop, "SF002")


def test_setting_the_worker_id(shop, ledger):
    shop.server.configure({"snowflake.worker_id": None})
    refusal(shop, "SF003")
    set_worker_id(shop)
    ledger.take(shop)


@pytest.mark.parametrize("way, user", [(0, "postgres"), (1, "keeper")], ids=["undo", "accept"])
def test_a_changed_layout(shop, ledger, way, user):
    shop.sql("ALTER DATABASE shop SET snowflake.layout = twitter")
    refusal(shop, "SF004")
    shop.psql(code_blocks(ERRORS, "SF004: the layout has changed")[way], user)
    assert shop.value("SELECT snowflake_nextval()") > max(ledger.ids)


def test_removing_a_damaged_file(shop, ledger):
    state_file(shop.server).write_text("")
    refusal(shop, "XX001")
    [script] = code_blocks(ERRORS, "XX001: a damaged state file", "sh")
    run("sh", "-ec", script, env={"PGDATA": str(shop.server.data_directory)})
    ledger.take(shop)


def test_draining(shop, ledger):
    [close] = code_blocks(OPERATIONS, "Drain a server whose clock is ahead")
    postgres = Database(shop.server, "postgres")
    shop.server.clock.set(HOUR)
    with Client(shop, ledger, user="keeper") as writer:
        writer.take(INSERT)
        postgres.psql(close)
        for attempt in (writer.take, lambda: shop.connect("keeper")):
            with pytest.raises(psycopg.OperationalError):
                attempt()
    shop.server.clock.set(0)
    assert status(shop).clock_behind.total_seconds() > HOUR - 600
    shop.server.clock.set(HOUR)  # the hour has passed
    postgres.psql(close.replace("LIMIT 0", "LIMIT -1"))
    with Client(shop, ledger, user="keeper") as writer:
        writer.take(INSERT)


@pytest.mark.every_version
def test_a_standby_with_its_own_worker_id_survives_a_split_brain(shop, ledger):
    copy = shop.on(shop.server.standby())
    copy.psql(*code_blocks(FIRST_TABLE, "Set the worker id"))
    copy.server.catch_up(shop.server)
    copy.server.clock.set(-HOUR)
    copy.server.promote()
    for database, worker_id in ((shop, 42), (copy, 43)):
        wait_for_state(database, "ready")
        assert worker_of(ledger.take(database, INSERT)[0]) == worker_id


def test_a_floor_for_the_dump_of_one_table(shop, new_shop, lag):
    copy = new_shop()
    copy.psql(shop.run("pg_dump", "--data-only", "--table=orders").stdout)
    copy.psql(*code_blocks(OPERATIONS, "Rows without their floor"))
    lag.resume(Ledger.of_copy(copy), copy)


def test_finding_each_worker_id_of_a_clone(shop):
    shop.server.configure({"snowflake.worker_id": 1})
    shop.sql("ALTER DATABASE shop SET snowflake.worker_id = 42")
    shop.sql("ALTER ROLE keeper SET snowflake.worker_id = 2")
    shop.sql("ALTER ROLE keeper IN DATABASE shop SET snowflake.worker_id = 3")
    assert sorted(
        shop.psql(*code_blocks(ERRORS, "SF003: the server needs a worker id")).splitlines()
    ) == [
        f"{shop.server.data_directory}/test.conf|1",
        "database shop, role keeper|3",
        "database shop|42",
        "role keeper|2",
    ]


def test_accepting_a_clone(shop, ledger):
    clone = shop.on(shop.server.clone().start())
    refusal(clone, "SF003")
    clone.psql(*code_blocks(OPERATIONS, "Clones"))
    ledger.take(clone)


def test_a_developers_server(new_shop, ledger):
    server = new_shop({"snowflake.worker_id": None}, empty=True).server
    shop = add_database(server, "shop")
    shop.psql(settings_script(FIRST_TABLE, "Development and tests"))
    wait_for_state(shop, "ready")
    ledger.take(shop, INSERT)
    server.clock.set(YEAR)
    ledger.take(shop, INSERT)
    server.clock.set(0)
    ledger.counting_on = True
    ledger.take(server.create_database(worker_id=None, extension=False, template="shop"), INSERT)

    server.restart()
    ledger.take(server.create_database(worker_id=None, extension=False, template="shop"), INSERT)
    ledger.take(add_database(server), INSERT)


def test_a_developer_who_may_set_the_worker_id(shop, ledger):
    if shop.server.installation.major < 15:
        pytest.skip("GRANT SET came with PostgreSQL 15")
    shop.sql("CREATE ROLE developer LOGIN CREATEDB")
    own = add_database(shop.server, "own", owner="developer")
    set_for_database = "ALTER DATABASE own SET snowflake.worker_id = 7"
    with raises_sqlstate("42501"):
        own.sql(set_for_database, user="developer")

    shop.psql(*code_blocks(FIRST_TABLE, "Development and tests"))
    own.sql(set_for_database, user="developer")
    with Client(own, ledger, user="developer") as client:
        assert worker_of(client.take()[0]) == 7
    with Client(own, ledger, user="developer") as client:
        assert worker_of(client.take(f"SET snowflake.worker_id = 8; {INSERT}")[0]) == 8


def findings(database):
    return dict(database.sql("SELECT object, hint FROM snowflake_check()", user="keeper"))


def subscribe(subscriber, source, options="", user="postgres"):
    subscriber.sql(
        f"CREATE SUBSCRIPTION everything CONNECTION $${source}$$ PUBLICATION everything {options}",
        user=user,
    )


def assert_replicates(publisher, subscriber, ledger):
    syncing = "SELECT FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r')"
    wait_until(lambda: not subscriber.sql(syncing))
    floors = "SELECT FROM snowflake_state WHERE last_ts = 1700000000000"
    advance = "SELECT snowflake_advance(snowflake_min_id(to_timestamp(1700000000)))"
    for change in (advance, "DELETE FROM snowflake_state"):
        publisher.sql(change)
        last_id = ledger.take(publisher, INSERT)[-1]
        wait_until(lambda: subscriber.sql("SELECT FROM orders WHERE id = %s", [last_id]))
        assert bool(subscriber.sql(floors)) == (change == advance)


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_a_subscriber_without_the_extension(new_shop, server, ledger, binary):
    shop = new_shop({"wal_level": "logical"})
    subscriber = Database(server, "postgres")
    subscriber.sql("CREATE TABLE orders (id bigint PRIMARY KEY)")
    shop.sql("DROP EXTENSION snowflake CASCADE; CREATE PUBLICATION everything FOR ALL TABLES")
    subscribe(subscriber, shop.server.conninfo(), f"WITH (binary = {binary})")
    shop.sql("CREATE EXTENSION snowflake; ALTER TABLE orders ALTER id SET DEFAULT snowflake_id()")
    shop.sql("SELECT snowflake_advance(1)")
    wait_until(lambda: '"public.snowflake_state" does not exist' in server.log())

    subscriber.psql(code_blocks(REPLICATION, "Logical replication")[0])
    subscriber.sql("ALTER SUBSCRIPTION everything REFRESH PUBLICATION")
    assert_replicates(shop, subscriber, ledger)


@pytest.mark.every_version
def test_a_subscription_that_no_superuser_owns(new_shop, shop, ledger):
    if shop.server.installation.major < 16:
        pytest.skip("only a superuser can subscribe before PostgreSQL 16")
    publisher = new_shop({"wal_level": "logical", "snowflake.worker_id": 7})
    publisher.sql("CREATE PUBLICATION everything FOR ALL TABLES; SELECT snowflake_nextval()")
    # A plain role's subscription must log in with a password.
    access = publisher.server.data_directory / "pg_hba.conf"
    publisher.sql("CREATE ROLE feeder LOGIN SUPERUSER PASSWORD 'secret'")
    access.write_text("local all feeder scram-sha-256\n" + access.read_text())
    publisher.server.reload()

    shop.sql("GRANT pg_create_subscription TO keeper")
    source = publisher.server.conninfo(user="feeder") + " password=secret"
    subscribe(shop, source, user="keeper")
    wait_until(lambda: "cannot SET ROLE" in shop.server.log())
    fix = code_blocks(REPLICATION, "Logical replication")[1]
    assert findings(shop)["subscription everything"].endswith(fix.strip())
    shop.psql(fix, user="keeper")
    assert findings(shop) == {}
    assert_replicates(publisher, shop, ledger)

    shop.sql("GRANT ALL ON snowflake_state TO keeper; ALTER DATABASE shop OWNER TO postgres")
    publisher.sql("SELECT snowflake_advance(1)")
    wait_until(lambda: "Give the subscription to the database's owner." in shop.server.log())


def test_importing_a_foreign_schema(shop, ledger):
    local = Database(shop.server, "postgres")
    local.sql(
        f"""CREATE EXTENSION postgres_fdw;
            CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw
                OPTIONS (host '{shop.server.host}', dbname 'shop');
            CREATE USER MAPPING FOR postgres SERVER shop OPTIONS (user 'postgres');
            CREATE SCHEMA remote"""
    )
    assert findings(shop) == {}
    with local.connect() as importer:
        with raises_sqlstate("42704"):
            importer.execute("IMPORT FOREIGN SCHEMA public FROM SERVER shop INTO remote")
        hint = findings(shop)["schema public"].partition(": ")[2]
        with importer.transaction(force_rollback=True):
            importer.execute(hint.replace("...", "shop", 1).replace("...", "remote"))
    local.psql(*code_blocks(REPLICATION, "Foreign tables"))
    assert {id for (id,) in local.sql("TABLE remote.orders")} == ledger.ids


def test_what_a_plain_role_is_kept_from(shop):
    show = "SHOW snowflake.etcd_endpoints"
    shop.sql("CREATE ROLE clerk LOGIN; REVOKE SELECT ON snowflake_state FROM PUBLIC")
    shop.server.configure({"snowflake.etcd_endpoints": "https://etcd.invalid"})
    assert shop.value(show, user="clerk") == "https://etcd.invalid"
    shop.server.configure({"shared_preload_libraries": "snowflake"})
    shop.server.restart()
    for query in (show, "TABLE snowflake_state"):
        with raises_sqlstate("42501"):
            shop.sql(query, user="clerk")
    shop.sql("SELECT snowflake_nextval()", user="clerk")


def test_upgrading(shop, new_server, ledger):
    shop.psql(*code_blocks(UPDATING, "To a new release of the extension"))
    ledger.take(shop)

    # The copied files protect a database that has no row.
    new = new_server({**shop.server.settings, "snowflake.worker_id": 42}, start=False)
    shutil.rmtree(new.data_directory)
    new.init("--no-instructions")  # with a system identifier of its own
    folders = {"PGDATAOLD": str(shop.server.data_directory), "PGDATANEW": str(new.data_directory)}
    run("sh", "-ec", *code_blocks(UPDATING, "To a new version of PostgreSQL", "sh"), env=folders)
    Lag.HOUR.resume(ledger, add_database(new.start()))
