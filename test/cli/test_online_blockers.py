"""What cannot be done online is named before anything changes."""

from program import adopt, create_role, dump

TRIGGER = "RETURNS trigger LANGUAGE plpgsql AS"

# Each object, the words that its blocker has, and what makes it. Every table has a serial key.
CASES = [
    ("index public.a_id_excl", "exclusion", "ALTER TABLE a ADD EXCLUDE (id WITH =)"),
    ("index public.b_id_key", "deferrable", "ALTER TABLE b ADD UNIQUE (id) DEFERRABLE"),
    ("materialized view public.m", "filled again", "CREATE MATERIALIZED VIEW m AS TABLE c"),
    ("table public.heir", "inherits", "CREATE TABLE heir () INHERITS (d)"),
    ("column public.e.id", "is taken", "ALTER TABLE e ADD _snowflake_id text"),
    (
        "table constraint late on public.f",
        "NOT VALID",
        "INSERT INTO f (n) VALUES (0); ALTER TABLE f ADD CONSTRAINT late CHECK (n > 0) NOT VALID",
    ),
    (
        "table public.g",
        "no replica identity",
        "ALTER TABLE g REPLICA IDENTITY NOTHING; CREATE PUBLICATION feed FOR TABLE g",
    ),
    (
        "table public.q",
        "published and has no key",
        """ALTER TABLE q DROP CONSTRAINT q_pkey, REPLICA IDENTITY FULL;
        CREATE PUBLICATION whole_rows FOR TABLE q""",
    ),
    (
        "table public.h",
        "Row security",
        "ALTER TABLE h ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
    ),
    ("table public.i", "rule frozen", "CREATE RULE frozen AS ON UPDATE TO i DO INSTEAD NOTHING"),
    (
        "function public.keep()",
        "NEW.*",
        f"""CREATE TABLE history (id bigint, n int);
        CREATE FUNCTION keep() {TRIGGER} 'BEGIN INSERT INTO history SELECT NEW.*; RETURN NEW; END';
        CREATE TRIGGER keep AFTER INSERT ON j FOR EACH ROW EXECUTE FUNCTION keep()""",
    ),
    (
        "function public.add()",
        "no column list",
        "CREATE FUNCTION add() RETURNS void LANGUAGE sql AS 'insert into public.K values (1, 2)'",
    ),
    ("view public.v", "by their positions", "CREATE VIEW v AS SELECT x FROM l AS alias (x, y)"),
    (
        "function public.every()",
        "list of columns",
        "CREATE FUNCTION every() RETURNS SETOF n BEGIN ATOMIC SELECT * FROM n; END",
    ),
    ("column public.o.other", "only integers", "ALTER TABLE o ADD other numeric(10)"),
]

# These look alike, and would work.
HARMLESS = f"""
    ALTER TABLE p ADD CHECK (n > 0) NOT VALID, ADD UNIQUE (n) DEFERRABLE, REPLICA IDENTITY FULL;
    CREATE PUBLICATION keyed FOR TABLE p;
    CREATE TABLE events (payload jsonb);
    CREATE FUNCTION tell() {TRIGGER} $$BEGIN
        -- INSERT INTO p VALUES (1, 2);
        INSERT INTO events VALUES (to_jsonb(NEW.*)); INSERT INTO p (n) VALUES (1); RETURN NEW;
    END$$;
    CREATE TRIGGER tell AFTER DELETE ON p FOR EACH ROW EXECUTE FUNCTION tell();
    CREATE FUNCTION all_of_p() RETURNS SETOF p LANGUAGE sql AS 'SELECT * FROM p';
    CREATE VIEW w AS SELECT alias.id FROM p alias
"""


def test_each_is_named_and_nothing_changes(db):
    create_role(db, "shopkeeper")
    db.sql(f"ALTER DATABASE {db.name} OWNER TO shopkeeper")
    tables = [f"CREATE TABLE {name} (id serial PRIMARY KEY, n int)" for name in "abcdefghijklnopq"]
    db.sql(";".join([*tables, *(sql for _, _, sql in CASES), HARMLESS]), user="shopkeeper")
    before = dump(db)

    result = adopt(db, "--online", "--also=o.other", "-U", "shopkeeper", check=False)
    assert result.returncode == 1 and dump(db) == before
    lines = [line.split(": ", 2) for line in result.stderr.splitlines()]
    blockers = [line[1:] for line in lines if line[0] == "blocker"]
    assert {name for name, _ in blockers} == {name for name, _, _ in CASES}
    for name, words, _ in CASES:
        assert any(each == name and words in detail for each, detail in blockers), name
