"""Keys that are Snowflake IDs already, in columns of any type."""

import pytest
from adoption import COLUMN_TYPES, adopt, adopt_all, check_blocked, findings

DISCORDS = 175928847299117063  # from Discord's documentation: 2016-04-30 11:18:25.796 UTC


@pytest.mark.every_version
@pytest.mark.parametrize(
    "key_type, reference_type",
    [
        ("numeric(20)", "numeric"),
        ("text", "varchar(20)"),
        pytest.param("char(20)", "char(20)", marks=pytest.mark.slow),
    ],
)
def test_a_key_and_its_references_keep_their_values(session, key_type, reference_type):
    session.execute(
        f"""
        CREATE TABLE t (id {key_type} PRIMARY KEY DEFAULT '1');
        CREATE TABLE r (t_id {reference_type} DEFAULT '{DISCORDS}' REFERENCES t,
            t_ids {reference_type}[] DEFAULT '{{}}');
        CREATE VIEW v AS SELECT t_id, t_ids FROM r;
        INSERT INTO t VALUES ('{DISCORDS}');
        INSERT INTO r VALUES ('{DISCORDS}', '{{{DISCORDS}, NULL}}'), (NULL, NULL)
        """
    )
    plan = adopt_all(session, tables=["t"], also=["r.t_ids"], layout="discord")
    assert findings(plan, "warning") == set()
    session.execute("INSERT INTO r DEFAULT VALUES; INSERT INTO t DEFAULT VALUES")
    rows = [(DISCORDS, [DISCORDS, None]), (None, None), (DISCORDS, [])]
    assert session.execute("TABLE v").fetchall() == rows
    old, new = session.execute("SELECT snowflake_timestamp(id, 'discord') FROM t ORDER BY id")
    assert old[0].year == 2016 and new > old
    assert session.execute("SELECT FROM pg_constraint WHERE conname = 'r_t_id_fkey'").rowcount == 1


def test_also_takes_floats_and_short_numerics(session):
    session.execute(
        """
        CREATE TABLE t (id serial PRIMARY KEY);
        CREATE TABLE r (a float8, b numeric(10) DEFAULT 0, c real); INSERT INTO r VALUES (1, 2, 3)
        """
    )
    adopt(session, also=["r.a", "r.b", "r.c"])
    types = dict(session.execute(COLUMN_TYPES))
    assert [types[f"r.{name}"] for name in "abc"] == 3 * ["bigint"]
    assert session.execute("TABLE r").fetchall() == [(1, 2, 3)]


def test_a_value_that_does_not_fit_is_shown(session):
    misfits = [
        ("numeric(20)", "9223372036854775808"),
        ("numeric", "1.5"),
        ("numeric", "NaN"),
        ("float8", "0.5"),
        ("float8", "1.7592884729911706e+17"),
        ("real", "Infinity"),
        ("text", "9223372036854775808"),
        ("text", "007"),
        ("text", " 7"),
        ("text", ""),
        ("varchar", "seven"),
    ]
    session.execute("CREATE TABLE t (id serial); CREATE TABLE d (x text DEFAULT 'none')")
    for n, (sql_type, value) in enumerate(misfits):
        session.execute(f"CREATE TABLE r{n} (x {sql_type})")
        session.execute(f"INSERT INTO r{n} VALUES ('7'), (NULL), ('{value}')")
    shown = {f"r{n}.x": value for n, (_, value) in enumerate(misfits)} | {"d.x": "none"}
    plan = adopt(session, also=shown, dry_run=True)
    assert {row.object: row.detail for row in plan if row.kind == "blocker"} == {
        f"column public.{name}": f"It holds '{value}', which is not exactly a bigint."
        for name, value in shown.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "more, blocker",
    [
        ("INSERT INTO t VALUES ('x')", "column public.t.id"),
        ("INSERT INTO t VALUES ('9000000000000000000')", "column public.t.id"),
        ("CREATE INDEX i ON t (id varchar_pattern_ops)", "index public.i"),
        ('CREATE INDEX i ON t (id COLLATE "C")', "index public.i"),
        ("CREATE VIEW v AS SELECT id FROM t WHERE id = '7'", "view public.v"),
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (id ~ '^1')", "table constraint c on public.t"),
    ],
)
def test_what_stands_in_the_way_of_a_text_key(session, more, blocker):
    session.execute(f"CREATE TABLE t (id text PRIMARY KEY); {more}")
    check_blocked(session, [blocker])


def test_ids_that_look_like_another_layouts(session):
    session.execute(
        f"""
        CREATE TABLE bare (id bigserial); INSERT INTO bare VALUES ({DISCORDS});
        CREATE TABLE dated (id bigserial, at timestamp, never timestamptz DEFAULT 'infinity');
        INSERT INTO dated VALUES ({DISCORDS}, '2016-04-30 13:18');
        CREATE TABLE ours (id bigserial, at timestamptz);
        INSERT INTO ours SELECT snowflake_min_id('2024-05-06'), '2024-05-06';
        CREATE TABLE counted (id bigserial); INSERT INTO counted VALUES (50000000000)
        """
    )
    plan = adopt_all(session, dry_run=True)
    bare, dated = [row for row in plan if row.kind == "warning"]
    assert (bare.object, dated.object) == ("column public.bare.id", "column public.dated.id")
    assert str(DISCORDS) in bare.detail and "twitter" in bare.detail
    assert "discord would have made it on 2016-04-30" in bare.detail
    assert dated.detail.endswith("layout: discord would have made it on 2016-04-30.")

    plan = adopt_all(session, skip=["ours"], layout="twitter", dry_run=True)
    assert findings(plan, "warning") == {"column public.dated.id"}
