"""make demo: run the README's example on a throwaway server, then set its clock back."""

import sys

from harness import Database, Server, code_blocks

SET_UP, MAIN_JOB = code_blocks("README.md")[:2]
ONE_MORE = "INSERT INTO orders (item) VALUES ('one more') RETURNING id;"


def say(text: str) -> None:
    print(f"\n-- {text}", flush=True)


def show(shop: Database, user: str, script: str, error: str | None = None) -> None:
    """Print a psql session. The demo fails unless the session ends as it should."""
    flags = ("--no-psqlrc", "--echo-all", "--set=ON_ERROR_STOP=1", f"--username={user}")
    session = shop.run("psql", *flags, input=script, check=False)
    print(session.stdout + session.stderr, end="", flush=True)
    if error is None and session.returncode != 0:
        sys.exit("The demo failed.")
    if error is not None and error not in session.stderr:
        sys.exit("The demo failed: that should have been refused.")


def main() -> None:
    say("Building the extension, and starting a private PostgreSQL.")
    with Server().init().start() as server:
        server.sql("CREATE ROLE shopkeeper LOGIN")
        shop = server.create_database("shop", owner="shopkeeper", worker_id=None, extension=False)

        say("Once, a superuser gives this server a worker id.")
        show(shop, "postgres", SET_UP)
        say("The database's owner does the rest.")
        show(shop, "shopkeeper", MAIN_JOB)

        say("The server restarts with its clock an hour behind. It refuses to risk a repeat.")
        server.stop()
        server.clock.set(-3600)
        server.start()
        show(shop, "shopkeeper", ONE_MORE, error="clock")

        say("The clock is corrected, and service returns by itself.")
        server.clock.set(0)
        show(shop, "shopkeeper", ONE_MORE)
    say('The server is gone. For a prompt on another, run "make psql".')


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
