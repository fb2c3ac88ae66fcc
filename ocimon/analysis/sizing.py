"""This module works out the size that an instance needs, from its hourly peaks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import ceil
from typing import Literal

import numpy as np
import pandas as pd

from ocimon.analysis.moves import current
from ocimon.analysis.usage import CPU_HISTORY, median
from ocimon.catalog.fleet import Resource
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE

HISTORY = 35 * DAY
"""The history is long enough to hold a month-end."""
NEWEST = 75 * MINUTE
"""This much is also read by the minute, since the last whole hour may have ended an hour ago."""
LEAST_HOURS = 6 * 24
"""Advice takes a week of history, less a day of gaps."""
LEAST_MEMORY_HOURS = 2 * LEAST_HOURS
"""A cut of memory takes two, as one week too often misses the largest job."""

HEADROOM = 1.25
"""Steady CPU and peak memory get this. A brief peak of CPU need only fit, as a shortage merely slows it."""
SPARE_GB = 6
"""Too little memory kills a machine, and even a quiet one can suddenly want this much more."""
LEAST_CUT_GB = 4
"""A smaller cut is not worth the risk."""
GB_PER_OCPU = (1, 64)
"""OCI allows a flexible shape this range."""
_LEAST_VNICS = 2
"""A flexible shape takes one VNIC for each OCPU, but never fewer than this."""

IDLE_CPU, IDLE_MEMORY = 5, 50
_LEAST_IDLE_HOURS = 24
"""It takes this many hours of the last week to call an instance idle."""
_UPKEEP_OCPUS = 1
"""A system's own upkeep may take this much for a moment. To take more day after day is to have a job."""
BUSY, BUSY_SHARE = 90, 0.25
_GROWTH = 2
"""Memory is growing if it is this many points above every peak from before the last day."""

Verdict = Literal["undersized", "idle", "shrink", "keep"]


@dataclass(frozen=True)
class Demand:
    """A Demand is what an instance, or the busiest member of its pool, used of its size, in percent."""

    hours: int
    cpu_peak: float
    cpu_steady: float
    """This is the highest mean of an hour, or a level that it has held since the last whole one."""
    memory_peak: float
    cpu_busy: float = 0
    """This is the share of the last week's hours that were spent at the ceiling."""
    memory_busy: float = 0
    idle: bool = False
    strained: bool = False
    """It has been at its ceiling in the newest minutes."""
    memory_grows: bool = False
    vnics: int = 0

    @property
    def days(self) -> int:
        return round(self.hours / 24)

    @property
    def ocpus_for_vnics(self) -> int:
        return self.vnics if self.vnics > _LEAST_VNICS else 1


@dataclass(frozen=True)
class Advice:
    verdict: Verdict
    ocpus: float
    memory_gb: float


@dataclass(frozen=True, eq=False)
class Past:
    """Each frame of a Past has a column for each instance."""

    cpu_peak: pd.DataFrame
    memory_peak: pd.DataFrame
    cpu_mean: pd.DataFrame
    """These have a row for each hour."""
    cpu_newest: pd.DataFrame
    memory_newest: pd.DataFrame
    """These have the means of the newest minutes."""


def demands(instances: Iterable[Resource], past: Past) -> dict[str, Demand]:
    """Each running instance with any history gets a Demand."""
    groups = list(_sized_together(instances))
    if not groups:
        return {}
    members = [member for group in groups for member in group]
    firsts = np.cumsum([0, *map(len, groups)])[:-1]
    ids, times = [member.id for member in members], pd.DatetimeIndex(past.cpu_peak.index)
    hourly = [
        frame.reindex(index=times, columns=ids).to_numpy()
        for frame in (past.cpu_peak, past.memory_peak, past.cpu_mean)
    ]
    starts = _usable_starts(members, times, hourly[0])

    def of_groups(values: np.ndarray, stamps: pd.Index) -> np.ndarray:
        usable = stamps.to_numpy("datetime64[s]")[:, None] >= starts
        return np.fmax.reduceat(np.where(usable, values, np.nan), firsts, axis=1)

    cpu, memory, cpu_mean = (of_groups(values, times) for values in hourly)
    cpu_newest, memory_newest = (
        pd.DataFrame(of_groups(frame.reindex(columns=ids).to_numpy(), frame.index), frame.index)
        for frame in (past.cpu_newest, past.memory_newest)
    )
    cpu_now, memory_now = _highest_level(cpu_newest), _highest_level(memory_newest)
    this_week = times > times[-1] - CPU_HISTORY
    week_peak = _highest(np.vstack([cpu[this_week], cpu_newest]))
    cpu_peak, cpu_steady = np.fmax(_highest(cpu), week_peak), np.fmax(_highest(cpu_mean), cpu_now)
    # An earlier peak well above this week's is a job that runs now and then, so the machine is not idle.
    occasional = cpu_peak > np.fmax(IDLE_CPU, 2 * week_peak)
    days = pd.DataFrame(cpu[this_week], times[this_week]).resample(DAY, origin="end").max().to_numpy()
    ocpus = np.array([group[0].ocpus or 0 for group in groups])
    has_job = (days > np.fmax(IDLE_CPU, 100 * _UPKEEP_OCPUS / ocpus.clip(1))).sum(axis=0) > 1
    is_quiet = (np.fmax(_highest(cpu_mean[this_week]), cpu_now) < IDLE_CPU) & (
        np.isfinite(cpu_mean[this_week]).sum(axis=0) >= _LEAST_IDLE_HOURS
    )
    holds_data = (_share(memory, IDLE_MEMORY) > 0.5) | (memory_now >= IDLE_MEMORY)
    baselines = np.array([group[0].baseline or 1 for group in groups])
    columns = {
        "hours": np.isfinite(cpu + memory).sum(axis=0),
        "cpu_peak": cpu_peak,
        "cpu_steady": np.nan_to_num(cpu_steady),
        "memory_peak": np.fmax(_highest(memory), _highest(memory_newest.to_numpy())),
        "cpu_busy": _share(cpu_mean[this_week], BUSY * baselines),
        "memory_busy": _share(memory[this_week], BUSY),
        "idle": is_quiet & ~holds_data & ~occasional & ~has_job,
        "strained": np.fmax(cpu_now / baselines, memory_now) >= BUSY,
        "memory_grows": memory_now > _highest(memory[times <= times[-1] - DAY]) + _GROWTH,
        "vnics": np.maximum.reduceat([member.vnics or 0 for member in members], firsts),
    }
    found: dict[str, Demand] = {}
    for group, *values in zip(groups, *(column.tolist() for column in columns.values()), strict=True):
        if (demand := Demand(**dict(zip(columns, values, strict=True)))).hours:
            found |= {member.id: demand for member in group if member.running}
    return found


def advise(instance: Resource, demand: Demand, at_least: tuple[float, float] = (0, 0)) -> Advice:
    """An instance at its ceiling keeps its size, since that hides how much it needs of anything."""
    ocpus, memory_gb, baseline = instance.ocpus or 0, instance.memory_gb or 0, instance.baseline or 1
    if (verdict := condition(demand)) == "undersized" or demand.strained:
        return Advice(verdict or "keep", ocpus, memory_gb)
    fewest_gb, most_gb = GB_PER_OCPU
    needed_ocpus = ceil(max(demand.cpu_peak, demand.cpu_steady * HEADROOM) / 100 * ocpus / baseline)
    needed_gb = ceil(demand.memory_peak / 100 * memory_gb * HEADROOM + SPARE_GB)
    least_ocpus = min(ocpus, max(needed_ocpus, demand.ocpus_for_vnics, at_least[0]))
    new_gb = max(needed_gb, least_ocpus * fewest_gb, at_least[1])
    if memory_gb - new_gb < LEAST_CUT_GB or demand.memory_grows or demand.hours < LEAST_MEMORY_HOURS:
        new_gb = memory_gb
    new_ocpus = min(ocpus, max(least_ocpus, ceil(new_gb / most_gb)))
    smaller = (new_ocpus, new_gb) != (ocpus, memory_gb)
    return Advice(verdict or ("shrink" if smaller else "keep"), new_ocpus, new_gb)


def condition(demand: Demand) -> Verdict | None:
    """These verdicts hold for an instance of any shape."""
    if max(demand.cpu_busy, demand.memory_busy) >= BUSY_SHARE:
        return "undersized"
    return "idle" if demand.idle else None


def _sized_together(instances: Iterable[Resource]) -> Iterable[Sequence[Resource]]:
    """A running instance is sized with those of its pool that have, or may have had, its size."""
    pools = defaultdict(list)
    for instance in instances:
        pools[instance.sized_as, instance.shape].append(instance)
    for members in pools.values():
        for size in {(member.ocpus, member.memory_gb) for member in members if member.running}:
            alike = (m for m in members if m.ocpus is None or (m.ocpus, m.memory_gb) == size)
            yield sorted(alike, key=lambda member: not member.running)


def usable_from(instance: Resource) -> datetime | None:
    """Percentages from before a resize are of another size, and a first boot's peak is not demand."""
    began = instance.resized or instance.created
    return began and began + 1.25 * HOUR


def _usable_starts(instances: Sequence[Resource], times: pd.DatetimeIndex, cpu: np.ndarray) -> np.ndarray:
    """An instance whose launch is unknown is taken to have booted where its data begins."""
    first = np.isfinite(cpu).argmax(axis=0)
    guesses = times[first] + np.where(first, 2, 0) * pd.Timedelta(HOUR)
    starts = pd.to_datetime(pd.Series(map(usable_from, instances), dtype=object), utc=True)
    return np.where(starts.isna(), guesses.to_numpy("datetime64[s]"), starts.to_numpy("datetime64[s]"))


def _highest(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.fmax.reduce(values, initial=np.nan))


def _highest_level(newest: pd.DataFrame) -> np.ndarray:
    """A level is the present one, or as triage takes it, the median of three five-minute means in a row."""
    means = newest.resample(FIVE_MINUTES, closed="right").mean().to_numpy()
    return np.asarray(
        np.fmax(_highest(median(np.array([means[:-2], means[1:-1], means[2:]]))), current(newest))
    )


def _share(values: np.ndarray, level: float | np.ndarray) -> np.ndarray:
    return np.asarray((values >= level).sum(axis=0) / np.isfinite(values).sum(axis=0).clip(1))
