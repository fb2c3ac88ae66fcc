"""The note that one shift leaves for the next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from ocimon.analysis.findings import Finding
from ocimon.analysis.hindsight import Ended, ended
from ocimon.analysis.usage import CPU_HISTORY, MEMORY_HISTORY, Usage, recent, settled
from ocimon.errors import InputError
from ocimon.metric import CPU, MEMORY
from ocimon.metrics.grid import Piece, steps_for
from ocimon.metrics.snapshot import Provenance, combined
from ocimon.times import DAY, FIVE_MINUTES, HOUR, Window, clock_time
from ocimon.tools.arguments import Period, Scope
from ocimon.tools.attention import attention
from ocimon.tools.baselines import with_pool_mates
from ocimon.tools.caveats import cleared_alarms
from ocimon.tools.charts import MOST_CHARTS, capitalized
from ocimon.tools.context import Context, Selection
from ocimon.tools.finding_wording import (
    describe,
    event_titles,
    evidence,
    finding_fields,
    rule,
    subject_row,
    unplaced_alarms,
)
from ocimon.tools.handover_note import note
from ocimon.tools.numbers import QUOTED, format_duration
from ocimon.tools.onsets import with_onsets
from ocimon.tools.reasons import unjudged
from ocimon.tools.result import Column, Result, Row, Snippet, iso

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
    over, read = _ended(context, selection, shift)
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
    rows += [_ended_row(context, one) | {"event": together.get(one.finding)} for one in over]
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
    counts = say(
        f"Hand-over for {period}. Instances with something still open: {still:,}; about to run out of "
        f"memory: {running_out:,}; with trouble that has ended: {done:,}.",
        f"{period}の引き継ぎです。未解決は{still:,}台、メモリー枯渇の見込みは{running_out:,}台、収束済みは{done:,}台です。",
    )
    alarms = [describe(context, finding, end) for finding in still_open if not finding.id]
    result = context.result(
        context.sentences(
            counts, unplaced_alarms(context, len(alarms)), *alarms[:QUOTED], unjudged(context, now.no_data)
        ),
        selection=selection,
        gaps=(*now.gaps, *read.gaps),
        caveats=now.caveats,
        until=end,
        read_as=say(f"hand-over for {period}", f"{period}の引き継ぎ"),
        query=now.query,
        rows=rows,
        muted=now.muted,
        no_data=now.no_data,
        notes=list(dict.fromkeys([*now.notes, cleared_alarms(context.view).text])),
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
        length = format_duration(longest, context.view.language)
        raise InputError(
            say(
                f"A hand-over of this scope covers at most {length}.",
                f"この対象の引き継ぎは最長{length}です。",
            ),
            say("Choose a shorter window.", "期間を短くしてください。"),
        )


def _ended(context: Context, selection: Selection, shift: Window) -> tuple[list[Ended], Provenance]:
    everyone = with_pool_mates(context, selection.instances, settled(shift.start, CPU_HISTORY))
    snapshot = context.snapshot
    fine = Piece(FIVE_MINUTES, Window(recent(shift.start).start, shift.end))
    cpu_hours, memory_hours = (
        Piece(HOUR, Window(settled(shift.start, history).start, settled(shift.end, history).end))
        for history in (CPU_HISTORY, MEMORY_HISTORY)
    )
    cpu = snapshot.read_pieces(CPU, "mean", [cpu_hours, fine], everyone)
    memory = snapshot.read_pieces(MEMORY, "mean", [memory_hours, fine], everyone)
    peaks = snapshot.read(CPU, "max", HOUR, cpu_hours.window, everyone)
    read = Provenance(**combined([*cpu, *memory, peaks]))
    cpu_usage, memory_usage = (Usage(hourly.frame, lately.frame) for hourly, lately in (cpu, memory))
    over = ended({i.id: i for i in everyone}, cpu_usage, peaks.frame, memory_usage, shift)
    asked = {instance.id for instance in selection.instances} - read.unread
    over = [one for one in over if one.finding.id in asked]
    findings = with_onsets(snapshot, [one.finding for one in over], shift.end)
    return [replace(one, finding=finding) for one, finding in zip(over, findings, strict=True)], read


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


def _ended_row(context: Context, one: Ended) -> Row:
    say, finding = context.say, one.finding
    title, value = capitalized(finding.metric.title(context.view.language)), f"{finding.value or 0:.1f}%"
    if finding.kind == "silent":
        what = say("Sent no data", "データが届いていませんでした")
    elif finding.kind == "leak":
        what = say(f"Memory was climbing, at {value}", f"メモリーが増え続けていました（{value}）")
    elif finding.kind in ("saturated", "memory_full", "throttled") or finding.before is None:
        what = say(f"{title} held at {value}", f"{title}が {value} に張り付いていました")
    else:
        usual = f"{finding.before:.1f}%"
        what = say(
            f"{title} was at {value} instead of {usual}", f"{title}が {value} でした（普段は {usual}）"
        )
    since, until = (clock_time(t, context.view.zone) if t else "" for t in (finding.since, one.until))
    span = say(f"{f' from about {since}' * bool(since)} until about {until}.", f"（{since}〜{until} ごろ）。")
    return context.row(
        context.fleet.instances[finding.id],
        status="ended",
        kind=finding.kind,
        key=finding.key,
        metric=finding.metric.key,
        value=finding.value,
        before=finding.before,
        finding=describe(context, finding, one.until) if one.aged_out else what + span,
        rule=rule(context, finding),
        since=iso(finding.since),
        until=None if one.aged_out else iso(one.until),
    )
