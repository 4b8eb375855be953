"""Repeats measurements in turn, so that a drift in the machine's speed falls on all alike."""

import statistics
import time
from typing import Callable, Iterable, Mapping, Sequence, TypeVar

Subject = TypeVar("Subject")
Sample = TypeVar("Sample")


def in_turn(
    subjects: Iterable[Subject],
    measure: Callable[[Subject], Sample],
    rounds: int,
    *,
    rotate: bool = True,
) -> dict[Subject, list[Sample]]:
    """A round goes through the subjects. With `rotate`, each begins one further on."""
    order = list(subjects)
    samples: dict[Subject, list[Sample]] = {subject: [] for subject in order}
    for _ in range(rounds):
        for subject in order:
            samples[subject].append(measure(subject))
        if rotate:
            order.append(order.pop(0))
    return samples


def medians(samples: Mapping[Subject, Sequence[float]]) -> dict[Subject, float]:
    return {subject: statistics.median(values) for subject, values in samples.items()}


def medians_of(
    samples: Mapping[Subject, Sequence[Sample]], figure: Callable[[Sample], float]
) -> dict[Subject, float]:
    """For samples that hold several figures."""
    return medians({subject: list(map(figure, values)) for subject, values in samples.items()})


def paired_ratio(ones: Iterable[float], others: Iterable[float]) -> float:
    """For turns that came one after the other, and so met the machine in much the same state."""
    return statistics.median(one / other for one, other in zip(ones, others, strict=True))


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started
