"""Running the file of the plain SQL edition."""

from harness import plain


def test_a_plain_role_runs_it_twice(shared_server):
    shop = plain.create_database(shared_server)
    first = shop.value("SELECT snowflake_nextval()")
    plain.install(shop, worker_id=None)
    assert shop.value("SELECT snowflake_nextval()") > first
