"""The note that one shift leaves for the next."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from ocimon.analysis.findings import Finding
from ocimon.analysis.hindsight import Ended
from ocimon.analysis.usage import recent
from ocimon.core.errors import InputError
from ocimon.core.i18n import sentences
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, Window
from ocimon.metrics.grid import steps_for
from ocimon.tools.handover.ended import ended_in, ended_row
from ocimon.tools.handover.note import note
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.caveats import cleared_alarms
from ocimon.tools.kit.charts import MOST_CHARTS
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, format_duration
from ocimon.tools.kit.reasons import unjudged
from ocimon.tools.kit.result import Column, Result, Row, Snippet
from ocimon.tools.kit.scoping import Selection
from ocimon.tools.triage.attention import attention
from ocimon.tools.triage.wording import (
    describe,
    event_titles,
    evidence,
    finding_fields,
    subject_row,
    unplaced_alarms,
)

SHIFT = 8 * HOUR
LONGEST_SHIFT = 7 * DAY
_POINT_BUDGET = 8_000_000


class ShiftQuery(Period, Scope):
    pass


def handover(query: ShiftQuery, context: Context) -> Result:
    """A shift hand-over note in Markdown: what happened, what is still open, what is about to run out.

    The window defaults to 8h.
    """
    say, shift = context.say, context.window(query, SHIFT)
    selection = context.select(query, shift)
    _refuse_if_too_large(context, shift, selection)
    over, gaps = ended_in(context, selection, shift)
    end = min(shift.end, context.snapshot.as_of)
    at_end = context.select(query, None if end == context.snapshot.as_of else Window(recent(end).start, end))
    now = attention(context, at_end, end)

    still_open = [finding for findings in now.ranked for finding in findings]
    going_on = defaultdict(list)
    for finding in now.all_findings:
        going_on[finding.id].append(finding)
    over = [one for one in over if not _goes_on(one, going_on[one.finding.id])]
    # An instance's open findings are told together, so its most pressing one places them all in an event.
    leading = {findings[0].id: findings[0] for findings in now.ranked}
    departed = (context.fleet.instances[one.finding.id] for one in over)
    judged = {instance.id: instance for instance in (*now.judged, *departed)}
    together = event_titles(context, [*leading.values(), *(one.finding for one in over)], judged.values())
    rows = [_open_row(context, f, end) | {"event": together.get(leading[f.id])} for f in still_open]
    rows += [ended_row(context, one) | {"event": together.get(one.finding)} for one in over]
    titles = {
        "open": say("Still open", "未解決"),
        "running_out": say("About to run out", "枯渇の見込み"),
        "ended": say("Ended", "収束済み"),
    }
    rows = [
        row | {"section": title}
        for status, title in titles.items()
        for row in rows
        if row["status"] == status
    ]
    still, running_out, done = (
        len({r["id"] for r in rows if r["status"] == status} - {None}) for status in titles
    )
    period = context.period(shift)
    is_whole = context.is_whole(selection, (*now.gaps, *gaps))
    counts = sentences(
        say(f"Hand-over for {period}.", f"{period}の引き継ぎです。"),
        "" if is_whole else say("It counts only what could be read.", "件数は読み取れた範囲のものです。"),
        say(
            f"Instances with something still open: {still:,}; about to run out of memory: {running_out:,}; "
            f"with trouble that has ended: {done:,}.",
            f"未解決は{still:,}台、メモリー枯渇の見込みは{running_out:,}台、収束済みは{done:,}台です。",
        ),
    )
    alarms = [describe(context, finding, end) for finding in still_open if not finding.id]
    result = context.result(
        sentences(
            counts, unplaced_alarms(context, len(alarms)), *alarms[:QUOTED], unjudged(context, now.no_data)
        ),
        selection=selection,
        gaps=(*now.gaps, *gaps),
        caveats=now.caveats,
        until=end,
        read_as=say(f"hand-over for {period}", f"{period}の引き継ぎ"),
        query=now.query,
        rows=rows,
        checked=len(now.judged),
        muted=now.muted,
        no_data=now.no_data,
        notes=list(dict.fromkeys([*now.notes, cleared_alarms().text])),
        columns=[
            Column(key="section", title=say("Status", "状態")),
            context.column("instance"),
            Column(key="finding", title=say("Finding", "内容")),
            Column(key="since", title=say("Since", "開始"), kind="time"),
            Column(key="until", title=say("Until", "終了"), kind="time"),
        ],
        charts=[evidence(context, f, end) for f in [f for f in leading.values() if f.id][:MOST_CHARTS]],
    )
    snippet = Snippet(
        title=say("Hand-over note", "引き継ぎメモ"),
        language="markdown",
        text=note(context, result, shift),
    )
    return result.model_copy(update={"snippets": [snippet]})


def _refuse_if_too_large(context: Context, shift: Window, selection: Selection) -> None:
    say = context.say
    if FIVE_MINUTES not in steps_for(recent(shift.start).start, context.snapshot.as_of):
        raise InputError(say("A hand-over reaches back only 29 days.", "引き継ぎは過去29日間までです。"))
    affordable = _POINT_BUDGET // (2 * max(1, len(selection.instances))) * FIVE_MINUTES
    if shift.length > (longest := min(LONGEST_SHIFT, affordable)):
        length = format_duration(longest)
        raise InputError(
            say(
                f"A hand-over of this scope covers at most {length}.",
                f"この対象の引き継ぎは最長{length}です。",
            ),
            say("Choose a shorter window.", "期間を短くしてください。"),
        )


def _open_row(context: Context, finding: Finding, end: datetime) -> Row:
    status = "running_out" if finding.kind in ("leak", "memory_full") else "open"
    return subject_row(context, finding) | finding_fields(context, finding, end) | {"status": status}


def _goes_on(one: Ended, still: Sequence[Finding]) -> bool:
    """Whether it is only an earlier look at something that is still open."""
    # Starts are estimates, so what began as this one ended is another.
    slack = min(HOUR, one.until - (one.finding.since or one.until - HOUR)) / 2
    return any(
        finding.metric == one.finding.metric
        and finding.kind != "alarm"
        and (finding.since is None or finding.since < one.until - slack)
        for finding in still
    )
