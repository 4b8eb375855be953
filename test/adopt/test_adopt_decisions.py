"""The arguments with which a user decides: skip, accept, widen_all and widen_only."""

import pytest
from adoption import COLUMN_TYPES, adopt_all, findings
from harness import raises_sqlstate

SHOP = """
    CREATE TABLE orders (id serial PRIMARY KEY, amount int CHECK (amount < 100));
    CREATE TABLE notes (order_id int, stars int, mood smallint);
    INSERT INTO orders (amount) VALUES (7)
"""

BUMP = """
    CREATE FUNCTION bump(n int) RETURNS void LANGUAGE sql AS '';
    CREATE FUNCTION bump_all() RETURNS void LANGUAGE plpgsql
        AS 'BEGIN PERFORM bump(id) FROM orders WHERE false; END'
"""


@pytest.fixture
def shop(session):
    session.execute(SHOP)
    return session


def wide_columns(connection):
    types = connection.execute(COLUMN_TYPES)
    return {name for name, type in types if type == "bigint" and "snowflake" not in name}


def new_order(connection):
    return connection.execute("INSERT INTO orders DEFAULT VALUES RETURNING id").fetchone()[0]


@pytest.mark.parametrize("arguments", [{}, {"widen_only": True}])
def test_a_suspect_stops_the_run(shop, arguments):
    with raises_sqlstate("55000") as error, shop.transaction():
        adopt_all(shop, accept=["column public.notes.order_id"], **arguments)
    assert "column public.notes.order_id: Its name suggests that it holds" in error.detail
    assert wide_columns(shop) == set()


def test_the_first_stage_names_the_suspects_of_a_key_that_is_wide_already(shop):
    shop.execute("ALTER TABLE orders ALTER id TYPE bigint")
    plan = adopt_all(shop, widen_only=True, dry_run=True)
    assert findings(plan, "blocker") == {"column public.notes.order_id"}


@pytest.mark.parametrize(
    "call, widened",
    [
        ("snowflake_adopt('orders', 'id', skip => '{notes.order_id}')", set()),
        ("snowflake_adopt('orders', 'id', also => '{notes.order_id}')", {"notes.order_id"}),
        ("snowflake_adopt_all(skip => '{notes}')", set()),
        ("snowflake_adopt_all(widen_suspects => true)", {"notes.order_id"}),
        (
            "snowflake_adopt_all(widen_all => true)",
            {"notes.order_id", "notes.stars", "orders.amount"},
        ),
        (
            "snowflake_adopt_all(widen_all => true, skip => '{orders.amount}')",
            {"notes.order_id", "notes.stars"},
        ),
        (
            "snowflake_adopt_all(widen_all => true, tables => '{orders}')",
            {"notes.order_id", "orders.amount"},
        ),
    ],
)
def test_a_decision_lets_it_go_on(shop, call, widened):
    assert shop.execute(f"SELECT * FROM {call} WHERE kind <> 'step'").fetchall() == []
    assert wide_columns(shop) == widened | {"orders.id"}
    assert new_order(shop) > 1 << 32


def test_widen_all_is_stopped_by_a_call_that_any_column_would_break(shop):
    shop.execute(BUMP.replace("bump(id)", "bump(amount)"))
    assert not findings(adopt_all(shop, widen_suspects=True, dry_run=True), "blocker")
    plan = adopt_all(shop, widen_all=True, dry_run=True)
    assert findings(plan, "blocker") == {"function public.bump_all()"}


@pytest.mark.parametrize("call", ["snowflake_adopt_all(", "snowflake_adopt('orders', 'id', "])
def test_accept_makes_a_warning_of_a_blocker_about_code(shop, call):
    shop.execute(BUMP)
    query = f"SELECT kind, object FROM {call} skip => '{{notes}}', accept => %s, dry_run => %s)"
    query += " WHERE kind <> 'step'"
    function = "function public.bump_all()"
    assert shop.execute(query, [["bump_all"], True]).fetchall() == [
        ("blocker", function),
        ("warning", "bump_all"),
    ]
    assert shop.execute(query, [[function], False]).fetchall() == [("warning", function)]
    assert new_order(shop) > 1 << 32


def test_accept_lifts_a_call_of_nextval(shop):
    shop.execute(
        "CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS $$SELECT nextval('orders_id_seq')$$"
    )
    arguments = {"skip": ["notes"], "dry_run": True}
    assert findings(adopt_all(shop, **arguments), "blocker") == {"function public.f()"}
    assert not findings(adopt_all(shop, accept=["function public.f()"], **arguments), "blocker")


def test_a_column_that_code_fills_with_keys_needs_accept(shop):
    shop.execute(
        """CREATE FUNCTION rate() RETURNS void LANGUAGE sql
           AS 'INSERT INTO notes (stars) SELECT id FROM orders'"""
    )
    stars = "column public.notes.stars"
    assert findings(adopt_all(shop, skip=["notes"], dry_run=True), "blocker") == {stars}
    assert not findings(adopt_all(shop, skip=["notes"], accept=[stars]), "blocker")


def test_widen_only_changes_no_values(shop):
    shop.execute(
        """CREATE TABLE events (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
           CREATE SEQUENCE loose AS integer;
           CREATE TABLE users (id bigint PRIMARY KEY DEFAULT nextval('loose'))"""
    )
    counting = """
        SELECT table_name, column_default, identity_generation FROM information_schema.columns
        WHERE column_name = 'id' AND table_schema = 'public' ORDER BY 1"""
    before = shop.execute(counting).fetchall()
    adopt_all(shop, widen_suspects=True, widen_only=True)
    assert wide_columns(shop) == {"orders.id", "notes.order_id", "events.id", "users.id"}
    assert shop.execute(counting).fetchall() == before
    limits = shop.execute(
        "SELECT DISTINCT max_value, increment_by FROM pg_sequences WHERE schemaname = 'public'"
    )
    assert limits.fetchall() == [(2**63 - 1, 1)]
    assert new_order(shop) == 2
    assert adopt_all(shop, widen_suspects=True, widen_only=True) == []

    assert not {"widen", "analyze"} & {row.action for row in adopt_all(shop)}
    assert new_order(shop) > 1 << 32


def test_widen_only_needs_no_generator(shop):
    arguments = {"widen_suspects": True, "layout": "epoch=2099-01-01"}
    assert findings(adopt_all(shop, widen_only=True, **arguments), "warning") == {"the layout"}
    assert "the layout" in findings(adopt_all(shop, dry_run=True, **arguments), "blocker")


def test_widen_only_is_stopped_by_what_the_second_stage_would_not_see(shop):
    shop.execute("ALTER TABLE notes ADD CONSTRAINT small CHECK (order_id < 1000)")
    plan = adopt_all(shop, widen_suspects=True, widen_only=True, dry_run=True)
    assert findings(plan, "blocker") == {"table constraint small on public.notes"}


@pytest.mark.parametrize("argument", ["widen_only", "widen_all"])
def test_a_null_flag_is_refused(shop, argument):
    with raises_sqlstate("22004"):
        adopt_all(shop, **{argument: None})
