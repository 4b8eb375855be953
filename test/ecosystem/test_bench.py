"""The benchmark still runs, and its tables fit the manual. Nothing here asserts a speed."""

import re
import sys
from xml.etree import ElementTree

import pytest
from bench import page
from bench.report import Result, Table, at_least
from bench.sections import SECTIONS
from harness import CHECKOUT, run
from harness.release import LATEST_RELEASE


@pytest.mark.timeout(900)
def test_a_quick_run_gives_figures_for_every_section_and_a_chart(installation, tmp_path):
    bench = (sys.executable, "-m", "bench", "--quick", "--output", tmp_path)
    printed = run(*bench, env={"PYTHONPATH": str(CHECKOUT / "test")}).stdout
    assert printed == (tmp_path / "results.md").read_text()

    blocks = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", printed, re.M | re.S))
    assert list(blocks) == ["machine", *SECTIONS]
    for name in SECTIONS.keys() - (set() if LATEST_RELEASE.is_in_history() else {"previous"}):
        assert re.search(r"^\| [^|]+ \| \d", blocks[name], re.M), name

    manual = page.PAGE.read_text()
    for name, block in [*blocks.items(), ("chart", "a picture")]:
        assert name in page.UNPUBLISHED or block in page.with_block(manual, name, block)

    labels = [text.text for text in ElementTree.parse(tmp_path / "chart.svg").iterfind("{*}text")]
    assert labels.count("snowflake, default layout") == labels.count("nextval (bigserial)") == 2


def test_the_manual_gets_the_figures_without_the_details_or_the_targets(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "PAGE", tmp_path / "page.md")
    page.PAGE.write_text("Before\n<!-- bench calls -->old<!-- end -->\nAfter")
    result = Result([Table(["", "ns"], [["ours", "7"]])], [at_least("Aim", 2, 1)], details=["More"])
    page.publish({"calls": result}, None)

    block = "<!-- bench calls -->\n\n|  | ns |\n| --- | --: |\n| ours | 7 |\n\n<!-- end -->"
    assert page.PAGE.read_text() == f"Before\n{block}\nAfter"
    assert "More" in result.markdown() and "| Aim | 2.00× | ≥ 1.00× | met |" in result.markdown()
