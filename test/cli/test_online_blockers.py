"""What cannot be done online is named before anything changes."""

import re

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


# Each function's result, and its body. It is in SQL unless it has a BEGIN.
BY_POSITION = [
    ("void", "INSERT INTO archive SELECT * FROM orders WHERE n > 0"),
    ("void", "INSERT INTO archive (id, n) SELECT o.* FROM archive a, public.orders AS o"),
    ("void", 'INSERT INTO archive TABLE "orders"'),
    ("void", "WITH gone AS (DELETE FROM orders RETURNING *) INSERT INTO archive TABLE gone"),
    ("void", "INSERT INTO archive SELECT * FROM (SELECT * FROM ONLY orders LIMIT 1) one"),
    ("void", "DECLARE a bigint; b int; BEGIN SELECT * INTO a, b FROM orders; END"),
    ("void", "DECLARE a bigint; b int; BEGIN UPDATE orders SET n = 1 RETURNING * INTO a, b; END"),
    ("void", "DECLARE a bigint; b int; BEGIN FOR a, b IN TABLE orders LOOP END LOOP; END"),
    ("void", "DECLARE a archive%ROWTYPE; BEGIN SELECT * FROM orders INTO a; END"),
    ("void", "DECLARE o orders%ROWTYPE; BEGIN INSERT INTO archive SELECT o.*; END"),
    ("TABLE (a bigint, b int)", "SELECT * FROM orders;"),
    ("TABLE (a bigint, b int)", "BEGIN RETURN QUERY SELECT orders.* FROM orders; END"),
    ("archive", "INSERT INTO orders (n) VALUES (1) RETURNING *"),
    ("trigger", "BEGIN INSERT INTO archive SELECT * FROM added; RETURN NULL; END"),
]
BY_NAME = [
    ("void", "INSERT INTO archive SELECT id, n * 2 FROM (SELECT * FROM orders) o"),
    ("void", "INSERT INTO archive SELECT 1, count(*) FROM orders"),
    ("void", "INSERT INTO archive SELECT a.* FROM archive a JOIN orders o USING (id)"),
    ("void", "INSERT INTO archive SELECT * FROM archive WHERE EXISTS (SELECT * FROM orders)"),
    ("void", "INSERT INTO orders (n) SELECT * FROM generate_series(1, 3)"),
    ("void", "WITH o AS (DELETE FROM orders RETURNING *) INSERT INTO archive SELECT id, n FROM o"),
    ("void", "DECLARE o orders%ROWTYPE; BEGIN SELECT * INTO o FROM orders; END"),
    ("void", "DECLARE o record; BEGIN INSERT INTO orders (n) SELECT 1 RETURNING * INTO o; END"),
    ("orders", "INSERT INTO orders (n) VALUES (1) RETURNING *"),
    ("SETOF orders", "BEGIN RETURN QUERY SELECT * FROM orders; END"),
    ("SETOF archive", "LOCK TABLE orders; SELECT * FROM orders; TABLE archive"),
    ("boolean", "SELECT EXISTS (SELECT * FROM orders)"),
    ("jsonb", "SELECT jsonb_build_object('order', o.*) FROM orders o"),
]


def test_a_star_is_a_blocker_only_where_its_columns_go_by_position(db):
    functions = [
        f"CREATE FUNCTION f{number}() RETURNS {result} AS $${body}$$ "
        f"LANGUAGE {'plpgsql' if 'BEGIN' in body else 'sql'}"
        for number, (result, body) in enumerate(BY_POSITION + BY_NAME)
    ]
    db.sql(
        f"""
        CREATE TABLE orders (id serial PRIMARY KEY, n int);
        CREATE TABLE archive (id bigint, n int);
        SET check_function_bodies = off; {";".join(functions)};
        CREATE TRIGGER keep AFTER INSERT ON orders REFERENCING NEW TABLE added
            EXECUTE FUNCTION f{len(BY_POSITION) - 1}()
        """
    )
    plan = adopt(db, "--online", "--dry-run", check=False).stdout
    named = re.findall(r"blocker: function public.f(\d+).*the columns will move", plan)
    assert [(BY_POSITION + BY_NAME)[n] for n in sorted(set(map(int, named)))] == BY_POSITION
