"""What was written for the release still runs: its own SQL tests, and its C++ programs."""

import re
import shlex
import shutil

import pytest
from harness import Clock, code_block, run, scratch_directory
from harness.ledger import worker_of
from programs import installed_prefix
from steps import HOUR
from upgrading import restart_with, update

pytestmark = pytest.mark.slow

# By the release's file: each result or message that has been corrected since, and what it is now.
# Only some of these texts are in both releases.
CORRECTED = {
    "test/pgtap/fields.sql": {
        "(1000::bigint << 22) + (42": ("(3601000::bigint << 22) + (42"),
        '"2020-01-01 00:00:01+00"': ('"2020-01-01 01:00:01+00"'),
        "'worker_bits=31 datacenter_bits=31'": (
            "'worker_bits=31 datacenter_bits=31 sequence_bits=0'"
        ),
        "00:00:00.001999": ("01:00:00.001999"),
        "0, 0), 1::bigint << 22": ("0, 0), 3600001::bigint << 22"),
        "'mastodon'), 1::bigint": ("'mastodon'), 3600001::bigint"),
        "00:00:00.019', 0, 0, 'sonyflake'), 1::": ("01:00:00.019', 0, 0, 'sonyflake'), 360001::"),
    },
    "test/pgtap/time_queries.sql": {
        "nextval('calls'), '-inf": "nextval('calls') << 50, '-inf",
    },
    "sql/layouts.sql": {"sequence_bits=21": "sequence_bits=32"},
    "test/pgtap/layout_type.sql": {
        "sequence_bits=21": "sequence_bits=32",
        "proname ~ 'base62'": "proname ~ 'base[36]2'",
        "snowflake_timestamp(0, 'epoch=2024-02-03')": (
            "(snowflake_capacity('epoch=2024-02-03')).starts_at"
        ),
        "snowflake_timestamp(0, $1)": ("(snowflake_capacity($1)).starts_at"),
        "snowflake_timestamp(0)": ("(snowflake_capacity()).starts_at"),
    },
    "expected/layouts.out": {
        "sequence_bits=21": "sequence_bits=32",
        'from 0 to 20, not "21"': 'from 0 to 31, not "32"',
        "pgedge, snowid.": "pgedge, snowid, cockroachdb, clickhouse, bluesky.",
        "tick_ms, sequence_first": "tick_ms, tick_us, sequence_first",
        "HINT:  It may be the unsigned ID 18446744073709551615, which turns negative when it is"
        " stored as a bigint.\n": "",
        "The ID is -1.\nS": "The ID is -1.\nHINT:  A negative key from before adoption has no"
        " time. Pass greatest(id, 0) to get NULL for it.\nS",
        "layout runs from 2020-01-01 00:00:00+00 to 2089-09-06 15:47:35.551+00.": (
            "layout's IDs run from 2020-01-01 01:00:00+00 to 2089-09-06 15:47:35.551+00."
            " Its first hour holds none."
        ),
    },
}


# These files end with tests of internal names, and of moving the extension.
CUT = {
    "sql/layouts.sql": ("-- With the setting they are pruned", ""),
    "expected/layouts.out": ("-- With the setting they are pruned", ""),
    "test/pgtap/time_queries.sql": ("CREATE SCHEMA moved", "SELECT * FROM finish(); ROLLBACK;"),
}


@pytest.fixture
def old_tests(release, tmp_path):
    """The release's tree, with the corrections made."""
    tree = shutil.copytree(
        release.source, tmp_path / "tree", ignore=shutil.ignore_patterns("build")
    )
    for name, corrections in CORRECTED.items():
        text = (tree / name).read_text()
        for old, new in corrections.items():
            text = text.replace(old, new)
        (tree / name).write_text(text)
    for name, (start, ending) in CUT.items():
        text = (tree / name).read_text()
        (tree / name).write_text(text[: text.index(start)] + ending)
    return tree


@pytest.mark.parametrize("updated", [False, True], ids=["before the update", "after the update"])
def test_its_regression_tests_pass(release, old_tests, new_server, installation, updated):
    server = new_server(installation=release.installation())
    databases = [
        server.create_database("contrib_regression", worker_id=None),
        pgtap := server.create_database("shop", worker_id=42),
    ]
    restart_with(installation, server)
    for database in databases if updated else []:
        update(database)

    # The second reads snowflake_status, which waits for the update if it is that of 0.1.0.
    names = ["layouts", "nextval"] if updated or release.version != "0.1.0" else ["layouts"]
    options = ("installcheck", "EXTRA_REGRESS_OPTS=--use-existing", f"REGRESS={' '.join(names)}")
    result = server.run("make", *options, cwd=old_tests, check=False)
    differences = "".join(path.read_text() for path in old_tests.glob("regression.diffs"))
    assert result.returncode == 0, result.stdout + result.stderr + differences
    assert len(list(old_tests.glob("results/*.out"))) == len(names)

    pgtap.sql("CREATE EXTENSION pgtap")
    # Internal objects have no comments now.
    skipped = {"comments", *({"nextval"} - {*names})}
    files = [path for path in old_tests.glob("test/pgtap/*.sql") if path.stem not in skipped]
    assert "Result: PASS" in pgtap.run("pg_prove", *files).stdout


@pytest.fixture(scope="module")
def libraries(release):
    """Where the "old" and the "new" C++ library are installed."""
    return {"old": release.library(), "new": installed_prefix()}


def pkg_config_env(prefix):
    return {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}


@pytest.mark.parametrize("heading", ["An example", "Worker ids from the registry"])
def test_its_examples_build_unchanged(release, libraries, etcd, tmp_path, heading):
    page = str(release.source / "docs/library.md")
    source = re.sub(r'"http://.*"', f'"{etcd.endpoints}"', code_block(page, heading, "cpp"))
    (tmp_path / "example.cpp").write_text(source)
    commands = code_block(page, heading, "sh")
    printed = run("sh", "-ec", commands, cwd=tmp_path, env=pkg_config_env(libraries["new"])).stdout
    id, worker = map(int, re.match(r"(\d+) was made by worker (\d+)", printed).groups())
    assert worker_of(id) == worker


def with_upgrade_steps(source):
    """The changelog's, for a C++ program."""
    for flag, value in (("continue", "count_on"), ("switch", "switch_worker")):
        step = rf"if (\1) options.on_clock_rollback = snowflake::OnClockRollback::{value};"
        source = re.sub(rf"options\.{flag}_on_clock_rollback = (.*);", step, source)
    return source


@pytest.fixture(scope="module")
def applications(release, libraries):
    """The release's test application, which uses every option, as built with each library."""
    (path,) = release.source.glob("test/lib*/application.cpp")
    source = path.read_text()
    programs = {}
    for age, prefix in libraries.items():
        folder = scratch_directory()
        (folder / "lib").symlink_to(prefix / "include")  # it includes "lib/snowflake.hpp"
        flags = run("pkg-config", "--libs", "snowflake-etcd", env=pkg_config_env(prefix)).stdout
        programs[age] = folder / "application"
        (folder / "main.cpp").write_text(source if age == "old" else with_upgrade_steps(source))
        run(
            "g++",
            "-std=c++17",
            f"-I{folder}",
            "-o",
            programs[age],
            folder / "main.cpp",
            *shlex.split(flags),
        )
    return programs


def test_its_librarys_state_folder_opens(applications, tmp_path):
    clock = Clock()

    def answer(age):
        options = ("worker_id=7", f"folder={tmp_path / 'ids'}")
        return run(applications[age], *options, input="next 1\n", env=clock.env).stdout

    last = int(answer("old"))
    clock.set(-HOUR)
    assert "the clock moved backwards" in answer("new")
    clock.set(0)
    assert int(answer("new")) > last


def test_its_librarys_saved_grant_resumes_without_etcd(applications, etcd, tmp_path):
    options = (f"endpoints={etcd.endpoints}", "worker_range=5-9", f"folder={tmp_path / 'ids'}")
    last = int(run(applications["old"], *options, input="next 1\nabandon\n").stdout)
    etcd.kill()
    resumed = int(run(applications["new"], *options, input="next 1\nabandon\n").stdout)
    assert worker_of(resumed) == worker_of(last) == 5 and resumed > last
