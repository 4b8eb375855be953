"""The C library as installed, and its pages, from projects outside the checkout."""

import re
import sys

import pytest
from harness import CHECKOUT, Installation, code_block, code_blocks, plain, run, scratch_directory
from harness.ledger import worker_of
from programs import build, installed_env, installed_prefix

PAGE = "docs/c-library.md"
MANAGED = "docs/managed.md"

pytestmark = pytest.mark.slow


@pytest.fixture
def env():
    return installed_env()


@pytest.fixture
def python(env, tmp_path):
    def run_script(script, **variables):
        return run(sys.executable, "-c", script, env=env | variables, cwd=tmp_path).stdout

    return run_script


def test_the_interface(env):
    program = build("c_test", "snowflake-c", env, "-lgmock", "-lgtest_main", "-lgtest")
    assert "[  PASSED  ]" in run(program, env=env).stdout


def test_it_exports_its_header_and_needs_no_client():
    library = installed_prefix() / "lib/libsnowflake_c.so"
    symbols = run("nm", "--dynamic", "--defined-only", library).stdout.split()[2::3]
    declared = re.findall(
        r"^\w.*?(snowflake_\w+)\(", (CHECKOUT / "src/c/snowflake.h").read_text(), re.M
    )
    assert set(symbols) == {"SNOWFLAKE_1", *(f"{name}@@SNOWFLAKE_1" for name in declared)}
    assert not re.search("curl|libpq|zookeeper", run("readelf", "--dynamic", library).stdout)


def test_cmake_finds_both_libraries_and_a_registry(tmp_path):
    (tmp_path / "example.c").write_text(code_block(PAGE, "An example", "c"))
    (tmp_path / "example.cpp").write_text(code_block("docs/library.md", "An example", "cpp"))
    with_etcd = code_blocks("docs/library.md", "Worker ids from the registry", "cpp")[0]
    (tmp_path / "etcd.cpp").write_text(with_etcd)
    (tmp_path / "CMakeLists.txt").write_text(
        code_block(PAGE, "CMake", "cmake")
        + "add_executable(etcd etcd.cpp)\ntarget_link_libraries(etcd snowflake::etcd)\n"
    )
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={installed_prefix()}", cwd=tmp_path)
    run("cmake", "--build", "out", cwd=tmp_path)
    first, second = (run(f"out/{name}", cwd=tmp_path).stdout for name in ("in_c", "in_cpp"))
    assert int(first) < int(second.split()[0])


def test_a_client_is_loaded_only_when_it_is_used(python, etcd):
    script = code_blocks(MANAGED, "From Python", "python")[0] + (
        "def clients():\n"
        "    maps = open('/proc/self/maps').read()\n"
        "    print([name for name in ('libcurl', 'libpq', 'libzookeeper') if name in maps])\n"
        "clients()\n"
        "ids, worker_id = ctypes.c_void_p(), ctypes.c_int32()\n"
        "options = f'worker_source=etcd endpoints={os.environ[\"ETCD\"]} worker_range=7-9'\n"
        "check(library.snowflake_open(-1, b'state', options.encode(), ctypes.byref(ids)))\n"
        "check(library.snowflake_worker_id(ids, ctypes.byref(worker_id)))\n"
        "print(worker_id.value)\n"
        "clients()\n"
    )
    assert python(script, ETCD=etcd.endpoints).splitlines() == ["[]", "7", "['libcurl']"]


@pytest.fixture
def managed(new_server):
    """A database of a plain role, on a server that lacks the extension."""
    server = new_server(installation=Installation.copy_of_system(scratch_directory()))
    assert not server.sql("SELECT FROM pg_available_extensions WHERE name = 'snowflake'")
    server.sql('CREATE ROLE "app\\ ""user" LOGIN')
    shop = server.create_database(worker_id=None, extension=False, owner='app\\ "user')
    return shop, 'app\\ "user'


def test_the_page_for_managed_postgresql(managed, python):
    shop, user = managed
    [table] = code_blocks(MANAGED, "IDs from the application")
    query, _ = code_blocks(MANAGED, "Searching by time")
    plain.install(shop, worker_id=None, user=user).sql(table, user=user)
    url = shop.server.conninfo(shop.name, user)
    python("".join(code_blocks(MANAGED, "From Python", "python")), DATABASE_URL=url)

    assert shop.sql(query, user=user)[0][0] == 4000
    assert len({worker_of(id) for (id,) in shop.sql("SELECT id FROM orders")}) > 1
    plan = shop.sql(f"SET enable_seqscan = off; EXPLAIN {query}")
    assert any("Index Cond" in line for (line,) in plan)


def test_a_parents_generator_refuses_in_a_child(managed, python):
    shop, user = managed
    script = code_blocks(MANAGED, "From Python", "python")[0] + (
        "ids = Ids(os.environ['URL'], 'state')\n"
        "if os.fork() == 0:\n"
        "    error = library.snowflake_next(ids.handle, ctypes.byref(ctypes.c_int64()))\n"
        "    ids.close()\n"
        "    os._exit(error)\n"
        "print(os.waitstatus_to_exitcode(os.wait()[1]), ids.next() > 0)\n"
    )
    assert python(script, URL=shop.server.conninfo(shop.name, user)) == "7 True\n"
