"""This tool gathers what one shift leaves for the next."""

from collections.abc import Container, Iterator, Sequence
from datetime import datetime

from ocimon.analysis.findings import Finding
from ocimon.analysis.hindsight import Ended
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.errors import InputError
from ocimon.core.i18n import N_, _, pgettext, sentences
from ocimon.core.times import HOUR, Window
from ocimon.tools.handover.ended import describe_ended, ended_row
from ocimon.tools.handover.note import SECTIONS, note
from ocimon.tools.handover.review import earliest_review, longest_review, review
from ocimon.tools.kit.alarms import resource_column
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.caveats import cleared_alarms
from ocimon.tools.kit.charts import MOST_CHARTS
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import event_fact, foremost
from ocimon.tools.kit.numbers import QUOTED, format_duration
from ocimon.tools.kit.reasons import unjudged
from ocimon.tools.kit.result import Caveat, Column, Fact, Figure, Result, Row, Snippet
from ocimon.tools.kit.scope_events import scope_events
from ocimon.tools.kit.scoping import Selection
from ocimon.tools.kit.statements import not_judged, with_asides
from ocimon.tools.kit.tool import Tool
from ocimon.tools.triage.wording import (
    describe,
    event_facts,
    event_titles,
    evidence,
    finding_fact,
    finding_fields,
    open_fact,
    subject_row,
    unplaced_alarms,
)

SHIFT = 8 * HOUR
_CLEARED_SINCE = N_("An alarm that has since cleared is among the events, but is not counted as open.")
_RUNNING_OUT = ("leak", "memory_full")
_COUNTED = {
    "open": N_("instances with something still open"),
    "running_out": N_("instances about to run out of memory"),
    "ended": N_("instances with trouble that has ended"),
    "others_open": N_("other resources with something still open"),
    "others_ended": N_("other resources with trouble that has ended"),
}
_INSTANCE_COUNTS = N_(
    "Instances with something still open: {open:,}; about to run out of memory: {running_out:,}; "
    "with trouble that has ended: {ended:,}."
)
_OTHER_COUNTS = N_(
    "Resources other than instances with something still open: {others_open:,}; "
    "with trouble that has ended: {others_ended:,}."
)


class ShiftQuery(Period, Scope):
    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(RESOURCE_KINDS)


def handover(query: ShiftQuery, context: Context) -> Result:
    """A shift hand-over note: what happened, is still open or is about to run out. Default window: 8h."""
    context.is_filed = True
    shift = context.window(query, SHIFT)
    selection = context.select(query, shift)
    _refuse_if_too_large(context, shift, selection)
    found = review(context, selection, shift)
    now, over, end = found.now, found.over, found.end
    happened = scope_events(context, selection, shift)
    still_open = [finding for findings in now.ranked for finding in findings]
    # An instance's open findings are listed together, so its most urgent one places them all in an event.
    leading = {findings[0].id: findings[0] for findings in now.ranked}
    departed = (context.fleet.resources[one.finding.id] for one in over)
    judged = {instance.id: instance for instance in (*now.judged, *departed)}
    firsts = [*leading.values(), *(one.finding for one in over)]
    together = event_titles(context, firsts, judged.values())
    rows = [_open_row(context, f, end) | {"event": together.get(leading[f.id])} for f in still_open]
    rows += [ended_row(context, one) | {"event": together.get(one.finding)} for one in over]
    rows = [row | {"section": _(SECTIONS[key])} for key in SECTIONS for row in rows if row["status"] == key]
    period, gaps = context.period(shift), found.gaps
    alarms = [describe(context, finding, end) for finding in still_open if not finding.id]
    is_whole = context.is_whole(selection, gaps) and not now.lacks_services
    counts, figures = _counts(rows, {resource.kind for resource in selection.instances})
    overview = sentences(
        _("Hand-over for {period}.", period=period),
        "" if is_whole else _("It counts only what could be read."),
        counts,
        unplaced_alarms(len(alarms)),
    )
    # What every hand-over would repeat, such as that Audit lags, is a note and not a warning.
    limits = [caveat for caveat in happened.caveats if caveat.kind != "unseen"]
    if cleared_alarms() in now.caveats:
        limits.append(Caveat(kind="unseen", text=_(_CLEARED_SINCE)))
    result = context.result(
        sentences(overview, *alarms[:QUOTED], unjudged(now.no_data)),
        headline=Fact(text=sentences(overview, now.unlisted), figures=figures),
        facts=with_asides(
            _facts(context, still_open, over, end),
            event_facts(context, firsts, judged.values()),
            (event_fact(context, event) for event in foremost(happened.events, QUOTED)),
            not_judged(now.no_data),
        ),
        selection=selection,
        gaps=[*gaps, *happened.gaps],
        caveats=[*(c for c in now.caveats if c != cleared_alarms()), *limits],
        until=end,
        read_as=_("hand-over for {period}", period=period),
        read=now,
        rows=rows,
        checked=now.checked,
        muted=now.muted,
        no_data=now.no_data,
        notes=list(dict.fromkeys([*now.notes, *(c.text for c in happened.caveats if c not in limits)])),
        columns=[
            Column(key="section", title=pgettext("column", "Status")),
            resource_column(context, rows),
            Column(key="finding", title=pgettext("column", "Finding")),
            Column(key="since", title=pgettext("column", "Since"), kind="time"),
            Column(key="until", title=pgettext("column", "Until"), kind="time"),
        ],
        charts=[evidence(context, f, end) for f in [f for f in leading.values() if f.id][:MOST_CHARTS]],
    )
    text = note(context, result, shift, happened.events)
    snippet = Snippet(title=_("Hand-over note"), language="markdown", text=text)
    return result.model_copy(update={"snippets": [snippet]})


def _counts(rows: Sequence[Row], kinds: set[str]) -> tuple[str, dict[str, Figure]]:
    """Instances and other resources are counted apart, each where the scope has any."""

    def count(status: str, among: Container[str]) -> int:
        return len({row["id"] for row in rows if row["status"] == status and row["resource_kind"] in among})

    parts, counts, others = [], dict[str, int](), kinds - {INSTANCE}
    if INSTANCE in kinds or not others:
        counts |= {status: count(status, {INSTANCE}) for status in SECTIONS}
        parts.append(_(_INSTANCE_COUNTS, **counts))
    if others:
        counts |= {"others_open": count("open", others), "others_ended": count("ended", others)}
        parts.append(_(_OTHER_COUNTS, **counts))
    return sentences(*parts), {key: Figure(title=_(_COUNTED[key]), value=n) for key, n in counts.items()}


def _refuse_if_too_large(context: Context, shift: Window, selection: Selection) -> None:
    if shift.start < earliest_review(context):
        raise InputError(_("A hand-over reaches back only 29 days."))
    if shift.length > (longest := longest_review(selection)):
        length = format_duration(longest)
        raise InputError(
            _("A hand-over of this scope covers at most {length}.", length=length),
            _("Choose a shorter window."),
        )


def _open_row(context: Context, finding: Finding, end: datetime) -> Row:
    status = "running_out" if finding.kind in _RUNNING_OUT else "open"
    return subject_row(context, finding) | finding_fields(context, finding, end) | {"status": status}


def _facts(
    context: Context, still_open: Sequence[Finding], over: Sequence[Ended], end: datetime
) -> Iterator[Fact]:
    for finding in sorted(still_open, key=lambda finding: finding.kind in _RUNNING_OUT):
        yield open_fact(context, finding, end)
    for one in over:
        text = describe_ended(context, one)
        yield finding_fact(context, one.finding, context.dated(text, one.until) if one.aged_out else text)


HANDOVER = Tool(
    handover,
    counts_trouble=True,
    words={
        "": """hand(|-| )(over|off), (my|this|last|the last) shift, shift (report|summary),
        引き継ぎ, 引継(|ぎ), 申し送り"""
    },
    asides="""next, note, report, write, summary, summarize, summarise, generate,
        メモ, ノート, 作成, 作っ, 書い, まとめ""",
    outranks=["triage", "what_changed"],
)
