"""The registry's tests again, against the latest etcd that conda-forge has."""

import os
import sys

import pytest
from harness import CHECKOUT, run
from harness.conda import conda_environment

pytestmark = pytest.mark.timeout(900)


def test_the_registry_on_another_etcd():
    bindir = conda_environment("etcd", "etcd>=3.4") / "bin"
    assert (bindir / "etcd").exists()
    files = [f"test/registry/test_{name}.py" for name in ("etcd_client", "fleet", "store_contract")]
    env = {"PATH": f"{bindir}:{os.environ['PATH']}"}
    run(
        sys.executable,
        "-m",
        "pytest",
        *files,
        "-k",
        "etcd and not twenty",
        "--numprocesses=4",
        env=env,
        cwd=CHECKOUT,
    )
