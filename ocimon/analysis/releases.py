"""This module finds steps in the memory of a pool's young members, which have only the pool's past."""

from collections.abc import Collection, Iterator, Sequence
from statistics import median_high, median_low

import numpy as np
import pandas as pd

from ocimon.analysis.departures import LEAST_BREAK, LEAST_STEP, LEAST_TIME, LISTED_FOR, level_held
from ocimon.analysis.findings import Finding
from ocimon.analysis.onset import run_start, time_of_run
from ocimon.analysis.usage import PoolPast, Usage, spans
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import MEMORY
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR


def release_steps(
    members: Sequence[Resource], young: Collection[str], memory: Usage, past: PoolPast | None
) -> Iterator[Finding]:
    """A release that replaces a pool's members is a step in memory that no one of them shows."""
    cutoff, newcomers = memory.end - LISTED_FOR, [member for member in members if member.id in young]
    for size in {member.memory_gb for member in newcomers}:
        alike = [member.id for member in members if member.memory_gb in (None, size)]
        hourly = memory.hourly[alike]
        series = (past.memory_mean.to_frame(), past.memory_peak.to_frame()) if past else (hourly, hourly)
        means, highest = (frame.loc[:cutoff].dropna(how="all").to_numpy() for frame in series)
        if len(highest) < DAY / HOUR or not len(means):
            continue
        usual = float(np.nanmedian(means[-24:]))
        least = max(usual + LEAST_STEP, np.nanmax(highest) + LEAST_BREAK)
        own = {one.id: one for one in newcomers if one.memory_gb == size}
        levels = zip(own.values(), memory.only(list(own)).level().tolist(), strict=True)
        if raised := [(member, level) for member, level in levels if level >= least]:
            lent = _pools_past(memory, [ocid for ocid in alike if ocid not in own], past)
            for member, level in raised:
                yield from _step(member, memory, lent, least, (level - usual) // 10)


def _pools_past(memory: Usage, elders: list[str], past: PoolPast | None) -> pd.Series:
    if past:  # The hour of a launch holds the new member too, so the hour before stands for it.
        return past.memory_mean.reindex(memory.timeline.index, method="ffill", limit=HOUR // FIVE_MINUTES)
    return memory.timeline[elders].median(axis=1)


def _step(
    member: Resource, memory: Usage, lent: pd.Series, least: float, severity: float
) -> Iterator[Finding]:
    """The pool may have stepped before the member was launched, and the member may have done so later."""
    own, times = memory.timeline[member.id].to_numpy(), memory.timeline.index
    values = np.where(np.isfinite(own).cumsum() > 0, own, lent.to_numpy())
    row = int(run_start(values - (least - LEAST_BREAK / 2), spans(times)))
    if not (since := time_of_run(values, times, row)):
        return
    # Memory takes a while to fill after a start, and an older step is known only to the hour.
    if member.created and abs(since - member.created) <= max(LEAST_TIME, times[row] - times[row - 1]):
        since = member.created
    first, stop = (times.searchsorted(moment, side="right") for moment in (since, since + 2 * HOUR))
    earlier, later = (part[np.isfinite(part)].tolist() for part in (values[:first], values[row:stop]))
    if earlier and later and LEAST_TIME <= memory.end - since <= LISTED_FOR:
        # Both are values that it held, where a plain median could lie between two levels.
        before, after = median_low(earlier[-3:]), median_high(later)
        yield Finding(
            member.id, "step", severity, since, MEMORY, after, before, latest=level_held(own[-3:], MEMORY)
        )
