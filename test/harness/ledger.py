"""Checks each ID that a client receives against the guarantees. All have the default layout."""

import threading
import time
from typing import Iterable

from .database import Database

EPOCH_MS = 1577836800000

SELECT = "SELECT snowflake_nextval() FROM generate_series(1, 3)"
INSERT = "INSERT INTO orders SELECT FROM generate_series(1, 3) RETURNING id"
CREATE_ORDERS = "CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval())"


def time_ms(id: int) -> int:
    return (id >> 22) + EPOCH_MS


def worker_of(id: int) -> int:
    return (id >> 12) & 1023


class Ledger:
    """The IDs that must never come again."""

    def __init__(self, inherited: Iterable[int] = ()) -> None:
        self.ids: set[int] = set()
        # Set it where on_clock_rollback = continue lets an ID's time lie ahead of the clock.
        self.counting_on = False
        self._highest: dict[int, int] = {}
        self._lock = threading.Lock()
        self.enter(sorted(inherited), {})

    @classmethod
    def of_copy(cls, database: Database) -> "Ledger":
        """A copy answers only for the IDs that it stores."""
        ledger = cls(id for (id,) in database.sql("SELECT id FROM orders"))
        assert ledger.ids, "the copy stores no ID, so it would prove nothing"
        return ledger

    @property
    def last_ms(self) -> int:
        return time_ms(max(self.highest().values()))

    def highest(self) -> dict[int, int]:
        """Each worker's highest ID so far."""
        with self._lock:
            return dict(self._highest)

    def enter(self, ids: list[int], highest_before: dict[int, int]) -> None:
        """Calls that overlap may return in any order, so each is held to what came before it."""
        floors = dict(highest_before)
        with self._lock:
            for id in ids:
                worker = worker_of(id)
                assert id not in self.ids, f"{id} was issued twice"
                assert id > floors.get(worker, -1), f"{id} came after {floors[worker]}"
                floors[worker] = id
                self.ids.add(id)
                self._highest[worker] = max(id, self._highest.get(worker, id))

    def take(self, database: Database, query: str = SELECT) -> list[int]:
        """Get IDs on a connection of their own."""
        with Client(database, self) as client:
            return client.take(query)


class Client:
    """A connection whose IDs go into a ledger."""

    def __init__(self, database: Database, ledger: Ledger, user: str = "postgres") -> None:
        self.database = database
        self.ledger = ledger
        self.connection = database.connect(user)
        self.execute = self.connection.execute
        self.pid = self.connection.info.backend_pid

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.connection.close()

    def take(self, query: str = SELECT) -> list[int]:
        """Run statements of which the last returns new IDs, and check those."""
        clock = self.database.server.clock
        highest_before = self.ledger.highest()
        offsets = [clock.offset_seconds]
        began = time.time()
        cursor = self.execute(query)
        ended = time.time()
        offsets.append(clock.offset_seconds)

        while cursor.nextset():
            pass
        ids: list[int] = [id for (id,) in cursor]
        self.ledger.enter(ids, highest_before)

        earliest_ms, latest_ms = (began + min(offsets)) * 1000, (ended + max(offsets)) * 1000
        assert time_ms(ids[0]) >= int(earliest_ms) - 1, f"{ids[0]} is behind the clock"
        if not self.ledger.counting_on:
            assert time_ms(ids[-1]) <= latest_ms + 1, f"{ids[-1]} is ahead of the clock"
        return ids
