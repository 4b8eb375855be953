"""The three clocks with which each fault is tried."""

import contextlib
import enum

from .checks import raises_sqlstate
from .clock import Clock
from .database import Database
from .ledger import INSERT, Client, Ledger


class Lag(enum.Enum):
    RIGHT = "right"
    LITTLE = "a_little_behind"
    HOUR = "an_hour_behind"

    def impose(self, clock: Clock, ledger: Ledger) -> None:
        if self is Lag.LITTLE:
            # Behind the last ID. A fixed offset would be used up by a restart on a slow machine.
            clock.step((ledger.last_ms - 100 - clock.now_ms()) / 1000)
        else:
            clock.set(-3600 if self is Lag.HOUR else 0)

    def resume(self, ledger: Ledger, *callers: Database | Client, query: str = INSERT) -> None:
        """Each caller gets sound IDs with this clock: an hour behind, once it is set right."""
        with contextlib.ExitStack() as stack:
            clients = [
                caller
                if isinstance(caller, Client)
                else stack.enter_context(Client(caller, ledger))
                for caller in callers
            ]
            clock = clients[0].database.server.clock
            self.impose(clock, ledger)
            if self is Lag.HOUR:
                for client in clients:
                    with raises_sqlstate("SF001"):
                        client.take(query)
                clock.set(0)
            for client in clients:
                client.take(query)
