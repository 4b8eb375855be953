"""The Rails recipe of docs/clients.md, run with the Active Record calls behind Rails' own tasks."""

import contextlib
import os
import subprocess

import pytest
from harness import Database, code_blocks

MIGRATION, INITIALIZER, ADOPTION = code_blocks("docs/clients.md", "Rails", "ruby")

BOOT = """
require "active_record"
require "active_record/fixtures"
Dir["config/initializers/*.rb"].each { |file| load file }
ActiveRecord::Migration.verbose = false
ActiveRecord::Base.configurations = %w[development test].to_h do |name|
  [name, { "adapter" => "postgresql", "database" => "shop_#{name}" }]
end
Tasks = ActiveRecord::Tasks::DatabaseTasks
Tasks.root, Tasks.db_dir, Tasks.migrations_paths = Dir.pwd, "db", ["db/migrate"]
Tasks.env = ARGV[0]
ActiveRecord::Base.establish_connection(ARGV[0].to_sym)
CONFIG = ActiveRecord::Base.connection_db_config
class Order < ActiveRecord::Base; end
"""

MIGRATE = "ActiveRecord::MigrationContext.new('db/migrate', ActiveRecord::SchemaMigration).migrate"

# What a test run does, twice over: load the fixtures, make records, and empty every table.
RUN_TESTS = """
2.times do
  ActiveRecord::FixtureSet.reset_cache
  ActiveRecord::FixtureSet.create_fixtures("fixtures", ["orders"])
  Order.connection.reset_pk_sequence!("orders")
  ids = [Order.create!(item: "milk").id, *Order.insert_all!([{ item: "sugar" }]).rows.flatten]
  raise "wrong rows" unless Order.order(:id).pluck(:item) == %w[tea milk sugar]
  raise "wrong keys" unless Order.order(:id).ids.drop(1) == ids
  puts ids
  Order.connection.truncate_tables(*Order.connection.tables)
end
"""

# A server that makes an order for each line of input, and answers with its key or the error.
SERVE = """
$stdout.sync = true
$stdin.each_line do
  puts Order.find(Order.create!(item: "tea").id).id
rescue => error
  puts error.class
end
"""


class Application:
    def __init__(self, server, directory):
        self.server, self.directory = server, directory
        self.add("# fixtures/orders.yml\ntea:\n  item: tea\n")
        self.add(INITIALIZER)
        self.run("development", "Tasks.create(CONFIG)")

    def add(self, source):
        """The first line is a comment that names the file."""
        path = self.directory / source.partition("\n")[0].removeprefix("# ")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)

    def run(self, environment, code, check=True):
        command = ("ruby", "-e", BOOT + code, environment)
        options = {"cwd": self.directory, "env": {"PGUSER": "rails"}, "check": check}
        return self.server.run(*command, **options)

    @contextlib.contextmanager
    def serving(self):
        """Yields a function that makes an order in a process that stays up."""
        with subprocess.Popen(
            ("ruby", "-e", BOOT + SERVE, "development"),
            cwd=self.directory,
            env={**os.environ, **self.server.env, "PGUSER": "rails"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:

            def order():
                print(file=process.stdin, flush=True)
                return process.stdout.readline().strip()

            yield order

    def assert_tests_pass(self, schema_format):
        """Dumps the schema, loads it into a new test database, and uses that."""
        self.run("development", f"Tasks.dump_schema(CONFIG, :{schema_format})")
        [dump] = (path.read_text() for path in self.directory.glob("db/*.*"))
        assert "snowflake_id()" in dump and "snowflake_state" not in dump

        self.run("test", f"Tasks.purge(CONFIG); Tasks.load_schema(CONFIG, :{schema_format})")
        ids = [int(id) for id in self.run("test", RUN_TESTS).stdout.split()]
        assert len(ids) == 4 and ids == sorted(set(ids))
        assert Database(self.server, "shop_test").value(
            "SELECT bool_and(worker_id = 7 AND ts > now() - interval '1 hour')"
            " FROM unnest(%s::bigint[]) AS id, snowflake_decode(id)",
            [ids],
        )


@pytest.fixture(params=["SUPERUSER", "CREATEDB"])
def rails(new_server, tmp_path, request):
    server = new_server({"snowflake.worker_id": 7})
    server.sql(f"CREATE ROLE rails LOGIN {request.param}")
    return Application(server, tmp_path)


@pytest.mark.parametrize("schema_format", ["ruby", "sql"])
def test_a_new_model_reaches_the_test_database(rails, schema_format):
    rails.add(MIGRATION)
    rails.run("development", MIGRATE)
    rails.assert_tests_pass(schema_format)


def test_an_adopted_key_reaches_the_test_database(rails):
    shop = Database(rails.server, "shop_development")
    rails.run("development", "Order.connection.create_table(:orders) { |t| t.text :item }")
    shop.sql("INSERT INTO orders (item) VALUES ('old')")
    rails.add(ADOPTION)
    rails.run("development", MIGRATE)
    assert shop.sql("SELECT id, item FROM orders") == [(1, "old")]
    rails.assert_tests_pass("ruby")


@pytest.fixture
def old_shop(rails):
    shop = Database(rails.server, "shop_development")
    create = "CREATE EXTENSION snowflake; CREATE TABLE orders (id serial PRIMARY KEY, item text)"
    shop.sql(create, user="rails")
    return shop


@pytest.mark.parametrize("rails", ["CREATEDB"], indirect=True)
def test_a_running_application_fails_no_request_in_stages(rails, old_shop):
    with rails.serving() as order:
        assert order() == "1"
        old_shop.run("pg_snowflake", "adopt", "--widen-only")
        assert order() == "2"
    with rails.serving() as order:
        assert order() == "3"
        old_shop.run("pg_snowflake", "adopt")
        assert int(order()) == old_shop.value("SELECT max(id) FROM orders") > 1 << 53


@pytest.mark.parametrize("rails", ["CREATEDB"], indirect=True)
def test_in_one_stage_it_needs_the_restart_that_the_program_asks_for(rails, old_shop):
    with rails.serving() as order:
        assert order() == "1"
        assert "Restart the application" in old_shop.run("pg_snowflake", "adopt").stdout
        assert not order().isdigit()


@pytest.mark.parametrize("rails", ["SUPERUSER"], indirect=True)
def test_fixtures_fail_with_the_other_name(rails):
    rails.add(MIGRATION.replace("snowflake_id", "snowflake_nextval"))
    result = rails.run("development", f"{MIGRATE}\n{RUN_TESTS}", check=False)
    assert 'relation "public" does not exist' in result.stderr, "the page's warning can go"
