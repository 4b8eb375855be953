"""Clients that keep taking IDs, in every way there is, while a test does something else."""

import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Collection, Sequence

import psycopg

from .checks import wait_until
from .database import Database
from .ledger import INSERT, SELECT, Client, Ledger

SEED = os.environ.get("SEED", "1")

# Stands in for the SQLSTATE of a connection that has ended.
LOST = "lost"

UNSTORED = (
    SELECT,
    "SELECT snowflake_nextval('default')",
    "SELECT snowflake_nextvals(20)",
    "SELECT generate_series(lower(r), upper(r) - 1) FROM snowflake_reserve(20) r",
)


class Load:
    """Runs for the length of a `with` block. Any error but those allowed fails the test."""

    def __init__(
        self,
        ledger: Ledger,
        *databases: Database,
        clients: int = 4,
        allow: Collection[str] = (),
        unstored: Sequence[str] = UNSTORED,
    ) -> None:
        self.ledger = ledger
        self.clients = [Client(databases[n % len(databases)], ledger) for n in range(clients)]
        self.committed: set[int] = set()
        self._allowed = allow
        self._unstored = unstored
        self._calls = [0] * clients
        self._stopping = threading.Event()

    def __enter__(self) -> "Load":
        self._pool = ThreadPoolExecutor(len(self.clients))
        self._threads = [self._pool.submit(self._work, n) for n in range(len(self.clients))]
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self._stopping.set()
        self._pool.shutdown(wait=failure is None)
        if failure is None:
            self._raise_errors()

    def run(self, duration_ms: int = 150) -> None:
        """Wait until every client has been served, and then until IDs are this much later."""
        before = list(self._calls)

        def all_are_served() -> bool:
            self._raise_errors()
            return all(now > then + 1 for now, then in zip(self._calls, before))

        wait_until(all_are_served)
        until_ms = self.ledger.last_ms + duration_ms
        wait_until(lambda: all_are_served() and self.ledger.last_ms >= until_ms)

    def _raise_errors(self) -> None:
        for thread in self._threads:
            if thread.done():
                thread.result()

    def _work(self, number: int) -> None:
        chance = random.Random(f"{SEED} {number}")
        with self.clients[number] as client:
            while not client.connection.closed and not self._stopping.wait(chance.random() / 100):
                try:
                    self._transact(client, chance)
                    self._calls[number] += 1
                except psycopg.Error as error:
                    if (LOST if client.connection.closed else error.sqlstate) not in self._allowed:
                        raise

    def _transact(self, client: Client, chance: random.Random) -> None:
        if chance.random() < 0.3:
            client.take(chance.choice(self._unstored))
            return
        roll_back = chance.random() < 0.3
        with client.connection.transaction(force_rollback=roll_back):
            ids = client.take(INSERT)
            self._stopping.wait(chance.random() / 200)
        if not roll_back and not client.connection.closed:
            self.committed.update(ids)
