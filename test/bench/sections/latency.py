"""The calls that cannot take the hot path: a connection's first, and the first after a pause."""

import time
from typing import NamedTuple

from ..backends import connected, time_query
from ..keys import Key
from ..lab import Lab
from ..report import Result, Table, at_most
from ..rounds import in_turn, medians, medians_of

# Two of these outlast the default safety_margin.
PAUSE_SECONDS = 0.55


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
    return Result([Table(["First ID", "ms"], figures)], details=[Table(header, rows)])


def measure_pause(lab: Lab) -> Result:
    """one insert after a pause, which must renew the horizon"""
    ours, serial = keys = [lab.snowflake, lab.nextval]
    rounds = lab.size(21, quick=1)
    count_syncs = "SELECT persists FROM snowflake_status"

    with ours.new_table(), serial.new_table(), connected(keys) as connections:
        of = dict(zip(keys, connections))

        def insert_after_pause(key: Key) -> float:
            time.sleep(PAUSE_SECONDS)
            return time_query(of[key], key.single_insert)

        in_turn(keys, insert_after_pause, rounds=1)  # a table's first row also makes its pages
        syncs_before = lab.database.value(count_syncs)
        seconds = medians(in_turn(keys, insert_after_pause, rounds, rotate=False))
        syncs = lab.database.value(count_syncs) - syncs_before

    return Result(
        [
            Table(
                ["Insert after a pause", "ms"],
                [[key.name, f"{seconds[key] * 1000:.2f}"] for key in keys],
            )
        ],
        [
            at_most("After a pause: extra syncs an insert", syncs / rounds, 1, "{:.2f}"),
            at_most("After a pause: time, to `bigserial`'s", seconds[ours] / seconds[serial], 1.6),
        ],
    )
