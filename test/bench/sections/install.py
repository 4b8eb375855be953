"""CREATE EXTENSION, which a framework runs in every test database that it makes."""

from harness import Server
from harness.release import RELEASES

from ..backends import time_query
from ..lab import Lab
from ..report import Result, Table, at_most
from ..rounds import in_turn, medians, paired_ratio

# The last release whose script parsed every function's body.
[BASELINE] = [release for release in RELEASES if release.version == "0.2.0"]


def seconds_to_create(server: Server) -> float:
    """In a new database and a new connection, so that no cache is warm."""
    database = server.create_database(extension=False)
    with database.connect() as connection:
        seconds = time_query(connection, "CREATE EXTENSION snowflake")
    server.sql(f"DROP DATABASE {database.name} WITH (FORCE)")
    return seconds


def measure(lab: Lab) -> Result:
    """CREATE EXTENSION, beside 0.2.0"""
    if not BASELINE.is_in_history():
        return Result([f"Not measured: this tree's history lacks {BASELINE.version}."])
    with (
        lab.new_server(installation=BASELINE.installation(flags="-g0")) as old,
        lab.new_server() as new,
    ):
        samples = in_turn([new, old], seconds_to_create, lab.size(21, quick=1))

    ratio = paired_ratio(samples[new], samples[old])
    row = ["`CREATE EXTENSION`", f"{1000 * medians(samples)[new]:.0f} ms", f"{ratio:.2f}×"]
    return Result(
        [Table(["Command", "Elapsed", f"Ratio to {BASELINE.version}"], [row])],
        [at_most(f"CREATE EXTENSION: time, to {BASELINE.version}'s", ratio, 0.5)],
    )
