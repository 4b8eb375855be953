"""The fixtures that several tests of outside programs share."""

import shutil
from pathlib import Path

import pytest
from harness import run
from harness.cache import cached, digest


@pytest.fixture(scope="session")
def node_modules():
    manifests = Path(__file__).with_name("node")

    def install(directory):
        shutil.copytree(manifests, directory)
        run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=directory)

    name = f"node-{digest((manifests / 'package-lock.json').read_text())}"
    return cached(name, install) / "node_modules"
