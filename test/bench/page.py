"""Puts results into the manual, each between `<!-- bench NAME -->` and `<!-- end -->`."""

import re
from typing import Mapping

from harness import CHECKOUT

from .report import Result

PAGE = CHECKOUT / "docs/performance.md"
CHART = CHECKOUT / "docs/performance.svg"

# The manual has the figures of this release alone.
UNPUBLISHED = {"previous"}


def with_block(page: str, name: str, markdown: str) -> str:
    start, end = f"<!-- bench {name} -->", "<!-- end -->"
    pattern = f"{re.escape(start)}.*?{re.escape(end)}"
    page, count = re.subn(pattern, lambda _: f"{start}\n\n{markdown}\n\n{end}", page, flags=re.S)
    if count != 1:
        raise LookupError(f"{PAGE} needs one block from {start} to {end}, and has {count}")
    return page


def publish(results: Mapping[str, Result], chart: str | None) -> None:
    page = PAGE.read_text(encoding="utf-8")
    for name, result in results.items():
        if name not in UNPUBLISHED:
            page = with_block(page, name, result.published())
    if chart:
        CHART.write_text(chart, encoding="utf-8")
        page = with_block(page, "chart", f"![The speed of calls and of inserts]({CHART.name})")
    PAGE.write_text(page, encoding="utf-8")
