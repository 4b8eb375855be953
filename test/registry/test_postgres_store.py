"""A registry in a PostgreSQL table: who may make it, how it is reached, and what can go wrong."""

import contextlib
import shutil
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import psycopg
import pytest
from harness import free_port, raises_sqlstate, run, scratch_directory, wait_until
from harness.etcd import Authority, hold_port
from harness.fleet import cause_in_view, cause_of_refusal, next_worker, status, workers
from harness.process import background, give_to_server_user
from harness.stores import PostgresStore
from programs import build, installed_env
from registry_programs import check_contract, start_application, use_test_resolver

PASSWORD = "correct horse"
CONNINFO = PostgresStore.address_setting
WAITING_COMMITS = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
NO_STANDBY = "no synchronous standby has confirmed the commit"


@pytest.fixture
def store():
    with PostgresStore() as started:
        yield started


def cause_with(db, conninfo):
    db.server.configure({CONNINFO: conninfo})
    return cause_in_view(db)


def passfile(password):
    path = scratch_directory() / "pgpass"
    path.write_text(f"*:*:*:fleet:{password}\n")
    path.chmod(0o600)
    give_to_server_user(path)
    return path


def use_service(db, conninfo):
    """Restarts the server with a service file, and has it reach the registry through that."""
    path = scratch_directory() / "services"
    path.write_text("\n".join(["[registry]", *conninfo.split(), ""]))
    db.server.postmaster_env["PGSERVICEFILE"] = str(path)
    db.server.configure({CONNINFO: "service=registry"})
    db.server.restart()


def give_both_servers_one_name(store, db):
    """Only the server of `db` knows that name."""
    store.standby.stop()
    store.standby.port, store.standby.listen_addresses = store.port, "127.0.0.2"
    store.standby.start()
    use_test_resolver(db.server)
    db.server.configure({CONNINFO: f"{store.endpoints_at(store.port)} host=registry.test"})
    db.server.restart()


def demand_tls_and_a_password(store):
    """Returns a connection string that lacks only the password."""
    authority = Authority()
    cert_file, key_file = authority.issue("registry")
    store.server.sql(f"ALTER ROLE fleet PASSWORD '{PASSWORD}'")
    rules = "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
    (store.server.data_directory / "pg_hba.conf").write_text(rules)
    store.server.configure({"ssl": "on", "ssl_cert_file": cert_file, "ssl_key_file": key_file})
    # libpq would look for a certificate in the caller's home, which the servers' user cannot read.
    files = f"sslrootcert={authority.ca_file} sslcert={authority.directory / 'none'}"
    return f"{store.endpoints} sslmode=verify-ca {files}"


def test_many_make_the_table_at_once_whatever_their_defaults(store, join):
    store.server.sql("ALTER ROLE fleet SET default_transaction_isolation = serializable")
    store.database.sql("CREATE SCHEMA AUTHORIZATION fleet; CREATE ROLE other LOGIN")
    db = join(store)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(workers, [db] * 6)) == [{}] * 6
    assert next_worker(db) == 0
    assert status(db).detail is None
    assert store.database.value("SELECT key FROM fleet.snowflake_registry") == "/idgen/workers/0"

    store.database.sql("GRANT CREATE ON SCHEMA public TO other")
    assert 'is in schema "fleet"' in cause_with(db, f"{store.endpoints} user=other")


def test_tls_and_a_passfile(store, join):
    conninfo = demand_tls_and_a_password(store)
    good = f"{conninfo} passfile={passfile(PASSWORD)}"
    db = join(store)
    with hold_port() as closed:
        for wrong, cause in [
            (conninfo, "no password supplied"),
            (f"{conninfo} passfile={passfile('wrong secret')}", "password authentication failed"),
            (f"{good} sslrootcert={Authority().ca_file}", "certificate verify failed"),
            (f"{good} dbname=missing", '"missing" does not exist'),
            (f"{good} port={closed.getsockname()[1]}", "Connection refused"),
            (f"{good} port=1,2,3", "differ in length"),
            (f"{good} wrong secret", "malformed"),
        ]:
            assert cause in cause_with(db, wrong)
    db.server.configure({CONNINFO: good})
    assert next_worker(db) == 0
    assert "horse" not in db.server.log()


@pytest.mark.slow
def test_an_encrypted_key_takes_its_password_from_a_service_and_never_from_a_prompt(store, join):
    certificate, plain_key = Authority().issue("fleet")
    key = plain_key.with_name("encrypted.key")
    run("openssl", "pkey", "-in", plain_key, "-out", key, "-aes256", "-passout", "pass:hunter2")
    give_to_server_user(key)
    conninfo = demand_tls_and_a_password(store).rpartition(" sslcert=")[0]
    conninfo += f" passfile={passfile(PASSWORD)} sslcert={certificate} sslkey={key}"
    db = join(store)
    assert f'could not load private key file "{key}"' in cause_with(db, conninfo)
    assert "pass phrase" not in db.server.log()
    use_service(db, f"{conninfo} sslpassword=hunter2")
    assert next_worker(db) == 0
    assert 'service "missing" not found' in cause_with(db, "service=missing")


@pytest.mark.slow
def test_a_close_after_the_tls_library_has_ended_leaves_the_connection_alone(store, tmp_path):
    conninfo = f"{demand_tls_and_a_password(store)} password='{PASSWORD}'"
    store.server.configure({"log_min_messages": "debug1"})
    program = build("closes_at_exit", "snowflake-c", installed_env())
    options = f'worker_source=postgres endpoints="{conninfo}"'
    assert run(program, tmp_path, options, env=installed_env()).stdout.endswith("\nclosed\n")
    # A goodbye would have had to go through OpenSSL.
    wait_until(lambda: "could not receive data from client" in store.server.log())


@pytest.mark.slow
@pytest.mark.parametrize("password", ["x@{}hunter2", "x@{}hunter2/x", "1/hunter2"])
def test_a_uri_whose_password_is_not_escaped_is_refused_and_not_repeated(store, tmp_path, password):
    # Even a URI that is misread leads only to an empty folder of ours, or to our own server.
    folder = quote(f"{tmp_path}/", safe="")
    query = "" if "@" in password else f"?host=127.0.0.1&port={store.port}&user=fleet"
    uri = f"postgres://fleet:{password.format(folder)}@{folder}/registry{query}"
    with start_application("postgres", uri) as application:
        error = application.stdout.readline()
    assert "hunter2" not in error and "%40" in error


@pytest.mark.slow
def test_an_application_may_give_a_password_and_uses_tls_until_it_has_exited(store):
    conninfo = demand_tls_and_a_password(store)
    with start_application("postgres", f"{conninfo} password='{PASSWORD}'") as application:
        assert application.stdout.readline() == "0 1\n"
        store.server.restart()  # so that the release takes a new handshake
    assert application.returncode == 0
    assert store.database.value("SELECT count(lease) FROM snowflake_registry") == 0


@pytest.mark.parametrize(
    "conninfo", ["host=/x password = hunter2", "postgres://me:hunter2@%2Fx/db"]
)
def test_a_password_in_the_setting_is_refused_and_not_repeated(db, conninfo):
    with db.connect() as connection, raises_sqlstate("22023") as error:
        connection.execute("LOAD 'snowflake'")
        connection.execute(f"ALTER SYSTEM SET {CONNINFO} = '{conninfo}'")
    assert "passfile" in error.hint and "hunter2" not in error.message + error.detail


@pytest.mark.slow
def test_a_host_that_hangs_is_passed_over_and_a_locked_table_gathers_no_queue(store, join):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hosts = f"host=127.0.0.1,127.0.0.1 port={silent.getsockname()[1]},{store.port}"
        db = join(store, postgres_conninfo=f"{store.endpoints} {hosts}")
        assert next_worker(db) == 0
        assert "timed out" in cause_with(db, store.endpoints_at(silent.getsockname()[1]))

    with store.database.connect(autocommit=False) as locker:
        locker.execute("LOCK snowflake_registry")
        assert "time" in cause_with(db, store.endpoints)
        db.server.stop()
        wait_until(lambda: not store.database.sql("SELECT FROM pg_locks WHERE NOT granted"))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["service", "environment"])
def test_a_host_that_hangs_is_passed_over_wherever_it_was_named(store, join, source):
    hosts, rest = "127.0.0.2,127.0.0.1", f"port={store.port} dbname=registry user=fleet"
    with socket.create_server(("127.0.0.2", store.port)):
        db = join(store, postgres_conninfo=rest)
        if source == "service":
            use_service(db, f"host={hosts} {rest}")
        else:
            db.server.postmaster_env["PGHOST"] = hosts
            db.server.restart()
        assert next_worker(db) == 0


@pytest.mark.slow
def test_nothing_is_granted_by_a_standby_or_without_the_synchronous_one(join):
    with PostgresStore(2) as store:
        store.server.sql("ALTER ROLE fleet SET synchronous_commit = off")
        store.server.sql("ALTER ROLE fleet SET client_min_messages = error")
        db = join(store)
        assert workers(db) == {}
        assert "read-only" in cause_with(db, store.standby.conninfo("registry", "fleet"))

        store.standby.stop()
        db.server.configure({CONNINFO: store.endpoints})
        assert NO_STANDBY in cause_of_refusal(db)

        # The record is there by now, but to find it is no grant either.
        [(first,)] = wait_until(lambda: store.server.sql(WAITING_COMMITS))
        assert list(workers(db)) == [0]
        wait_until(lambda: (first,) not in store.server.sql(WAITING_COMMITS))
        assert NO_STANDBY in cause_of_refusal(db)
        store.standby.start()
        wait_until(lambda: status(db).state == "ready")
        assert next_worker(db) == 0


@pytest.mark.slow
def test_a_commit_that_waits_for_a_standby_does_not_outlast_its_client(store, join):
    db = join(store, registry_grace="1h")
    assert next_worker(db) == 0
    granted_until = status(db).registry_until
    store.server.configure({"synchronous_standby_names": "lost"})
    db.server.clock.step(1200)
    wait_until(lambda: NO_STANDBY in (status(db).detail or ""))
    assert status(db).registry_until == granted_until

    # A crash leaves a commit waiting, with the row locked. The next run cancels that one alone.
    with contextlib.closing(psycopg.connect(store.endpoints)) as bystander:
        bystander.pgconn.send_query(
            b"UPDATE snowflake_registry SET key = key WHERE false;" b"CREATE TABLE other ()"
        )
        others = [(bystander.info.backend_pid,)]
        wait_until(lambda: len(store.server.sql(WAITING_COMMITS)) == 2)
        db.server.restart("immediate")
        assert next_worker(db) == 0
        wait_until(lambda: NO_STANDBY in (status(db).detail or ""))
        db.server.stop()
        wait_until(lambda: store.server.sql(WAITING_COMMITS) == others, timeout_seconds=10)
    store.database.sql(
        "SET synchronous_commit = off; SELECT FROM snowflake_registry FOR UPDATE NOWAIT"
    )


@pytest.mark.slow
def test_a_reply_in_large_tls_records_is_read_to_its_end(store, join, in_background):
    """PostgreSQL's own records have 8 kB at most, but a proxy's may have 16."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*Authority().issue("proxy"))

    def serve_one_client(listener):
        with listener.accept()[0] as plain:
            plain.recv(8)  # the request for TLS
            plain.sendall(b"S")
            with context.wrap_socket(plain, server_side=True) as client:
                with socket.create_connection(("127.0.0.1", store.port)) as upstream:
                    while request := client.recv(65536):
                        upstream.sendall(request)
                        reply = b""
                        while not reply.endswith(b"Z\0\0\0\5I"):  # ready for a query
                            if not (more := upstream.recv(65536)):
                                return
                            reply += more
                        client.sendall(reply)

    db = join(store)
    assert workers(db) == {}
    for worker_id in range(11):  # two records, and the second overfills libpq's buffer
        store.overwrite(worker_id, "x" * 2900)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        in_background(serve_one_client, listener)
        through_proxy = store.endpoints_at(listener.getsockname()[1])
        none = scratch_directory() / "none"
        db.server.configure(
            {CONNINFO: f"{through_proxy} sslmode=require sslcert={none} sslrootcert={none}"}
        )
        assert list(workers(db)) == list(range(11))


@pytest.mark.slow
def test_a_name_that_takes_for_ever_to_look_up_is_passed_over(store, join):
    db = join(store, postgres_conninfo=f"{store.endpoints} host=hangs.test,127.0.0.1")
    use_test_resolver(db.server)
    db.server.restart()
    assert next_worker(db) == 0
    cause = cause_with(db, f"{store.endpoints} host=hangs.test")
    assert 'could not look up "hangs.test": timed out' in cause


@pytest.mark.slow
@pytest.mark.parametrize("one_name", [False, True])
def test_an_old_primary_that_still_accepts_connections_is_left(join, one_name):
    with PostgresStore(2) as store:
        db = join(store, registry_grace="1h")
        if one_name:
            give_both_servers_one_name(store, db)
        assert next_worker(db) == 0
        granted_until = status(db).registry_until
        store.standby.promote()  # from now on no commit on the old primary returns
        db.server.clock.step(1200)
        wait_until(lambda: (now := status(db).registry_until) and now > granted_until)

        # This is why we go through the hosts ourselves: libpq would stay with the old primary.
        if not one_name:
            hosts = f"host=127.0.0.1,{store.standby.host} port={store.port},{store.standby.port}"
            with psycopg.connect(
                f"{store.endpoints} {hosts} target_session_attrs=read-write"
            ) as own:
                assert own.info.host == "127.0.0.1"


@pytest.mark.every_version
def test_a_server_that_is_its_own_registry_says_so(server):
    db = server.create_database(worker_id=None)
    server.configure({"snowflake.worker_source": "postgres", CONNINFO: server.conninfo()})
    assert next_worker(db) == 0
    assert "a clone would take it along" in status(db).detail
    server.stop("smart")
    assert "registry protects nothing" in server.log()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pgbouncer"), reason="PgBouncer is not on the PATH")
@pytest.mark.parametrize("mode", ["transaction", "statement"])
def test_the_contract_holds_through_pgbouncer(store, installation, mode):
    folder, port = scratch_directory(), free_port()
    (folder / "users").write_text('"fleet" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\nregistry = host=127.0.0.1 port={store.port}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = trust\n"
        f"auth_file = {folder / 'users'}\npool_mode = {mode}\ndefault_pool_size = 2\n"
    )
    ready = ("pg_isready", "--dbname", store.endpoints_at(port))
    with background("pgbouncer", "--quiet", folder / "pgbouncer.ini"):
        wait_until(lambda: store.server.run(*ready, check=False).returncode == 0)
        check_contract(installation, "postgres", store.endpoints_at(port))
