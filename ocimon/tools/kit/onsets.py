"""This module reads the minutes around estimated onsets, so that every tool gives the same time."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

import pandas as pd

from ocimon.analysis.findings import Finding
from ocimon.analysis.levels import step_at
from ocimon.analysis.onset import LONGEST_STEP, SIDE, Estimate, refine
from ocimon.analysis.stretches import held
from ocimon.analysis.usage import RECENT
from ocimon.catalog.entries import Metric
from ocimon.core.threads import in_parallel
from ocimon.core.times import HOUR, MINUTE, Window
from ocimon.metrics.grid import steps_for
from ocimon.metrics.snapshot import Snapshot

Key = TypeVar("Key", bound=Hashable)

_BATCH_POINTS = 50_000
_GRADUAL = 10 * MINUTE
_HALF = 0.5
"""A series of zeros and ones has stepped once it has moved this far."""


class RoughOnset(NamedTuple):
    id: str
    metric: Metric
    estimate: Estimate
    of_silence: bool = False
    """This says whether what began is the lack of points."""

    @property
    def around(self) -> Window:
        reach = self.estimate.slack + LONGEST_STEP + SIDE
        return Window(self.estimate.near - reach, self.estimate.near + reach)


class _Onset(NamedTuple):
    began: datetime | None
    """This is None where no minute stands out."""
    series: pd.Series


def refine_onsets(snapshot: Snapshot, onsets: Mapping[Key, RoughOnset]) -> dict[Key, datetime]:
    """Each onset is given to the minute, or as estimated where no minute stands out or could be read."""
    estimates = {key: onset.estimate.near for key, onset in onsets.items()}
    return estimates | {key: one.began for key, one in _refined(snapshot, onsets).items() if one.began}


def with_onsets(snapshot: Snapshot, findings: Sequence[Finding], end: datetime) -> list[Finding]:
    """The findings are returned with each `since` refined. `end` is the moment at which they were found."""
    onsets = {n: onset for n, finding in enumerate(findings) if (onset := _rough_onset(finding, end))}
    dated = list(findings)
    for n, (began, series) in _refined(snapshot, onsets).items():
        near = onsets[n].estimate.near
        since = min(began or near, end)
        dated[n] = replace(findings[n], since=since, gradual=near - since > _GRADUAL)
        # A pool's new member has no level of its own before its step.
        if findings[n].kind == "step" and series.loc[:near].count():
            dated[n] = _with_its_levels(dated[n], series, since)
    return dated


def _with_its_levels(step: Finding, series: pd.Series, since: datetime) -> Finding:
    """The levels were estimated from hours on either side, which blend any other step into them."""
    levels = step_at(series.asfreq("min", method="bfill"), step.metric, since)
    if levels and (levels[1] > levels[0]) == step.is_rise:
        return replace(step, before=levels[0], value=levels[1], gradual=False)
    return replace(step, gradual=True)


def _refined(snapshot: Snapshot, onsets: Mapping[Key, RoughOnset]) -> dict[Key, _Onset]:
    """An onset whose minutes could not be read is left out."""

    def refine_batch(batch: tuple[Metric, timedelta, Window, list[Key]]) -> dict[Key, _Onset]:
        metric, step, window, keys = batch
        instances = snapshot.fleet.of(dict.fromkeys(onsets[key].id for key in keys))
        reading = snapshot.read(metric, metric.level, step, window, instances)
        frame, found = held(reading.frame, step), {}
        for key in keys:
            onset = onsets[key]
            series = frame[onset.id].loc[onset.around.start + step : onset.around.end]
            series = series.isna().astype(float) if onset.of_silence else series
            if onset.id not in reading.unread:
                found[key] = _Onset(refine(series, step, onset.estimate), series)
        return found

    found = in_parallel(refine_batch, list(_batches(snapshot, onsets)))
    return {key: onset for part in found for key, onset in part.items()}


def _rough_onset(finding: Finding, end: datetime) -> RoughOnset | None:
    """A leak has no step, and OCI itself says when an alarm began."""
    if finding.since is None or finding.kind in ("leak", "alarm"):
        return None
    slack = SIDE if end - finding.since < RECENT - 2 * HOUR else HOUR + SIDE
    if finding.value is None:
        estimate = Estimate(finding.since, slack, True, _HALF)
        return RoughOnset(finding.id, finding.metric, estimate, of_silence=finding.kind == "silent")
    # An anomaly's value is that of now, which it may have reached only in a later stage.
    reaches = None if finding.kind == "anomaly" else finding.value
    estimate = Estimate(finding.since, slack, finding.is_rise, finding.metric.noise, reaches)
    return RoughOnset(finding.id, finding.metric, estimate)


def _batches(
    snapshot: Snapshot, onsets: Mapping[Key, RoughOnset]
) -> Iterator[tuple[Metric, timedelta, Window, list[Key]]]:
    """Onsets that are near in time share a read, for as long as one request can hold it."""
    alike: defaultdict[tuple[Metric, timedelta], list[Key]] = defaultdict(list)
    for key in sorted(onsets, key=lambda key: onsets[key].around.start):
        if (step := steps_for(onsets[key].around.start, snapshot.as_of)[0]) <= SIDE:
            alike[onsets[key].metric, step].append(key)
    for (metric, step), keys in alike.items():
        batch: list[Key] = []
        window = onsets[keys[0]].around
        for key in keys:
            around = onsets[key].around
            wider = Window(window.start, max(window.end, around.end))
            if batch and (len(batch) + 1) * (wider.length // step) > _BATCH_POINTS:
                yield metric, step, window, batch
                batch, wider = [], around
            batch.append(key)
            window = wider
        yield metric, step, window, batch
