"""One row a transaction, from pgbench."""

import re
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import run

from ..keys import Key
from ..lab import Lab
from ..report import Result, Table, at_least, at_most
from ..rounds import in_turn, medians_of


class Sample(NamedTuple):
    per_second: float
    p99_ms: float


def read_latencies_us(folder: Path) -> list[int]:
    """Without each client's first transaction, which the section first-id is about."""
    lines = [line.split() for log in folder.iterdir() for line in log.read_text().splitlines()]
    first_number = min(int(fields[1]) for fields in lines)
    return [int(fields[2]) for fields in lines if int(fields[1]) > first_number]


def pgbench(lab: Lab, key: Key, clients: int) -> Sample:
    with key.new_table(), tempfile.TemporaryDirectory() as logs:
        output = run(
            lab.installation.bindir / "pgbench",
            *("--no-vacuum", "--protocol=prepared", "--file=-", f"--client={clients}"),
            *("--log", lab.size("--time=1", quick="--transactions=5"), key.conninfo),
            input=key.single_insert,
            cwd=logs,
        ).stdout
        p99_us = statistics.quantiles(read_latencies_us(Path(logs)), n=100, method="inclusive")[-1]
    [per_second] = re.findall(r"tps = ([\d.]+) \(without initial connection time\)", output)
    return Sample(float(per_second), p99_us / 1000)


def measure(lab: Lab) -> Result:
    """single-row inserts from pgbench at 1, 2, 8 and 64 clients, with p99"""
    ours, serial = lab.snowflake, lab.nextval
    header, rows, targets = [""], {key: [key.name] for key in lab.primary_keys}, []
    for clients in (1, 2, 8, 64):
        rounds = lab.size(3, quick=1)
        samples = in_turn(lab.insert_round, lambda key: pgbench(lab, key, clients), rounds)
        rate = medians_of(samples, lambda each: each.per_second)
        p99_ms = medians_of(samples, lambda each: each.p99_ms)

        title = f"{clients} client{'s' if clients > 1 else ''}"
        header.append(title)
        for key, row in rows.items():
            row.append(f"{rate[key]:,.0f} ({p99_ms[key]:.2f} ms)")
        targets += [
            at_least(f"{title}: speed, to `bigserial`'s", rate[ours] / rate[serial], 0.95),
            at_most(f"{title}: p99, to `bigserial`'s", p99_ms[ours] / p99_ms[serial], 1.05),
        ]
    caption = "Transactions a second, and the 99th percentile of their latency:"
    return Result([caption, Table(header, list(rows.values()))], targets)
