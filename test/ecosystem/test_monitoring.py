"""monitoring/, set up as docs/monitoring.md says, with a real exporter and Prometheus."""

import contextlib
import http.client
import json
import re
import urllib.parse

import pytest
import yaml
from harness import (
    CHECKOUT,
    code_block,
    free_port,
    raises_sqlstate,
    run,
    scratch_directory,
    wait_until,
)
from harness.etcd import Etcd
from harness.process import background, give_to_server_user

PAGE = "docs/monitoring.md"
MONITORING = CHECKOUT / "monitoring"
[GROUP] = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"]
SELECTORS = {
    selector
    for rule in GROUP["rules"]
    for selector in re.findall(r"\b(?:sql_\w+|up)\b(?:\{.*?\})?", rule["expr"])
}
REGISTRY_SELECTORS = {selector for selector in SELECTORS if re.search("registry|etcd", selector)}
# The one change to the files, other than addresses: no test could wait out their intervals.
INTERVAL = "250ms"


class Monitor:
    """Asks the Prometheus that watches a database."""

    def __init__(self, port, exporter):
        self.port, self.exporter = port, exporter

    def _get(self, path):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", f"/api/v1/{path}")
            return json.load(connection.getresponse())["data"]

    def series(self, expression):
        return self._get(f"query?query={urllib.parse.quote(expression)}")["result"]

    def value(self, expression):
        [series] = self.series(expression)
        return float(series["value"][1])

    def has_scraped(self):
        with contextlib.suppress(ConnectionRefusedError, json.JSONDecodeError):
            # Two scrapes, so that a counter has a first value to rise from.
            return self.series('changes(sql_snowflake{col="read_at_seconds"}[1m]) > 0')

    def unexported(self):
        return {selector for selector in SELECTORS if not self.series(selector)}

    def wait_for_alerts(self, *names):
        """Until just these are pending or firing. promtool tests when one becomes the other."""
        seen = {}

        def just_these():
            seen.clear()
            for alert in self._get("alerts")["alerts"]:
                seen[alert["labels"]["alertname"].removeprefix("Snowflake")] = alert["annotations"]
            return set(seen) == set(names)

        with contextlib.suppress(TimeoutError):
            wait_until(just_these)
        assert set(seen) == set(names)
        return seen


def start_exporter(db, directory, port):
    db.sql(code_block(PAGE, "Setting up") + "ALTER ROLE monitor PASSWORD 'secret'")
    (db.server.data_directory / "pg_hba.conf").write_text(
        "local all all trust\nlocal replication all trust\n"
        "host all monitor 127.0.0.1/32 scram-sha-256\n"
    )
    db.server.reload()
    password_file = directory / ".pgpass"
    password_file.write_text("*:*:*:monitor:secret\n")
    password_file.chmod(0o600)
    give_to_server_user(password_file)

    config = yaml.safe_load((MONITORING / "sql-exporter.yml").read_text())
    [job] = config["jobs"]
    [url] = map(urllib.parse.urlsplit, job["connections"])
    url = url._replace(netloc=f"{url.username}@127.0.0.1:{db.server.port}", path=db.name)
    job.update(interval=INTERVAL, connections=[url.geturl()])
    (directory / "exporter.yml").write_text(yaml.safe_dump(config))

    flag = re.fullmatch(r"ARGS=(\S+=127\.0\.0\.1):9237\n", code_block(PAGE, "Setting up", "sh"))[1]
    env = {"CONFIG": str(directory / "exporter.yml"), "HOME": str(directory), "LOGLEVEL": "WARN"}
    return background("prometheus-sql-exporter", f"{flag}:{port}", env=env)


def start_prometheus(directory, port, exporter_port):
    config = yaml.safe_load(code_block(PAGE, "Setting up", "yaml"))
    [job] = config["scrape_configs"]
    job.update(scrape_interval="1s", static_configs=[{"targets": [f"127.0.0.1:{exporter_port}"]}])
    (directory / "prometheus.yml").write_text(yaml.safe_dump(config))
    [rule_file] = config["rule_files"]
    rules = {"groups": [{**GROUP, "interval": INTERVAL}]}
    (directory / rule_file).write_text(yaml.safe_dump(rules))

    return background(
        "prometheus",
        f"--web.listen-address=127.0.0.1:{port}",
        f"--config.file={directory / 'prometheus.yml'}",
        f"--storage.tsdb.path={directory / 'data'}",
        "--log.level=warn",
    )


@pytest.fixture
def watch():
    """Starts the exporter and Prometheus on a database whose server listens on TCP."""
    with contextlib.ExitStack() as stack:

        def start(db):
            directory, port, exporter_port = scratch_directory(), free_port(), free_port()
            exporter = stack.enter_context(start_exporter(db, directory, exporter_port))
            stack.enter_context(start_prometheus(directory, port, exporter_port))
            monitor = Monitor(port, exporter)
            wait_until(monitor.has_scraped)
            return monitor

        yield start


def test_the_rules_pass_their_own_tests():
    run("promtool", "check", "rules", "--lint-fatal", MONITORING / "alerts.yml")
    run("promtool", "test", "rules", MONITORING / "alerts_test.yml")


def test_every_alert_is_seen_to_fire_and_is_in_the_manual():
    severities = {rule["alert"]: rule["labels"]["severity"] for rule in GROUP["rules"]}
    tests = yaml.safe_load((MONITORING / "alerts_test.yml").read_text())["tests"]
    checks = [check for test in tests for check in test.get("alert_rule_test", [])]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == set(severities)
    table = re.findall(r"^\| `(Snowflake\w+)` \| (\w+) ", (CHECKOUT / PAGE).read_text(), re.M)
    assert dict(table) == severities


def test_a_healthy_server_and_then_its_clock_goes_wrong(new_server, watch):
    server = new_server(tcp=True)
    shop = server.create_database("shop", worker_id=42)
    shop.sql("SELECT snowflake_nextvals(1000)")
    monitor = watch(shop)

    monitor.wait_for_alerts()
    assert monitor.unexported() == REGISTRY_SELECTORS
    assert monitor.value("max(sql_exporter_last_scrape_failed)") == 0
    assert monitor.value('sql_snowflake_state{state="ready"}') == 1
    assert monitor.value('sql_snowflake_info{worker_id="42", worker_source="setting"}') == 1
    assert monitor.value('sql_snowflake{col="ids_issued_total"}') == 1000
    assert monitor.value('sql_snowflake{col="persists_total"}') > 0
    assert monitor.value('sql_snowflake{col="persist_seconds_total"}') > 0
    wait_until(lambda: monitor.series(code_block(PAGE, "Metrics", "promql")))
    columns = {series["metric"]["col"] for series in monitor.series("sql_snowflake")}
    [row] = re.findall(r"^\| `sql_snowflake` \|(.*)", (CHECKOUT / PAGE).read_text(), re.M)
    assert columns == set(re.findall(r"`(\w+)`", row))

    server.clock.set(3600)
    shop.sql("SELECT snowflake_nextval()")
    monitor.wait_for_alerts("ClockLeapt")

    server.clock.set(0)
    with raises_sqlstate("SF001"):
        shop.sql("SELECT snowflake_nextval()")
    alerts = monitor.wait_for_alerts("ClockLeapt", "Refusing", "ClockBehind", "CallsRefused")
    assert alerts["Refusing"]["summary"] == f"shop on 127.0.0.1:{server.port} refuses to issue IDs"
    assert monitor.unexported() == REGISTRY_SELECTORS
    assert 3300 < monitor.value('sql_snowflake{col="clock_behind_seconds"}') <= 3600

    server.configure({"snowflake.on_clock_rollback": "continue"})
    shop.sql("SELECT snowflake_nextval()")
    monitor.wait_for_alerts("ClockLeapt", "ClockBehind", "CallsRefused")


def test_a_server_that_is_set_up_badly_and_then_is_gone(new_server, watch):
    server = new_server(tcp=True)
    shop = server.create_database(worker_id=None)
    monitor = watch(shop)
    monitor.wait_for_alerts("Unconfigured")
    assert monitor.unexported() == REGISTRY_SELECTORS

    # 36 bits of milliseconds last a little over two years.
    layout = f"epoch={server.clock.now_ms() - 86_400_000} timestamp_bits=36"
    server.configure({"snowflake.worker_id": 1, "snowflake.layout": layout})
    assert "ends in 2.2 years" in str(monitor.wait_for_alerts("LayoutEnding"))

    server.configure({"snowflake.layout": "default"})
    monitor.wait_for_alerts()

    with shop.connect() as connection, connection.transaction():
        connection.execute("LOCK snowflake_state")
        monitor.wait_for_alerts("Waiting")

    server.stop()
    (server.data_directory / "standby.signal").touch()
    server.start()
    wait_until(lambda: monitor.value('sql_snowflake_state{state="standby"}'))
    monitor.wait_for_alerts()

    server.stop()
    monitor.wait_for_alerts("StatusUnreadable")
    # This is why that alert is needed.
    assert monitor.value('sql_snowflake_state{state="standby"}') == 1

    monitor.exporter.kill()
    monitor.wait_for_alerts("ScrapeMissing")


def test_a_server_whose_registry_goes_away_and_comes_back(new_server, watch):
    with Etcd() as etcd:
        server = new_server({**etcd.settings, "snowflake.registry_grace": "8s"}, tcp=True)
        shop = server.create_database(worker_id=None)
        monitor = watch(shop)
        assert monitor.value('sql_snowflake_state{state="ready"}') == 1
        monitor.wait_for_alerts()

        shop.sql("SELECT snowflake_nextval()")
        wait_until(lambda: not monitor.unexported())
        assert monitor.value('sql_snowflake_registry{col="grace_seconds"}') == 8
        wait_until(lambda: monitor.value('sql_snowflake_registry{col="grant_left_seconds"}') > 6)
        monitor.wait_for_alerts()

        etcd.kill()
        monitor.wait_for_alerts("RegistryGrantLow", "Refusing")
        assert not monitor.unexported()

        etcd.start()
        monitor.wait_for_alerts()
