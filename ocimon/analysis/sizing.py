"""This module works out the size that an instance needs, from its hourly peaks."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import ceil
from typing import Literal

import numpy as np
import pandas as pd

from ocimon.catalog.fleet import Resource
from ocimon.core.times import DAY, HOUR

HISTORY = 35 * DAY
"""The history is long enough to hold a month-end."""
LEAST_HOURS = 6 * 24
"""Advice takes a week of history, less a day of gaps."""

# Too little CPU slows a machine, but too little memory kills it: so memory gets far more room.
CPU_HEADROOM = 1.25
MEMORY_HEADROOM = 2
MEMORY_SPARE_GB = 4
LEAST_CUT_GB = 6
"""A smaller cut is not worth the risk."""
GB_PER_OCPU = (1, 64)
"""OCI allows a flexible shape this range."""

IDLE_CPU, IDLE_MEMORY = 5, 50
BUSY, BUSY_SHARE = 90, 0.25

Verdict = Literal["undersized", "idle", "shrink", "keep"]


@dataclass(frozen=True)
class Demand:
    """A Demand is what an instance, or the busiest member of its pool, used of its size, in percent."""

    hours: int
    cpu_peak: float
    memory_peak: float
    cpu_busy: float
    """This is the share of the last week's hours that were spent at the ceiling."""
    memory_busy: float
    idle: bool

    @property
    def days(self) -> int:
        return round(self.hours / 24)


@dataclass(frozen=True)
class Advice:
    verdict: Verdict
    ocpus: float
    memory_gb: float


def demands(
    instances: Iterable[Resource], cpu_peak: pd.DataFrame, memory_peak: pd.DataFrame, cpu_mean: pd.DataFrame
) -> dict[str, Demand]:
    """Each running instance with any history gets a Demand. `cpu_mean` covers only the last week or so."""
    times = pd.DatetimeIndex(cpu_peak.index)
    this_week = times.isin(cpu_mean.index)
    frames = [f.reindex(index=times, columns=cpu_peak.columns) for f in (cpu_peak, memory_peak, cpu_mean)]
    arrays = [frame.to_numpy() for frame in frames]
    columns = {ocid: place for place, ocid in enumerate(cpu_peak.columns)}
    stamps = times.to_pydatetime().tolist()
    found: dict[str, Demand] = {}
    for group in _sized_together(instances):
        usage = np.full((3, len(times)), np.nan)
        for member in group:
            own = np.array([array[:, columns[member.id]] for array in arrays])
            first = _first_usable_hour(member, stamps, own[0])
            usage[:, first:] = np.fmax(usage[:, first:], own[:, first:])
        if np.isfinite(usage[0] + usage[1]).any():
            demand = _demand(usage, this_week, group[0].baseline or 1)
            found |= {member.id: demand for member in group if member.running}
    return found


def advise(demand: Demand, ocpus: float, memory_gb: float, baseline: float | None = None) -> Advice:
    """The advice is never a larger size, since an instance at its ceiling hides how much more it needs."""
    fewest_gb, most_gb = GB_PER_OCPU
    needed_gb = ceil(demand.memory_peak / 100 * memory_gb * MEMORY_HEADROOM + MEMORY_SPARE_GB)
    needed_ocpus = ceil(demand.cpu_peak / 100 * ocpus * CPU_HEADROOM / (baseline or 1))
    new_gb = max(needed_gb, min(needed_ocpus, ocpus) * fewest_gb)
    if memory_gb - new_gb < LEAST_CUT_GB:
        new_gb = memory_gb
    new_ocpus = min(ocpus, max(needed_ocpus, ceil(new_gb / most_gb)))
    smaller = (new_ocpus, new_gb) != (ocpus, memory_gb)
    return Advice(condition(demand) or ("shrink" if smaller else "keep"), new_ocpus, new_gb)


def condition(demand: Demand) -> Verdict | None:
    """These verdicts hold for an instance of any shape."""
    if max(demand.cpu_busy, demand.memory_busy) >= BUSY_SHARE:
        return "undersized"
    return "idle" if demand.idle else None


def _sized_together(instances: Iterable[Resource]) -> Iterable[Sequence[Resource]]:
    """A running instance is sized with those of its pool that have, or may have had, its size."""
    pools = defaultdict(list)
    for instance in instances:
        pools[instance.pool_id or instance.id, instance.shape].append(instance)
    for members in pools.values():
        for size in {(member.ocpus, member.memory_gb) for member in members if member.running}:
            alike = (m for m in members if m.ocpus is None or (m.ocpus, m.memory_gb) == size)
            yield sorted(alike, key=lambda member: not member.running)


def usable_from(instance: Resource) -> datetime | None:
    """Percentages from before a resize are of another size, and a first boot's peak is not demand."""
    began = instance.resized or instance.created
    return began and began + 1.25 * HOUR


def _first_usable_hour(instance: Resource, stamps: Sequence[datetime], cpu: np.ndarray) -> int:
    if start := usable_from(instance):
        return bisect_left(stamps, start)
    first = int(np.isfinite(cpu).argmax())
    return first + 2 if first else 0


def _demand(usage: np.ndarray, this_week: np.ndarray, baseline: float) -> Demand:
    cpu, memory, cpu_mean = usage
    cpu_peak = float(np.fmax.reduce(cpu))
    # An earlier peak well above this week's is a job that runs now and then, so the machine is not idle.
    occasional = cpu_peak > max(IDLE_CPU, 2 * np.fmax.reduce(cpu[this_week], initial=0))
    in_use = _share(cpu_mean, IDLE_CPU) > 0 or _share(memory, IDLE_MEMORY) > 0.5
    return Demand(
        hours=int(np.count_nonzero(np.isfinite(cpu + memory))),
        cpu_peak=cpu_peak,
        memory_peak=float(np.fmax.reduce(memory)),
        cpu_busy=_share(cpu_mean, BUSY * baseline),
        memory_busy=_share(memory[this_week], BUSY),
        idle=bool(np.isfinite(cpu_mean).any()) and not (in_use or occasional),
    )


def _share(values: np.ndarray, level: float) -> float:
    return float(np.count_nonzero(values >= level) / max(1, int(np.count_nonzero(np.isfinite(values)))))
