"""The registry's three stores behind one interface, and a relay that can come between."""

import contextlib
import select
import socket
import socketserver
import threading
from typing import Callable

from .checks import wait_until
from .database import Database
from .etcd import PREFIX, Etcd
from .server import Server
from .zookeeper import ZooKeeper


class PostgresStore:
    """A server without the extension, on which a plain role owns the database `registry`.

    With a `size` above 1 it has a synchronous standby, which the connection string names first.
    """

    name = "postgres"
    address_setting = "snowflake.postgres_conninfo"

    def __init__(self, size: int = 1, *, fsync: bool = False) -> None:
        self.server = Server({"fsync": fsync}, tcp=True, real_clock=True)
        self.database = Database(self.server, "registry")
        self.port = self.server.port
        self.standby: Server | None = None
        self._size = size

    def __enter__(self) -> "PostgresStore":
        self.server.init().start().sql("CREATE ROLE fleet LOGIN")
        self.server.sql("CREATE DATABASE registry OWNER fleet")
        self.endpoints = self.endpoints_at(self.port)
        if self._size > 1:
            self.standby = self.server.standby()
            self.server.configure({"synchronous_standby_names": "standby"})
            self.endpoints = f"{self.endpoints} host={self.standby.host},127.0.0.1"
            self.endpoints += f" port={self.standby.port},{self.port}"
        self.settings: dict[str, object] = {
            "snowflake.worker_source": self.name,
            self.address_setting: self.endpoints,
        }
        return self

    def __exit__(self, *exception: object) -> None:
        self.server.destroy()

    def start(self) -> None:
        self.server.start()

    def kill(self) -> None:
        self.server.stop("immediate")

    def endpoints_at(self, port: int) -> str:
        return f"host=127.0.0.1 port={port} dbname=registry user=fleet"

    def lose_leader(self) -> None:
        assert self.standby is not None
        self.kill()
        self.standby.promote()

    def overwrite(self, worker_id: int, text: str) -> None:
        """The table must have been made."""
        self.database.sql(
            "INSERT INTO snowflake_registry VALUES (%s, %s)"
            " ON CONFLICT (key) DO UPDATE SET record = excluded.record",
            [f"{PREFIX}{worker_id}", text],
        )


Store = Etcd | ZooKeeper | PostgresStore
STORES: dict[str, Callable[..., Store]] = {
    "etcd": Etcd,
    "zookeeper": ZooKeeper,
    "postgres": PostgresStore,
}


class Relay:
    """Passes bytes between its clients and a store's first member. Use it in a `with`.

    While `cut` is set it closes every connection. `loses(request)` says whether to close one
    instead of passing on the reply to those bytes, and `swallows(request)` whether to drop them.
    """

    def __init__(self, store: Store) -> None:
        self.cut = False
        self.loses: Callable[[bytes], bool] = lambda _request: False
        self.swallows: Callable[[bytes], bool] = lambda _request: False
        self._connections: set[socket.socket] = set()
        relay = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                with contextlib.suppress(OSError):
                    with socket.create_connection(("127.0.0.1", store.port)) as upstream:
                        relay._pass_bytes(self.request, upstream)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        endpoints = store.endpoints_at(self._server.server_address[1])
        self.settings: dict[str, object] = {**store.settings, store.address_setting: endpoints}

    def __enter__(self) -> "Relay":
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.cut = True
        self._server.shutdown()
        self._server.server_close()

    def cut_off(self) -> None:
        """On return nothing passes any more."""
        self.cut = True
        wait_until(lambda: not self._connections)

    def _pass_bytes(self, client: socket.socket, upstream: socket.socket) -> None:
        self._connections.add(client)
        doomed = False
        try:
            while not self.cut:
                for source in select.select([client, upstream], [], [], 0.05)[0]:
                    data = source.recv(65536)
                    if not data or (doomed and source is upstream):
                        return
                    doomed = doomed or (source is client and self.loses(data))
                    if source is upstream:
                        client.sendall(data)
                    elif not self.swallows(data):
                        upstream.sendall(data)
        finally:
            self._connections.discard(client)
