"""A dry run leads with what the user must decide, and the command that decides it."""

import re

import pytest
from program import adopt

SHOP = """
    CREATE TABLE "it's" (id serial PRIMARY KEY);
    CREATE TABLE orders (id serial PRIMARY KEY);
    CREATE TABLE notes (order_id int, "a $b_id" int);
    CREATE FUNCTION bump(n int) RETURNS void LANGUAGE sql AS '';
    CREATE FUNCTION "bump's"() RETURNS void LANGUAGE plpgsql
        AS 'BEGIN PERFORM bump(id) FROM orders WHERE false; END'
"""


def summary_of(db, *arguments):
    result = adopt(db, "--dry-run", *arguments, check=False)
    summary, _, details = result.stdout.partition("\nDetails\n")
    assert summary.startswith("Summary\n") and details
    return summary


@pytest.mark.parametrize("way", [[], pytest.param(["--online"], marks=pytest.mark.slow)])
def test_a_shell_runs_the_command_as_printed(db, way):
    db.sql(SHOP)
    skip = ("--skip", '"it\'s"', "--skip", 'notes."a $b_id"')
    summary = summary_of(db, *skip, *way, "--widen-only")
    assert "column public.notes.order_id" in summary and "Blockers: 2." in summary
    for unseen in "32 bits", "JavaScript", "restart", "session_preload_libraries":
        assert unseen in summary
    [command] = re.findall(r"(?m)^  (pg_snowflake .*)", summary)
    [accept] = re.findall(r"(?m)^  (--accept .*)", summary)

    refused = db.run("/bin/sh", "-c", command, check=False)
    assert refused.returncode == 1 and accept in refused.stderr
    assert "restart the application" in db.run("/bin/sh", "-c", f"{command} {accept}").stdout
    assert db.value("INSERT INTO orders DEFAULT VALUES RETURNING id") == 1
    wide = "SELECT table_name, column_name FROM information_schema.columns"
    wide += " WHERE data_type = 'bigint' AND table_schema = 'public' AND table_name !~ 'snowflake'"
    assert sorted(db.sql(wide)) == [("notes", "order_id"), ("orders", "id")]

    second = f"{command} {accept}".replace(" --widen-only", "")
    assert "estart" not in db.run("/bin/sh", "-c", second).stdout
    assert db.value("INSERT INTO orders DEFAULT VALUES RETURNING id") > 1 << 32


def test_it_stays_short(db):
    columns = ", ".join(f"c{n}_order_id int" for n in range(200))
    db.sql(f"CREATE TABLE orders (id serial PRIMARY KEY); CREATE TABLE notes ({columns})")
    summary = summary_of(db)
    assert "(200)" in summary and "and 190 more" in summary and len(summary.splitlines()) < 40


@pytest.mark.parametrize("form", ["dbname={} password=hush", "postgresql://postgres:hush@/{}"])
def test_it_repeats_no_password(db, form):
    db.sql("CREATE TABLE orders (id serial PRIMARY KEY)")
    for arguments in ["-d", form.format(db.name)], ["--dbname=" + form.format(db.name)]:
        assert '  pg_snowflake adopt -d "$CONNINFO"\n' in summary_of(db, *arguments)
