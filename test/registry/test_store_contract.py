"""Every store keeps the contract in store_contract.cpp, and serves applications too."""

import pytest
from harness import run
from harness.fleet import next_worker, workers
from harness.stores import STORES
from registry_programs import check_contract, contract_program, start_application

pytestmark = pytest.mark.slow


def test_the_simulated_store():
    assert "[  PASSED  ]" in run(contract_program()).stdout


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("name", STORES)
def test_a_real_store(installation, name, size):
    with STORES[name](size) as store:
        check_contract(installation, name, store.endpoints)


@pytest.mark.parametrize("name", ["zookeeper", "postgres"])
def test_an_application_shares_the_registry_with_a_server(join, name):
    with STORES[name]() as store:
        db = join(store, lease_ttl="1min")
        assert next_worker(db) == 0
        with start_application(name, store.endpoints) as application:
            assert application.stdout.readline() == "1 2\n"
            assert [row.alive for row in workers(db).values()] == [True, True, True]
        assert application.returncode == 0
        assert [bool(row.last_released) for row in workers(db).values()] == [False, True, True]
