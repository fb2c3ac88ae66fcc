"""This module states each stretch of a history that has no data as one fact."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import pandas as pd

from ocimon.analysis.stretches import runs
from ocimon.catalog.nouns import _
from ocimon.core.i18n import N_
from ocimon.core.times import HOUR, MINUTE, STALE_AFTER, Window
from ocimon.metrics.history import history
from ocimon.tools.get_history.subjects import ScopeHistory, Subject
from ocimon.tools.kit.numbers import FEW, format_duration
from ocimon.tools.kit.result import Fact, Figure

_GAPS = {
    (True, True): N_("No {metric} data from {start} to {end} ({length})."),
    (True, False): N_("No {metric} data from {start} to the end of the period ({length})."),
    (False, True): N_("No {metric} data from the start of the period to {end} ({length})."),
}
"""The keys are whether there is data before the gap, and after it."""


def gap_facts(found: ScopeHistory, series: Mapping[Subject, pd.DataFrame]) -> Iterator[Fact]:
    """Only the longest few are stated, since their ends take reads of their own."""
    gaps = [
        (
            subject,
            Window(points["start"].iloc[first], points["end"].iloc[after - 1]),
            first > 0,
            after < len(points),
        )
        for subject, points in series.items()
        for first, after in runs(points["mean"].isna().to_numpy()).tolist()
    ]
    gaps.sort(key=lambda gap: -gap[1].length)
    for subject, gap, has_before, has_after in gaps[:FEW]:
        if gap.length > STALE_AFTER:
            yield _fact(found, subject, gap, has_before, has_after)


def _fact(found: ScopeHistory, subject: Subject, gap: Window, has_before: bool, has_after: bool) -> Fact:
    context, step, title = found.context, found.past.step, found.past.metric.title
    launched = context.fleet.resources[subject.id].created if subject.id else None
    if launched and launched > gap.start and not has_before:
        return subject.fact(
            _("Launched at {time}, so there is no earlier data.", time=context.time(launched))
        )
    start, end = gap.start, gap.end
    if has_before and (heard := _reported(found, subject, Window(start - step, start))):
        start = heard.end
    if has_after and (
        heard := _reported(found, subject, Window(end, min(end + step, found.past.window.end)))
    ):
        end = heard.start
    times = {"start": context.time(start), "end": context.time(end), "length": format_duration(end - start)}
    hours = Figure(title=_("time without {metric} data", metric=title), value=(end - start) / HOUR, unit="h")
    return subject.fact(_(_GAPS[has_before, has_after], metric=title, **times), figures={"hours": hours})


def _reported(found: ScopeHistory, subject: Subject, interval: Window) -> Window | None:
    """This is the part of a coarse interval that has data, as finely as OCI still knows."""
    if found.past.step == MINUTE:
        return None
    context = found.context
    instances = context.fleet.of(subject.ids)
    fine = history(context.snapshot, found.past.metric, interval, instances, exact=True, peaks="never")
    ends: list[datetime] = list(fine.mean.dropna(how="all").index)
    return Window(ends[0] - fine.step, ends[-1]) if ends else None
