"""The program's arguments, decode, check, and adopt without --online."""

import json

import pytest
from harness import CHECKOUT, run
from program import SHOP, adopt, assert_same, contents, dump

DISCORD = "175928847299117063\t2016-04-30T11:18:25.796Z\t32\t7\t04W86BB0G4007\n"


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
        "decode --layout=tiwtter 1",
        "decode --format=hex 1",
    ],
)
def test_bad_arguments_get_one_line(program, arguments, tmp_path):
    result = program(*arguments.split(), env={"PGHOST": str(tmp_path)})
    assert (result.returncode, result.stdout) == (2, "")
    [line] = result.stderr.splitlines()
    assert line.startswith("pg_snowflake: error: ") and "connection" not in line


def test_decode_reads_published_ids(program):
    assert program("decode", "--layout=Discord", "175928847299117063").stdout == DISCORD
    assert program("decode", "01226n0640j7q").stdout.startswith("38358284406638839\t2020-04-15T")
    cockroach = program("decode", "--layout", "cockroachdb", "568469873039769601").stdout
    assert cockroach.split("\t")[1][:23] == "2020-06-30T21:47:17.622"


def test_decode_agrees_with_the_server(program, db):
    for layout in ("default", "cockroachdb", "sonyflake"):
        rows = db.sql(
            """SELECT snowflake_to_base62(id), id::text, ts, worker_id::text, sequence::text,
                   snowflake_to_base32(id)
               FROM generate_series(1, 9e18::bigint, 312345678901234567) id,
                   snowflake_decode(id, %s::snowflake_layout)""",
            [layout],
        )
        text = "\n".join(row[0] for row in rows)
        output = program("decode", "--format=base62", f"--layout={layout}", input=text).stdout
        digits = 26 if layout == "cockroachdb" else 23
        assert [line.split("\t") for line in output.splitlines()] == [
            [id, ts.isoformat(timespec="microseconds")[:digits] + "Z", *rest]
            for _, id, ts, *rest in rows
        ]


def test_decode_reads_ids_as_they_are_pasted(program):
    text = (
        '\ufeff175928847299117063\r\n\r\n  "175928847299117063",\n04w86bbog4oo7 +175928847299117063'
    )
    result = program("decode", "--layout=discord", input=text)
    assert (result.returncode, result.stdout) == (0, 4 * DISCORD)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("-5", "negative"),
        ("9223372036854775808", "too large"),
        ("1.75929E+17", "rounded"),
        ("175,928,847", "digits alone"),
        ("175 928 847", "one word"),
        ("0123456789012", "--format"),
        ("ZZZZZZZZZZZZZ", "too large"),
        ("12x", "not a decimal"),
    ],
)
def test_decode_names_an_unreadable_id_and_goes_on(program, text, cause):
    result = program("decode", "--layout=discord", input=f"\n{text}\n175928847299117063\n")
    assert (result.returncode, result.stdout) == (1, DISCORD)
    [line] = result.stderr.splitlines()
    assert f'line 2: cannot read ID "{text}"' in line and cause in line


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


def test_check_has_a_status_for_ci(db):
    db.sql(SHOP.format(rows=1) + "; SELECT snowflake_adopt_all()")
    assert db.run("pg_snowflake", "check").stdout == ""
    db.sql("CREATE TABLE refunds (order_id int REFERENCES orders)")
    result = db.run("pg_snowflake", "check", check=False)
    assert result.returncode == 1 and "column public.refunds.order_id: " in result.stdout
