"""The plain SQL edition, beside the recipe that it replaces and a sequence."""

from pathlib import Path

from harness import plain

from ..backends import time_calls
from ..keys import Key
from ..lab import Lab
from ..report import Result, Table, at_least
from ..rounds import in_turn, medians, paired_ratio
from .single import pgbench

CLIENTS = (1, 8)


def measure(lab: Lab) -> Result:
    """the plain SQL edition's calls and single-row inserts, beside the usual recipe and nextval"""
    database = plain.create_database(lab.server)
    database.sql(Path(__file__).parents[1].joinpath("peers.sql").read_text())
    conninfo = lab.server.conninfo(database.name)
    keys = ours, recipe, _, serial = [
        Key("The plain SQL edition", "snowflake_nextval()", conninfo),
        Key("The usual recipe", "usual_recipe()", conninfo),
        Key("That recipe, tuned", "plpgsql_snowflake()", conninfo),
        Key("nextval (bigserial)", "nextval('plain_sequence')", conninfo),
    ]

    calls = lab.size(100_000, quick=1000)
    seconds = time_calls(keys, calls, lab.size(15, quick=1))
    rows = {key: [key.name, f"{each / calls * 1e9:,.0f}"] for key, each in medians(seconds).items()}
    speedup = paired_ratio(seconds[recipe], seconds[ours])
    targets = [at_least("Calls: speed, to the usual recipe's", speedup, 1.5)]

    titles = [f"{clients} client{'s' if clients > 1 else ''}" for clients in CLIENTS]
    for clients, title in zip(CLIENTS, titles):
        rounds = lab.size(21, quick=1)
        rates = in_turn(keys, lambda key: pgbench(lab, key, clients).per_second, rounds)
        for key, rate in medians(rates).items():
            rows[key].append(f"{rate:,.0f}")
        ratio = paired_ratio(rates[ours], rates[serial])
        targets.append(at_least(f"{title}: speed, to `bigserial`'s", ratio, 0.9))

    header = ["", "ns an ID", *(f"Inserts a second, {title}" for title in titles)]
    return Result([Table(header, list(rows.values()))], targets)
