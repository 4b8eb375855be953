"""The shops of this folder have the plain SQL edition, and not the extension."""

import pytest
from harness import Database, Server, plain
from harness.ledger import CREATE_ORDERS


@pytest.fixture(scope="session")
def model_plain_shop(installation):
    with Server(installation=installation).init().start() as server:
        plain.create_database(server, "shop").sql(CREATE_ORDERS, user=plain.OWNER)
        server.stop()
        yield server


@pytest.fixture
def shop(new_server, model_plain_shop):
    """A database with worker id 42 and the table `orders`, on a server of this test's own."""
    return Database(new_server(copy_of=model_plain_shop), "shop")


@pytest.fixture
def empty(shared_server):
    """A database of the plain owner on the shared server, with nothing in it."""
    database = plain.empty_database(shared_server)
    yield database
    shared_server.run("dropdb", "--force", database.name)


@pytest.fixture
def clerk(empty):
    """A role with no rights."""
    empty.sql(f"CREATE ROLE clerk_of_{empty.name} LOGIN")
    return f"clerk_of_{empty.name}"
