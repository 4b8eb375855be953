"""Reads the fenced code blocks of the manual, so that tests run what it prints."""

import re
import textwrap

from .process import CHECKOUT

# A whole block is one match, so that a comment in it is not taken for a heading.
HEADING_OR_BLOCK = re.compile(
    r"^(?P<level>#+) +(?P<title>[^\n]*?) *$" r"|^ *```(?P<language>[^\n]*)\n(?P<code>.*?)^ *``` *$",
    re.MULTILINE | re.DOTALL,
)


def code_blocks(page: str, heading: str | None = None, language: str | None = "sql") -> list[str]:
    """The blocks under a heading and its subheadings, or on the whole page. Never none.

    `page` is relative to the checkout, as in "docs/fleet.md". A language of None takes any.
    """
    blocks = []
    path: dict[int, str] = {}
    for match in HEADING_OR_BLOCK.finditer((CHECKOUT / page).read_text()):
        if match["level"]:
            level = len(match["level"])
            path = {above: title for above, title in path.items() if above < level}
            path[level] = match["title"]
        elif heading in (None, *path.values()) and language in (None, match["language"].strip()):
            blocks.append(textwrap.dedent(match["code"]))
    if not blocks:
        raise LookupError(
            f"{page} has no {language or 'code'} block under {heading or 'its title'}"
        )
    return blocks


def code_block(page: str, heading: str | None = None, language: str | None = "sql") -> str:
    """The only block under a heading."""
    [block] = code_blocks(page, heading, language)
    return block


def settings_script(page: str, heading: str) -> str:
    """SQL that makes the settings under a heading, in the way that docs/first-table.md gives."""
    load, _, reload = code_block("docs/first-table.md", "Set the worker id").splitlines()
    lines = code_block(page, heading, "conf").splitlines()
    return "\n".join([load, *(f"ALTER SYSTEM SET {line};" for line in lines), reload])
