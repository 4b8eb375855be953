"""Private, throwaway PostgreSQL servers that have this checkout's extension installed."""

import os

from .checks import raises_sqlstate, wait_until
from .clock import Clock
from .database import Database
from .etcd import Etcd
from .installation import Installation, default_installation
from .pages import code_block, code_blocks, settings_script
from .process import CHECKOUT, CommandFailed, forget_callers_environment, free_port, make, run
from .scratch import scratch_directory
from .server import Server

__all__ = [
    "CHECKOUT",
    "Clock",
    "CommandFailed",
    "Database",
    "Etcd",
    "Installation",
    "Server",
    "code_block",
    "code_blocks",
    "default_installation",
    "free_port",
    "make",
    "raises_sqlstate",
    "run",
    "scratch_directory",
    "settings_script",
    "wait_until",
]

forget_callers_environment()
# The servers may run as another user, who must be able to read what we install.
os.umask(0o022)
