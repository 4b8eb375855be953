"""The first example of each library's page runs as it is printed."""

import re

from harness import code_block, run
from harness.ledger import time_ms, worker_of
from programs import NO_STORES, installed_env


def run_example(page, language, folder, edit=lambda commands: commands):
    (folder / f"example.{language}").write_text(code_block(page, "An example", language))
    commands = edit(code_block(page, "An example", "sh"))
    return run("sh", "-ec", commands, cwd=folder, env=installed_env(*NO_STORES)).stdout


def test_cpp_which_needs_no_libcurl(tmp_path):
    output = run_example("docs/library.md", "cpp", tmp_path)
    id, unix_ms = map(int, re.fullmatch(r"(\d+) .* worker 42 at Unix ms (\d+)\n", output).groups())
    assert (worker_of(id), time_ms(id)) == (42, unix_ms)
    assert int(run(tmp_path / "example", cwd=tmp_path).stdout.split()[0]) > id
    flags = run("pkg-config", "--libs", "snowflake", env=installed_env(*NO_STORES)).stdout
    assert "curl" not in flags


def test_c(tmp_path):
    def strictly(commands):
        return commands.replace("cc ", "cc -std=c99 -pedantic -Wall -Wextra -Werror ")

    assert worker_of(int(run_example("docs/c-library.md", "c", tmp_path, strictly))) == 42
