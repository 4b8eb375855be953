"""Questions that tests of the registry ask of a database."""

import contextlib
import re
from typing import Any

import psycopg
from psycopg.rows import namedtuple_row

from .checks import wait_until
from .database import Database, Row

NEXT_WORKER = "SELECT (snowflake_decode(snowflake_nextval())).worker_id"


def _patiently(db: Database, query: str) -> int:
    """On a busy machine, a healthy etcd or a new worker can take longer than a call waits."""

    def answer() -> list[Row] | None:
        try:
            return db.sql(query)
        except psycopg.Error as error:
            if re.search("No answer came|timed out", error.diag.message_detail or ""):
                return None
            raise

    return int(wait_until(answer)[0][0])


def next_id(db: Database) -> int:
    return _patiently(db, "SELECT snowflake_nextval()")


def next_worker(db: Database) -> int:
    """Issue an ID, and return its worker id."""
    return _patiently(db, NEXT_WORKER)


def _named_rows(db: Database, query: str) -> list[Any]:
    with db.connect(row_factory=namedtuple_row) as connection:
        return connection.execute(query).fetchall()


def status(db: Database) -> Any:
    return _named_rows(db, "SELECT * FROM snowflake_status")[0]


def workers(db: Database) -> dict[int, Any]:
    return {row.worker_id: row for row in _named_rows(db, "SELECT * FROM snowflake_workers")}


def try_briefly(db: Database) -> int | None:
    """The next ID's worker id, without sitting out the 5 s after which a call is refused."""
    with contextlib.suppress(psycopg.errors.QueryCanceled):
        return int(db.value(f"SET statement_timeout = 300; {NEXT_WORKER}"))
    return None


def cause_of_refusal(db: Database) -> str:
    """Ask for IDs, of which none may come, until snowflake_status says why."""

    def cause() -> str | None:
        assert try_briefly(db) is None
        row = status(db)
        return row.detail if row.state == "refusing" else None

    detail = wait_until(cause)
    assert detail.startswith("SF003"), detail
    return detail
