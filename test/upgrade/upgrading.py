"""What the tests of the upgrade share."""

import json

from harness import CHECKOUT

NEW_VERSION = json.loads((CHECKOUT / "META.json").read_text())["version"]
UPDATE = "ALTER EXTENSION snowflake UPDATE"


def version_of(database):
    return database.value("SELECT extversion FROM pg_extension WHERE extname = 'snowflake'")


def update(database, user="postgres"):
    database.sql(UPDATE, user=user)
    assert version_of(database) == NEW_VERSION


def restart_with(installation, server, mode="fast"):
    """The same data directory, under another version of the library."""
    server.stop(mode)
    server.installation = installation
    server.start()
