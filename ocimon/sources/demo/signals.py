"""What a demo machine measures in each minute: a pure function of its OCID and the time."""

import zlib
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, HOST_DEFECT, HOST_DOWN, HYPERVISOR_CPU, MAINTENANCE, MEMORY

Values = NDArray[np.float64]

HOUR = 60
DAY = 24 * HOUR
FOREVER = 10**9
"""Times in the demo are whole minutes since 1970."""

_BUSIEST_AT = {"ap-tokyo-1": 5 * HOUR, "us-ashburn-1": 19 * HOUR}


def _noise(length: int = 200_003) -> Values:
    """Jitter over a slow wander. Each stream reads it from a place of its own."""
    random = np.random.default_rng(0)
    knots = np.arange(0, length, 37)
    wander = np.interp(np.arange(length), knots, random.uniform(-1, 1, len(knots)), period=length)
    return wander + random.uniform(-0.7, 0.7, length)


_NOISE = _noise()
_DAYLIGHT = np.cos(np.arange(DAY) * 2 * np.pi / DAY)


def minute_of(moment: datetime) -> int:
    return int(moment.timestamp() // 60)


def _looped(table: Values, minutes: range, shift: int) -> Values:
    first = (minutes.start + shift) % len(table)
    laps = -(-(first + len(minutes)) // len(table))
    return (np.tile(table, laps) if laps > 1 else table)[first : first + len(minutes)]


def _noise_and_daylight(resource: Resource, metric: Metric, minutes: range) -> tuple[Values, Values]:
    noise = _looped(_NOISE, minutes, zlib.crc32(f"{resource.id} {metric.key}".encode()))
    return noise, _looped(_DAYLIGHT, minutes, -_BUSIEST_AT[resource.region])


def daily_wave(resource: Resource, metric: Metric, minutes: range, swing: float, jitter: float) -> Values:
    """A factor around 1 that follows the region's day."""
    noise, daylight = _noise_and_daylight(resource, metric, minutes)
    return 1 + swing * daylight + jitter * noise


@dataclass(frozen=True)
class Episode:
    """Something that adds to a level: straight lines through `points` of (minutes in, amount), then zero."""

    points: tuple[tuple[int, float], ...]
    every: int = FOREVER
    start: int = 0

    def over(self, minutes: range) -> Values:
        age = (np.arange(minutes.start, minutes.stop) - self.start) % self.every
        ages, amounts = zip(*self.points, strict=True)
        return np.asarray(np.interp(age, ages, amounts, right=0.0))


@dataclass(frozen=True)
class Machine:
    instance: Resource
    cpu: float
    memory: float
    cpu_episode: Episode | None = None
    memory_episode: Episode | None = None
    silence: Episode | None = None
    cpu_ceiling: float = 99.5
    unmoved: tuple[str, ...] = ()
    """These metrics do not follow the CPU into its episode."""
    life: range = range(FOREVER)
    """The minutes in which it can be measured."""

    def measure(self, metric: Metric, minutes: range) -> Values:
        """A value for each minute, NaN where there is none. A counter is given as its rate."""
        if not metric.applies_to(self.instance):
            return np.full(len(minutes), np.nan)
        values = self._level(metric, minutes)
        if metric.from_agent:
            if not self.instance.monitoring:
                values[:] = np.nan
            elif self.silence:
                values[self.silence.over(minutes) > 0] = np.nan
        values[: max(0, self.life.start - minutes.start)] = np.nan
        values[max(0, self.life.stop - minutes.start) :] = np.nan
        return values

    def _level(self, metric: Metric, minutes: range) -> Values:
        if metric == MAINTENANCE:
            return np.full(len(minutes), float(self.instance.maintenance_due is not None))
        if metric in (HOST_DOWN, HOST_DEFECT):
            return np.zeros(len(minutes))
        noise, daylight = _noise_and_daylight(self.instance, metric, minutes)
        if metric == MEMORY:
            memory = self.memory + 0.6 * daylight + 0.3 * noise
            return np.minimum(memory + (self.memory_episode.over(minutes) if self.memory_episode else 0), 100)
        if metric == CPU:
            cpu = self.cpu * (1 + 0.35 * daylight + 0.08 * noise)
            if self.cpu_episode:
                cpu += self.cpu_episode.over(minutes)
            return np.minimum(cpu, self.cpu_ceiling * (1 - 0.015 * np.abs(noise)))
        cpu = (replace(self, cpu_episode=None) if metric.key in self.unmoved else self)._level(CPU, minutes)
        if metric == HYPERVISOR_CPU:
            return np.where(np.arange(minutes.start, minutes.stop) % 3 == 0, cpu + 0.4, np.nan)
        values = cpu / 100 * (metric.demo_peak or 2.2 * (self.instance.ocpus or 1)) * (1 + 0.1 * noise)
        return np.minimum(values, 100) if metric.unit == "%" else values
