"""This module reviews a stretch of time: what was still open at its end, and what came and went in it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from ocimon.analysis.findings import Finding
from ocimon.analysis.hindsight import Ended
from ocimon.analysis.usage import RECENT, recent
from ocimon.catalog.fleet import INSTANCE, Gap
from ocimon.core.threads import in_thread
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LOOK_BACK, Window
from ocimon.tools.handover.ended import ended_in
from ocimon.tools.handover.ended_services import look_back
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.scoping import Selection
from ocimon.tools.triage.attention import Attention, attention

_LONGEST = 7 * DAY
_POINT_BUDGET = 8_000_000


@dataclass(frozen=True)
class Review:
    now: Attention
    """This is what needed attention at `end`."""
    over: list[Ended]
    end: datetime
    gaps: list[Gap]


def earliest_review(context: Context) -> datetime:
    """The rules need five-minute points from some hours before a review begins."""
    return context.snapshot.as_of - LOOK_BACK[FIVE_MINUTES] + RECENT + HOUR


def longest_review(selection: Selection) -> timedelta:
    return min(_LONGEST, _POINT_BUDGET // (2 * max(1, len(selection.instances))) * FIVE_MINUTES)


def review(context: Context, selection: Selection, window: Window) -> Review:
    instances = [resource for resource in selection.instances if resource.kind == INSTANCE]
    services = [resource for resource in selection.instances if resource.kind != INSTANCE]
    snapshot, end = context.snapshot, min(window.end, context.snapshot.as_of)
    key = ("ended services", window, tuple(service.id for service in services))
    looking = in_thread(
        lambda: snapshot.once(key, lambda: look_back(snapshot, services, Window(window.start, end))),
        "ocimon-look-back",
    )
    over, gaps = ended_in(context, instances, window) if instances else ([], [])
    of_services, service_gaps = looking.result()
    # The page's filters were settled for the whole window.
    settled = selection.scope.model_copy(update={"within": selection.scope.within or "fleet"})
    at_end = context.select(
        settled, None if end == context.snapshot.as_of else Window(recent(end).start, end)
    )
    now = attention(context, at_end, end)
    open_by_resource = defaultdict(list)
    for finding in now.all_findings:
        open_by_resource[finding.id].append(finding)
    over = [one for one in (*over, *of_services) if not _is_still_open(one, open_by_resource[one.finding.id])]
    return Review(now, over, end, [*now.gaps, *gaps, *service_gaps])


def _is_still_open(one: Ended, still: Sequence[Finding]) -> bool:
    """This says whether what seemed to end is only an earlier part of something that is still open."""
    # Starts are estimates, so what began as this one ended is another.
    slack = min(HOUR, one.until - (one.finding.since or one.until - HOUR)) / 2
    return any(
        finding.metric == one.finding.metric
        and not (finding.alarm or finding.state)
        and (finding.kind == "silent" or one.finding.kind != "silent")
        and (finding.since is None or finding.since < one.until - slack)
        for finding in still
    )
