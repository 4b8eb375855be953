"""What only a client can test of layouts: their binary form, and the manual's pages on them."""

import re
import struct
from datetime import datetime, timedelta, timezone

import pytest
from harness import CHECKOUT, code_block, code_blocks, raises_sqlstate

LAYOUTS = "docs/layouts.md"
TIME_QUERIES = "docs/time-queries.md"

pytestmark = pytest.mark.every_version

SONYFLAKE = {
    "version": 1,
    "epoch_ms": 1409529600000,
    "tick_ms": 10,
    "timestamp_bits": 39,
    "worker_bits": 16,
    "datacenter_bits": 0,
    "sequence_bits": 8,
    "sequence_first": 1,
}


def binary_layout(**changes):
    return struct.pack(">BqH5B", *{**SONYFLAKE, **changes}.values())


def receive(connection, value):
    connection.execute("CREATE TEMP TABLE IF NOT EXISTS received (layout snowflake_layout)")
    with connection.cursor().copy("COPY received FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["bytea"])
        copy.write_row([value])


def test_binary_form(db):
    assert db.value("SELECT snowflake_internal.layout_send('sonyflake')") == binary_layout()
    with db.connect() as connection:
        receive(connection, binary_layout())
        for changes in (
            {"version": 2},
            {"epoch_ms": 2**63 - 1},
            {"epoch_ms": -(2**63)},
            {"tick_ms": 0},
            {"tick_ms": 65535},
            {"timestamp_bits": 0},
            {"timestamp_bits": 255},
            {"timestamp_bits": 1, "worker_bits": 32},
            {"timestamp_bits": 1, "sequence_bits": 32},
            {"datacenter_bits": 17},
            {"sequence_first": 2},
            {"sequence_first": 0x30},
            {"sequence_first": 0x10, "tick_ms": 1000},
        ):
            with raises_sqlstate("22P03"):
                receive(connection, binary_layout(**changes))
        with raises_sqlstate("22P03"):
            receive(connection, binary_layout() + b"\0")
        with raises_sqlstate("08P01"):
            receive(connection, binary_layout()[:-1])
        rows = connection.execute("SELECT layout::text FROM received").fetchall()
    assert rows == [("sonyflake",)]


@pytest.mark.parametrize(
    "tick, count, flags", [("tick_us=10", 10, 0x11), ("tick_ms=86400000", 1440, 0x21)]
)
def test_binary_form_of_other_units(db, tick, count, flags):
    layout = f"sonyflake timestamp_bits=20 {tick}"
    sent = binary_layout(timestamp_bits=20, tick_ms=count, sequence_first=flags)
    assert db.value("SELECT snowflake_internal.layout_send(%s)", [layout]) == sent
    with db.connect() as connection:
        receive(connection, sent)
        assert connection.execute("SELECT layout = %s FROM received", [layout]).fetchone()[0]


@pytest.mark.parametrize(
    "heading", ["Capacity", "Other systems' IDs", "UUIDv7", "Base62", "Base32"]
)
def test_examples_print_what_the_page_shows(db, heading):
    query = code_block(LAYOUTS, heading)
    printed = db.run("psql", "--no-psqlrc", input=query, env={"PGTZ": "UTC"}).stdout
    shown = code_block(LAYOUTS, heading, "text")
    assert [*shown.split(), "(1", "row)"] == printed.split()


def test_tables_of_layouts_are_true(db):
    page = (CHECKOUT / LAYOUTS).read_text()
    rows = re.findall(r"^\| `([^`]+)` \| ([\d,]+) \| ([\d,]+) \| (\d{4}-\S+) \|", page, re.M)
    assert len(rows) == 17
    for layout, workers, ids_per_second, last_day in rows:
        capacity = db.sql(
            "SELECT workers, ids_per_second, (ends_at AT TIME ZONE 'UTC')::date::text"
            " FROM snowflake_capacity(%s)",
            [layout],
        )
        numbers = (int(figure.replace(",", "")) for figure in (workers, ids_per_second))
        assert capacity == [(*numbers, last_day)], layout


def test_a_layout_of_ones_own(db):
    db.psql(code_block(LAYOUTS, "Using a layout").replace("shop", db.name))
    assert db.value(
        "INSERT INTO invoices DEFAULT VALUES"
        " RETURNING id < 2 ^ 53 AND snowflake_timestamp(id) - now() BETWEEN '-1 min' AND '1 min'"
    )


@pytest.fixture
def orders(db):
    """The page's table, with a row an hour from the last day of 2024 for 40 days."""
    db.psql(code_blocks(TIME_QUERIES, "A range of time")[0])
    db.sql(
        "INSERT INTO orders SELECT snowflake_make(ts, 1, 0), 'old' FROM generate_series("
        "timestamptz '2024-12-31Z', '2025-02-08 23:00Z', '1 hour') AS ts"
    )
    return db


def test_range_of_time(orders):
    orders.sql("INSERT INTO orders VALUES (snowflake_make(now() - interval '1 min', 1, 0), 'new')")
    _, january, last_hour = code_blocks(TIME_QUERIES, "A range of time")
    assert orders.value(january) == 31 * 24
    assert [item for _, item in orders.sql(last_hour)] == ["new"]


def test_keyset_pagination(orders):
    def page(before):
        return [row[0] for row in connection.execute(f"EXECUTE orders_page({before})")]

    prepare, first_page, from_a_time = code_block(TIME_QUERIES, "Keyset pagination").split("\n\n")
    with orders.connect() as connection:
        connection.execute(prepare)
        seen = [row[0] for row in connection.execute(first_page)]
        while more := page(seen[-1]):
            seen += more
            orders.sql("INSERT INTO orders (item) VALUES ('newer')")
        newest_time = connection.execute(from_a_time).fetchone()[1]
    assert [(id,) for id in seen] == orders.sql(
        "SELECT id FROM orders WHERE item = 'old' ORDER BY id DESC"
    )
    assert newest_time == datetime(2025, 1, 31, 23, tzinfo=timezone.utc)


def test_generated_column(orders):
    orders.psql(code_block(TIME_QUERIES, "A generated timestamp column"))
    assert orders.value("SELECT min(created_at) = '2024-12-31Z' FROM orders")
    age = orders.value("INSERT INTO orders (item) VALUES ('new') RETURNING now() - created_at")
    assert abs(age) < timedelta(minutes=1)


def test_backfill_of_crowded_milliseconds(db):
    table, backfill = code_blocks(TIME_QUERIES, "Backfilling from created_at")
    db.psql(table)
    db.sql(
        "INSERT INTO tickets (created_at) SELECT ts FROM (VALUES"
        " (timestamptz '2023-05-01 12:00:00.0019Z', 3000), ('2023-05-01 12:00:00.0004Z', 10000),"
        " ('2023-05-01 12:00:01Z', 2), ('2021-01-01Z', 1)) AS crowds(ts, size),"
        " generate_series(1, size)"
    )
    db.psql(backfill)

    assert db.sql("SELECT old_id FROM tickets ORDER BY id") == db.sql(
        "SELECT old_id FROM tickets ORDER BY created_at, old_id"
    )
    assert db.sql(
        "SELECT to_char(ts, 'SS.MS'), worker_id, count(*) FROM tickets, snowflake_decode(id)"
        " GROUP BY ts, worker_id ORDER BY ts"
    ) == [
        ("00.000", 1023, 1),
        ("00.000", 1023, 4096),
        ("00.001", 1023, 4096),
        ("00.002", 1023, 4096),
        ("00.003", 1023, 712),
        ("01.000", 1023, 2),
    ]
    newest = db.value("INSERT INTO tickets DEFAULT VALUES RETURNING id")
    assert newest == db.value("SELECT max(id) FROM tickets")
