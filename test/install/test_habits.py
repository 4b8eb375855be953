"""What owners and their tools do to a whole schema, and so to our objects too."""

import itertools

import pytest
from harness import raises_sqlstate
from harness.fleet import status

_numbers = itertools.count()


@pytest.fixture
def new_role(db):
    def create(options=""):
        name = f"habit_{next(_numbers)}"
        db.sql(f"CREATE ROLE {name} LOGIN {options}")
        return name

    return create


@pytest.mark.every_version
@pytest.mark.parametrize("owns", ["DATABASE {db}", "SCHEMA public"])
def test_a_plain_owner_grants_and_revokes_on_everything(db, new_role, owns):
    owner, clerk = new_role(), new_role()
    db.sql(f"ALTER {owns.format(db=db.name)} OWNER TO {owner}")
    db.sql("CREATE TABLE orders (id bigint DEFAULT snowflake_nextval())", user=owner)
    kinds = ("TABLES", "FUNCTIONS", "ROUTINES", "SEQUENCES")

    for kind in kinds:
        db.sql(f"GRANT ALL ON ALL {kind} IN SCHEMA public TO {clerk}", user=owner)
    db.sql("INSERT INTO orders DEFAULT VALUES", user=clerk)
    for hidden in ("workers", "internal.read_workers()", "status", "internal.read_status()"):
        with raises_sqlstate("42501"):
            db.sql(f"SELECT FROM snowflake_{hidden}", user=clerk)

    for kind in kinds:
        db.sql(f"REVOKE ALL ON ALL {kind} IN SCHEMA public FROM {clerk}, PUBLIC", user=owner)
    with raises_sqlstate("42501"):
        db.sql("TABLE orders", user=clerk)


def test_the_registrys_rows_take_pg_monitor_or_a_grant_by_name(db, new_role):
    monitor, reader = new_role("IN ROLE pg_monitor"), new_role("IN ROLE pg_read_all_data")
    assert db.sql("TABLE snowflake_workers", user=monitor) == []
    assert status(db, reader).state == "ready"
    with raises_sqlstate("42501"):
        db.sql("TABLE snowflake_workers", user=reader)
    db.sql(f"GRANT EXECUTE ON FUNCTION snowflake_internal.read_workers() TO {reader}")
    assert db.sql("TABLE snowflake_workers", user=reader) == []


@pytest.mark.parametrize("actions", [["DISABLE"], ["DISABLE", "ENABLE"]], ids="_".join)
def test_a_floor_is_noticed_after_the_triggers_were_disabled(new_shop, actions):
    shop = new_shop({"snowflake.safety_margin": "10min"})  # no renewal comes to help
    with shop.connect() as client:
        client.execute("SELECT snowflake_nextval()")
        for action in actions:
            shop.sql(f"ALTER TABLE snowflake_state {action} TRIGGER ALL")
        client.execute("SELECT snowflake_nextval()")
        shop.sql(
            "SET session_replication_role = replica;"
            "SELECT snowflake_advance(snowflake_min_id(now() + interval '1 hour'))"
        )
        with raises_sqlstate("SF001"):
            client.execute("SELECT snowflake_nextval()")


def test_a_plain_role_can_take_no_lock_that_stops_a_renewal(db, new_role):
    with db.connect(new_role(), autocommit=False) as clerk:
        clerk.execute("SELECT snowflake_nextval()")
        worker_id = status(db).worker_id
        clerk.execute("SELECT pg_advisory_lock(x'534e4f57'::int, %s)", [worker_id])
        clerk.execute("TABLE snowflake_state")
        for attempt in ("LOCK snowflake_state IN SHARE MODE", "TABLE snowflake_state FOR SHARE"):
            with raises_sqlstate("42501"), clerk.transaction():
                clerk.execute(attempt)
        db.sql("DELETE FROM snowflake_state")
        db.sql("SET lock_timeout = '20s'; SELECT snowflake_nextval()")
