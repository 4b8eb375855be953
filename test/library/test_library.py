"""The embedded library, as installed: alone, under a wrong clock, and beside a database."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from harness import Clock, Etcd, code_block, run, wait_until
from harness.etcd import hold_port
from harness.fleet import next_worker, workers
from harness.ledger import time_ms, worker_of
from programs import build, installed_env, make_here
from steps import HOUR

pytestmark = pytest.mark.slow

PAGE = "docs/library.md"


@pytest.fixture(scope="session")
def pkg_config_env():
    return installed_env()


class Refused(Exception):
    pass


class Application:
    """A running test/library/application.cpp. It makes its generator at the first call."""

    def __init__(self, program, clock, options):
        arguments = [f"{name}={value}" for name, value in options.items()]
        self.process = subprocess.Popen(
            [program, *arguments],
            env={**os.environ, **clock.env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, command):
        print(command, file=self.process.stdin, flush=True)
        return self.process.stdout.readline()

    def ids(self, count):
        answer = self.ask(f"next {count}")
        if answer.startswith("error: "):
            raise Refused(answer)
        ids = [int(word) for word in answer.split()]
        assert len(ids) == count
        return ids

    def id(self):
        return self.ids(1)[0]

    def id_or_none(self):
        try:
            return self.id()
        except Refused:
            return None

    def stop(self):
        self.process.communicate()
        assert self.process.returncode == 0

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def program(pkg_config_env):
    return build("application", "snowflake-etcd", pkg_config_env)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def start(program, clock, tmp_path):
    """Starts applications, which share a clock and a state folder unless told otherwise."""
    started = []

    def create(program=program, **options):
        started.append(Application(program, clock, {"folder": tmp_path / "ids", **options}))
        return started[-1]

    yield create
    for application in started:
        application.kill()


def test_the_registrys_example_runs_as_printed(pkg_config_env, tmp_path, etcd):
    heading = "Worker ids from the registry"
    source = re.sub(r'"http://.*"', f'"{etcd.endpoints}"', code_block(PAGE, heading, "cpp"))
    (tmp_path / "example.cpp").write_text(source)
    commands = code_block(PAGE, heading, "sh")
    output = run("sh", "-ec", commands, cwd=tmp_path, env=pkg_config_env).stdout
    assert worker_of(int(output.split()[0])) == 512
    assert list(etcd.keys()) == ["512"], "the destructor gave the id back"


def test_a_staged_install_without_stores_and_its_removal(tmp_path):
    variables = (f"DESTDIR={tmp_path}", "PREFIX=/opt/my ids")

    def files():
        return sorted(path.name for path in tmp_path.rglob("*") if path.is_file())

    make_here("install-lib", "with_etcd=no", "with_zookeeper=no", "with_postgres=no", *variables)
    assert files() == [
        *("libsnowflake.a", "libsnowflake_c.so", "libsnowflake_c.so.1", "snowflake-c.pc"),
        *("snowflake-config-version.cmake", "snowflake-config.cmake"),
        *("snowflake.h", "snowflake.hpp", "snowflake.pc"),
    ]
    env = {"PKG_CONFIG_PATH": f"{tmp_path}/opt/my ids/lib/pkgconfig"}
    flags = run("pkg-config", "--cflags", "snowflake", env=env).stdout
    assert shlex.split(flags) == ["-I/opt/my ids/include"]
    env["PKG_CONFIG_SYSROOT_DIR"] = str(tmp_path)
    build("installed_test", "snowflake", env, "-lgtest_main", "-lgtest")
    make_here("uninstall-lib", *variables)
    assert files() == []


def test_the_api_and_forks(pkg_config_env):
    tests = build("installed_test", "snowflake", pkg_config_env, "-lgtest_main", "-lgtest")
    assert "[  PASSED  ]" in run(tests).stdout


def test_a_second_process_is_refused_until_the_first_is_killed(start):
    first, second = start(worker_id=7), start(worker_id=7)
    last = first.ids(10_000)[-1]
    with pytest.raises(Refused, match=f"worker id 7 is in use by process {first.process.pid}"):
        second.id()
    first.kill()
    assert second.id() > last


def test_several_worker_ids_are_all_locked_and_a_spare_one_heals_a_leap(start, clock):
    first = start(worker_id=7, worker_count=2, on_clock_rollback="switch")
    clock.set(HOUR)
    assert worker_of(first.id()) == 7
    with pytest.raises(Refused, match="worker id 8 is in use"):
        start(worker_id=8).id()
    clock.set(0)
    assert worker_of(first.id()) == 8
    clock.set(-HOUR)
    with pytest.raises(Refused, match="clock moved backwards"):
        first.id()


def test_a_clock_that_stands_still_is_refused(start, clock):
    application = start(worker_id=7, worker_count=2, clock_tolerance=0)
    application.id()
    with clock.frozen():
        ids = application.ids(2 * 4096)
        assert ids == list(range(ids[0], ids[0] + 2 * 4096))
        with pytest.raises(Refused, match="the clock stands still"):
            application.id()
    assert application.id() > ids[-1]


def remove_lock(folder):
    for lock in folder.glob("*.lock"):
        lock.unlink()


def restore_from_copy(folder):
    shutil.copytree(folder.rename(folder.with_name("old")), folder)


@pytest.mark.parametrize("upset", [shutil.rmtree, remove_lock, restore_from_copy])
def test_a_process_whose_lock_is_gone_yields_to_the_next(start, tmp_path, upset):
    first, second = start(worker_id=7), start(worker_id=7)
    last = first.id()
    upset(tmp_path / "ids")
    assert second.id() > last
    with pytest.raises(Refused, match="7.lock.* was removed or replaced"):
        first.id()
    stored = (tmp_path / "ids/7").read_bytes()
    first.stop()
    assert (tmp_path / "ids/7").read_bytes() == stored


def test_a_program_and_its_shared_library_may_both_link_it(start, pkg_config_env, tmp_path):
    flags = shlex.split(run("pkg-config", "--libs", "snowflake", env=pkg_config_env).stdout)
    plugin = tmp_path / "plugin.so"
    run("g++", "-shared", "-o", plugin, "-Wl,--whole-archive", *flags, "-Wl,--no-whole-archive")
    program = build("application", "snowflake-etcd", pkg_config_env, "-Wl,--no-as-needed", plugin)
    application = start(program, worker_id=7)
    application.id()
    assert "made before a fork" in application.ask("fork")


@pytest.mark.parametrize("end", [Application.kill, Application.stop])
def test_a_restart_with_the_clock_set_back(start, clock, end):
    def run_once(**options):
        application = start(worker_id=7, **options)
        try:
            return application.ids(10_000)
        finally:
            end(application)

    ids = run_once()
    clock.step(-0.5)
    ids += run_once()
    clock.step(-HOUR)
    with pytest.raises(Refused, match="the clock moved backwards.* 3[56][0-9]{5} ms behind"):
        run_once()
    ids += run_once(on_clock_rollback="continue")
    assert ids == sorted(set(ids))


def test_by_default_a_leap_of_over_30_days_is_refused(start, clock):
    application = start(worker_id=7)
    for _ in range(2):
        application.id()
        clock.step(29 * 24 * HOUR)
    clock.step(2 * 24 * HOUR)
    with pytest.raises(Refused, match="leapt forward"):
        application.id()


def test_a_refusal_ends_when_the_clock_is_corrected(start, clock):
    application = start(worker_id=7, max_clock_leap=60_000)
    before = application.id()
    for seconds, words in [(-HOUR, "moved backwards"), (HOUR, "leapt forward")]:
        clock.set(seconds)
        with pytest.raises(Refused, match=words):
            application.id()
    clock.set(0)
    assert before < application.id() and time_ms(application.id()) <= clock.now_ms()


def test_it_reads_a_servers_state_file(start, server, tmp_path):
    server.clock.set(HOUR)
    last = server.create_database(worker_id=7).value("SELECT snowflake_nextval()")
    shutil.copytree(server.data_directory / "snowflake", tmp_path / "ids")
    assert start(worker_id=7, on_clock_rollback="continue").id() > last


def test_applications_and_a_database_share_the_registry(start, etcd, join):
    db = join(etcd, lease_ttl="1min")
    first = start(endpoints=etcd.endpoints, owner="billing", cool_down=0)
    second = start(endpoints=etcd.endpoints)
    assert [worker_of(first.id()), next_worker(db), worker_of(second.id())] == [0, 1, 2]

    childs_id, from_parents_generator = first.ask("fork").split(" ", 1)
    assert worker_of(int(childs_id)) == 3
    assert "made before a fork" in from_parents_generator
    assert [row.alive for row in workers(db).values()] == [True, True, True, False]
    assert workers(db)[0].last_owner == "billing"

    last = first.ids(10_000)[-1]
    first.stop()
    successor = join(etcd).value("SELECT snowflake_nextval()")
    assert worker_of(successor) == 0 and successor > last


def test_a_fixed_id_that_a_database_holds_is_refused(start, etcd, join):
    assert next_worker(join(etcd, worker_id=5, lease_ttl="1min")) == 5
    with pytest.raises(Refused, match="within 5 s. Worker id 5 is held by"):
        start(endpoints=etcd.endpoints, worker_id=5).id()


def test_a_crashed_application_resumes_without_etcd_and_a_copy_does_not(start, etcd, tmp_path):
    crashed = start(endpoints=etcd.endpoints)
    last = crashed.id()
    crashed.kill()
    shutil.copytree(tmp_path / "ids", tmp_path / "copy")
    assert worker_of(start(endpoints=etcd.endpoints, folder=tmp_path / "copy").id()) == 1
    etcd.kill()
    resumed = start(endpoints=etcd.endpoints).id()
    assert worker_of(resumed) == 0 and resumed > last


def test_a_frozen_application_whose_id_was_taken_moves_on(start, etcd, join):
    frozen = start(endpoints=etcd.endpoints, lease_ttl=2000, grace=2000, cool_down=0)
    last = frozen.id()
    frozen.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: "0/alive" not in etcd.keys())
    granted_until_ms = int(re.search(r"last_ts=(\d+)", etcd.keys()["0"])[1])
    wait_until(lambda: time.time() * 1000 > granted_until_ms + 1)

    successor = join(etcd, lease_ttl="1min").value("SELECT snowflake_nextval()")
    frozen.process.send_signal(signal.SIGCONT)
    assert worker_of(successor) == worker_of(last) == 0 and successor > last
    assert worker_of(wait_until(frozen.id_or_none)) == 1


def test_a_process_whose_lock_is_gone_does_not_give_back_its_heirs_id(start, etcd, tmp_path):
    first, heir = (start(endpoints=etcd.endpoints, lease_ttl=60_000) for _ in range(2))
    last = first.id()
    remove_lock(tmp_path / "ids")
    inherited = heir.id()
    assert worker_of(inherited) == 0 and inherited > last
    with pytest.raises(Refused, match="was removed or replaced"):
        first.id()
    first.stop()
    assert "0/alive" in etcd.keys()


def test_tls_and_a_password_last_through_chdir_and_exit(start, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with Etcd(tls=True) as etcd:
        etcd.require_password("app", "open sesame")
        options = {}
        for setting, value in etcd.settings.items():
            name = setting.removeprefix("snowflake.etcd_")
            if name.endswith("_file"):
                options[name] = os.path.basename(shutil.copy(value, tmp_path))
            elif name != setting:
                options[name] = value

        tidy, untidy = start(**options, lease_ttl=60_000), start(**options, lease_ttl=2000)
        assert [worker_of(tidy.id()), worker_of(untidy.id())] == [0, 1]
        tidy.ask("chdir")
        untidy.ask("abandon")

        # So that whatever either asks as it exits takes a new handshake.
        untidy.process.send_signal(signal.SIGSTOP)
        etcd.kill()
        etcd.start()
        untidy.process.send_signal(signal.SIGCONT)
        untidy.stop()
        tidy.stop()
        assert "0/alive" not in etcd.keys()


@pytest.mark.parametrize(
    "options, words",
    [
        ({"endpoints": ""}, "There must be a URL"),
        ({"endpoints": "http://app:secret@127.0.0.1"}, "must not hold a user name or a password"),
        ({"worker_range": "2000-3000"}, "with an id from 0 to 1023"),
        ({"worker_id": 1024}, "worker id 1024 is out of range"),
        ({"grace": 1}, "grace 1 ms is out of range"),
    ],
)
def test_bad_registry_options_are_named(start, options, words):
    with hold_port() as port, pytest.raises(Refused, match=words) as refusal:
        start(**{"endpoints": f"http://127.0.0.1:{port.getsockname()[1]}", **options}).id()
    assert "secret" not in str(refusal.value)
