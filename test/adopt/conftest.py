"""The fixtures of adoption's tests."""

import pytest


@pytest.fixture(scope="module")
def database(shared_server):
    return shared_server.create_database(worker_id=204)


@pytest.fixture
def session(database):
    """A transaction that is rolled back, which costs less than a new database."""
    with database.connect() as connection, connection.transaction(force_rollback=True):
        yield connection
