"""Draws bar charts as one SVG, which follows the reader's light or dark scheme."""

from dataclasses import dataclass
from html import escape
from typing import Iterator, Sequence

WIDTH = 760
MARGIN = 20
BARS_LEFT = 260
LONGEST_BAR = 420
ROW_HEIGHT = 26
TITLE_HEIGHT = 34

# It has a background of its own, since a page's scheme need not be the browser's.
STYLE = """
  svg { font: 14px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif }
  .back { fill: #ffffff } text { fill: #1f2328 } .ours { fill: #0969da } .peer { fill: #8c959f }
  .strong { font-weight: 600 }
  @media (prefers-color-scheme: dark) {
    .back { fill: #0d1117 } text { fill: #e6edf3 } .ours { fill: #4493f8 } .peer { fill: #6e7681 }
  }
"""


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    ours: bool


@dataclass(frozen=True)
class Panel:
    """The longer bar is the better one."""

    title: str
    bars: Sequence[Bar]

    @property
    def height(self) -> int:
        return TITLE_HEIGHT + ROW_HEIGHT * len(self.bars) + MARGIN


def _text(x: float, y: int, words: str, strong: bool, anchor: str = "start") -> str:
    weight = ' class="strong"' if strong else ""
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}"{weight}>{escape(words)}</text>'


def _draw_panel(panel: Panel, top: int) -> Iterator[str]:
    yield _text(MARGIN, top + 14, panel.title, strong=True)
    bars = sorted(panel.bars, key=lambda bar: bar.value, reverse=True)
    for row, bar in enumerate(bars):
        y = top + TITLE_HEIGHT + row * ROW_HEIGHT
        length = LONGEST_BAR * bar.value / bars[0].value
        kind = "ours" if bar.ours else "peer"
        yield _text(BARS_LEFT - 10, y + 14, bar.label, bar.ours, anchor="end")
        yield f'<rect class="{kind}" x="{BARS_LEFT}" y="{y}" width="{length:.1f}" height="18"/>'
        yield _text(BARS_LEFT + length + 8, y + 14, f"{bar.value:.2f}", bar.ours)


def draw(panels: Sequence[Panel]) -> str:
    shapes: list[str] = []
    bottom = MARGIN
    for panel in panels:
        shapes += _draw_panel(panel, bottom)
        bottom += panel.height
    size = f'width="{WIDTH}" height="{bottom}"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {bottom}">',
        f"<title>{escape('. '.join(panel.title for panel in panels))}</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="back" {size} rx="6"/>',
        *shapes,
        "</svg>\n",
    ]
    return "\n".join(lines)
