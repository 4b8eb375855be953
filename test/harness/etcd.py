"""A private etcd cluster on the loopback interface, and a proxy that spoils its replies."""

import base64
import http.client
import http.server
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path
from typing import Any, Callable, Sequence

from .checks import wait_until
from .process import Argument, give_to_server_user, run
from .scratch import scratch_directory

PREFIX = "/idgen/workers/"


def hold_port() -> socket.socket:
    """A port that refuses connections, and that no other test gets. etcd can still listen on it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class Authority:
    """A certificate authority of its own, whose certificate is `ca_file`."""

    def __init__(self) -> None:
        self.directory = scratch_directory()
        self.ca_file, self._key_file = self._make("ca", "/CN=Test CA")

    def issue(self, name: str, field: str = "O") -> tuple[Path, Path]:
        """A certificate and its key. The name goes into that field of the subject."""
        return self._make(
            name,
            f"/{field}={name}",
            *("-CA", self.ca_file, "-CAkey", self._key_file),
            *("-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"),
        )

    def _make(self, name: str, subject: str, *options: Argument) -> tuple[Path, Path]:
        certificate, key = self.directory / f"{name}.crt", self.directory / f"{name}.key"
        kind = ("-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")
        run(
            "openssl", "req", *kind, "-subj", subject, "-out", certificate, "-keyout", key, *options
        )
        give_to_server_user(key)
        return certificate, key


class Member:
    """One process of a cluster. Its first port is for clients."""

    def __init__(self, name: str, scheme: str, port_count: int = 2) -> None:
        self.name = name
        self._ports = [hold_port() for _ in range(port_count)]
        self.ports: list[int] = [port.getsockname()[1] for port in self._ports]
        self.url = f"{scheme}://127.0.0.1:{self.ports[0]}"
        self.peer_url = f"http://127.0.0.1:{self.ports[1]}"
        self.directory = scratch_directory()
        self.command: list[Argument] = []
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Start, without waiting. The kernel ends it if the tests are killed."""
        with open(self.directory / "log", "ab") as log:
            command = ["setpriv", "--pdeathsig=KILL", *map(str, self.command)]
            # Neither a proxy nor any ETCD_ variable of the caller's may steer it.
            env = {"PATH": os.environ["PATH"]}
            self._process = subprocess.Popen(command, stdout=log, stderr=log, env=env)

    def freeze(self) -> None:
        """From now on it accepts connections and never answers."""
        assert self._process is not None
        self._process.send_signal(signal.SIGSTOP)

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def destroy(self) -> None:
        self.kill()
        for port in self._ports:
            port.close()
        shutil.rmtree(self.directory, ignore_errors=True)


class Etcd:
    """Use as `with Etcd() as etcd`, and give `etcd.settings` to a Server.

    With `tls`, it demands a client certificate. Only with `fsync` does it wait for the disk, as a
    benchmark's should. etcd and etcdctl come from the PATH.
    """

    name = "etcd"
    address_setting = "snowflake.etcd_endpoints"

    def __init__(
        self,
        size: int = 1,
        *,
        tls: bool = False,
        fsync: bool = False,
        flags: Sequence[str] = (),
    ) -> None:
        self.members = [Member(f"m{n}", "https" if tls else "http") for n in range(size)]
        self.port = self.members[0].ports[0]
        self.endpoints = ",".join(member.url for member in self.members)
        self.settings: dict[str, object] = {
            "snowflake.worker_source": "etcd",
            "snowflake.etcd_endpoints": self.endpoints,
        }
        self._ctl_flags: list[str] = []
        all_flags = [*flags, *(self._set_up_tls() if tls else [])]
        if not fsync:
            all_flags.append("--unsafe-no-fsync")
        if size == 1:  # it cannot lose an election, so need not wait long for one
            all_flags += ["--heartbeat-interval=40", "--election-timeout=200"]
        peers = ",".join(f"{member.name}={member.peer_url}" for member in self.members)
        for member in self.members:
            member.command = self._command(member, f"--initial-cluster={peers}", *all_flags)

    @staticmethod
    def _command(member: Member, *flags: str) -> list[Argument]:
        return [
            "etcd",
            *(f"--name={member.name}", f"--data-dir={member.directory / 'data'}"),
            *(f"--listen-client-urls={member.url}", f"--advertise-client-urls={member.url}"),
            f"--listen-peer-urls={member.peer_url}",
            f"--initial-advertise-peer-urls={member.peer_url}",
            *("--bcrypt-cost=4", *flags),
        ]

    def __enter__(self) -> "Etcd":
        return self.start()

    def __exit__(self, *exception: object) -> None:
        for member in self.members:
            member.destroy()

    def _set_up_tls(self) -> list[str]:
        self.authority = Authority()
        ca_file = self.authority.ca_file
        cert_file, key_file = self.authority.issue("client")
        self.settings["snowflake.etcd_ca_file"] = ca_file
        self.settings["snowflake.etcd_cert_file"] = cert_file
        self.settings["snowflake.etcd_key_file"] = key_file
        self._ctl_flags += [f"--cacert={ca_file}", f"--cert={cert_file}", f"--key={key_file}"]
        cert_file, key_file = self.authority.issue("etcd")
        trust = ["--client-cert-auth", f"--trusted-ca-file={ca_file}"]
        return [f"--cert-file={cert_file}", f"--key-file={key_file}", *trust]

    def start(self) -> "Etcd":
        """Start every member, and wait until the cluster answers."""
        for member in self.members:
            member.start()
        probe = ("get", "x", "--dial-timeout=300ms", "--command-timeout=1s")
        wait_until(lambda: self.ctl(*probe, check=False).returncode == 0)
        return self

    def kill(self) -> None:
        for member in self.members:
            member.kill()

    def add_learner(self) -> Member:
        """Start a member that has no vote, without waiting for it. It is not among `endpoints`."""
        learner = Member("learner", "http")
        self.members.append(learner)
        self.ctl("member", "add", learner.name, "--learner", f"--peer-urls={learner.peer_url}")
        peers = ",".join(f"{member.name}={member.peer_url}" for member in self.members)
        joining = (f"--initial-cluster={peers}", "--initial-cluster-state=existing")
        learner.command = self._command(learner, *joining, "--unsafe-no-fsync")
        learner.start()
        return learner

    def ctl(self, *arguments: Argument, **options: Any) -> subprocess.CompletedProcess[str]:
        """Run etcdctl, as etcd's root once there is one."""
        flags = [f"--endpoints={self.endpoints}", *self._ctl_flags]
        return run("etcdctl", *flags, *arguments, **options)

    def keys(self, prefix: str = PREFIX) -> dict[str, str]:
        """The values under a prefix, by the rest of their keys."""
        reply = json.loads(self.ctl("get", "--prefix", prefix, "--write-out=json").stdout)

        def text(entry: dict[str, str], field: str) -> str:
            return base64.b64decode(entry.get(field, "")).decode(errors="replace")

        return {text(kv, "key")[len(prefix) :]: text(kv, "value") for kv in reply.get("kvs", [])}

    def leader(self) -> Member:
        def find() -> Member | None:
            for report in json.loads(self.ctl("endpoint", "status", "--write-out=json").stdout):
                if report["Status"]["header"]["member_id"] == report["Status"].get("leader"):
                    return next(m for m in self.members if m.url == report["Endpoint"])
            return None

        return wait_until(find)

    def lose_leader(self) -> None:
        self.leader().kill()

    def endpoints_at(self, port: int) -> str:
        return f"http://127.0.0.1:{port}"

    def overwrite(self, worker_id: int, text: str) -> None:
        self.ctl("put", f"{PREFIX}{worker_id}", text)

    def require_password(self, user: str, password: str) -> Path:
        """Switch authentication on, with a user who may use only PREFIX. Returns its file."""
        self.ctl("user", "add", "root:root")
        self.ctl("user", "grant-role", "root", "root")
        self.ctl("role", "add", user)
        self.ctl("role", "grant-permission", user, "--prefix", "readwrite", PREFIX)
        self.ctl("user", "add", f"{user}:{password}")
        self.ctl("user", "grant-role", user, user)
        self.ctl("auth", "enable")
        self._ctl_flags.append("--user=root:root")

        password_file = scratch_directory() / "password"
        password_file.write_text(f"{password}\n")
        self.settings["snowflake.etcd_user"] = user
        self.settings["snowflake.etcd_password_file"] = password_file
        return password_file


Reply = tuple[int, bytes]


class Proxy:
    """Passes requests to an etcd without TLS. Use as `with Proxy(etcd) as proxy`.

    Once etcd has answered, `spoil(path, request, reply)` chooses the status and the body that the
    client gets. For None, the connection is closed instead.
    """

    def __init__(self, etcd: Etcd) -> None:
        self.spoil: Callable[[str, bytes, Reply], Reply | None] = lambda _path, _body, reply: reply
        self.paths: list[str] = []
        proxy = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                request = self.rfile.read(int(self.headers["Content-Length"]))
                proxy.paths.append(self.path)
                upstream = http.client.HTTPConnection(etcd.members[0].url.removeprefix("http://"))
                upstream.request("POST", self.path, request, dict(self.headers))
                answer = upstream.getresponse()
                reply = proxy.spoil(self.path, request, (answer.status, answer.read()))
                upstream.close()
                if reply is not None:
                    self.send_response(reply[0])
                    self.send_header("Content-Length", str(len(reply[1])))
                    self.end_headers()
                    self.wfile.write(reply[1])

            def log_message(self, format: str, *arguments: object) -> None:
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> "Proxy":
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()
