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


@pytest.mark.parametrize("indexes, is_warned", [(1, False), (20, True)])
def test_a_swap_of_many_objects(db, indexes, is_warned):
    db.sql(
        "CREATE TABLE log (id serial, year int) PARTITION BY LIST (year);"
        + "".join(f"CREATE TABLE log_{n} PARTITION OF log FOR VALUES IN ({n});" for n in range(10))
        + "CREATE INDEX ON log (id);" * indexes
    )
    plan = adopt(db, "--online", "--dry-run").stdout
    assert ("warning: table public.log: Its swap changes" in plan) == is_warned
