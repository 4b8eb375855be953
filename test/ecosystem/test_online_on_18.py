"""An online run on tables that only PostgreSQL 18 and later can have."""

import pytest
from cli.program import adopt, check_like_locking_run, stop_before
from harness import raises_sqlstate
from harness.conda import conda_postgresql

pytestmark = pytest.mark.timeout(1800)

TABLE = "CREATE TABLE t (id serial PRIMARY KEY, n int); INSERT INTO t (n) VALUES (1), (2)"
ROOMS = """
    CREATE EXTENSION btree_gist;
    CREATE TABLE rooms (id serial, days int4range, PRIMARY KEY (id, days WITHOUT OVERLAPS));
    CREATE TABLE stays (room int, days int4range, FOREIGN KEY (room, PERIOD days) REFERENCES rooms);
    INSERT INTO rooms VALUES (1, '[1,5)'), (1, '[5,9)'); INSERT INTO stays VALUES (1, '[2,7)')
"""


@pytest.fixture
def db(new_server, monkeypatch):
    monkeypatch.setenv("SNOWFLAKE_TEST_CXXFLAGS", "-O0 -g0 -U_FORTIFY_SOURCE")
    return new_server(installation=conda_postgresql(18)).create_database()


def test_a_check_sees_the_value_of_a_virtual_column(db):
    db.sql(
        f"""{TABLE}; ALTER TABLE t ADD twice int GENERATED ALWAYS AS (2 * n) VIRTUAL NOT NULL,
            ADD CHECK (id > 0 AND twice IS NOT NULL),
            ADD CONSTRAINT shifts CHECK (id << 32 < twice)"""
    )
    assert 'could violate "shifts"' in adopt(db, "--online", check=False).stderr
    adopt(db, "--abort")
    db.sql("ALTER TABLE t DROP CONSTRAINT shifts")
    check_like_locking_run(db, "--also=t.twice")


def test_constraints_that_do_not_hold_stay_as_they_are(db):
    db.sql(
        f"""{TABLE}; ALTER TABLE t ADD up int REFERENCES t, ADD CHECK (id < 0) NOT ENFORCED,
            ADD CONSTRAINT named NOT NULL n NO INHERIT, ADD CONSTRAINT late NOT NULL up NOT VALID"""
    )
    stop_before(db, "swap")
    plan = """ALTER TABLE public.t ALTER id TYPE bigint, ALTER up TYPE bigint;
        ALTER TABLE public.t VALIDATE CONSTRAINT late"""
    with raises_sqlstate("55000"):
        db.sql("SELECT snowflake_internal.swap_storage('{t}', '{}', %s)", [plan])
    adopt(db, "--abort")
    check_like_locking_run(db)


def test_both_ends_of_a_foreign_key_with_a_period_are_swapped_together(db):
    for number in range(5):  # so that only one of the two fits in the first swap
        db.sql(f"CREATE TABLE t{number} (id serial PRIMARY KEY)")
    db.sql(ROOMS)
    check_like_locking_run(db)
    with raises_sqlstate("23P01"):
        db.sql("INSERT INTO rooms VALUES (1, '[4,6)')")
    with raises_sqlstate("23503"):
        db.sql("DELETE FROM rooms")
