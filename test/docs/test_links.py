"""The manual's links lead somewhere, and the README leads to every page."""

import re

from harness import CHECKOUT
from harness.pages import HEADING_OR_BLOCK

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])


def anchors(page):
    """GitHub keeps a heading's words and hyphens, in lower case, with a hyphen for each space."""
    titles = [match["title"] for match in HEADING_OR_BLOCK.finditer(page.read_text())]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles if title}


def links(page, text):
    """The file and the anchor of each relative link outside code."""
    prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.DOTALL)
    for target in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_resolves():
    found = [(page, *link) for page in PAGES for link in links(page, page.read_text())]
    assert len(found) > len(PAGES)
    assert [
        f"{page.name} links to {file.name}#{anchor}"
        for page, file, anchor in found
        if not file.exists() or (anchor and anchor not in anchors(file))
    ] == []


def test_the_readme_lists_every_page():
    readme = CHECKOUT / "README.md"
    contents = readme.read_text().partition("\n## Manual\n")[2]
    assert set(PAGES) - {file for file, _ in links(readme, contents)} == {readme}
