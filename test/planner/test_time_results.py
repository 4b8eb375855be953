"""Random queries about the time of an ID give the same rows with the rewriting as without."""

from datetime import datetime, timedelta, timezone

import pytest
from plans import as_written

# Each zone, and moments at which its clocks moved: by half an hour, over a whole day, or back
# across midnight, so that a date came twice.
ZONES = {
    "UTC": ["2024-02-29 00:00"],
    "Europe/Paris": ["2024-03-31 01:00", "2024-10-27 01:00"],
    "America/St_Johns": ["2010-11-07 02:31", "2010-03-14 03:31"],
    "America/Sao_Paulo": ["2017-10-15 03:00", "2018-02-18 02:00"],
    "America/Havana": ["2023-11-05 05:00"],
    "Antarctica/Casey": ["2010-03-04 15:00"],
    "Australia/Lord_Howe": ["2024-04-06 15:00", "2024-10-05 15:30"],
    "Pacific/Apia": ["2011-12-30 10:00"],
    "Pacific/Chatham": ["2024-04-06 14:00", "2024-09-28 14:00"],
    "AAA0BBB-100,J100,J200": ["2024-04-10 02:00", "2024-07-14 22:00"],
}

# The first ends after the moments, the next two among them, and the last begins among them. One
# more begins just before each moment, so that its first hour lies among the times.
LAYOUTS = [
    "epoch=2005-01-01 timestamp_bits=41",
    "epoch=2010-01-01 tick_us=1 timestamp_bits=48 worker_bits=5 sequence_bits=0",
    "epoch=2009-01-01 tick_ms=10 timestamp_bits=35 worker_bits=16 sequence_bits=8",
    "epoch=1960-01-01T07:00Z tick_ms=86400000 timestamp_bits=20 worker_bits=4 sequence_bits=4",
    "default",
]

UNITS = "microseconds milliseconds second minute hour day week month quarter year century".split()
STEPS_US = [0, 1, 999, 1000, 10**6, 60 * 10**6, 1800 * 10**6, 3600 * 10**6, 86400 * 10**6]
EXTREMES = {
    "timestamptz": ["4713-01-01 BC", "294276-12-31 23:59:59.999999Z"],
    "timestamp": ["4714-11-24 BC", "294276-12-31 23:59:59.999999"],
    "date": ["4714-11-24 BC", "5874897-12-31"],
}

# Where a condition {c} on the table t may stand. {ts} is the time of t's ID.
QUERIES = [
    "SELECT id FROM t WHERE {c}",
    "SELECT id FROM t WHERE {c}",
    "SELECT id FROM t WHERE {c}",
    "SELECT id, {c} FROM t WHERE ({c}) IS NOT TRUE",
    "SELECT id, at FROM t JOIN v ON {j}",
    "SELECT id, at FROM t LEFT JOIN v ON {j} AND {c}",
    "SELECT id, at FROM v LEFT JOIN t ON {j} WHERE id IS NULL OR {c}",
    "SELECT id, at FROM v FULL JOIN t ON {ts} = at AND {c}",
    "SELECT at FROM v WHERE NOT EXISTS (SELECT FROM t WHERE {j} AND {c})",
    "SELECT id FROM t WHERE {ts} IN (SELECT at FROM v) AND {c}",
    "SELECT at, (SELECT count(*) FROM t WHERE {j}) FROM v",
    "SELECT at, last FROM v, LATERAL (SELECT max({ts}) AS last FROM t WHERE {j}) x",
    "SELECT id FROM (TABLE t UNION ALL TABLE t) t WHERE {c}",
    "SELECT id FROM t GROUP BY id, n HAVING {c}",
    "SELECT n, count(*) FROM (SELECT *, {ts} FROM t) t WHERE {c} GROUP BY ROLLUP (n)",
    "SELECT min({ts}), max({ts}) FROM t WHERE {c}",
    "SELECT max({ts}) FILTER (WHERE n = 1), min({ts}), count(*), sum(DISTINCT n) FROM t WHERE {c}",
    "SELECT ARRAY(SELECT {ts} FROM t WHERE {c} ORDER BY 1 {order} LIMIT 20)",
    "SELECT ARRAY(SELECT id FROM t WHERE {c} ORDER BY {ts} {order}, id DESC LIMIT 20)",
    "SELECT ARRAY(SELECT {ts} FROM t ORDER BY 1 {order} LIMIT 20), min({ts}), max({ts}) FROM t",
    "SELECT ARRAY(SELECT id FROM t ORDER BY {ts} {order}, id)",
    "SELECT ARRAY(SELECT n FROM t WHERE {c} ORDER BY {ts} {order}, n LIMIT 20)",
    "SELECT id FROM t WHERE {c} ORDER BY {ts} {order} FETCH FIRST 3 ROWS WITH TIES",
    "SELECT DISTINCT {ts} FROM t WHERE {c} ORDER BY 1 {order} LIMIT 5",
    "SELECT id, rank() OVER (ORDER BY {ts}) FROM t WHERE {c} ORDER BY {ts}",
]


class World:
    """A table of IDs and a table of times, all close to a moment at which a zone's clocks moved."""

    def __init__(self, connection, chance, zone, moment):
        self.chance, self.zone = chance, zone
        self.moment = datetime.fromisoformat(moment).replace(tzinfo=timezone.utc)
        late = f"js53 epoch={self.moment - timedelta(hours=1):%Y-%m-%dT%H:%MZ}"
        layout = chance.choice([LAYOUTS[0], late, late, *LAYOUTS])
        self.argument = chance.choice(["", f", '{layout}'"])
        session_zone = zone if chance.random() < 0.8 else chance.choice(list(ZONES))
        connection.execute(
            f"""SET LOCAL TimeZone = '{session_zone}';
                SET LOCAL snowflake.layout = '{"twitter" if self.argument else layout}';
                SET LOCAL enable_seqscan = {chance.choice(["on", "off"])};
                CREATE TABLE t (id bigint, n int);
                CREATE INDEX ON t (id);
                CREATE TABLE v (at timestamptz);
                CREATE INDEX ON v (at)"""
        )
        connection.execute(
            f"""INSERT INTO t SELECT id, abs(hashint8(id)) %% 3 FROM (
                    SELECT unnest(ARRAY[snowflake_min_id(at{self.argument}),
                                        snowflake_max_id(at{self.argument}), 7, 8, NULL])
                    FROM unnest(%s::timestamptz[] || '{{-infinity, infinity}}') at
                    GROUP BY 1) ids(id)""",
            [[self.time() for _ in range(80)]],
        )
        times = [None, *(self.time() for _ in range(5))]
        connection.execute("INSERT INTO v SELECT unnest(%s::timestamptz[])", [times])
        connection.execute("ANALYZE t, v")

    def time(self):
        steps = (self.chance.choice(STEPS_US) * self.chance.randint(-2, 2) for _ in range(2))
        return self.moment + timedelta(microseconds=sum(steps))

    def timestamp(self):
        forms = ["snowflake_timestamp(id{})"] * 3 + ["(snowflake_decode(id{})).ts"]
        return self.chance.choice(forms).format(self.argument)

    def reading(self):
        """What is done with a time, as a format."""
        unit = self.chance.choice([*UNITS, "hour", "day", "day"])
        stride = self.chance.choice(["1 ms", "7 min", "1 hour", "1 day", "40 days"])
        origin = self.chance.choice(["timestamptz '2001-01-01Z'", "date '2030-06-01'", "now()"])
        local = f"({{}} AT TIME ZONE '{self.zone}')"
        return self.chance.choice(
            [
                *["{}", "{}::date"] * 3,
                "{}::timestamp",
                local,
                f"{local}::date",
                f"date_trunc('{unit}', {{}})",
                f"date_trunc('{unit}', {{}})::date",
                f"date_trunc('{unit}', {{}}, '{self.zone}')",
                f"date_trunc('{unit}', {local})",
                f"date_bin('{stride}', {{}}, {origin})",
                f"date_bin('{stride}', {local}, '2001-02-03 04:05')",
                f"date_bin('{stride}', {{}}::timestamp, {origin}::timestamp)::date",
            ]
        )

    def comparison(self, time=None):
        reading = self.reading()
        kind = self.chance.choice(list(EXTREMES))
        if time is None and self.chance.random() < 0.1:
            text = self.chance.choice(["infinity", "-infinity", *EXTREMES[kind]])
            value = self.chance.choice([f"{kind} '{text}'"] * 4 + [f"(SELECT NULL::{kind})"])
        else:
            time = time or f"(timestamptz '{self.time()}')"
            value = self.chance.choice([f"{time}::{kind}", *[reading.format(time)] * 2])
        sides = [reading.format(self.timestamp()), value]
        self.chance.shuffle(sides)
        return f" {self.chance.choice(['<', '<=', '=', '=', '>=', '>', '<>'])} ".join(sides)

    def condition(self, depth=2):
        if depth == 0 or self.chance.random() < 0.6:
            others = [
                "n = 1",
                f"{self.timestamp()} IS NOT NULL",
                f"snowflake_in_range(id, '{self.time()}', '{self.time()}'{self.argument})",
            ]
            return self.comparison() if self.chance.random() < 0.8 else self.chance.choice(others)
        form = self.chance.choice(
            ["({} AND {})", "({} OR {})", "NOT ({} AND {})", "NOT ({} OR {})"]
        )
        return form.format(self.condition(depth - 1), self.condition(depth - 1))

    def query(self):
        query = self.chance.choice(QUERIES).format(
            c=self.condition(),
            j=self.comparison("at"),
            ts=self.timestamp(),
            order=self.chance.choice(["", "DESC", "NULLS FIRST", "DESC NULLS LAST"]),
        )
        return f"SELECT q::text FROM ({query}) q ORDER BY 1"


@pytest.mark.parametrize(
    "rounds",
    [
        pytest.param(1, marks=pytest.mark.every_version),
        pytest.param(12, marks=pytest.mark.slow),
    ],
)
def test_results_do_not_change(db, chance, rounds):
    moments = [(zone, moment) for zone, moments in ZONES.items() for moment in moments]
    asked = rewritten = answered = 0
    # The server's own merge join of a date with a timestamptz fails in the made-up zone.
    options = "-c jit=off -c enable_mergejoin=off"
    with db.connect(options=options, prepare_threshold=None) as connection:
        for zone, moment in moments * rounds:
            with connection.transaction(force_rollback=True):
                world = World(connection, chance, zone, moment)
                for _ in range(30):
                    query = world.query()
                    rows = connection.execute(query).fetchall()
                    assert rows == as_written(connection, query), f"{zone} {moment}: {query}"
                    asked += 1
                    answered += bool(rows)
                plan = connection.execute(f"EXPLAIN {query}").fetchall()
                rewritten += any("(id > " in line or "(id <= " in line for (line,) in plan)
    assert answered > asked / 2 and rewritten > len(moments) * rounds / 5


@pytest.mark.every_version
def test_a_date_that_comes_twice(db):
    """At 00:01 on this day, Newfoundland's clocks went back to 23:01."""
    with db.connect(options="-c TimeZone=America/St_Johns") as connection:
        connection.execute(
            """CREATE TABLE t (id bigint PRIMARY KEY);
               INSERT INTO t SELECT snowflake_min_id(at, 'twitter') FROM generate_series(
                   timestamptz '2010-11-07 02:00Z', '2010-11-07 03:59Z', '1 min') at"""
        )
        count = "SELECT count(*) FROM t WHERE snowflake_timestamp(id, 'twitter')::date = %s"
        counts = [connection.execute(count, [f"2010-11-0{day}"]).fetchone()[0] for day in (6, 7)]
    assert counts == [30 + 59, 1 + 30]
