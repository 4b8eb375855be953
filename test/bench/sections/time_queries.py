"""Queries about time as people write them, beside bounds on the ID that were worked out by hand."""

from harness.database import Connection

from ..backends import time_query
from ..lab import Lab
from ..report import Result, Table, Target, at_most
from ..rounds import in_turn, medians, paired_ratio

# A row a minute, up to now.
SCHEMA = """
    CREATE TABLE orders AS
    SELECT snowflake_make(now() - n * interval '1 minute', 1, 0) AS id, n AS total
    FROM generate_series({rows}, 1, -1) n;
    ALTER TABLE orders ADD PRIMARY KEY (id);
    CREATE VIEW dated AS SELECT *, snowflake_timestamp(id) AS created FROM orders;
    CREATE TABLE shifts AS
    SELECT now() - n * interval '1 day' AS since FROM generate_series(1, 5) n;
"""

SUM = "SELECT sum(total) FROM"
HOUR_AGO = "now() - interval '1 hour'"
LAST_HOUR = f"{SUM} orders WHERE id >= snowflake_min_id({HOUR_AGO})"
YESTERDAY = (
    f"{SUM} orders"
    " WHERE id >= snowflake_min_id(current_date - 1) AND id < snowflake_min_id(current_date)"
)

# Each query as it is written, and by hand.
PUBLISHED = {
    "The last hour": (f"{SUM} orders WHERE snowflake_timestamp(id) >= {HOUR_AGO}", LAST_HOUR),
    "`::date`": (f"{SUM} orders WHERE snowflake_timestamp(id)::date = current_date - 1", YESTERDAY),
    "`snowflake_decode` in `FROM`": (
        f"{SUM} orders, snowflake_decode(id) d WHERE d.ts >= {HOUR_AGO}",
        LAST_HOUR,
    ),
    "The newest ten": (
        "SELECT * FROM orders ORDER BY snowflake_timestamp(id) DESC LIMIT 10",
        "SELECT * FROM orders ORDER BY id DESC LIMIT 10",
    ),
    "`min` and `max`": (
        "SELECT min(snowflake_timestamp(id)), max(snowflake_timestamp(id)) FROM orders",
        "SELECT snowflake_timestamp(min(id)), snowflake_timestamp(max(id)) FROM orders",
    ),
}
OTHERS = {
    "`date_trunc`": (
        f"{SUM} orders WHERE date_trunc('day', snowflake_timestamp(id)) = current_date - 1",
        YESTERDAY,
    ),
    "`(snowflake_decode(id)).ts`": (
        f"{SUM} orders WHERE (snowflake_decode(id)).ts >= {HOUR_AGO}",
        LAST_HOUR,
    ),
    "A view's column": (f"{SUM} dated WHERE created >= {HOUR_AGO}", LAST_HOUR),
    "A join": (
        f"{SUM} shifts JOIN orders ON snowflake_timestamp(id) BETWEEN since AND since + '1 hour'",
        f"{SUM} shifts JOIN orders"
        " ON id BETWEEN snowflake_min_id(since) AND snowflake_max_id(since + '1 hour')",
    ),
}

DECODE_ALL = "SELECT count(d.ts) FROM orders, snowflake_decode(id) d"
TIMESTAMP_ALL = "SELECT count(snowflake_timestamp(id)) FROM orders"
UNRELATED = """EXPLAIN SELECT max(a.total) FROM orders a JOIN orders b USING (id), shifts
               WHERE a.id > 5 AND since < now()"""


def measure(lab: Lab) -> Result:
    """time queries on a million rows, decoding in FROM, and the planning of other queries"""
    database = lab.server.create_database("times", worker_id=None)
    database.sql(SCHEMA.format(rows=lab.size(1_000_000, quick=10_000)))
    database.sql("VACUUM ANALYZE")

    def connect(rewrite: str) -> Connection:
        options = (
            f"-c max_parallel_workers_per_gather=0 -c snowflake.rewrite_time_queries={rewrite}"
        )
        return database.connect(options=options)

    def compare(*turns: tuple[Connection, str], rounds: int) -> tuple[float, float]:
        """The first one's milliseconds, and its time to the last one's."""
        samples = in_turn(turns, lambda turn: time_query(*turn), lab.size(rounds, quick=1))
        ratio = paired_ratio(samples[turns[0]], samples[turns[-1]])
        return medians(samples)[turns[0]] * 1000, ratio

    rows: dict[str, list[str]] = {}
    targets: list[Target] = []
    # The last connection never loads the library.
    with connect("on") as on, connect("off") as off, connect("on") as untouched:
        for name, (written, by_hand) in {**PUBLISHED, **OTHERS}.items():
            with on.transaction():  # for one now()
                if on.execute(written).fetchall() != on.execute(by_hand).fetchall():
                    raise AssertionError(f"the two forms of {name} give different rows")
            ms, ratio = compare((on, written), (on, by_hand), rounds=301)
            scan_ms, _ = compare((off, written), rounds=3)
            rows[name] = [name, f"{scan_ms:,.0f}", f"{ms:.2f} ({ratio:.2f}×)"]
            targets.append(at_most(f"{name}: time, to hand-written bounds'", ratio, 2))
        _, decoding = compare((on, DECODE_ALL), (on, TIMESTAMP_ALL), rounds=11)
        _, planning = compare((on, UNRELATED), (untouched, UNRELATED), rounds=2001)

    header = ["ms", "Rewriting off", "On"]
    return Result(
        [
            Table(header, [rows[name] for name in PUBLISHED]),
            f"Over all rows, `snowflake_decode` in `FROM` takes {decoding:.2f} times as long as"
            f" `snowflake_timestamp`. With the library loaded, a query that calls none of its"
            f" functions takes {planning:.2f} times as long to plan.",
        ],
        [
            *targets,
            at_most("`snowflake_decode` in `FROM`: time, to `snowflake_timestamp`'s", decoding, 2),
            at_most("Planning another query: time, to that without the library", planning, 1.02),
        ],
        details=[Table(header, [rows[name] for name in OTHERS])],
    )
