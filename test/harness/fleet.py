"""Questions that tests ask of a database about its worker id and its state."""

import contextlib
import re
from typing import Any

import psycopg

from .checks import raises_sqlstate, wait_until
from .database import Database, Row

NEXT_WORKER = "SELECT (snowflake_decode(snowflake_nextval())).worker_id"


def _patiently(db: Database, query: str) -> int:
    """On a busy machine, a healthy store or a new worker can take longer than a call waits."""

    def answer() -> list[Row] | None:
        try:
            return db.sql(query)
        except psycopg.Error as error:
            if re.search(
                "No answer came|timed out|could not connect to 127", error.diag.message_detail or ""
            ):
                return None
            raise

    return int(wait_until(answer)[0][0])


def next_id(db: Database) -> int:
    return _patiently(db, "SELECT snowflake_nextval()")


def next_worker(db: Database) -> int:
    """Issue an ID, and return its worker id."""
    return _patiently(db, NEXT_WORKER)


def status(db: Database, user: str = "postgres") -> Any:
    [row] = db.named_rows("SELECT * FROM snowflake_status", user)
    return row


def workers(db: Database) -> dict[int, Any]:
    return {row.worker_id: row for row in db.named_rows("SELECT * FROM snowflake_workers")}


def cause_in_view(db: Database) -> str:
    """Why snowflake_workers cannot read the registry, as it must not be able to."""
    with raises_sqlstate("58000") as error:
        workers(db)
    return error.detail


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
