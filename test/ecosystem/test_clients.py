"""The recipes of docs/clients.md, run as printed."""

import os

import psycopg
import pytest
from harness import Server, code_block, code_blocks, free_port, plain, raises_sqlstate, run
from harness import scratch_directory, wait_until
from harness.conda import conda_environment
from harness.process import background
from psycopg.conninfo import make_conninfo

PAGE = "docs/clients.md"
CREATE_ORDERS = code_blocks(PAGE)[0]
GROCERIES = ["tea", "milk", "sugar"]


@pytest.fixture(scope="module")
def tcp_server(installation):
    settings = {"log_statement": "mod", "log_line_prefix": "%d ", "snowflake.worker_id": 7}
    with Server(settings, installation=installation, tcp=True).init().start() as server:
        yield server


@pytest.fixture
def shop(tcp_server):
    return tcp_server.create_database(worker_id=None)


def url(shop, scheme="postgres"):
    return f"{scheme}://postgres@127.0.0.1:{shop.server.port}/{shop.name}"


def replace_once(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


def stored(shop, table="orders"):
    """The rows as the recipes print them. Each key must be a Snowflake ID of this server."""
    rows = shop.sql(
        f"""SELECT id || ' ' || item, worker_id = 7 AND ts > now() - interval '1 hour'
            FROM {table}, snowflake_decode(id) ORDER BY id"""
    )
    assert rows and all(ours for _, ours in rows)
    return [line for line, _ in rows]


def assert_client_got_its_keys(printed, shop, items=GROCERIES, table="orders"):
    assert printed == stored(shop, table)
    assert [line.partition(" ")[2] for line in printed] == items


def key_default(shop, table="orders"):
    return shop.value(
        """SELECT column_default FROM information_schema.columns
           WHERE table_name = %s AND column_name = 'id' AND data_type = 'bigint'""",
        [table],
    )


def inserts_logged(shop):
    lines = shop.server.log().splitlines()
    return sum(line.startswith(f"{shop.name} LOG") and "INSERT INTO" in line for line in lines)


# Python


@pytest.fixture(scope="module")
def python():
    return conda_environment("orms", "django=5.2", "sqlalchemy=2.1", "psycopg=3") / "bin/python"


class DjangoProject:
    """A project with the one application "shop", on a database without the extension."""

    def __init__(self, python, directory, server):
        self.python, self.directory = python, directory
        self.db = server.create_database(worker_id=None, extension=False)
        address = {"HOST": server.host, "PORT": server.port, "USER": "postgres"}
        database = {"ENGINE": "django.db.backends.postgresql", "NAME": self.db.name, **address}
        (directory / "shop/migrations").mkdir(parents=True)
        (directory / "shop/__init__.py").touch()
        (directory / "shop/migrations/__init__.py").touch()
        (directory / "settings.py").write_text(
            "INSTALLED_APPS = ['shop']\n"
            "DEFAULT_AUTO_FIELD = 'django.db.models.BigAutoField'\n"
            f"DATABASES = {{'default': {database!r}}}\n"
        )

    def add(self, source):
        """The first line is a comment that names the file."""
        (self.directory / source.partition("\n")[0].removeprefix("# ")).write_text(source)

    def manage(self, *arguments):
        command = (self.python, "-m", "django", *arguments, "--settings=settings")
        return run(*command, cwd=self.directory).stdout.splitlines()

    def shell(self, code):
        return self.manage("shell", "--verbosity=0", "--command", code)


@pytest.fixture
def django(python, tmp_path, tcp_server):
    return DjangoProject(python, tmp_path, tcp_server)


DJANGO_LINE = """

class Line(models.Model):
    order = models.ForeignKey(Order, on_delete=models.CASCADE)
"""

DJANGO_AUTO_MODEL = """# shop/models.py
from django.db import models

class Order(models.Model):
    item = models.TextField()
"""

DJANGO_INSERTS = """
one = Order(item="tea")
one.save()
Line.objects.create(order=one)
two = Order.objects.create(item="milk")
[three] = Order.objects.bulk_create([Order(item="sugar")])
for order in one, two, three:
    print(order.id, order.item)
"""


def test_django_fills_in_the_key_of_a_new_model(django):
    model, migration = code_blocks(PAGE, "A new model", "python")
    django.add(model + DJANGO_LINE)
    django.add(migration)
    django.manage("makemigrations")
    django.manage("migrate")

    *printed, bulk_created = django.shell(DJANGO_INSERTS)
    *rows, _ = stored(django.db, "shop_order")
    assert printed == rows and len(rows) == 2
    assert "DatabaseDefault" in bulk_created, "the page's warning can go"
    assert key_default(django.db, "shop_order") == "snowflake_nextval()"
    django.manage("makemigrations", "--check")


def test_django_adopts_a_big_auto_field(django):
    django.add(DJANGO_AUTO_MODEL + DJANGO_LINE)
    django.manage("makemigrations")
    django.manage("migrate")
    django.db.sql("INSERT INTO shop_order (item) VALUES ('old')")
    file_before = django.db.value("SELECT pg_relation_filenode('shop_order')")

    django.add(code_block(PAGE, "An existing BigAutoField", "python"))
    django.manage("migrate")

    assert django.db.value("SELECT pg_relation_filenode('shop_order')") == file_before
    assert django.db.sql("SELECT id, item FROM shop_order") == [(1, "old")]
    django.manage("makemigrations", "--check")
    # loaddata resets the key's sequence, which is gone.
    django.manage("dumpdata", "shop", "--output=dump.json")
    django.manage("loaddata", "dump.json")
    printed = django.shell(DJANGO_INSERTS)
    new_rows = "(SELECT * FROM shop_order WHERE item <> 'old') AS new_rows"
    assert_client_got_its_keys(printed, django.db, table=new_rows)


@pytest.mark.parametrize("sentinel, statements", [(True, 1), (False, 100)])
def test_sqlalchemy_batches_inserts_only_with_the_sentinel(python, shop, sentinel, statements):
    program = code_block(PAGE, "SQLAlchemy", "python")
    if not sentinel:
        program = replace_once(program, "_sentinel: Mapped[int] = orm_insert_sentinel()", "")

    result = run(python, "-c", program, env={"DATABASE_URL": url(shop, "postgresql+psycopg")})

    assert_client_got_its_keys(result.stdout.splitlines(), shop, [f"item {n}" for n in range(100)])
    assert key_default(shop) == "snowflake_nextval()"
    assert inserts_logged(shop) == statements


# JavaScript


@pytest.fixture
def node(node_modules, tmp_path, shop):
    """Runs a program against `shop`, and returns the lines that it prints."""
    (tmp_path / "node_modules").symlink_to(node_modules)

    def run_program(source, typescript=False):
        path = tmp_path / ("recipe.mts" if typescript else "recipe.mjs")
        path.write_text(source)
        if typescript:
            flags = ("--experimentalDecorators", "--target", "es2022", "--module", "node16")
            run("node", node_modules / "typescript/bin/tsc", "--noCheck", *flags, path)
        result = run("node", path.with_suffix(".mjs"), env={"DATABASE_URL": url(shop)})
        return result.stdout.splitlines()

    return run_program


ROUNDING = code_block(PAGE, "JavaScript's rounding", "js")
ROUNDING_QUERY = "SELECT to_jsonb(orders) AS doc FROM orders"


def test_json_numbers_round_the_default_layout(node, shop):
    shop.sql(CREATE_ORDERS)
    printed = node(ROUNDING)
    assert len(printed) == len(stored(shop)) == 1000
    assert len(set(printed)) < 1000


@pytest.mark.parametrize(
    "cure, to_id", [("Cast to text", "%s::bigint"), ("Base62", "snowflake_from_base62(%s)")]
)
def test_json_strings_are_exact(node, shop, cure, to_id):
    shop.sql(CREATE_ORDERS)
    printed = node(replace_once(ROUNDING, ROUNDING_QUERY, code_block(PAGE, cure).strip()))
    with shop.connect() as connection:
        ids = [connection.execute(f"SELECT {to_id}", [key]).fetchone() for key in sorted(printed)]
    assert len(ids) == 1000
    assert ids == shop.sql("SELECT id FROM orders ORDER BY id")


def test_json_numbers_are_exact_in_js53(node, shop):
    shop.sql(code_block(PAGE, "The js53 layout"))
    ids = sorted((int(line),) for line in node(ROUNDING))
    assert len(ids) == 1000
    assert ids == shop.sql("SELECT id FROM orders ORDER BY id")


@pytest.mark.parametrize("library, language", [("Sequelize", "js"), ("TypeORM", "ts")])
def test_an_orm_creates_the_table_and_gets_exact_keys(node, shop, library, language):
    printed = node(code_block(PAGE, library, language), typescript=language == "ts")
    assert_client_got_its_keys(printed, shop)
    assert key_default(shop) == "snowflake_nextval()"


def test_drizzle_gets_exact_keys(node, shop):
    shop.sql(CREATE_ORDERS)
    assert_client_got_its_keys(node(code_block(PAGE, "Drizzle", "js")), shop)


def test_drizzle_rounds_in_number_mode(node, shop):
    shop.sql(CREATE_ORDERS)
    program = replace_once(code_block(PAGE, "Drizzle", "js"), 'mode: "bigint"', 'mode: "number"')
    assert not set(node(program)) >= set(stored(shop))


# The rest


def test_jdbc_returns_the_keys_of_a_batch(shop, tmp_path):
    shop.sql(CREATE_ORDERS)
    source = tmp_path / "Orders.java"
    source.write_text(code_block(PAGE, "JDBC", "java"))
    env = {"JDBC_URL": f"jdbc:postgresql://127.0.0.1:{shop.server.port}/{shop.name}?user=postgres"}
    result = run("java", "--class-path=/usr/share/java/postgresql.jar", source, env=env)
    assert_client_got_its_keys(result.stdout.splitlines(), shop)


@pytest.fixture
def pooled(shop):
    """Connects through PgBouncer, in transaction mode, where all share one server connection."""
    directory, port = scratch_directory(), free_port()
    (directory / "pgbouncer.ini").write_text(
        "[databases]\n"
        f"shop = {shop.server.conninfo(shop.name)}\n"
        "[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\nadmin_users = postgres\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
    )
    address = make_conninfo(host="127.0.0.1", port=port, user="postgres", dbname="shop")

    def connect(**options):
        return psycopg.connect(address, autocommit=True, prepare_threshold=None, **options)

    # Debian puts it in /usr/sbin, which only root has on the PATH.
    env = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
    with background("pgbouncer", directory / "pgbouncer.ini", env=env):
        wait_until(lambda: psycopg.pq.PGconn.ping(address.encode()) == psycopg.pq.Ping.OK)
        yield connect


def test_pgbouncer_mixes_up_currval_but_not_returning(shop, pooled):
    shop.sql(CREATE_ORDERS)
    wrong, right = code_blocks(PAGE, "PgBouncer")
    insert, currval = wrong.splitlines()

    with pooled() as mine, pooled() as theirs:
        mine.execute(insert)
        their_id = theirs.execute(right).fetchone()
        assert mine.execute(currval).fetchone() == their_id
        my_id = mine.execute(right).fetchone()

    assert shop.sql("SELECT id FROM orders ORDER BY id")[1:] == [their_id, my_id]


def test_the_plain_edition_through_pgbouncer(shop, pooled):
    shop.sql("DROP EXTENSION snowflake")
    plain.install(shop, user="postgres").sql(CREATE_ORDERS)
    insert = "INSERT INTO orders (item) VALUES ('tea') RETURNING id"
    endless = "SELECT count(snowflake_nextval()) FROM (SELECT generate_series(1, 1000000000)) n"
    ids = []
    with pooled() as mine, pooled() as theirs:
        for _ in range(10):
            ids += mine.execute(insert).fetchone()
            with raises_sqlstate("57014"):
                theirs.execute(f"SET LOCAL statement_timeout = 5; {endless}")
            # The pool's one connection lives on, and would keep any lock from this other one.
            ids += shop.sql(f"SET lock_timeout = '10s'; {insert}")[0]
            ids += theirs.execute(insert).fetchone()
        shop.sql("SELECT snowflake_set_worker_id(7)")
        [(id,)] = mine.execute(insert)
    assert ids == sorted(set(ids))
    assert shop.value("SELECT worker_id FROM snowflake_decode(%s)", [id]) == 7


def test_pgbouncer_takes_up_a_new_worker_id_on_reconnect(shop, pooled):
    worker_id = "SELECT worker_id FROM snowflake_decode(snowflake_nextval())"
    with pooled() as client, pooled(dbname="pgbouncer") as console:
        assert client.execute(worker_id).fetchone() == (7,)
        shop.sql(f"ALTER DATABASE {shop.name} SET snowflake.worker_id = 8")
        assert client.execute(worker_id).fetchone() == (7,)
        console.execute("RECONNECT")
        wait_until(lambda: client.execute(worker_id).fetchone() == (8,))


def test_copy_gives_keys_in_the_order_of_the_input(shop):
    shop.psql(CREATE_ORDERS + code_block(PAGE, "COPY"))
    assert [line.split()[1] for line in stored(shop)] == GROCERIES


def test_counting_on_from_an_id_meets_the_next_callers(shop):
    ids = [id for id, in shop.sql("SELECT snowflake_nextval() FROM generate_series(1, 1000)")]
    assert {id + step for id in ids for step in range(1, 50)} & set(ids)


def test_reserved_blocks_are_the_callers_alone(shop):
    reserve = code_block(PAGE, "Pooled optimizers")
    ids = []
    with shop.connect() as mine, shop.connect() as theirs:
        for _ in range(200):
            with mine.transaction(force_rollback=True):
                for first_id, last_id in mine.execute(reserve):
                    ids += range(first_id, last_id + 1)
            ids += theirs.execute("SELECT snowflake_nextval()").fetchone()
    assert len(set(ids)) == len(ids) == 200 * 51
