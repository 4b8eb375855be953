"""What the release stored still opens: a data directory, a dump and layouts in binary form."""

import shutil

import pytest
from harness import Database, Server, raises_sqlstate
from harness.fleet import status
from harness.ledger import INSERT, Ledger
from programs import NO_STORES
from steps import HOUR, refusal, state_file
from upgrading import NEW_VERSION, UPDATE, update, version_of


SETTINGS = {"snowflake.worker_id": 42, "snowflake.safety_margin": "100ms"}

SCHEMA = """
    CREATE EXTENSION snowflake;
    CREATE TABLE orders (
        id bigint PRIMARY KEY DEFAULT snowflake_nextval(),
        made_at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, 'default')) STORED,
        code text GENERATED ALWAYS AS (snowflake_to_base62(id)) STORED
    );
    CREATE INDEX ON orders (snowflake_timestamp(id, 'default'));
    INSERT INTO orders SELECT FROM generate_series(1, 1000);

    CREATE TABLE layouts (name text, layout snowflake_layout);
    CREATE INDEX ON layouts USING hash (layout);
    INSERT INTO layouts SELECT name, name FROM unnest(ARRAY[
        'default', 'twitter', 'discord', 'instagram', 'sonyflake', 'js53', 'mastodon',
        'epoch=2024-01-01 worker_bits=8', 'js53 epoch=2024-01-01T09:30:00.123Z', 'tick_ms=1000',
        'worker_bits=0 sequence_bits=20', 'sequence_first=true']) name;

    CREATE VIEW fields AS
        SELECT id, (snowflake_decode(id)).*, snowflake_to_uuid(id) FROM orders
        WHERE snowflake_in_range(id, '2020-06-01', '2080-01-01');
    CREATE VIEW capacities AS
        SELECT name, layout, snowflake_min_id('2025-01-01', layout), c.*
        FROM layouts, snowflake_capacity(layout) c;
    CREATE VIEW health AS SELECT * FROM snowflake_status;
    CREATE VIEW holders AS SELECT * FROM snowflake_workers;
"""

CONTENTS = [
    "SELECT * FROM orders ORDER BY id",
    "SELECT * FROM fields ORDER BY id",
    "SELECT c::text FROM capacities c ORDER BY name",
    "SELECT name, hash_array(ARRAY[layout]) FROM layouts ORDER BY name",
]

COPY_OUT = "COPY (SELECT * FROM layouts ORDER BY name) TO STDOUT (FORMAT binary)"


def contents(database):
    return [database.sql(query) for query in CONTENTS]


def binary_layouts(database):
    with database.connect() as connection, connection.cursor().copy(COPY_OUT) as copy:
        return b"".join(bytes(block) for block in copy)


class Relics:
    """A stopped server of the release, and what it showed while it ran."""

    def __init__(self, server):
        shop = Database(server, "postgres")
        shop.sql(f"CREATE TABLE legacy (id serial PRIMARY KEY); {SCHEMA}")
        self.server = server
        self.contents = contents(shop)
        self.layouts = binary_layouts(shop)
        self.dump = shop.run("pg_dump").stdout
        assert all(self.contents)
        server.stop()


@pytest.fixture(scope="module")
def relics(release):
    released = release.installation(*NO_STORES, "with_cli=no")
    with Server(SETTINGS, installation=released).init().start() as server:
        yield Relics(server)


@pytest.fixture(params=["before the update", "after the update"])
def upgraded(release, request, new_server, relics):
    """The release's data directory, under the new library."""
    shop = Database(new_server(SETTINGS, copy_of=relics.server), "postgres")
    assert version_of(shop) == release.version
    if request.param == "after the update":
        update(shop)
    return shop


def assert_it_works(shop, relics):
    assert contents(shop) == relics.contents
    found = "SELECT count(*) FROM layouts WHERE layout = 'epoch=2024-01-01 worker_bits=8'"
    assert shop.value(f"SET enable_seqscan = off; {found}") == 1

    [*_, last] = Ledger.of_copy(shop).take(shop, INSERT)
    recent = "made_at > now() - interval '1 hour' AND snowflake_from_base62(code) = id"
    assert shop.value(f"SELECT {recent} FROM orders WHERE id = %s", [last])
    if version_of(shop) == "0.1.0":
        assert UPDATE in refusal(shop, "55000", "TABLE health").hint
    else:
        assert shop.sql("SELECT state, worker_id FROM health") == [("ready", 42)]
        assert status(shop).ids_issued == 3

    if version_of(shop) != NEW_VERSION:
        with raises_sqlstate("55000") as error:
            shop.sql("SELECT snowflake_adopt('legacy', 'id')")
        assert UPDATE in f"{error.detail} {error.hint}"
        return
    shop.sql("SELECT snowflake_adopt('legacy', 'id')")
    assert shop.value("INSERT INTO legacy DEFAULT VALUES RETURNING id") > last


def test_its_data_directory_works(upgraded, relics):
    assert_it_works(upgraded, relics)


@pytest.mark.slow
@pytest.mark.parametrize("store", ["the file", "the table"])
def test_its_last_ts_refuses_a_clock_that_is_behind(upgraded, store):
    upgraded.server.stop()
    if store == "the table":
        shutil.rmtree(state_file(upgraded.server).parent)
    upgraded.server.clock.set(-HOUR)
    upgraded.server.start()
    if store == "the file":
        upgraded.sql("TRUNCATE snowflake_state")

    refusal(upgraded, "SF001")
    upgraded.server.clock.set(0)
    Ledger.of_copy(upgraded).take(upgraded)


@pytest.mark.slow
def test_its_recorded_layout_refuses_another(upgraded):
    refusal(upgraded, "SF004", "SET snowflake.layout = twitter; SELECT snowflake_nextval()")


@pytest.mark.slow
def test_its_dump_restores_with_its_floor(new_server, relics):
    shop = new_server(SETTINGS).create_database(worker_id=None, extension=False)
    shop.server.clock.set(-HOUR)
    shop.psql(relics.dump)
    assert version_of(shop) == NEW_VERSION
    refusal(shop, "SF001")
    shop.server.clock.set(0)
    assert_it_works(shop, relics)


@pytest.mark.slow
def test_its_binary_copy_of_layouts_reads_and_is_written_alike(db, relics):
    db.sql("CREATE TABLE layouts (name text, layout snowflake_layout)")
    with db.connect() as connection:
        with connection.cursor().copy("COPY layouts FROM STDIN (FORMAT binary)") as copy:
            copy.write(relics.layouts)
    assert db.value("SELECT bool_and(layout = name::snowflake_layout) FROM layouts")
    assert binary_layouts(db) == relics.layouts
