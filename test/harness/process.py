"""Running programs, as the caller or as the user who owns the servers."""

import contextlib
import os
import pwd
import shlex
import socket
import subprocess
from pathlib import Path
from typing import Any, Iterator, Mapping

CHECKOUT = Path(__file__).resolve().parents[2]

Argument = str | int | Path


class CommandFailed(Exception):
    """A program ended with a status other than zero. The message holds its output."""


def server_user() -> dict[str, Any]:
    """Popen's arguments for becoming the servers' owner: PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def give_to_server_user(path: Path) -> None:
    """Hand over a file, or a folder and all that it holds."""
    if user := server_user():
        for each in [path, *path.rglob("*")]:
            os.chown(each, user["user"], user["group"], follow_symlinks=False)


def forget_callers_environment() -> None:
    """Drop the variables that would point libpq at another server, or steer a nested make."""
    for name in list(os.environ):
        if name.startswith("PG") and name != "PG_CONFIG":
            del os.environ[name]
    for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "DESTDIR"):
        os.environ.pop(name, None)


def run(
    *command: Argument,
    env: Mapping[str, str] | None = None,
    check: bool = True,
    **options: Any,
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end, and capture its output. `env` adds to the environment."""
    words = [str(word) for word in command]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("capture_output", True)
    result = subprocess.run(words, env={**os.environ, **(env or {})}, text=True, **options)
    if check and result.returncode != 0:
        raise CommandFailed(
            f"{shlex.join(words)} ended with status {result.returncode}\n"
            f"{result.stdout or ''}{result.stderr or ''}"
        )
    return result


@contextlib.contextmanager
def background(
    *command: Argument, env: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a daemon as the servers' user, until the block ends or the tests are killed.

    It gets none of the caller's environment, so no proxy or setting of theirs can steer it.
    """
    words = ["setpriv", "--pdeathsig=KILL", *map(str, command)]
    env = {"PATH": os.environ["PATH"], **(env or {})}
    with subprocess.Popen(words, env=env, stdin=subprocess.DEVNULL, **server_user()) as process:
        try:
            yield process
        finally:
            process.kill()


def make(*arguments: Argument, **options: Any) -> subprocess.CompletedProcess[str]:
    """Run make on all the processors that we may use."""
    return run("make", f"--jobs={len(os.sched_getaffinity(0))}", *arguments, **options)


def free_port() -> int:
    """A TCP port on the loopback interface that nothing uses just now."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
