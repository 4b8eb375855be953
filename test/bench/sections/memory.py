"""Shared memory, and whether a backend grows with the number of IDs."""

import re
from concurrent.futures import ThreadPoolExecutor

from harness import Database
from harness.database import Connection

from ..backends import peak_private_kb, proc_file
from ..lab import Lab
from ..report import Result, Table, at_most

QUERIES = {
    "snowflake_nextval": "SELECT count(snowflake_nextval()) FROM (SELECT generate_series(1, {})) g",
    "snowflake_nextvals": "SELECT count(id) FROM (SELECT snowflake_nextvals({}) AS id) g",
    "snowflake_reserve": "SELECT count(block) FROM (SELECT snowflake_reserve({}) AS block) g",
}


def mapped_segments(connection: Connection) -> set[tuple[str, str]]:
    return set(re.findall(r"^(\w+)-(\w+) .*/PostgreSQL\.\d+$", proc_file(connection, "maps"), re.M))


def shared_bytes(database: Database) -> int:
    with database.connect() as connection:
        segments_before = mapped_segments(connection)
        connection.execute("SELECT snowflake_nextval()")
        if database.server.installation.major >= 17:
            # No view lists named segments. The largest new one is the server's own list of them.
            segments = mapped_segments(connection) - segments_before
            return sum(sorted(int(end, 16) - int(start, 16) for start, end in segments)[:-1])
    allocation = "SELECT sum(allocated_size) FROM pg_shmem_allocations WHERE name ~ '^snowflake'"
    return int(database.value(allocation))


def measure(lab: Lab) -> Result:
    """shared memory, and a backend's memory at 10 and 100 million IDs"""
    few, many = lab.size((10_000_000, 100_000_000), quick=(100_000, 1_000_000))

    def peaks_kb(query: str, database: Database) -> tuple[int, int]:
        with database.connect() as connection:
            few_kb = peak_private_kb(connection, query.format(few))
            return few_kb, peak_private_kb(connection, query.format(many))

    # The default layout takes the slow path every millisecond, so a leak there would show. It also
    # makes these queries mostly sleep, so they run side by side, each under its own worker id.
    with lab.new_server() as server, ThreadPoolExecutor() as pool:
        databases = [server.create_database(worker_id=n) for n in range(len(QUERIES))]
        peaks = dict(zip(QUERIES, pool.map(peaks_kb, QUERIES.values(), databases)))
        shared_kb = shared_bytes(databases[0]) / 1024

    rows = [[f"`{name}`", *(f"{kb:,} kB" for kb in pair)] for name, pair in peaks.items()]
    growth_kb = max(many_kb - few_kb for few_kb, many_kb in peaks.values())
    return Result(
        [
            f"The extension takes {shared_kb:.0f} kB of shared memory. A backend grew by"
            f" {growth_kb:,} kB between {few:,} and {many:,} IDs in one query."
        ],
        [
            at_most("Shared memory", shared_kb, 128, "{:.0f} kB"),
            *(
                at_most(f"`{name}`: the backend's growth", many_kb - few_kb, 0, "{:,} kB")
                for name, (few_kb, many_kb) in peaks.items()
            ),
        ],
        details=[Table(["A backend's peak", f"{few:,} IDs", f"{many:,} IDs"], rows)],
    )
