"""The benchmark's sections, in the order in which they run. --help prints their docstrings."""

from typing import Callable

from ..lab import Lab
from ..report import Result
from . import (
    adopt,
    adopted_key,
    bulk,
    calls,
    ceiling,
    copy,
    idle,
    install,
    latency,
    library,
    memory,
    online,
    plain,
    previous,
    registry,
    single,
    syncs,
    time_queries,
)

SECTIONS: dict[str, Callable[[Lab], Result]] = {
    "calls": calls.measure_calls,
    "functions": calls.measure_functions,
    "time-queries": time_queries.measure,
    "ceiling": ceiling.measure,
    "bulk": bulk.measure_speed,
    "size": bulk.measure_size,
    "copy": copy.measure,
    "adopted-key": adopted_key.measure,
    "single": single.measure,
    "plain": plain.measure,
    "first-id": latency.measure_first_id,
    "pause": syncs.measure_pause,
    "slow-disk": syncs.measure_slow_disk,
    "databases": syncs.measure_databases,
    "idle": idle.measure,
    "memory": memory.measure,
    "registry": registry.measure,
    "library": library.measure,
    "install": install.measure,
    "adopt": adopt.measure,
    "adopt-all": adopt.measure_database,
    "planning": adopt.measure_planning,
    "online": online.measure,
    "online-planning": online.measure_planning,
    "online-large": online.measure_large,
    "previous": previous.measure,
}
