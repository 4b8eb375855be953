"""The SQL of docs/adopting.md and docs/migrating.md, run from the pages."""

from harness import code_block, code_blocks

ADOPTING = "docs/adopting.md"
MIGRATING = "docs/migrating.md"


def test_the_example(db):
    schema, dry_run, real_run = code_blocks(ADOPTING, "An example")
    db.psql(schema)
    widened = {row[3] for row in db.sql(dry_run) if row[2] == "widen"}
    assert widened == {f"table public.{name}" for name in ("orders", "items", "audit_log")}
    db.psql(real_run)
    db.sql("INSERT INTO orders DEFAULT VALUES; INSERT INTO audit_log SELECT id FROM orders")
    assert db.value("SELECT order_id FROM audit_log") > 2**53


def old_generator(name, epoch_ms, time_shift, worker_shift):
    """A function that numbers rows as worker 900, on a clock that is a little ahead of ours."""
    return f"""
        CREATE SEQUENCE counter;
        CREATE FUNCTION {name}() RETURNS bigint RETURN
            ((extract(epoch FROM clock_timestamp()) * 1000)::bigint + 500 - {epoch_ms})
            << {time_shift} | (900 << {worker_shift}) | nextval('counter');
    """


def check_new_ids_follow_the_old(db, table, layout):
    highest = db.value(f"SELECT max(id) FROM {table}")
    assert db.value(f"INSERT INTO {table} DEFAULT VALUES RETURNING id") > highest
    age = f"SELECT max(abs(extract(epoch FROM now() - snowflake_timestamp(id, %s)))) FROM {table}"
    assert db.value(age, [layout]) < 600


def test_from_an_instagram_style_function(db):
    db.sql(
        old_generator("next_id", 1314220021721, 23, 10)
        + """
        CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT next_id());
        INSERT INTO photos SELECT FROM generate_series(1, 100)
        """
    )
    db.psql(code_block(MIGRATING, "From an Instagram-style function"))
    db.sql("DROP FUNCTION next_id")
    check_new_ids_follow_the_old(db, "photos", "instagram")


def test_from_uuid_keys(db):
    db.sql(
        """
        CREATE TABLE users (id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
            created_at timestamptz NOT NULL DEFAULT now());
        CREATE TABLE posts (user_id uuid NOT NULL REFERENCES users, author text);
        INSERT INTO users (created_at) VALUES ('2015-01-01'), ('2012-01-01'), ('2024-05-06');
        INSERT INTO users SELECT FROM generate_series(1, 5000);
        INSERT INTO posts SELECT id, id FROM users
        """
    )
    db.psql(code_block(MIGRATING, "From UUID keys"))
    same = "SELECT count(*) FROM posts JOIN users ON id = user_id AND uuid::text = author"
    assert db.value(same) == 5003
    newest = db.value("INSERT INTO users DEFAULT VALUES RETURNING id")
    by_time = db.value("SELECT array_agg(id ORDER BY created_at, uuid) FROM users")
    assert by_time == sorted(by_time) and by_time[:2] == [1, 2] and by_time[-1] == newest
    assert db.value("SELECT snowflake_timestamp(%s) = '2024-05-06'", [by_time[2]])


def test_from_pgedge(db):
    # An extension of that name stands in for theirs. Its sequences are left as theirs leaves them.
    db.sql(
        "CREATE SCHEMA snowflake;"
        + old_generator("pgedge_id", 1672531200000, 22, 12)
        + """
        CREATE FUNCTION snowflake.nextval(regclass) RETURNS bigint RETURN pgedge_id();
        ALTER EXTENSION snowflake ADD FUNCTION snowflake.nextval;
        CREATE TABLE orders (id bigserial PRIMARY KEY);
        CREATE TABLE "Users" (id bigint GENERATED ALWAYS AS IDENTITY);
        UPDATE pg_attribute SET attidentity = '' WHERE attrelid = '"Users"'::regclass;
        """
    )
    for table, sequence in (("orders", "orders_id_seq"), ('"Users"', '"Users_id_seq"')):
        db.sql(
            f"""
            ALTER TABLE {table} ALTER id SET DEFAULT snowflake.nextval('{sequence}');
            INSERT INTO {table} SELECT FROM generate_series(1, 100);
            SELECT setval('{sequence}', max(id)) FROM {table};
            UPDATE pg_sequence SET seqmax = 2 WHERE seqrelid = '{sequence}'::regclass
            """
        )
    db.psql("".join(code_blocks(MIGRATING, "From pgEdge's snowflake extension")))
    assert db.value("SELECT current_setting('snowflake.layout')::snowflake_layout = 'pgedge'")
    copy = db.server.create_database(worker_id=205, extension=False)
    copy.psql(db.run("pg_dump").stdout)
    for table in ("orders", '"Users"'):
        check_new_ids_follow_the_old(copy, table, "pgedge")


def test_from_text_keys(db):
    db.sql(
        """
        CREATE TABLE guilds (id text PRIMARY KEY);
        CREATE TABLE roles (guild text REFERENCES guilds);
        INSERT INTO guilds VALUES ('175928847299117063'); INSERT INTO roles TABLE guilds
        """
    )
    db.psql(code_block(MIGRATING, "From numeric or text keys"))
    assert db.value("SELECT id FROM guilds JOIN roles ON guild = id") == 175928847299117063


def test_the_whole_database_and_back_to_a_sequence(db):
    db.psql(code_blocks(ADOPTING, "An example")[0])
    db.psql(code_block(ADOPTING, "The whole database"))
    db.sql("INSERT INTO orders DEFAULT VALUES; INSERT INTO audit_log SELECT id FROM orders")
    deleted = db.value("DELETE FROM orders RETURNING id")
    db.psql(code_block(MIGRATING, "Back to a sequence"))
    db.sql("DROP EXTENSION snowflake")
    first, second = db.sql("INSERT INTO orders SELECT FROM generate_series(1, 2) RETURNING id")
    assert 2**53 < deleted < first[0] == second[0] - 1


def test_going_back_to_a_sequence_keeps_the_keys_as_small_as_their_layout(db):
    db.sql("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval('js53'))")
    db.sql(f"ALTER DATABASE {db.name} SET snowflake.worker_id = 7")
    last = db.value("INSERT INTO orders DEFAULT VALUES RETURNING id")
    db.psql(code_block(MIGRATING, "Back to a sequence"))
    assert last < db.value("INSERT INTO orders DEFAULT VALUES RETURNING id") < 2**53
