"""Checks that includes point one way: a folder of src uses only itself and those before it."""

import re
import sys
from pathlib import Path
from typing import Iterator

SOURCE = Path(__file__).resolve().parents[1] / "src"

CORE = ("core/support", "core/layout", "core/generator", "core/registry")
SERVER = (
    "pg/base",
    "pg/state",
    "pg/registry",
    "pg/issue",
    "pg/functions",
    "pg/planner",
    "pg/upgrade",
    "adopt/trace",
    "adopt/sequences",
    "adopt/plan",
    "adopt/online",
    ".",
)

# Each product's folders, in order. The products share the core, and know nothing of each other.
PRODUCTS = (
    (*CORE, "stores", *SERVER),
    (*CORE, "stores", "lib", "c"),
    (*CORE, "cli"),
)


def folder_of(path: Path) -> str | None:
    """The innermost listed folder. A new folder must be given its place."""
    listed = {folder for product in PRODUCTS for folder in product}
    for parent in map(str, path.parents):
        if parent in listed and (parent != "." or path.parent == Path(".")):
            return parent
    return None


def may_include(user: str, used: str | None) -> bool:
    return any(user in each and used in each[: each.index(user) + 1] for each in PRODUCTS)


def faults_in(path: Path) -> Iterator[str]:
    folder = folder_of(path)
    if folder is None:
        yield f"src/{path}: its folder has no place in scripts/check_includes.py"
        return
    for header in re.findall(r'^#include "(.+\.hpp)"', (SOURCE / path).read_text(), re.MULTILINE):
        if not may_include(folder, folder_of(Path(header))):
            yield f"src/{path}: {folder} may not include {header}"


def main() -> None:
    paths = sorted(path.relative_to(SOURCE) for path in SOURCE.rglob("*.[ch]pp"))
    if faults := [fault for path in paths for fault in faults_in(path)]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
