"""How near the default layout comes to 4,096 IDs a millisecond, and what that costs in CPU time."""

from typing import NamedTuple

from ..backends import connected, cpu_seconds, time_together
from ..keys import Key
from ..lab import Lab
from ..report import Result, Table, at_least, at_most
from ..rounds import in_turn, medians_of

CEILING_IDS_PER_SECOND = 4_096_000


class Sample(NamedTuple):
    ids_per_second: float
    cpu_ns_per_id: float


def sample(key: Key, clients: int, ids: int) -> Sample:
    with connected([key] * clients) as connections:
        cpu_before = sum(map(cpu_seconds, connections))
        seconds = time_together(connections, key.count_query(ids // clients))
        cpu = sum(map(cpu_seconds, connections)) - cpu_before
    return Sample(ids / seconds, cpu / ids * 1e9)


def measure(lab: Lab) -> Result:
    """the default layout's ceiling and its CPU time, with 1 to 64 connections"""
    keys = [lab.snowflake, lab.eight_ids, lab.wide, lab.nextval]
    rows, cpu_rows, targets = [], [], []
    for clients in (1, 2, 8, 64):
        ids = lab.size(2_000_000, quick=32_000) * min(clients, 2)
        samples = in_turn(keys, lambda key: sample(key, clients, ids), lab.size(5, quick=1))
        rate = medians_of(samples, lambda each: each.ids_per_second)
        cpu_ns = medians_of(samples, lambda each: each.cpu_ns_per_id)

        rows.append([str(clients), *(f"{rate[key] / 1e6:.2f}" for key in keys)])
        cpu_rows.append([str(clients), *(f"{cpu_ns[key]:.0f}" for key in keys)])
        share = rate[lab.snowflake] / CEILING_IDS_PER_SECOND
        targets.append(at_least(f"Share of the ceiling, with {clients}", share, 0.99, "{:.1%}"))
        if clients == 1:
            ratio = cpu_ns[lab.snowflake] / cpu_ns[lab.nextval]
            targets.append(at_most("CPU time, to `nextval`'s, with 1", ratio, 0.5))
        if clients == 2:
            speed = rate[lab.wide] / rate[lab.nextval]
            targets.append(at_least("Wide layout: speed, to `nextval`'s, with 2", speed, 5.5))

    header = ["Connections", *(key.name for key in keys)]
    details: list[Table | str] = ["The backends' CPU time for an ID, ns:", Table(header, cpu_rows)]
    return Result([Table(header, rows)], targets, details=details)
