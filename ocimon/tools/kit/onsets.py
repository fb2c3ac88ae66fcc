"""Reading the minutes around estimated starts, so that triage, the hand-over and what changed agree."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from ocimon.analysis.changes import LEAST_MOVE
from ocimon.analysis.findings import Finding
from ocimon.analysis.onset import LONGEST_STEP, SIDE, Estimate, onset_near
from ocimon.analysis.stretches import held
from ocimon.analysis.usage import RECENT
from ocimon.catalog.metric import Metric
from ocimon.core.threads import in_parallel
from ocimon.core.times import HOUR, MINUTE, Window
from ocimon.metrics.grid import steps_for
from ocimon.metrics.snapshot import Snapshot, level_of

Key = TypeVar("Key", bound=Hashable)

_BATCH_POINTS = 50_000
_GRADUAL = 10 * MINUTE
_HALF = 0.5
"""A series of zeros and ones has stepped once it has moved this far."""


class Start(NamedTuple):
    id: str
    metric: Metric
    estimate: Estimate
    of_silence: bool = False
    """Whether what began is the lack of points."""

    @property
    def around(self) -> Window:
        reach = self.estimate.slack + LONGEST_STEP + SIDE
        return Window(self.estimate.near - reach, self.estimate.near + reach)


def pinned(snapshot: Snapshot, starts: Mapping[Key, Start]) -> dict[Key, datetime]:
    """Each start is given to the minute, or as estimated where no minute stands out or could be read."""

    def pin(batch: tuple[Metric, timedelta, Window, list[Key]]) -> dict[Key, datetime]:
        metric, step, window, keys = batch
        instances = [snapshot.fleet.instances[ocid] for ocid in {starts[key].id: 0 for key in keys}]
        reading = snapshot.read(metric, level_of(metric), step, window, instances)
        frame, found = held(reading.frame, step), {}
        for key in keys:
            start = starts[key]
            series = frame[start.id].loc[start.around.start + step : start.around.end]
            series = series.isna().astype(float) if start.of_silence else series
            if start.id not in reading.unread and (moment := onset_near(series, step, start.estimate)):
                found[key] = moment
        return found

    found = in_parallel(pin, list(_batches(snapshot, starts)))
    estimates = {key: start.estimate.near for key, start in starts.items()}
    return estimates | {key: moment for part in found for key, moment in part.items()}


def with_onsets(snapshot: Snapshot, findings: Sequence[Finding], end: datetime) -> list[Finding]:
    """The findings are returned with each `since` pinned. `end` is the moment at which they were found."""
    starts = {n: start for n, finding in enumerate(findings) if (start := _start_of(finding, end))}
    began = pinned(snapshot, starts)
    dated = list(findings)
    for n, moment in began.items():
        gradual = starts[n].estimate.near - moment > _GRADUAL
        dated[n] = replace(findings[n], since=min(moment, end), gradual=gradual)
    return dated


def _start_of(finding: Finding, end: datetime) -> Start | None:
    """A leak has no step, and OCI itself says when an alarm began."""
    if finding.since is None or finding.kind in ("leak", "alarm"):
        return None
    slack = SIDE if end - finding.since < RECENT - 2 * HOUR else HOUR + SIDE
    if finding.value is None:
        estimate = Estimate(finding.since, slack, True, _HALF)
        return Start(finding.id, finding.metric, estimate, of_silence=finding.kind == "silent")
    falling = finding.kind in ("step", "anomaly") and finding.value < (finding.before or 0)
    estimate = Estimate(finding.since, slack, not falling, LEAST_MOVE[finding.metric.unit], finding.value)
    return Start(finding.id, finding.metric, estimate)


def _batches(
    snapshot: Snapshot, starts: Mapping[Key, Start]
) -> Iterator[tuple[Metric, timedelta, Window, list[Key]]]:
    """Starts that are near in time share a read, for as long as one request can hold it."""
    alike: defaultdict[tuple[Metric, timedelta], list[Key]] = defaultdict(list)
    for key in sorted(starts, key=lambda key: starts[key].around.start):
        if (step := steps_for(starts[key].around.start, snapshot.as_of)[0]) <= SIDE:
            alike[starts[key].metric, step].append(key)
    for (metric, step), keys in alike.items():
        batch: list[Key] = []
        window = starts[keys[0]].around
        for key in keys:
            around = starts[key].around
            wider = Window(window.start, max(window.end, around.end))
            if batch and (len(batch) + 1) * (wider.length // step) > _BATCH_POINTS:
                yield metric, step, window, batch
                batch, wider = [], around
            batch.append(key)
            window = wider
        yield metric, step, window, batch
