"""`python3 -m harness COMMAND...` runs a command against a throwaway server."""

import argparse
import signal
import sys

from . import plain
from .server import Server


def main() -> int:
    parser = argparse.ArgumentParser(prog="harness", description=__doc__)
    parser.add_argument("--stock", action="store_true", help="make no database and no setting")
    parser.add_argument("--plain", action="store_true", help="use the plain SQL edition")
    parser.add_argument("--extension", action="append", default=[], help="create this one too")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()

    with Server().init().start() as server:
        env = {}
        if not arguments.stock:
            if arguments.plain:
                database = plain.create_database(server, "shop", worker_id=42)
                env["PGUSER"] = plain.OWNER
            else:
                database = server.create_database("shop", worker_id=42)
            for extension in arguments.extension:
                database.sql(f'CREATE EXTENSION "{extension}"')
            env["PGDATABASE"] = database.name
        # Ctrl-C is the command's business: psql, for one, only cancels its query.
        signal.signal(signal.SIGINT, lambda *_: None)
        return server.run(
            *arguments.command, env=env, cwd=".", stdin=None, capture_output=False, check=False
        ).returncode


if __name__ == "__main__":
    sys.exit(main())
