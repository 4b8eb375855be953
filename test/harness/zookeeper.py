"""A private ZooKeeper ensemble on the loopback interface, from Debian's package."""

import contextlib
import socket
from typing import Any, Iterator

from kazoo.client import KazooClient  # type: ignore[import]

from .checks import wait_until
from .etcd import PREFIX, Member
from .scratch import scratch_directory

# These make a short-lived Java program start in half the time.
JAVA = ("java", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
MAIN = ("-cp", "/usr/share/java/zookeeper.jar", "org.apache.zookeeper.server.quorum.QuorumPeerMain")


def mode_of(member: Member) -> str | None:
    """Whether it is the leader, a follower or standalone. None while it serves no one."""
    with contextlib.suppress(OSError):
        with socket.create_connection(("127.0.0.1", member.ports[0]), timeout=2) as connection:
            connection.sendall(b"srvr")
            for line in connection.makefile():
                if line.startswith("Mode: "):
                    return line.split()[1]
    return None


class ZooKeeper:
    """Use as `with ZooKeeper() as zookeeper`, and give `zookeeper.settings` to a Server."""

    name = "zookeeper"
    address_setting = "snowflake.zookeeper_hosts"

    def __init__(self, size: int = 1, *, fsync: bool = False) -> None:
        self.members = [Member(str(n + 1), "tcp", port_count=3) for n in range(size)]
        self.port = self.members[0].ports[0]
        self.endpoints = ",".join(self.endpoints_at(member.ports[0]) for member in self.members)
        self.settings: dict[str, object] = {
            "snowflake.worker_source": self.name,
            self.address_setting: self.endpoints,
        }
        peers = [f"server.{m.name}=127.0.0.1:{m.ports[1]}:{m.ports[2]}" for m in self.members]
        for member in self.members:
            lines = [
                *("tickTime=500", "initLimit=40", "syncLimit=10", "maxSessionTimeout=600000"),
                *("admin.enableServer=false", "maxClientCnxns=0", "preAllocSize=64"),
                *("clientPortAddress=127.0.0.1", f"clientPort={member.ports[0]}"),
                *(f"dataDir={member.directory}", f"forceSync={'yes' if fsync else 'no'}"),
                *(peers if size > 1 else []),
            ]
            (member.directory / "myid").write_text(member.name)
            (member.directory / "zoo.cfg").write_text("\n".join(lines))
            member.command = [*JAVA, *MAIN, member.directory / "zoo.cfg"]

    def __enter__(self) -> "ZooKeeper":
        return self.start()

    def __exit__(self, *exception: object) -> None:
        for member in self.members:
            member.destroy()

    def start(self) -> "ZooKeeper":
        for member in self.members:
            member.start()
        wait_until(lambda: all(map(mode_of, self.members)), timeout_seconds=120)
        return self

    def kill(self) -> None:
        for member in self.members:
            member.kill()

    def endpoints_at(self, port: int) -> str:
        return f"127.0.0.1:{port}"

    def lose_leader(self) -> None:
        next(member for member in self.members if mode_of(member) == "leader").kill()

    @contextlib.contextmanager
    def client(self) -> Iterator[Any]:
        """Kazoo, with no password."""
        client = KazooClient(self.endpoints)
        client.start(timeout=60)
        try:
            yield client
        finally:
            client.stop()
            client.close()

    def overwrite(self, worker_id: int, text: str) -> None:
        with self.client() as client:
            client.ensure_path(f"{PREFIX}{worker_id}")
            client.set(f"{PREFIX}{worker_id}", text.encode())

    def use_password(self, user: str, password: str) -> None:
        self.password_file = scratch_directory() / "password"
        self.password_file.write_text(f"{password}\n")
        self.settings["snowflake.zookeeper_user"] = user
        self.settings["snowflake.zookeeper_password_file"] = self.password_file
