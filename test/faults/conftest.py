"""The fixtures of the fault tests."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Database, Server
from harness.disk import Disk
from harness.lag import Lag
from harness.ledger import CREATE_ORDERS, Ledger
from harness.load import SEED

SETTINGS = {
    "snowflake.worker_id": 42,
    # Many renewals in a short test, and a short wait after a restart.
    "snowflake.safety_margin": "100ms",
    # A clock that is a little behind stays within it, however long a busy machine stalls.
    "snowflake.clock_tolerance": "1min",
}


@pytest.fixture(params=Lag, ids=lambda lag: lag.value)
def lag(request):
    return request.param


@pytest.fixture
def ledger():
    return Ledger()


@pytest.fixture
def chance(request):
    """Random numbers that differ by test, and by `make test-faults SEED=...`."""
    return random.Random(f"{SEED} {request.node.name}")


@pytest.fixture(scope="session")
def model_shop(installation):
    """A stopped server that has issued nothing. To copy it is faster than CREATE EXTENSION."""
    with Server(installation=installation).init().start() as server:
        server.sql(f"CREATE EXTENSION snowflake; {CREATE_ORDERS}")
        server.stop()
        yield server


@pytest.fixture
def new_shop(new_server, model_shop):
    """Makes a server with worker id 42, and gives its database with the table `orders`."""

    def create(settings=None, *, empty=False):
        model = None if empty else model_shop
        return Database(new_server({**SETTINGS, **(settings or {})}, copy_of=model), "postgres")

    return create


@pytest.fixture
def shop(new_shop):
    return new_shop()


@pytest.fixture
def disk(shop):
    """The disk under the shop's state files."""
    disk = Disk(shop.server)
    shop.server.restart()
    return disk


@pytest.fixture
def in_background():
    """Starts a call that may block, and gives its future. Stopping the server ends the call."""
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)
