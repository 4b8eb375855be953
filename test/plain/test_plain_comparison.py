"""The edition and the extension give the same results and SQLSTATEs for random input."""

from datetime import datetime, timedelta
from typing import NamedTuple

import pytest
from harness import plain


class Layout(NamedTuple):
    epoch_ms: int
    timestamp_bits: int
    worker_bits: int
    sequence_bits: int
    datacenter_bits: int

    def __str__(self):
        return " ".join(f"{name}={value}" for name, value in zip(self._fields, self))


LAYOUTS = {
    "default": Layout(1577836800000, 41, 10, 12, 0),
    "js53": Layout(1577836800000, 41, 4, 8, 0),
    "all-64-bits": Layout(1288834974657, 42, 10, 12, 5),
    "only-a-time": Layout(0, 47, 0, 0, 0),
    "long-over": Layout(100_000_000_001, 22, 31, 10, 31),
}
CASES = 400
HOUR_MS = 3_600_000
ZONES = ("UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe")
ODD_TIMES = (
    *(None, "infinity", "-infinity", "4714-11-24 00:00+00 BC", "294276-12-31 23:59:59.999999+00"),
    *("0001-01-01", "1970-01-01 00:00+00", "2024-03-10 02:30", "2024-11-03 01:30"),
)

CALLS = (
    "snowflake_timestamp(id)",
    "snowflake_decode(id)",
    "snowflake_make(since, worker, sequence)",
    "snowflake_min_id(since)",
    "snowflake_max_id(since)",
    "snowflake_in_range(id, since, until)",
    "NOT snowflake_in_range(id, since, until)",
    "EXISTS (SELECT WHERE snowflake_in_range(id, since, until))",
)

OUTCOME = """
    CREATE FUNCTION pg_temp.outcome(text, bigint, timestamptz, timestamptz, int, int)
    RETURNS text LANGUAGE plpgsql AS $$
    DECLARE
        result text;
    BEGIN
        EXECUTE $1 INTO result USING $2, $3, $4, $5, $6;
        RETURN result;
    EXCEPTION WHEN OTHERS THEN
        RETURN 'error ' || SQLSTATE;
    END $$
"""
OUTCOMES = """
    SELECT pg_temp.outcome(%s, id, since::timestamptz, until::timestamptz, worker, sequence)
    FROM unnest(%s::bigint[], %s::text[], %s::text[], %s::int[], %s::int[])
        input (id, since, until, worker, sequence)
"""


def random_case(chance, layout):
    """An ID, two times, a worker id and a sequence number. Many lie at or beside an edge."""
    shift = layout.worker_bits + layout.sequence_bits
    ticks = 1 << min(layout.timestamp_bits, 63 - shift)

    def any_tick():
        edge = chance.choice([0, HOUR_MS, ticks]) + chance.randint(-2, 1)
        return chance.choice([edge, chance.randrange(ticks), chance.randrange(ticks)])

    def time_near(tick):
        if chance.random() < 0.15:
            return chance.choice(ODD_TIMES)
        ms = layout.epoch_ms + chance.choice([tick, tick, tick + 1, any_tick()])
        since_1970 = timedelta(milliseconds=ms, microseconds=chance.choice([0, 0, 1, 500, 999]))
        return f"{datetime(1970, 1, 1) + since_1970}+00"

    def field(bits):
        if chance.random() < 0.15:
            return chance.choice([None, -1, -(2**31), 2**31 - 1, min(1 << bits, 2**31 - 1)])
        return chance.choice([0, (1 << bits) - 1, chance.getrandbits(bits)])

    tick = any_tick()
    id = min(
        tick << shift | chance.choice([0, (1 << shift) - 1, chance.getrandbits(shift)]), 2**63 - 1
    )
    if chance.random() < 0.15:
        id = chance.choice([None, 0, 1, -1, -(2**63), 2**63 - 1, chance.getrandbits(63)])
    times = time_near(tick), time_near(tick)
    return id, *times, field(layout.worker_bits), field(layout.sequence_bits)


def outcomes(connection, call, cases, as_constants):
    """The planner works out a call on constants itself, and treats one on columns otherwise."""
    values = f"SELECT $1, $2, $3, $4, $5 {'' if as_constants else 'OFFSET 0'}"
    query = f"SELECT ({call})::text FROM ({values}) input (id, since, until, worker, sequence)"
    rows = connection.execute(OUTCOMES, [query, *map(list, zip(*cases))])
    return [outcome for (outcome,) in rows]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            name, marks=pytest.mark.every_version if name == "default" else pytest.mark.slow
        )
        for name in LAYOUTS
    ],
)
def test_random_input_gets_the_same_outcome(db, chance, name):
    layout = LAYOUTS[name]
    is_preset = name in ("default", "js53")
    values = {"preset": name} if is_preset else layout._asdict()
    edition = plain.create_database(db.server, worker_id=None, **values)
    setting = name if is_preset else str(layout).replace("epoch_ms", "epoch")
    db.sql(f"ALTER DATABASE {db.name} SET snowflake.layout = '{setting}'")

    differences = []
    with db.connect() as extension, edition.connect() as ours:
        for connection in extension, ours:
            connection.execute(OUTCOME)
        for call in CALLS:
            answers = set()
            for as_constants in True, False:
                zone = chance.choice(ZONES)
                cases = [random_case(chance, layout) for _ in range(CASES)]
                for connection in extension, ours:
                    connection.execute(f"SET timezone = '{zone}'")
                expected = outcomes(extension, call, cases, as_constants)
                actual = outcomes(ours, call, cases, as_constants)
                answers.update(expected)
                differences += [
                    f"{call} for {case} in {zone}: {found}, and not {wanted}"
                    for case, found, wanted in zip(cases, actual, expected, strict=True)
                    if found != wanted
                ][:3]
            assert sum(not str(answer).startswith("error") for answer in answers) > 1, call
    assert not differences, "\n".join(differences)
