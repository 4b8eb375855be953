"""What a server writes once nobody asks it for IDs."""

import time
from pathlib import Path

from ..lab import Lab
from ..report import Result, at_most

WAL_POSITION = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"


def change_times(data_directory: Path) -> set[tuple[Path, int]]:
    """PostgreSQL 14 itself keeps writing to pg_stat_tmp."""
    paths = (path for path in data_directory.rglob("*") if "pg_stat_tmp" not in path.parts)
    return {(path, path.stat().st_mtime_ns) for path in paths}


def measure(lab: Lab) -> Result:
    """an idle server's writes"""
    idle_seconds = lab.size(5, quick=0.1)
    # At a higher wal_level, PostgreSQL itself logs its running transactions a while after any work.
    with lab.new_server({"wal_level": "minimal", "max_wal_senders": 0}) as server:
        with server.create_database().connect() as connection:
            connection.execute(lab.snowflake.count_query(100_000))
            connection.execute(WAL_POSITION)
            connection.execute("CHECKPOINT")

            [(wal_start,)] = connection.execute(WAL_POSITION)
            files_before = change_times(server.data_directory)
            time.sleep(idle_seconds)
            changed = change_times(server.data_directory) - files_before
            [(wal_end,)] = connection.execute(WAL_POSITION)

    return Result(
        [
            f"Idle for {idle_seconds} s, a server wrote {wal_end - wal_start:,} bytes of WAL"
            f" and {len(changed):,} files."
        ],
        [
            at_most(f"Idle for {idle_seconds} s: bytes of WAL", wal_end - wal_start, 0, "{:,}"),
            at_most(f"Idle for {idle_seconds} s: files written", len(changed), 0, "{:,}"),
        ],
    )
