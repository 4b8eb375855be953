"""Runs queries on open connections, and reads from Linux what they cost the backends."""

import contextlib
import re
import select
from pathlib import Path
from typing import Iterable, Iterator, Sequence

from harness.database import Connection
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus

from .keys import Key
from .rounds import in_turn, seconds_of


@contextlib.contextmanager
def connected(keys: Iterable[Key]) -> Iterator[list[Connection]]:
    """A connection for each, which has made one key and so has loaded all that it needs."""
    with contextlib.ExitStack() as stack:
        connections = []
        for key in keys:
            connections.append(stack.enter_context(key.connect()))
            connections[-1].execute(f"SELECT {key.expression}")
        yield connections


def _finish(connection: Connection) -> None:
    while (result := connection.pgconn.get_result()) is not None:
        if result.status == ExecStatus.FATAL_ERROR:
            raise error_from_result(result)


def time_together(connections: Sequence[Connection], query: str) -> float:
    """The seconds from the first connection's start to the last one's end."""

    def run_all() -> None:
        for connection in connections:
            connection.pgconn.send_query(query.encode())
        for connection in connections:
            _finish(connection)

    return seconds_of(run_all)


def time_query(connection: Connection, query: str) -> float:
    return time_together([connection], query)


def time_calls(keys: Sequence[Key], calls: int, rounds: int) -> dict[Key, list[float]]:
    """The seconds that one connection takes for so many calls in one statement."""
    with connected(keys) as connections:
        of = dict(zip(keys, connections))
        return in_turn(keys, lambda key: time_query(of[key], key.count_query(calls)), rounds)


def proc_file(connection: Connection, name: str) -> str:
    return Path(f"/proc/{connection.info.backend_pid}/{name}").read_text()


def cpu_seconds(connection: Connection) -> float:
    """User and system time together, which schedstat has in nanoseconds and stat only in ticks."""
    return int(proc_file(connection, "schedstat").split()[0]) / 1e9


def peak_private_kb(connection: Connection, query: str) -> int:
    """Sampled while the query runs, since its end would free whatever it had piled up."""

    def private_kb() -> int:
        [size] = re.findall(r"RssAnon:\s*(\d+) kB", proc_file(connection, "status"))
        return int(size)

    connection.pgconn.send_query(query.encode())
    peak_kb = private_kb()
    while not select.select([connection], [], [], 0.01)[0]:
        peak_kb = max(peak_kb, private_kb())
    _finish(connection)
    return peak_kb
