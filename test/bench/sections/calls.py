"""What one call of a function costs."""

from ..backends import connected, time_calls, time_query
from ..chart import Panel
from ..keys import WIDE_LAYOUT
from ..lab import Lab
from ..report import Result, Table, at_least, at_most
from ..rounds import in_turn, medians


def measure_calls(lab: Lab) -> Result:
    """IDs a second in one connection, beside every peer and a bare clock read and swap"""
    calls = lab.size(1_000_000, quick=10_000)
    wide = [lab.wide, lab.wide_argument]
    keys = [lab.limit, *wide, lab.eight_ids, *lab.primary_keys]
    samples = time_calls(keys, calls, lab.size(21, quick=1))
    seconds = medians(samples)

    rows = [
        [
            key.name,
            f"{seconds[key] / calls * 1e9:,.0f}",
            f"{seconds[lab.nextval] / seconds[key]:.2f}×",
        ]
        for key in keys
    ]
    ranges = [
        [key.name, *(f"{end(samples[key]) / calls * 1e9:,.0f}" for end in (min, max))]
        for key in keys
    ]
    targets = []
    for key in wide:
        own = seconds[key]
        targets += [
            at_least(f"{key.name}: speed, to `nextval`'s", seconds[lab.nextval] / own, 5),
            at_most(
                f"{key.name}: time, to a clock read and a swap's", own / seconds[lab.limit], 0.9
            ),
        ]
    several = seconds[lab.eight_ids] / seconds[lab.wide]
    targets.append(at_most(f"{lab.eight_ids.name}: time, to the wide layout's", several, 1.1))
    charted = [
        key.bar(calls / seconds[key] / 1e6) for key in [lab.wide, lab.eight_ids, *lab.primary_keys]
    ]
    return Result(
        [Table(["", "ns an ID", "Speed"], rows)],
        targets,
        Panel("Million IDs a second, in one connection", charted),
        details=[Table(["ns an ID", "Fastest", "Slowest"], ranges)],
    )


def measure_functions(lab: Lab) -> Result:
    """snowflake_timestamp beside a shift, and snowflake_nextvals beside generate_series"""
    rows = lab.size(2_000_000, quick=10_000)
    ids = f"(SELECT generate_series(1::bigint << 59, (1::bigint << 59) + {rows - 1}) AS id) g"
    shift = "to_timestamp(((id >> 22) + 1577836800000)::float8 / 1000)"
    nextvals = f"snowflake_nextvals({rows}, '{WIDE_LAYOUT}')"
    queries = {
        "`snowflake_timestamp`": f"SELECT count(snowflake_timestamp(id)) FROM {ids}",
        "A shift and `to_timestamp`": f"SELECT count({shift}) FROM {ids}",
        "`snowflake_nextvals`": f"SELECT count(id) FROM (SELECT {nextvals} AS id) g",
        "`generate_series`": f"SELECT count(id) FROM {ids}",
    }
    with connected([lab.wide_argument]) as [connection]:
        rounds = lab.size(15, quick=1)
        seconds = medians(in_turn(queries, lambda n: time_query(connection, queries[n]), rounds))

    timestamp, by_hand, batch, series = seconds.values()
    figures = [[name, f"{each / rows * 1e9:.1f}"] for name, each in seconds.items()]
    return Result(
        [Table(["", "ns a row"], figures)],
        [
            at_most("`snowflake_timestamp`: time, to the shift's", timestamp / by_hand, 1),
            at_most("`snowflake_nextvals`: time, to `generate_series`'s", batch / series, 1.5),
        ],
    )
