"""snowflake_maintain_partitions, on one server whose clock each test sets."""

import time
from datetime import datetime, timezone

import pytest
from harness import Server, code_block, raises_sqlstate, wait_until

PAGE = "docs/partitions.md"
EVENTS = code_block(PAGE, "An example").split(";")[0]


@pytest.fixture(scope="module")
def calendar_server(installation):
    settings = {"snowflake.worker_id": 1, "snowflake.max_clock_leap": 0}
    with Server(settings, installation=installation).init().start() as server:
        server.sql("CREATE EXTENSION snowflake; CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN")
        yield server


class Shop:
    """A connection whose tables go to a schema that is dropped after the test."""

    def __init__(self, server):
        self.server = server
        self.connection = self.connect()
        self.sql = self.connection.execute

    def connect(self, user="postgres"):
        return self.server.connect(user=user, options="-c search_path=shop,public")

    def set_clock(self, utc):
        moment = datetime.fromisoformat(utc).replace(tzinfo=timezone.utc)
        self.server.clock.set(moment.timestamp() - time.time())

    def value(self, query):
        return self.sql(query).fetchone()[0]

    def maintain(self, arguments="'1 month'", columns="action || ' ' || partition"):
        query = f"SELECT {columns} FROM snowflake_maintain_partitions('events', {arguments})"
        return [str(value).replace("shop.events_", "") for (value,) in self.sql(query)]

    def partitions(self):
        query = (
            "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = 'events'::regclass"
        )
        return sorted(name.removeprefix("events_") for (name,) in self.sql(query))

    def insert(self, ts, layout="default"):
        """Stores the last ID of a millisecond, and says where it went."""
        return self.value(
            f"INSERT INTO events (id) VALUES (snowflake_max_id('{ts}', '{layout}'))"
            " RETURNING tableoid::regclass::text"
        ).removeprefix("events_")


@pytest.fixture
def bare(calendar_server):
    shop = Shop(calendar_server)
    shop.set_clock("2030-01-15 12:30")
    shop.sql("CREATE SCHEMA shop; GRANT ALL ON SCHEMA shop TO PUBLIC")
    yield shop
    shop.connection.close()
    calendar_server.sql("DROP SCHEMA shop CASCADE")


@pytest.fixture
def shop(bare):
    bare.sql(EVENTS)
    return bare


@pytest.mark.every_version
def test_a_year_in_the_life_of_the_example(bare):
    bare.sql("SET TimeZone = 'Asia/Tokyo'")
    bare.sql(code_block(PAGE, "An example"))
    assert bare.partitions() == ["2030_01", "2030_02", "2030_03", "2030_04"]
    assert bare.value("INSERT INTO events DEFAULT VALUES RETURNING tableoid::regclass::text") == (
        "events_2030_01"
    )
    assert bare.insert("2030-01-31 23:59:59.999Z") == "2030_01"
    assert bare.insert("2030-02-01Z") == "2030_02"
    assert bare.maintain("'1 month', keep => '1 year'") == []
    assert bare.value("SHOW TimeZone") == "Asia/Tokyo" and bare.value("SHOW lock_timeout") == "0"

    bare.set_clock("2031-02-28 23:00")
    planned = bare.maintain("'1 month', 1, '1 year', dry_run => true")
    assert planned == ["drop 2030_01", "create 2031_02", "create 2031_03"]
    assert len(bare.partitions()) == 4
    assert bare.maintain("'1 month', 1, '1 year'") == planned
    assert bare.partitions() == ["2030_02", "2030_03", "2030_04", "2031_02", "2031_03"]
    assert bare.value("SELECT count(*) FROM events") == 1


@pytest.mark.parametrize(
    "now, step, zone, expected",
    [
        ("2030-01-15 12:30", "1 hour", "UTC", "2030_01_15_12 12:00, 2030_01_15_13 13:00"),
        ("2030-01-15 12:20", "60 min", "Asia/Kolkata", "2030_01_15_11 11:30, 2030_01_15_12 12:30"),
        ("2030-10-27 00:30", "1 hour", "Europe/Berlin", "2030_10_27_00 00:00, 2030_10_27_01 01:00"),
        ("2030-10-27 12:00", "1 day", " europe/berlin", "2030_10_27 22:00, 2030_10_28 23:00"),
        ("2030-11-03 04:30", "24 hours", "America/Havana", "2030_11_02 04:00, 2030_11_03 05:00"),
        ("2030-12-29 12:00", "1 week", "UTC", "2030_w52 00:00, 2031_w01 00:00"),
        ("2030-01-31 20:00", "1 MON", "Asia/Tokyo", "2030_02 15:00, 2030_03 15:00"),
        ("2030-06-01 00:00", "12 months", "UTC", "2030 00:00, 2031 00:00"),
    ],
)
def test_steps_and_zones(shop, now, step, zone, expected):
    shop.set_clock(now)
    arguments = f"'{step}', 1, time_zone => '{zone}'"
    made = shop.maintain(arguments, "partition || to_char(starts_at, ' HH24:MI')")
    assert ", ".join(made[:2]) == expected
    assert shop.insert("now") == made[0].split()[0]
    assert shop.maintain(arguments) == []


@pytest.mark.parametrize(
    "default, setting, argument",
    [
        ("DEFAULT snowflake_nextval('js53')", "default", ""),
        ("DEFAULT snowflake_id(layout => 'js53'::text)", "default", ""),
        ("DEFAULT snowflake_id()", "js53", ""),
        ("", "default", ", layout => 'js53'"),
    ],
)
def test_the_layout_is_the_keys(bare, default, setting, argument):
    bare.sql(f"CREATE TABLE events (id bigint {default}) PARTITION BY RANGE (id)")
    bare.sql(f"SET snowflake.layout = '{setting}'")
    bare.maintain("'1 month'" + argument)
    assert bare.insert("2030-03-31 23:59:59.999Z", "js53") == "2030_03"


def test_a_wrong_layout_drops_nothing(shop):
    shop.maintain()
    shop.sql("SET snowflake.layout = 'twitter'")
    with raises_sqlstate("55000"):
        shop.maintain("'1 month', keep => '1 year'")
    assert len(shop.partitions()) == 4


def test_a_call_cannot_contradict_the_default(bare):
    bare.sql("CREATE TABLE events (id bigint DEFAULT snowflake_id('js53')) PARTITION BY RANGE (id)")
    with raises_sqlstate("SF004"):
        bare.maintain("'1 month', layout => 'default'")
    assert len(bare.maintain("'1 month', layout => 'JS53'")) == 4


@pytest.mark.parametrize("start", ["0", "MINVALUE"])
def test_old_keys_never_expire(shop, start):
    """0.2.0 began a layout's first partition at 0."""
    shop.sql(
        f"""CREATE TABLE events_2020 PARTITION OF events
                FOR VALUES FROM ({start}) TO (snowflake_min_id('2021-01-01Z'));
            COMMENT ON TABLE events_2020 IS
                'Made by snowflake_maintain_partitions for layout default';
            INSERT INTO events (id) VALUES (7), (snowflake_min_id('2020-06-01Z'))"""
    )
    assert shop.maintain("'1 year', 0, since => '2010-01-01'")[0] == "create 2021"
    assert shop.maintain("'1 year', 0, '8 years'") == ["drop 2021"]
    assert shop.maintain("'1 year', 0, '8 years', dry_run => true") == []
    shop.sql("DELETE FROM events WHERE id = 7")
    assert shop.maintain("'1 year', 0, '8 years'") == ["drop 2020"]


def test_the_ends_of_a_layouts_life(shop):
    assert shop.maintain("'1 year', 0, since => '2010-01-01'")[0] == "create 2020"
    with raises_sqlstate("23514"):
        shop.sql("INSERT INTO events (id) VALUES (7)")
    shop.set_clock("2088-06-01")
    assert shop.maintain("'1 year'") == ["create 2088", "create 2089"]
    assert shop.insert("infinity") == "2089"
    assert shop.maintain("'1 year'") == []


def test_it_removes_only_its_own(shop):
    shop.sql(
        "CREATE TABLE events_2030_01 PARTITION OF events"
        " FOR VALUES FROM (snowflake_min_id('2030-01-01Z')) TO (snowflake_min_id('2030-02-01Z'))"
    )
    assert shop.maintain() == ["create 2030_02", "create 2030_03", "create 2030_04"]
    shop.insert("2030-03-02")
    shop.sql("COMMENT ON TABLE events_2030_02 IS NULL")
    shop.set_clock("2030-04-20")
    assert shop.maintain("'1 month', 0, '1 day', detach => true") == ["detach 2030_03"]
    assert shop.partitions() == ["2030_01", "2030_02", "2030_04"]
    assert shop.value("SELECT count(*) FROM events_2030_03") == 1


def test_an_overlap_is_refused_until_since_passes_it(shop):
    shop.maintain("'1 month', 0")
    shop.set_clock("2030-01-30")
    with raises_sqlstate("42P17") as error:
        shop.maintain("'1 day'")
    assert "events_2030_01_30 would overlap partition shop.events_2030_01" in error.message
    assert shop.maintain("'1 day', since => '2030-02-01Z'") == [
        "create 2030_02_01",
        "create 2030_02_02",
    ]


@pytest.mark.every_version
def test_rows_in_the_default_partition_are_refused_and_can_be_moved(shop):
    shop.sql("CREATE TABLE events_default PARTITION OF events DEFAULT")
    shop.insert("2029-11-05")
    shop.sql("INSERT INTO events (id) VALUES (7)")
    assert shop.maintain("'1 month', 0") == ["create 2030_01"]
    shop.insert("2030-03-05")
    for dry_run in True, False:
        with raises_sqlstate("23514") as error:
            shop.maintain(f"'1 month', dry_run => {dry_run}")
        assert "detach the default partition" in error.hint
    assert shop.partitions() == ["2030_01", "default"]

    shop.sql(code_block(PAGE, "A default partition"))
    places = "SELECT array_agg(tableoid::regclass::text ORDER BY id) FROM events"
    assert shop.value(places) == ["events_default", "events_2029_11", "events_2030_03"]


@pytest.mark.parametrize(
    "definition",
    [
        "(id bigint DEFAULT snowflake_id())",
        "(id bigint DEFAULT snowflake_id()) PARTITION BY HASH (id)",
        "(id bigint DEFAULT snowflake_id()) PARTITION BY RANGE ((id + 1))",
        "(id bigint DEFAULT snowflake_id(), n int) PARTITION BY RANGE (id, n)",
        "(id bigint DEFAULT snowflake_id(), ts timestamptz) PARTITION BY RANGE (ts)",
        "(id bigint DEFAULT snowflake_id('js53') / 2) PARTITION BY RANGE (id)",
        "(id bigint DEFAULT snowflake_id('js53' || user)) PARTITION BY RANGE (id)",
        "(id bigserial) PARTITION BY RANGE (id)",
    ],
)
def test_a_table_of_the_wrong_kind(bare, definition):
    bare.sql(f"CREATE TABLE events {definition}")
    with raises_sqlstate("42809"):
        bare.maintain()


def test_bad_arguments_change_nothing(shop):
    shop.sql("CREATE TABLE events_2030_03 ()")
    for arguments, sqlstate in {
        "NULL": "22004",
        "'30 days'": "22023",
        "'2 months'": "22023",
        "'1 month 1 day'": "22023",
        "'-1 day'": "22023",
        "'1 day', -1": "22023",
        "'1 day', 2000000000": "22023",
        "'1 day', keep => '-1 day'": "22023",
        "'1 day', time_zone => '+05:30'": "22023",
        "'1 day', time_zone => 'Mars/Olympus'": "22023",
        "'1 hour', since => '0001-01-01'": "22023",
        "'1 hour', since => '2029-01-01'": "54000",
        "'1 month'": "42P07",
    }.items():
        with raises_sqlstate(sqlstate):
            shop.maintain(arguments)
    assert shop.partitions() == []


@pytest.mark.every_version
def test_a_partition_is_like_its_table_whatever_the_name(bare):
    for name in ('"' + 'é""; %s' * 8 + end + '"' for end in "ab"):
        bare.sql(
            f"""CREATE TABLE {name} (
                    "a key" bigint PRIMARY KEY DEFAULT snowflake_nextval(), n int CHECK (n > 0),
                    twice int GENERATED ALWAYS AS (2 * n) STORED, line serial)
                PARTITION BY RANGE ("a key");
                ALTER TABLE {name} OWNER TO alice, REPLICA IDENTITY FULL"""
        )
        [(partition,)] = bare.sql(
            "SELECT partition FROM snowflake_maintain_partitions(%s, '1 day', 0)", [name]
        )
        assert partition.endswith('_2030_01_15"')
        assert bare.value(f"INSERT INTO {partition} (n) VALUES (2) RETURNING twice") == 4
        assert bare.sql(
            "SELECT relowner::regrole::text, relreplident, relhasindex, relchecks FROM pg_class"
            " WHERE oid = %s::regclass",
            [partition],
        ).fetchone() == ("alice", "f", True, 1)


@pytest.mark.every_version
def test_a_partition_has_the_tables_replica_identity(shop):
    shop.sql(
        """CREATE UNIQUE INDEX "it's" ON events (id);
           ALTER TABLE events REPLICA IDENTITY USING INDEX "it's", DROP CONSTRAINT events_pkey;
           CREATE PUBLICATION changes FOR TABLE events"""
    )
    shop.maintain()
    shop.insert("2030-02-02")
    assert shop.value("UPDATE events SET payload = '1' RETURNING payload") == 1
    assert shop.value("SELECT relreplident FROM pg_class WHERE relname = 'events_2030_02'") == "i"


@pytest.mark.every_version
@pytest.mark.parametrize("subdivided", [False, True])
def test_a_partition_is_like_the_newest(shop, subdivided):
    shop.maintain("'1 month', 0")
    bounds = (
        "FOR VALUES FROM (snowflake_min_id('2030-02-01Z')) TO (snowflake_min_id('2030-03-01Z'))"
    )
    if subdivided:
        shop.sql(f"CREATE TABLE february PARTITION OF events {bounds} PARTITION BY HASH (id)")
        shop.sql(
            "CREATE TABLE model PARTITION OF february FOR VALUES WITH (MODULUS 1, REMAINDER 0)"
        )
    else:
        shop.sql(f"CREATE TABLE model PARTITION OF events {bounds}")
    shop.sql(
        """ALTER TABLE model SET (fillfactor = 70, toast.autovacuum_enabled = off),
               ALTER payload SET STATISTICS 7, ALTER payload SET (n_distinct = -1),
               ALTER payload SET STORAGE MAIN, ALTER payload SET COMPRESSION pglz,
               ENABLE ROW LEVEL SECURITY, CLUSTER ON model_pkey,
               REPLICA IDENTITY USING INDEX model_pkey"""
    )
    properties = """
        SELECT c.reloptions, toast.reloptions, c.relrowsecurity, c.relreplident, indisclustered,
            attstattarget, 'n_distinct=-1' = ANY (attoptions), attstorage, attcompression
        FROM pg_class c JOIN pg_class toast ON toast.oid = c.reltoastrelid
        JOIN pg_index ON indrelid = c.oid JOIN pg_attribute ON attrelid = c.oid
        WHERE c.oid = %s::regclass AND attname = 'payload'"""
    assert shop.maintain() == ["create 2030_03", "create 2030_04"]
    [model], [made] = (shop.sql(properties, [name]) for name in ("model", "events_2030_04"))
    assert made == model and model[0] == ["fillfactor=70"]


def test_it_is_for_the_owner_and_spares_event_triggers(shop):
    shop.sql(
        """ALTER TABLE events OWNER TO alice;
           CREATE TABLE ddl_log (tag text);
           CREATE FUNCTION log_ddl() RETURNS event_trigger SECURITY DEFINER LANGUAGE plpgsql
               AS 'BEGIN INSERT INTO ddl_log VALUES (tg_tag); END';
           CREATE EVENT TRIGGER log_ddl ON ddl_command_end WHEN TAG IN ('CREATE TABLE')
               EXECUTE FUNCTION log_ddl()"""
    )
    call = "SELECT * FROM snowflake_maintain_partitions('events', '1 day')"
    with shop.connect("bob") as bob, raises_sqlstate("42501"):
        bob.execute(call)
    with shop.connect("alice") as alice:
        alice.execute(call)
    assert shop.value("SELECT count(*) FROM ddl_log") == 4


@pytest.mark.parametrize("month", ["01", "03"])
def test_a_referenced_row_keeps_only_its_own_partition(shop, month):
    shop.maintain()
    shop.insert(f"2030-{month}-02")
    shop.sql(
        "CREATE TABLE notes (event bigint REFERENCES events);"
        "INSERT INTO notes SELECT id FROM events"
    )
    shop.set_clock("2030-04-20")
    assert len(shop.maintain("'1 month', 0, '1 day'")) == 2
    assert shop.partitions() == [f"2030_{month}", "2030_04"]
    with raises_sqlstate("23503"):
        shop.maintain("'1 month', 0, '1 day'")
    shop.sql("DELETE FROM notes")
    assert shop.maintain("'1 month', 0, '1 day'") == [f"drop 2030_{month}"]


@pytest.mark.every_version
def test_a_detached_table_keeps_nothing_from_expiring(shop):
    shop.sql(
        """CREATE TABLE notes (id bigint PRIMARY KEY DEFAULT snowflake_id(),
               event bigint REFERENCES events, reply_to bigint REFERENCES notes)
           PARTITION BY RANGE (id)"""
    )
    notes = "SELECT count(*) FROM snowflake_maintain_partitions('notes', '1 month', {})"
    shop.maintain("'1 month', 2")
    shop.sql(notes.format(2))
    shop.insert("2030-01-02")
    shop.sql("INSERT INTO notes SELECT id, id FROM events")
    shop.sql("INSERT INTO notes SELECT snowflake_min_id('2030-02-02'), id, id FROM events")
    shop.set_clock("2030-03-20")
    assert shop.value(notes.format("0, '1 day', detach => true")) == 2
    assert shop.maintain("'1 month', 0, '1 day'") == ["drop 2030_01", "drop 2030_02"]
    assert shop.value("SELECT count(event) FROM notes_2030_01") == 1


def test_an_open_transaction_holds_up_only_the_removal(shop):
    shop.maintain("'1 month', 0")
    shop.set_clock("2030-03-10")
    warnings = []
    shop.connection.add_notice_handler(lambda notice: warnings.append(notice.sqlstate))
    with shop.connect() as writer, writer.transaction():
        writer.execute("INSERT INTO events (id) VALUES (snowflake_min_id('2030-01-02'))")
        assert shop.maintain("'1 month', 0, '1 day'") == ["create 2030_03"]
        assert warnings == ["55P03"]
        with raises_sqlstate("55P03"):
            shop.maintain("'1 month', 0, '1 day'")
    assert shop.maintain("'1 month', 0, '1 day'") == ["drop 2030_01"]


def test_two_calls_take_turns(shop, in_background):
    call = "SELECT count(*) FROM snowflake_maintain_partitions('events', '1 day')"
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with shop.connect() as second:
        with shop.connection.transaction():
            assert shop.value(call) == 4
            result = in_background(lambda: second.execute(call).fetchone())
            wait_until(lambda: result.done() or shop.value(waiting))
        assert result.result() == (0,)
