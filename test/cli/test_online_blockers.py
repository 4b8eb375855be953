"""What cannot be done online is named before anything changes, and little cannot."""

import pytest
from program import adopt, check_like_locking_run, create_role, dump

# Each object, the words that its blocker has, and what makes it. Every table has a serial key.
CASES = [
    ("materialized view public.m", "filled again", "CREATE MATERIALIZED VIEW m AS TABLE a"),
    ("column public.b.other", "only integers", "ALTER TABLE b ADD other numeric(10)"),
]

AWKWARD = """
    ALTER TABLE a ADD EXCLUDE (id WITH =), ADD UNIQUE (id) DEFERRABLE;
    ALTER TABLE a ADD late int DEFAULT 5, ADD EXCLUDE ((late + (id >> 1)) WITH =) WHERE (id > 0);
    CREATE INDEX ON a USING hash (id); CREATE INDEX ON a USING brin (id);
    CREATE TABLE heir (more text) INHERITS (b); INSERT INTO heir (more) VALUES ('heir');
    ALTER TABLE c ADD CHECK (n > 1) NOT VALID, REPLICA IDENTITY NOTHING;
    CREATE PUBLICATION feed FOR TABLE c;
    CREATE RULE frozen AS ON UPDATE TO e DO INSTEAD NOTHING;
    ALTER TABLE e ADD made int GENERATED ALWAYS AS (n) STORED REFERENCES d;
    ALTER TABLE d ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
    CREATE TABLE piled (id serial, note text) USING pile; INSERT INTO piled VALUES (1, 'one');
    CREATE VIEW v AS SELECT x FROM e AS alias (x, y);
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END';
    CREATE TRIGGER refuse BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON a
        EXECUTE FUNCTION refuse();
    ALTER TABLE a ENABLE ALWAYS TRIGGER refuse
"""


@pytest.fixture
def shop(db):
    create_role(db, "shopkeeper")
    db.sql(f"ALTER DATABASE {db.name} OWNER TO shopkeeper")
    db.sql("GRANT CREATE ON SCHEMA public TO shopkeeper")
    table = "CREATE TABLE {0} (id serial PRIMARY KEY, n int); INSERT INTO {0} (n) VALUES (1)"
    db.sql(";".join(map(table.format, "abcde")), user="shopkeeper")
    return db


def test_each_is_named_and_nothing_changes(shop):
    shop.sql(";".join(sql for _, _, sql in CASES), user="shopkeeper")
    before = dump(shop)
    result = adopt(shop, "--online", "--also=b.other", "-U", "shopkeeper", check=False)
    assert result.returncode == 1 and dump(shop) == before
    lines = [line.split(": ", 2) for line in result.stderr.splitlines()]
    blockers = [line[1:] for line in lines if line[0] == "blocker"]
    assert {name for name, _ in blockers} == {name for name, _, _ in CASES}
    for name, words, _ in CASES:
        assert any(each == name and words in detail for each, detail in blockers), name


@pytest.mark.slow
@pytest.mark.every_version
def test_a_plain_owner_adopts_awkward_tables(shop):
    shop.sql("CREATE ACCESS METHOD pile TYPE TABLE HANDLER heap_tableam_handler")
    shop.sql(AWKWARD, user="shopkeeper")
    check_like_locking_run(shop, "-U", "shopkeeper")


@pytest.mark.every_version
@pytest.mark.parametrize(
    "rule",
    [
        "ALTER TABLE t ADD CONSTRAINT rule CHECK (id << 31 < 0 OR id > 9)",
        "CREATE UNIQUE INDEX rule ON t ((id << 31 > 0 OR n = 1))",
    ],
    ids=["check", "unique"],
)
def test_what_holds_only_for_narrow_columns_stops_the_swap(db, rule):
    db.sql(f"CREATE TABLE t (id serial, n int); INSERT INTO t VALUES (1, 1), (3, 2); {rule}")
    result = adopt(db, "--online", "--table=t.id", check=False)
    assert result.returncode == 2 and 'could violate "rule"' in result.stderr, result.stderr
    assert db.value("SELECT pg_typeof(min(id))::text FROM t") == "integer"
