"""The program's arguments, check, and adopt without --online."""

import json
from contextlib import ExitStack

import pytest
from harness import CHECKOUT, run
from program import SHOP, adopt, assert_same, contents, dump, finish, read_until, started


@pytest.fixture
def program(installation):
    def call(*arguments, **options):
        return run(installation.bindir / "pg_snowflake", *arguments, check=False, **options)

    return call


def test_help_and_version(program):
    version = json.loads((CHECKOUT / "META.json").read_text())["version"]
    assert program("--version").stdout == f"pg_snowflake {version}\n"
    assert "decode" in program("--help").stdout
    assert "--widen-suspects" in program("adopt", "--help").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "adpot",
        "adopt --table",
        "adopt shop",
        "adopt --online --max-lag=soon",
        "adopt --online --lock-timeout=0",
        "adopt --batch-time=5",
        "adopt --max-lag=1MB",
        *(f"adopt --abort --{name}=1" for name in ("schema", "table", "also", "skip", "layout")),
        "adopt --abort --id-function=snowflake_id",
        "adopt --abort --widen-suspects",
        "adopt --abort --online --batch-time=5",
        "adopt --abort --online --max-lag=0",
        "decode --layout=tiwtter 1",
        "decode --format=hex 1",
        "decode --column=0 1",
    ],
)
def test_bad_arguments_get_one_line(program, arguments, tmp_path):
    result = program(*arguments.split(), env={"PGHOST": str(tmp_path)})
    assert (result.returncode, result.stdout) == (2, "")
    [line] = result.stderr.splitlines()
    assert line.startswith("pg_snowflake: error: ") and "connection" not in line


def test_it_connects_as_psql_does(program, db, tmp_path):
    server = db.server
    for arguments in (
        ("-h", server.host, "-p", server.port, "-U", "postgres", "-d", db.name, "adopt"),
        ("adopt", "--dbname", server.conninfo(db.name)),
    ):
        assert program(*arguments, env={"PGHOST": str(tmp_path)}).stdout == "Nothing to do.\n"

    for arguments, words in (
        (("-h", tmp_path), "connection to server"),
        (("-d", "template1"), "CREATE EXTENSION"),
        (("-d", db.name, "--table", "nowhere"), "does not exist"),
    ):
        result = program("adopt", *arguments, env=server.env)
        [line] = result.stderr.splitlines()
        assert result.returncode == 2 and words in line


def test_the_locking_run_is_that_of_snowflake_adopt_all(db):
    db.sql(f"{SHOP.format(rows=10)}; CREATE TABLE log (order_id int); CREATE TABLE b (id serial)")
    before = dump(db)
    options = ("--skip", "b", "--widen-suspects", "--layout", "twitter")
    assert "ALTER COLUMN id TYPE bigint" in adopt(db, "--dry-run", *options).stdout
    assert dump(db) == before

    model = db.server.create_database(worker_id=9, extension=False, template=db.name)
    model.sql("SELECT snowflake_adopt_all(NULL, '{}', '{b}', true, false, 'twitter')")
    assert ": widen table public.log\n" in adopt(db, *options).stdout
    assert_same(contents(db), contents(model))


@pytest.mark.parametrize(
    "arguments", [("--layout", ""), ("--id-function", ""), ("--online", "--lock-timeout=501")]
)
def test_a_value_that_could_have_no_effect_is_refused(db, arguments):
    result = adopt(db, *arguments, check=False)
    assert result.returncode == 2 and arguments[0].replace("--online", "--lock") in result.stderr


def test_a_dry_run_shows_the_pace_that_the_options_set(db):
    db.sql("CREATE TABLE t (id serial PRIMARY KEY)")
    assert "at most 7 ms" in adopt(db, "--dry-run", "--lock-timeout=7").stdout
    online = adopt(db, "--dry-run", "--online", "--batch-time=9", "--max-lag=2kB").stdout
    assert "at most 100 ms" in online and "of 9 ms" in online and "2048 bytes" in online


def test_the_locking_run_lets_clients_by_after_its_lock_timeout(db):
    db.sql("CREATE TABLE t (id serial PRIMARY KEY)")
    with db.connect() as reader, ExitStack() as reading:
        reading.enter_context(reader.transaction())
        reader.execute("TABLE t")
        with started(db, "--lock-timeout=20") as process:
            read_until(process, "no lock within --lock-timeout")
            db.sql("SET lock_timeout = '10s'; TABLE t")
            reading.close()
            finish(process)
    assert db.value("INSERT INTO t DEFAULT VALUES RETURNING id") > 2**53


def test_progress_does_not_depend_on_the_words_of_notices(db):
    db.sql(
        """CREATE TABLE t (id serial);
           CREATE FUNCTION chatter() RETURNS event_trigger LANGUAGE plpgsql
               AS $$BEGIN RAISE NOTICE 'step 7 of 9: chatter'; END$$;
           CREATE EVENT TRIGGER chatter ON ddl_command_end EXECUTE FUNCTION chatter()"""
    )
    output = adopt(db).stdout
    assert ": widen table public.t\n" in output and "chatter" not in output


@pytest.mark.slow
def test_a_plan_that_is_too_big_for_the_lock_table_is_split(new_server):
    settings = {"max_locks_per_transaction": 10, "max_connections": 10, "max_wal_senders": 5}
    db = new_server({**settings, "shared_preload_libraries": "snowflake"}).create_database()
    for number in range(40):
        db.sql(
            f"""CREATE TABLE t{number} (id serial PRIMARY KEY, note text,
                parent int REFERENCES t{number // 2});
            INSERT INTO t{number} (parent) VALUES (1)"""
        )
    blocker = "SELECT object FROM snowflake_adopt_all(dry_run => true) WHERE kind = 'blocker'"
    assert db.sql(blocker) == [("the lock table",)]

    assert "transaction 3 of" in adopt(db).stdout
    assert db.sql("SELECT * FROM snowflake_adopt_all()") == []
    assert db.value("SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND convalidated") == 40


@pytest.mark.slow
def test_a_split_plan_keeps_to_the_decisions(new_server):
    settings = {"max_locks_per_transaction": 10, "max_connections": 10, "max_wal_senders": 5}
    db = new_server({**settings, "shared_preload_libraries": "snowflake"}).create_database()
    for number in range(40):
        db.sql(
            f"""CREATE TABLE t{number} (id serial PRIMARY KEY, note text, t0_id int,
                amount int CHECK (amount < 100), parent int REFERENCES t{number // 2})"""
        )
    db.sql(
        """CREATE TABLE skipped (t0_id int); CREATE TABLE sums (stars smallint);
        CREATE FUNCTION f() RETURNS void LANGUAGE sql AS 'INSERT INTO sums SELECT amount FROM t9'"""
    )
    assert "transaction 3 of" in adopt(db, "--widen-all", "--skip", "skipped").stdout
    narrow = "SELECT table_name FROM information_schema.columns WHERE data_type = 'integer'"
    assert db.sql(f"{narrow} AND table_schema = 'public' AND table_name !~ 'snow'") == [
        ("skipped",)
    ]
    assert db.value("INSERT INTO t39 DEFAULT VALUES RETURNING id") > 1 << 53


def test_check_has_a_status_for_ci(db):
    db.sql(SHOP.format(rows=1) + "; SELECT snowflake_adopt_all()")
    assert db.run("pg_snowflake", "check").stdout == ""
    db.sql("CREATE TABLE refunds (order_id int REFERENCES orders)")
    result = db.run("pg_snowflake", "check", check=False)
    assert result.returncode == 1 and "column public.refunds.order_id: " in result.stdout
