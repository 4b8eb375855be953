"""The fixtures of every pytest suite."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import CHECKOUT, Database, Etcd, Server, default_installation
from harness.disk import Disk
from harness.lag import Lag
from harness.ledger import CREATE_ORDERS, Ledger
from harness.load import SEED
from harness.release import RELEASES
from harness.scratch import prefer_memory

SHOP_SETTINGS = {
    "snowflake.worker_id": 42,
    # Many renewals in a short test, and a short wait after a restart.
    "snowflake.safety_margin": "100ms",
    # A test then knows which call will write the state file.
    "snowflake.background_renewal": 0,
    # A clock that is a little behind stays within it, however long a busy machine stalls.
    "snowflake.clock_tolerance": "1min",
}


def pytest_configure():
    prefer_memory()


@pytest.fixture(scope="session")
def installation():
    return default_installation()


@pytest.fixture(
    scope="session",
    params=[*(pytest.param(old, marks=pytest.mark.slow) for old in RELEASES[:-1]), RELEASES[-1]],
    ids=lambda release: release.version,
)
def release(request):
    """Runs the test once for each release. make test has time to build only the latest."""
    return request.param


@pytest.fixture
def new_server(installation):
    """Makes servers with Server's arguments: `new_server({"wal_level": "logical"})`.

    Each is started unless `start=False`. A failed test shows the end of their logs.
    """
    servers = []

    def create(settings=None, *, start=True, copy_of=None, **options):
        server = Server(settings, **{"installation": installation, **options})
        servers.append(server)
        server.init(copy_of=copy_of)
        return server.start() if start else server

    yield create
    for server in servers:
        print(f"Log of {server.directory}:\n{server.log()[-5000:]}")
        server.destroy()


@pytest.fixture
def server(new_server):
    """A started server of this test's own, with no extension and no worker id yet."""
    return new_server()


@pytest.fixture
def etcd():
    """A started etcd of this test's own."""
    with Etcd() as cluster:
        yield cluster


@pytest.fixture
def join(new_server):
    """Starts a server that uses an etcd, and returns its database: `join(etcd, cool_down=0)`.

    Keywords are snowflake's settings. The lease is as short as it can be.
    """

    def create(etcd, settings=None, **own_settings):
        own_settings = {"lease_ttl": "2s", **own_settings}
        named = {f"snowflake.{name}": value for name, value in own_settings.items()}
        server = new_server({**etcd.settings, **named, **(settings or {})})
        return server.create_database(worker_id=None)

    return create


@pytest.fixture(scope="session")
def shared_server(installation):
    """For tests that leave the server's clock, settings and life alone."""
    with Server(installation=installation).init().start() as server:
        server.create_database("with_snowflake", worker_id=None)
        yield server


_worker_ids = itertools.cycle(range(1, 201))


@pytest.fixture
def db(shared_server):
    """A new database on the shared server, with the extension and a worker id of its own."""
    database = shared_server.create_database(
        worker_id=next(_worker_ids), extension=False, template="with_snowflake"
    )
    yield database
    shared_server.run("dropdb", "--force", "--if-exists", database.name)


@pytest.fixture
def installcheck():
    """Runs `make installcheck` in a folder, against a server, and shows any differences."""

    def check(server, directory, *make_arguments):
        result = server.run("make", *make_arguments, "installcheck", cwd=directory, check=False)
        differences = "".join(path.read_text() for path in directory.glob("regression.diffs"))
        assert result.returncode == 0, result.stdout + result.stderr + differences
        ran = {path.stem for path in directory.glob("results/*.out")}
        assert ran and ran == {path.stem for path in CHECKOUT.glob("sql/*.sql")}

    return check


@pytest.fixture(
    params=[lag if lag is Lag.HOUR else pytest.param(lag, marks=pytest.mark.slow) for lag in Lag],
    ids=lambda lag: lag.value,
)
def lag(request):
    """Runs the test once for each clock. make test has time only for the worst."""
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
        return Database(
            new_server({**SHOP_SETTINGS, **(settings or {})}, copy_of=model), "postgres"
        )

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


def pytest_terminal_summary(terminalreporter):
    """A skipped test has proved nothing, and must not pass for one that has."""
    if skipped := terminalreporter.stats.get("skipped"):
        title = f"{len(skipped)} TESTS WERE NOT RUN: the reasons follow"
        terminalreporter.write_sep("!", title, yellow=True, bold=True)
