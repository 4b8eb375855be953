"""One row a transaction, from pgbench."""

import statistics
import tempfile
from pathlib import Path
from typing import Iterator, NamedTuple

from harness import run

from ..keys import Key
from ..lab import Lab
from ..report import Result, Table, at_least, at_most
from ..rounds import in_turn, medians_of, paired_ratio

# In a turn, by the number of clients. Many short turns see through noise that a few long ones meet.
TRANSACTIONS = {1: 1500, 2: 2000, 8: 4000, 64: 6400}


class Sample(NamedTuple):
    per_second: float
    p99_ms: float


class Transaction(NamedTuple):
    number: int  # within its client
    latency_us: int
    end_us: int


def read_logs(folder: Path) -> Iterator[Transaction]:
    for log in folder.iterdir():
        for line in log.read_text().splitlines():
            _client, number, latency_us, _script, end_s, end_us = map(int, line.split())
            yield Transaction(number, latency_us, end_s * 1_000_000 + end_us)


def summarize(transactions: list[Transaction]) -> Sample:
    """From when every client has had its first transaction, which the section first-id is about."""
    first_number = min(each.number for each in transactions)
    start_us = max(each.end_us for each in transactions if each.number == first_number)
    counted = [each for each in transactions if each.end_us > start_us]
    seconds = (max(each.end_us for each in counted) - start_us) / 1e6
    p99_us = statistics.quantiles([each.latency_us for each in counted], n=100, method="inclusive")
    return Sample(len(counted) / seconds, p99_us[-1] / 1000)


def pgbench(lab: Lab, key: Key, clients: int) -> Sample:
    each = lab.size(TRANSACTIONS[clients] // clients, quick=5)
    with key.new_table(), tempfile.TemporaryDirectory() as logs:
        run(
            lab.installation.bindir / "pgbench",
            *("--no-vacuum", "--protocol=prepared", "--file=-", f"--client={clients}"),
            *("--log", f"--transactions={each}", key.conninfo),
            input=key.single_insert,
            cwd=logs,
        )
        return summarize(list(read_logs(Path(logs))))


def measure(lab: Lab) -> Result:
    """single-row inserts from pgbench at 1, 2, 8 and 64 clients, with p99"""
    ours, serial = lab.snowflake, lab.nextval
    rates = {key: [key.name] for key in lab.primary_keys}
    latencies = {key: [key.name] for key in lab.primary_keys}
    titles, targets = [], []
    for clients in TRANSACTIONS:
        rounds = lab.size(15, quick=1)
        samples = in_turn(
            lab.insert_round, lambda key: pgbench(lab, key, clients), rounds, rotate=False
        )
        rate = medians_of(samples, lambda each: each.per_second)
        p99_ms = medians_of(samples, lambda each: each.p99_ms)

        title = f"{clients} client{'s' if clients > 1 else ''}"
        titles.append(title)
        for key in lab.primary_keys:
            rates[key].append(f"{rate[key]:,.0f}")
            latencies[key].append(f"{p99_ms[key]:.2f}")
        our_rates, our_p99s = zip(*samples[ours])
        serial_rates, serial_p99s = zip(*samples[serial])
        targets += [
            at_least(
                f"{title}: speed, to `bigserial`'s", paired_ratio(our_rates, serial_rates), 0.95
            ),
            at_most(f"{title}: p99, to `bigserial`'s", paired_ratio(our_p99s, serial_p99s), 1.05),
        ]

    header = ["Transactions a second", *titles]
    return Result(
        [Table(header, [rates[ours], rates[serial]])],
        targets,
        details=[
            Table(header, [row for key, row in rates.items() if key not in (ours, serial)]),
            Table(["99th percentile of latency, ms", *titles], list(latencies.values())),
        ],
    )
