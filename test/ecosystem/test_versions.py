"""Each supported version of PostgreSQL, as conda-forge builds it."""

import sys

import pytest
from harness import CHECKOUT, Installation, plain, raises_sqlstate, run
from harness.conda import POSTGRESQL_VERSIONS, conda_postgresql
from harness.installation import system_pg_config

pytestmark = pytest.mark.timeout(1800)

# Every other test runs on the system's own version.
OTHER_VERSIONS = sorted({*POSTGRESQL_VERSIONS} - {Installation(system_pg_config()).major})


@pytest.fixture(autouse=True)
def quick_builds(monkeypatch):
    """These tests are about the servers' differences. All others run the optimized build."""
    monkeypatch.setenv("SNOWFLAKE_TEST_CXXFLAGS", "-O0 -g0 -U_FORTIFY_SOURCE")


@pytest.mark.parametrize("major", OTHER_VERSIONS)
def test_regression_and_faults(major, new_server, installcheck, tmp_path):
    installation = conda_postgresql(major)
    server = new_server(installation=installation)
    assert int(server.value("SHOW server_version_num")) // 10000 == major
    installcheck(server, tmp_path, f"--file={CHECKOUT / 'Makefile'}")

    # pytest fails when no test has the marker, so this cannot pass by running nothing.
    run(
        *(sys.executable, "-m", "pytest", "-m", "every_version"),
        *("--numprocesses=3", "--tb=short"),
        env={"SNOWFLAKE_TEST_PREFIX": str(installation.bindir.parent)},
        cwd=CHECKOUT,
    )


def test_pg_upgrade_from_the_oldest_to_the_newest_keeps_the_floor(new_server):
    old = new_server(installation=conda_postgresql(POSTGRESQL_VERSIONS[0]))
    new = new_server(installation=conda_postgresql(POSTGRESQL_VERSIONS[-1]), start=False)
    shop = old.create_database("shop", worker_id=42)
    shop.sql(
        """
        CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), item text);
        CREATE INDEX ON orders (snowflake_timestamp(id, 'default'));
        CREATE TABLE layouts AS SELECT 'js53 epoch=2024-01-01'::snowflake_layout AS layout;
        INSERT INTO orders (item) SELECT 'old' FROM generate_series(1, 10000);
        """
    )
    highest = shop.value("SELECT max(id) FROM orders")
    layout = shop.value("SELECT layout::text FROM layouts")
    plain_shop = plain.create_database(old, worker_id=7)
    plain_id = plain_shop.value("SELECT snowflake_nextval()")
    old.stop()

    new.run(
        "pg_upgrade",
        *("--old-bindir", old.installation.bindir, "--old-datadir", old.data_directory),
        *("--new-datadir", new.data_directory, "--username=postgres", "--no-sync"),
    )
    new.clock.set(-3600)
    shop = shop.on(new.start())
    insert = "INSERT INTO orders (item) VALUES ('new') RETURNING id"
    with raises_sqlstate("SF001"):
        shop.value(insert)
    with raises_sqlstate("SF001"):
        plain_shop.on(new).value("SELECT snowflake_nextval()")

    new.clock.set(0)
    assert plain_shop.on(new).value("SELECT snowflake_nextval()") > plain_id
    first = shop.value(insert)
    assert first > highest
    assert shop.value("SELECT worker_id FROM snowflake_decode(%s)", [first]) == 42
    assert shop.value("SELECT layout::text FROM layouts") == layout
