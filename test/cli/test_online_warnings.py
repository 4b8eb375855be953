"""An online run warns of what clients may notice."""

import pytest
from harness import raises_sqlstate
from program import SHOP, adopt


def test_a_prepared_parameter_stays_an_integer(db):
    db.sql(SHOP.format(rows=10))
    with db.connect() as client:
        client.execute("PREPARE find AS SELECT note FROM orders WHERE id = $1")
        warnings = adopt(db, "--online").stderr
        key = db.value("INSERT INTO orders DEFAULT VALUES RETURNING id")
        with raises_sqlstate("22003"):
            client.execute(f"EXECUTE find('{key}')")
    assert "parameters stay integer" in warnings


def test_a_function_that_the_swap_makes_anew(db):
    db.sql(
        f"""{SHOP.format(rows=10)};
        CREATE FUNCTION newest() RETURNS bigint BEGIN ATOMIC SELECT max(id) FROM orders; END"""
    )
    plan = adopt(db, "--online", "--dry-run").stdout
    assert "warning: function public.newest(): The swap makes it anew" in plan


@pytest.mark.parametrize(
    "tables, is_warned", [(10, False), pytest.param(60, True, marks=pytest.mark.slow)]
)
def test_views_that_chain_many_tables(db, tables, is_warned):
    db.sql("".join(f"CREATE TABLE t{n} (id serial PRIMARY KEY);" for n in range(tables)))
    join = "CREATE VIEW v{0} AS SELECT id FROM t{0} JOIN t{1} USING (id);"
    db.sql("".join(join.format(n, n - 1) for n in range(1, tables)))
    plan = adopt(db, "--online", "--dry-run").stdout
    assert f"swap table public.t0 and {tables - 1} more" in plan
    assert ("may stop their clients for about" in plan) == is_warned
