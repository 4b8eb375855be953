"""The archive, the Debian package and a git clone, tried outside the checkout by a new user."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from harness import CHECKOUT, Installation, code_blocks, make, run, scratch_directory
from harness.ledger import worker_of

pytestmark = pytest.mark.timeout(1800)

META = json.loads((CHECKOUT / "META.json").read_text())
RELEASE = f"snowflake-{META['version']}"


@pytest.fixture(autouse=True)
def quick_builds(monkeypatch):
    """These tests are about what is installed. All others run the optimized build."""
    monkeypatch.setenv("PG_CXXFLAGS", "-O0 -g0 -U_FORTIFY_SOURCE")
    monkeypatch.setenv("DEB_BUILD_OPTIONS", "noopt noautodbgsym")


@pytest.fixture
def clone(tmp_path):
    """A clone of a repository that holds the working tree, committed or not."""
    origin = tmp_path / "origin"
    shutil.copytree(
        CHECKOUT, origin, ignore=shutil.ignore_patterns(".git", "build", "node_modules")
    )
    git = ("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--message=Everything")
    run("git", "clone", origin.as_uri(), tmp_path / "clone")
    return tmp_path / "clone"


@pytest.fixture
def stock():
    """A PostgreSQL that has never seen the extension."""
    return Installation.copy_of_system(scratch_directory())


def run_main_job(server):
    server.sql("CREATE ROLE shopkeeper LOGIN")
    shop = server.create_database("shop", owner="shopkeeper", worker_id=None, extension=False)
    set_up, main_job = code_blocks("README.md")[:2]
    shop.psql(set_up)
    shop.psql(main_job, user="shopkeeper")
    workers = "SELECT d.worker_id, count(*) FROM orders, snowflake_decode(id) d GROUP BY 1"
    assert shop.sql(workers) == [(42, 1_000_000)]

    shop.sql("CREATE TABLE customers (id serial PRIMARY KEY)", user="shopkeeper")
    program = server.installation.bindir / "pg_snowflake"
    shop.run(program, "adopt", "--online", "--username=shopkeeper")
    assert worker_of(shop.value("INSERT INTO customers DEFAULT VALUES RETURNING id")) == 42
    assert_has_stores(server.installation.pkglibdir)


def assert_has_stores(folder):
    names = {path.stem for path in folder.glob("snowflake_*.so")}
    assert names == {"snowflake_etcd", "snowflake_postgres", "snowflake_zookeeper"}


def run_c_example(prefix, folder):
    [library] = prefix.rglob("libsnowflake_c.so")
    assert_has_stores(library.parent / "snowflake")
    (folder / "example.c").write_text(code_blocks("docs/c-library.md", "An example", "c")[0])
    run("cc", "example.c", f"-I{prefix}/include", library, cwd=folder)
    printed = run("./a.out", cwd=folder, env={"LD_LIBRARY_PATH": str(library.parent)}).stdout
    assert worker_of(int(printed)) == 42


def assert_clean(clone):
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""


def test_meta_json_has_what_pgxn_requires():
    required = {"name", "version", "abstract", "maintainer", "license", "provides", "meta-spec"}
    assert required <= META.keys()
    provided = META["provides"]["snowflake"]
    assert provided["version"] == META["version"]
    assert (CHECKOUT / provided["docfile"]).is_file()
    assert f"default_version = '{META['version']}'" in (CHECKOUT / provided["file"]).read_text()
    assert f"\n## {META['version']}" in (CHECKOUT / "CHANGELOG.md").read_text()


def test_pgxn_installs_the_archive(clone, stock, new_server, installcheck, tmp_path):
    make("dist", cwd=clone)
    assert_clean(clone)
    archive = clone / f"{RELEASE}.zip"
    pg_config = stock.bindir / "pg_config"
    # pgxn asks for sudo unless it can write to this folder, which the copy lacks.
    Path(run(pg_config, "--libdir").stdout.strip()).mkdir(parents=True, exist_ok=True)
    run("pgxn", "install", "--pg_config", pg_config, "--nosudo", archive, cwd=tmp_path)

    server = new_server(installation=stock)
    zipfile.ZipFile(archive).extractall(tmp_path)
    installcheck(server, tmp_path / RELEASE)
    run_main_job(server)

    make("install-lib", f"PREFIX={tmp_path}/usr", "CXXFLAGS=-O0", cwd=tmp_path / RELEASE)
    run_c_example(tmp_path / "usr", tmp_path)


def test_the_debian_packages(clone, stock, new_server, installcheck, tmp_path):
    make("deb", cwd=clone)
    assert_clean(clone)
    [package] = clone.glob(f"build/deb/postgresql-{stock.major}-snowflake_{META['version']}_*.deb")
    fields = run("dpkg-deb", "--field", package).stdout
    assert f"\nConflicts: pgedge-postgresql-{stock.major}-snowflake\n" in fields
    assert f"\nDepends: postgresql-{stock.major}" in fields
    run("dpkg-deb", "--extract", package, stock.root)

    server = new_server(installation=stock)
    installcheck(server, clone)
    run_main_job(server)

    for name in ("libsnowflake-c1", "libsnowflake-dev"):
        run("dpkg-deb", "--extract", *clone.glob(f"build/deb/{name}_*.deb"), tmp_path / "root")
    run_c_example(tmp_path / "root/usr", tmp_path)


def test_a_clone_builds_installs_and_cleans_up(clone, stock, new_server, installcheck):
    def files():
        return {path for path in stock.root.rglob("*") if path.is_file()}

    before = files()
    where = (f"PG_CONFIG={stock.pg_config}", f"DESTDIR={stock.root}")
    make(where[0], cwd=clone)
    make("install", *where, cwd=clone)

    server = new_server(installation=stock)
    installcheck(server, clone)
    run_main_job(server)
    assert_clean(clone)

    make("uninstall", *where, cwd=clone)
    assert files() == before
    make("clean", cwd=clone)
    assert run("git", "status", "--porcelain", "--ignored", cwd=clone).stdout == ""


def test_an_upgrade_script_is_installed_out_of_tree(clone, installation, tmp_path):
    script = f"snowflake--0.1.0--{META['version']}.sql"
    plan = make(
        *("--dry-run", f"--file={clone / 'Makefile'}", f"VPATH={clone}"),
        *(f"PG_CONFIG={installation.pg_config}", f"DESTDIR={tmp_path}", "install"),
        cwd=tmp_path,
    )
    assert any(script in line and str(tmp_path) in line for line in plan.stdout.splitlines())
