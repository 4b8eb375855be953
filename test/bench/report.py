"""What a section found, and its Markdown."""

from dataclasses import dataclass, field
from typing import Sequence

from .chart import Panel


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        rule = ["---", *["--:"] * (len(self.header) - 1)]
        return "\n".join(f"| {' | '.join(row)} |" for row in [self.header, rule, *self.rows])


@dataclass(frozen=True)
class Target:
    name: str
    measured: str
    bound: str
    met: bool


def at_least(name: str, value: float, bound: float, style: str = "{:.2f}×") -> Target:
    return Target(name, style.format(value), f"≥ {style.format(bound)}", value >= bound)


def at_most(name: str, value: float, bound: float, style: str = "{:.2f}×") -> Target:
    return Target(name, style.format(value), f"≤ {style.format(bound)}", value <= bound)


def _markdown(blocks: Sequence[Table | str]) -> str:
    return "\n\n".join(each if isinstance(each, str) else each.markdown() for each in blocks)


@dataclass(frozen=True)
class Result:
    """A run prints all of this. The manual gets the figures alone."""

    figures: Sequence[Table | str]
    targets: Sequence[Target] = field(default_factory=list)
    panel: Panel | None = None
    details: Sequence[Table | str] = field(default_factory=list)

    def published(self) -> str:
        return _markdown(self.figures)

    def markdown(self) -> str:
        blocks = [*self.figures, *self.details]
        if self.targets:
            rows = [
                [target.name, target.measured, target.bound, "met" if target.met else "**missed**"]
                for target in self.targets
            ]
            blocks.append(Table(["Target", "Measured", "Bound", "Result"], rows))
        return _markdown(blocks)
