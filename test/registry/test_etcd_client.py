"""Whatever goes wrong between a server and etcd, it recovers or names the cause."""

import html
import json
import os
import shutil
import socket

import pytest
from harness import (
    CHECKOUT,
    Etcd,
    Installation,
    raises_sqlstate,
    run,
    scratch_directory,
    wait_until,
)
from harness.etcd import PREFIX, Authority, Proxy, hold_port
from harness.fleet import cause_in_view, cause_of_refusal, next_id, next_worker, status, workers
from registry_processes import frozen, registry_worker_of

pytestmark = pytest.mark.slow

PASSWORD = 'correct "horse" battery'


def test_losing_the_leader_and_then_the_quorum(join):
    with Etcd(3) as etcd:
        leader = etcd.leader()
        followers = [member for member in etcd.members if member is not leader]
        endpoints = ",".join(member.url for member in [leader, *followers])
        db = join(etcd, etcd_endpoints=endpoints, registry_grace="1h")
        clock = db.server.clock
        ids = [next_id(db)]

        leader.freeze()
        granted_until = status(db).registry_until
        clock.step(1200)
        wait_until(lambda: ids.append(next_id(db)) or status(db).registry_until > granted_until)

        leader.kill()
        followers[0].kill()
        wait_until(lambda: status(db).detail)
        clock.step(3000)
        ids.append(next_id(db))
        assert status(db).detail.startswith("IDs flow until registry_until")
        clock.step(601)
        with raises_sqlstate("SF003") as error:
            db.value("SELECT snowflake_nextval()")
        assert "The request to etcd failed" in error.detail

        followers[0].start()
        wait_until(lambda: status(db).state == "ready")
        ids.append(next_id(db))
        assert ids == sorted(set(ids))
        assert next_worker(db) == 0


def test_replies_that_are_not_etcds(etcd, join):
    deep = b"[" * 200_000 + b"]" * 200_000  # to copy this would overflow the stack
    with Proxy(etcd) as proxy:
        db = join(etcd, etcd_endpoints=proxy.url)
        for reply, cause in [
            ((200, b"{}"), "unexpected reply with HTTP status 200"),
            ((200, b""), "unexpected reply"),
            ((502, b"<html>Bad gateway \xff"), "HTTP status 502: <html>Bad gateway ?"),
            ((200, b"[" * 1_000_000), "unexpected reply"),
            ((200, b'{"header": {}, "kvs": [{"key": "!"}]}'), "could not understand"),
            ((200, b'{"header": {}, "kvs": 1}'), "could not understand"),
            ((200, b'{"header": {}, "kvs": %s}' % deep), "could not understand"),
            ((200, b'{"header": {}, "kvs": [{"key": %s}]}' % deep), "could not understand"),
            ((200, b'{"result": {"error": {"message": %s}}}' % deep), "unexpected reply"),
            ((200, b" " * 17_000_000), "larger than 16 MB"),
        ]:
            proxy.spoil = lambda *_, reply=reply: reply
            assert cause in cause_in_view(db)

        proxy.spoil = lambda path, _, reply: (200, b'{"header": {}}') if "txn" in path else reply
        assert "could not understand etcd's reply to kv/txn" in cause_of_refusal(db)
        proxy.spoil = lambda _path, _request, reply: reply
        assert next_worker(db) == 0


def test_a_long_reply_takes_little_time_and_memory(etcd, join):
    def listing(count):
        return 200, b'{"header": {}, "kvs": [{}%s]}' % (b",{}" * count)

    with Proxy(etcd) as proxy:
        db = join(etcd, etcd_endpoints=proxy.url)
        # A parser that is quadratic in the entries would outlast the test's time limit.
        proxy.spoil = lambda *_: listing(450_000)
        assert workers(db) == {}
        proxy.spoil = lambda *_: listing(5_000_000)
        assert "unexpected reply" in cause_in_view(db)


def test_an_etcd_that_hangs_holds_up_neither_a_query_nor_a_stop(etcd, join):
    db = join(etcd)
    next_worker(db)
    etcd.members[0].freeze()
    assert "timed out" in cause_in_view(db)
    with raises_sqlstate("57014"):
        db.sql("SET statement_timeout = 100; SELECT * FROM snowflake_workers")
    db.server.stop()
    assert "could not release worker id 0" in db.server.log()


def test_the_next_endpoint_is_tried_and_no_proxy_is(etcd, join):
    with hold_port() as closed, Proxy(etcd) as proxy:
        dead_url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        db = join(etcd, etcd_endpoints=dead_url)
        db.server.postmaster_env.update(http_proxy=proxy.url, all_proxy=proxy.url, no_proxy="")
        db.server.restart()
        assert f"{dead_url}: could not connect" in cause_of_refusal(db)
        db.server.configure({"snowflake.etcd_endpoints": f"{dead_url}, {etcd.endpoints}/"})
        assert next_worker(db) == 0
        assert proxy.paths == []


def test_a_learner_is_passed_over(etcd, join):
    learner = etcd.add_learner()
    etcd.require_password("shop", PASSWORD)
    db = join(etcd, etcd_endpoints=learner.url)
    wait_until(lambda: "not supported for learner" in cause_in_view(db))
    db.server.configure({"snowflake.etcd_endpoints": f"{learner.url},{etcd.endpoints}"})
    assert next_worker(db) == 0


def test_a_learners_failed_precondition_does_not_mean_that_no_token_is_needed(etcd, join):
    """Since 3.6 a learner refuses with that code, as does an etcd without authentication."""
    refusal = b'{"code": 9, "message": "etcdserver: rpc not supported for learner"}'
    etcd.require_password("shop", PASSWORD)
    with Proxy(etcd) as learner:
        learner.spoil = lambda *_: (400, refusal)
        db = join(etcd, etcd_endpoints=f"{learner.url},{etcd.endpoints}")
        assert next_worker(db) == 0
        assert set(learner.paths) == {"/v3/auth/authenticate"}


@pytest.mark.parametrize("greeting", [bytes.fromhex("000006040000000000000500004000"), b""])
def test_a_port_that_serves_only_grpc(etcd, join, in_background, greeting):
    """Such a server sends HTTP/2's settings, or nothing, and hangs up on a request in HTTP/1.1."""

    def serve_one_client(listener):
        with listener.accept()[0] as client:
            client.recv(65536)
            client.sendall(greeting)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        in_background(serve_one_client, listener)
        db = join(etcd, etcd_endpoints=etcd.endpoints_at(listener.getsockname()[1]))
        assert "--listen-client-http-urls" in cause_in_view(db)


def test_a_record_that_is_not_ours_is_left_alone(etcd, join):
    etcd.ctl("put", f"{PREFIX}0", '{"host": "someone else"}')
    etcd.ctl("put", f"{PREFIX}readme", "ignored")
    db = join(etcd)
    assert next_worker(db) == 1
    assert workers(db)[0] == (0, None, None, None, None, None, False)

    db.server.configure({"snowflake.worker_id": 0})
    assert f'"{PREFIX}0" holds a record that snowflake did not write' in cause_of_refusal(db)
    assert etcd.keys()["0"] == '{"host": "someone else"}'


def test_tls_with_client_certificates(join):
    with Etcd(tls=True) as etcd:
        db = join(etcd)
        stranger = Authority()
        cert_file, key_file = stranger.issue("client")
        pipe = scratch_directory() / "pipe"
        os.mkfifo(pipe)
        for settings, cause in [
            ({"etcd_ca_file": stranger.ca_file}, "certificate"),
            ({"etcd_ca_file": None}, "certificate"),
            ({"etcd_ca_file": "missing.crt"}, "missing.crt"),
            ({"etcd_cert_file": "missing.crt"}, "missing.crt"),
            ({"etcd_key_file": key_file}, "key"),
            *[
                ({name: pipe}, "is not a regular file")
                for name in ("etcd_ca_file", "etcd_cert_file", "etcd_key_file")
            ],
            ({"etcd_cert_file": cert_file, "etcd_key_file": key_file}, "certificate"),
            ({"etcd_cert_file": None, "etcd_key_file": None}, "certificate"),
            ({"etcd_endpoints": etcd.endpoints.replace("127.0.0.1", "localhost")}, "name"),
        ]:
            db.server.configure(
                {**etcd.settings, **{f"snowflake.{k}": v for k, v in settings.items()}}
            )
            assert cause in cause_in_view(db)
        cause_of_refusal(db)

        etcd.require_password("shop", PASSWORD)
        db.server.configure(etcd.settings)
        assert next_worker(db) == 0

        cert_file, key_file = etcd.authority.issue("named", "CN")
        db.server.configure(
            {"snowflake.etcd_cert_file": cert_file, "snowflake.etcd_key_file": key_file}
        )
        assert "CommonName" in cause_in_view(db)


def test_a_password_whose_token_expires(join):
    with Etcd(flags=["--auth-token-ttl=1"]) as etcd, Proxy(etcd) as proxy:
        password_file = etcd.require_password("shop", PASSWORD)
        password_file.write_text("wrong secret")
        db = join(etcd, etcd_endpoints=proxy.url, lease_ttl="1min", registry_grace="12s")
        assert "invalid user ID or password" in cause_of_refusal(db)

        tokens = []

        def note_token(path, _request, reply):
            if "authenticate" in path and reply[0] == 200:
                tokens.append(json.loads(reply[1])["token"])
            return reply

        proxy.spoil = note_token
        password_file.write_text(f"{PASSWORD}\r\n")
        assert next_worker(db) == 0
        granted_until = status(db).registry_until
        wait_until(lambda: len(tokens) > 1 and status(db).registry_until > granted_until)
        shown = db.server.log() + str(db.sql("SELECT * FROM pg_settings"))
        assert not any(secret in shown for secret in ["horse", "wrong secret", *tokens])


@pytest.mark.slow
def test_a_token_from_before_a_restore_is_replaced(join):
    with Etcd() as etcd:
        etcd.require_password("shop", PASSWORD)
        [member] = etcd.members
        snapshot = member.directory / "snapshot"
        etcd.ctl("snapshot", "save", snapshot)
        for _ in range(60):  # a token names a place in the log, which the restore starts afresh
            etcd.ctl("put", "/elsewhere", "x")
        db = join(etcd, registry_grace="1h")
        assert next_worker(db) == 0

        # The worker must not see etcd down, or it would drop its token before it could hang on it.
        with frozen(registry_worker_of(db.server)):
            granted_until = status(db).registry_until
            etcd.kill()
            shutil.rmtree(member.directory / "data")
            names = ("--name", "--data-dir", "--initial-")
            flags = [flag for flag in member.command if flag.startswith(names)]
            run(shutil.which("etcdutl") or "etcdctl", "snapshot", "restore", snapshot, *flags)
            etcd.start()
        # Asking etcd would move its log along, so we only watch the server.
        wait_until(lambda: "timed out" in db.server.log())
        wait_until(lambda: status(db).registry_until not in (granted_until, None))
        assert workers(db)[0].alive


def test_no_error_gives_a_secret_away(etcd, join):
    password_file = etcd.require_password("shop", PASSWORD)
    with Proxy(etcd) as proxy:
        db = join(etcd, etcd_endpoints=proxy.url)
        for spelling in (str, html.escape, lambda text: text[:-8], json.dumps):
            proxy.spoil = lambda _path, request, _reply, spelling=spelling: (
                400,
                f"cannot serve {spelling(request.decode())}".encode(),
            )
            cause = cause_in_view(db)
            assert "HTTP status 400" in cause and "horse" not in cause

        tokens = []

        def quote_token(path, _request, reply):
            if "authenticate" not in path:
                return 502, f"cannot serve {tokens[-1]}".encode()
            tokens.append(json.loads(reply[1])["token"])
            return reply

        proxy.spoil = quote_token
        assert cause_in_view(db).endswith("cannot serve ***.")

        # Masking this one would leave a telling gap in a well-known message.
        proxy.spoil = lambda _path, _request, reply: reply
        password_file.write_text("password")
        assert "invalid user ID or password" in cause_in_view(db)


def test_faults_of_logging_in(etcd, join):
    password_file = scratch_directory() / "password"
    db = join(etcd, etcd_user="shop", etcd_password_file=password_file)
    assert "could not read password file" in cause_in_view(db)
    password_file.write_text(PASSWORD)
    assert next_worker(db) == 0, "etcd asks for no password yet"

    etcd.require_password("shop", PASSWORD)
    db.server.stop()
    assert "released worker id 0" in db.server.log()
    db.server.start()
    for settings, cause in [
        ({"snowflake.etcd_prefix": "/elsewhere/"}, "permission denied"),
        ({"snowflake.etcd_password_file": None}, "no password file"),
        ({"snowflake.etcd_user": None}, "user name is empty"),
    ]:
        db.server.configure(settings)
        assert cause in cause_in_view(db)


def test_a_url_with_a_password_is_refused_and_never_shown(etcd, join):
    db = join(etcd, etcd_endpoints=etcd.endpoints.replace("//", "//shop:hunter2@"))
    with raises_sqlstate("22023") as error:
        next_worker(db)
    assert "snowflake.etcd_endpoints" in error.message
    with raises_sqlstate("22023"):
        workers(db)
    assert "must not hold a user name or a password" in db.server.log()
    assert "hunter2" not in db.server.log() + str(status(db))


@pytest.mark.parametrize("name, value", [("worker_source", "setting"), ("etcd_prefix", "/mine/")])
def test_a_plain_role_cannot_step_around_the_registry(etcd, join, name, value):
    db = join(etcd, worker_id=7)
    db.sql("CREATE ROLE plain LOGIN")
    with raises_sqlstate("42501"):
        db.sql(f"SET snowflake.{name} = '{value}'; SELECT snowflake_nextval()", user="plain")
    assert etcd.keys("/") == {}


def test_only_monitors_see_the_registry(etcd, join):
    db = join(etcd)
    db.sql("CREATE ROLE plain LOGIN; CREATE ROLE watcher LOGIN IN ROLE pg_monitor")
    db.sql("SELECT snowflake_nextval()", user="plain")
    assert db.value("SELECT worker_id FROM snowflake_workers", user="watcher") == 0
    with raises_sqlstate("42501"):
        db.sql("SET snowflake.etcd_ca_file = ''; TABLE snowflake_workers", user="watcher")
    for query in [
        "TABLE snowflake_workers",
        "SELECT snowflake_internal.read_workers()",
        "SHOW snowflake.etcd_user",
    ]:
        with raises_sqlstate("42501"):
            db.sql(f"SELECT snowflake_nextval(); {query}", user="plain")


def test_a_backend_that_only_issues_loads_no_client(etcd, join):
    db = join(etcd)
    maps = db.value("SELECT snowflake_nextval(); SELECT pg_read_file('/proc/self/maps')")
    assert "snowflake.so" in maps and "libcurl" not in maps and "snowflake_" not in maps


def test_no_endpoints(etcd, join):
    db = join(etcd, etcd_endpoints=None)
    with raises_sqlstate("SF003") as error:
        next_worker(db)
    assert error.message == "snowflake.etcd_endpoints is not set"
    assert (status(db).state, workers(db)) == ("unconfigured", {})


def test_no_room_for_the_background_worker(etcd, join):
    db = join(etcd, {"max_worker_processes": 0})
    assert "max_worker_processes is 0" in cause_of_refusal(db)


def test_make_says_when_it_leaves_the_client_out():
    # A compiler that always fails finds no header.
    command = ("make", "--dry-run", f"--file={CHECKOUT / 'Makefile'}", "CXX=false")
    plan = run(*command, cwd=scratch_directory()).stdout
    for store in ("etcd", "zookeeper", "postgres"):
        assert f"snowflake_{store}.so, which" in plan and f"src/stores/{store}/" not in plan


def test_make_leaves_the_client_out_where_libcurl_is_too_old():
    headers = scratch_directory()
    (headers / "curl").mkdir()
    command = ("make", "--dry-run", f"--file={CHECKOUT / 'Makefile'}", f"PG_CPPFLAGS=-I{headers}")
    for version, built in [("0x074103", False), ("0x074200", True)]:
        (headers / "curl/curl.h").write_text(f"#define LIBCURL_VERSION_NUM {version}\n")
        assert ("src/stores/etcd/" in run(*command, cwd=headers).stdout) == built


def test_an_installation_without_the_client(etcd, new_server):
    root = scratch_directory()
    bare = Installation.copy_of_system(root).install_extension()
    library = bare.pkglibdir / "snowflake_etcd.so"
    library.unlink()
    db = new_server(etcd.settings, installation=bare).create_database(worker_id=None)
    with raises_sqlstate("SF003") as error:
        next_worker(db)
    assert "installed without its etcd client" in error.detail

    library.write_text("not a library")
    assert "could not load the client" in cause_of_refusal(db)
