"""A connection's first call, which cannot take the hot path."""

import time
from typing import NamedTuple

from ..backends import time_query
from ..keys import Key
from ..lab import Lab
from ..report import Result, Table, at_most
from ..rounds import in_turn, medians_of


class NewConnection(NamedTuple):
    connect_seconds: float
    first_seconds: float
    second_seconds: float


def connect_anew(key: Key) -> NewConnection:
    started = time.perf_counter()
    with key.connect() as connection:
        connect_seconds = time.perf_counter() - started
        query = f"SELECT {key.expression}"
        return NewConnection(connect_seconds, *(time_query(connection, query) for _ in range(2)))


def measure_first_id(lab: Lab) -> Result:
    """a new connection's first ID"""
    with lab.new_server({"shared_preload_libraries": "snowflake"}) as server:
        conninfo = server.conninfo(server.create_database().name)
        preloaded = Key("snowflake, preloaded", lab.snowflake.expression, conninfo)
        keys = [preloaded, *lab.primary_keys]
        samples = in_turn(keys, connect_anew, lab.size(101, quick=1))

    connect = medians_of(samples, lambda each: each.connect_seconds)
    first = medians_of(samples, lambda each: each.first_seconds)
    second = medians_of(samples, lambda each: each.second_seconds)
    rows = [
        [
            key.name,
            *(f"{seconds[key] * 1000:.2f}" for seconds in (connect, first, second)),
            f"{(connect[key] + first[key]) / (connect[lab.nextval] + first[lab.nextval]):.2f}×",
        ]
        for key in keys
    ]
    header = ["", "Connect, ms", "First ID, ms", "Second, ms", "Up to the first, to `nextval`'s"]
    figures = [
        [key.name, f"{first[key] * 1000:.2f}"] for key in (preloaded, lab.snowflake, lab.nextval)
    ]
    ratio = first[lab.snowflake] / first[lab.nextval]
    target = at_most("A connection's first ID with no preloading, to `nextval`'s", ratio, 2.5)
    return Result([Table(["First ID", "ms"], figures)], [target], details=[Table(header, rows)])
