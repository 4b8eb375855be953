"""The plain SQL edition, installed as on a managed service: by a role that is no superuser."""

import re

from .database import Database
from .process import CHECKOUT
from .server import Server

FILE = CHECKOUT / "src/plain/snowflake.sql"

# The most that the manuals of managed services give their first role, less replication.
OWNER = "admin"
CREATE_OWNER = f"CREATE ROLE {OWNER} LOGIN CREATEDB CREATEROLE"


def script(**layout: int | str) -> str:
    """The file, with other values at its top: `script(preset="js53", epoch_ms=0)`."""
    text = FILE.read_text()
    for name, value in layout.items():
        text, count = re.subn(rf"(?m)^(    {name} +\w+ +:= )[^;]*", rf"\g<1>{value!r}", text, 1)
        assert count == 1, f"the file has no value {name}"
    return text


def empty_database(server: Server, name: str | None = None) -> Database:
    """A database of OWNER, with neither the edition nor the extension."""
    if not server.value("SELECT to_regrole(%s)", [OWNER]):
        server.sql(CREATE_OWNER)
    return server.create_database(name, worker_id=None, extension=False, owner=OWNER)


def install(
    database: Database, worker_id: int | None = 42, user: str = OWNER, **layout: int | str
) -> Database:
    database.sql(script(**layout).encode(), user=user)
    if worker_id is not None:
        database.sql("SELECT snowflake_set_worker_id(%s)", [worker_id], user=user)
    return database


def create_database(
    server: Server, name: str | None = None, worker_id: int | None = 42, **layout: int | str
) -> Database:
    """A new database in which OWNER has installed the edition."""
    return install(empty_database(server, name), worker_id, OWNER, **layout)
