"""This module turns the findings that began or ended in a window into events."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from ocimon.analysis.findings import Finding
from ocimon.catalog.fleet import Gap
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import N_, _, sentences
from ocimon.core.times import FIVE_MINUTES, Window
from ocimon.tools.handover.ended import describe_ended
from ocimon.tools.handover.review import Review, earliest_review, longest_review, review
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import Event
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Caveat, NoData
from ocimon.tools.kit.scoping import Selection
from ocimon.tools.triage.wording import describe

MOST_JUDGED = 2000
"""Findings take weeks of every resource's metrics, for which the changes in a larger scope do not wait."""
_TITLES = {
    "finding_began": (N_("Finding began on {label}"), N_("A finding began.")),
    "finding_ended": (N_("Finding ended on {label}"), N_("A finding ended.")),
}
_TOO_MANY = N_(
    "Findings are sought among up to {limit:,} resources and this scope has {count:,}, so none are listed."
)
_TOO_OLD = N_("Findings reach back only 29 days, so none are listed.")
_FROM_OLDEST = N_("Findings reach back only 29 days, so they are listed from {time}.")
_FROM_LATEST = N_("Findings in this scope are sought over {length} at most, so they are listed from {time}.")


class FindingEvents(NamedTuple):
    events: Sequence[Event] | None
    """This is None where no part of the window could be judged."""
    gaps: Sequence[Gap] = ()
    caveats: Sequence[Caveat] = ()
    no_data: Sequence[NoData] = ()


def finding_events(context: Context, selection: Selection, window: Window) -> FindingEvents:
    """Findings are sought in as much of the window's end as can be judged.

    A mute hides none, since a record of the past must not depend on who has seen to it.
    """
    if (count := len(selection.instances)) > MOST_JUDGED:
        text = _(_TOO_MANY, limit=MOST_JUDGED, count=count)
        remedy = _("Choose a compartment, or ask for the hand-over.")
        return FindingEvents(None, caveats=[Caveat(kind="unseen", text=text, remedy=remedy)])
    oldest, longest = earliest_review(context), longest_review(selection)
    judged = Window(max(window.start, oldest, window.end - longest), window.end)
    if judged.start > window.start and judged.length < FIVE_MINUTES:
        return FindingEvents(None, caveats=[Caveat(kind="unseen", text=_(_TOO_OLD))])
    try:
        found = review(context, selection, judged)
    except OcimonError as error:  # Audit and the alarms may be readable where metrics are not.
        return FindingEvents(None, [Gap("", "", error.cause, error.remedy, "findings")])
    limits = []
    if judged.start > window.start:
        message = _FROM_OLDEST if judged.start == oldest else _FROM_LATEST
        text = _(message, time=context.time(judged.start), length=format_duration(longest))
        limits.append(Caveat(kind="unseen", text=text))
    events = [event for event in _events(context, found) if judged.start <= event.time <= judged.end]
    return FindingEvents(events, found.gaps, limits, found.now.no_data)


def _events(context: Context, found: Review) -> Iterator[Event]:
    for finding in found.now.all_findings:
        if finding.since and finding.kind != "alarm":
            text = context.dated(describe(context, finding, found.end), found.end)
            yield _event(context, finding, "finding_began", finding.since, text)
    for one in found.over:
        text = describe_ended(context, one)
        if one.finding.since:
            yield _event(context, one.finding, "finding_began", one.finding.since, text)
        if not one.aged_out:
            yield _event(context, one.finding, "finding_ended", one.until, text)


def _event(context: Context, finding: Finding, what: str, time: datetime, text: str) -> Event:
    resource = context.fleet.resources[finding.id]
    named, nameless = _TITLES[what]
    title = _(named, label=context.fleet.labels[resource.id])
    return Event(
        time=time,
        type=what,
        source="finding",
        id=resource.id,
        name=resource.name,
        compartment=resource.compartment,
        region=resource.region,
        title=title,
        text=sentences(_("{change}.", change=title), text),
        nameless=sentences(_(nameless), text),
    )
