"""Assertions that many tests share."""

import contextlib
import time
from typing import Callable, Iterator, TypeVar

import psycopg

T = TypeVar("T")


def wait_until(condition: Callable[[], T | None], timeout_seconds: float = 60) -> T:
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout_seconds
    pause_seconds = 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition was still {result!r} after {timeout_seconds} s")
        time.sleep(pause_seconds)
        pause_seconds = min(pause_seconds * 1.3, 0.1)
    return result


class Raised:
    """What `raises_sqlstate` caught. It is filled in when the block ends."""

    message = detail = hint = ""


@contextlib.contextmanager
def raises_sqlstate(sqlstate: str) -> Iterator[Raised]:
    """Assert that the block fails with this SQLSTATE."""
    raised = Raised()
    try:
        yield raised
    except psycopg.Error as error:
        if error.diag.sqlstate != sqlstate:
            raise AssertionError(f"expected {sqlstate}, got {error.diag.sqlstate}") from error
        raised.message = error.diag.message_primary or ""
        raised.detail = error.diag.message_detail or ""
        raised.hint = error.diag.message_hint or ""
    else:
        raise AssertionError(f"expected {sqlstate}, got no error")
