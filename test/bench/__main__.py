"""Measures snowflake beside its peers, and prints Markdown tables. A missed target is no error."""

import argparse
import sys
import time
from pathlib import Path

from harness import CHECKOUT, default_installation
from harness.conda import POSTGRESQL_VERSIONS, conda_postgresql

from . import chart, machine, page
from .lab import Lab
from .report import Result
from .sections import SECTIONS


def parse_arguments() -> argparse.Namespace:
    summaries = "\n".join(f"  {name:14}{section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        prog="bench",
        description=__doc__,
        epilog=f"sections:\n{summaries}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="what to measure (default: all)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--quick", action="store_true", help="only show that it runs: the figures mean nothing")
    mode("--publish", action="store_true", help="put the tables and the chart into docs/")
    add("--postgresql", type=int, choices=POSTGRESQL_VERSIONS, help="use conda-forge's server")
    add(
        "--pgedge",
        metavar="CONNINFO",
        help="a superuser of a server with pgEdge's snowflake, on this machine and with the same"
        " version and settings; the run forces checkpoints there, in a database that it then drops",
    )
    add("--output", type=Path, default=CHECKOUT / "build/bench", help="default: build/bench")

    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"no section is named {unknown[0]!r}: choose from {', '.join(SECTIONS)}")
    return arguments


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def main() -> None:
    arguments = parse_arguments()
    major = arguments.postgresql
    installation = conda_postgresql(major) if major else default_installation()
    arguments.output.mkdir(parents=True, exist_ok=True)

    results: dict[str, Result] = {}
    with Lab(installation, arguments.quick, arguments.pgedge) as lab, open(
        arguments.output / "results.md", "w", encoding="utf-8"
    ) as file:
        for name in ["machine", *(arguments.sections or SECTIONS)]:
            started = time.monotonic()
            results[name] = machine.describe(lab) if name == "machine" else SECTIONS[name](lab)
            for stream in (sys.stdout, file):
                print(f"## {name}\n\n{results[name].markdown()}\n", file=stream, flush=True)
            note(f"({name} took {time.monotonic() - started:.0f} s)\n")

    # A chart with a panel missing must not replace a whole one.
    panels = [result.panel for result in results.values() if result.panel]
    drawing = chart.draw(panels) if {"calls", "bulk"} <= results.keys() else None
    if drawing:
        (arguments.output / "chart.svg").write_text(drawing, encoding="utf-8")
    if arguments.publish:
        page.publish(results, drawing)

    targets = [target for result in results.values() for target in result.targets]
    note(f"{sum(target.met for target in targets)} of {len(targets)} targets were met.")
    for target in targets:
        if not target.met:
            note(f"Missed: {target.name}")
    note(f"The results are in {arguments.output}.")


if __name__ == "__main__":
    main()
