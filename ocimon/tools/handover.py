"""The note that one shift leaves for the next."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from ocimon.analysis.findings import Finding, events
from ocimon.analysis.hindsight import Ended, ended
from ocimon.analysis.usage import CPU_HISTORY, MEMORY_HISTORY, Usage, recent, settled
from ocimon.errors import InputError
from ocimon.metric import CPU, MEMORY
from ocimon.metrics.grid import Piece, steps_for
from ocimon.metrics.snapshot import Provenance, combined
from ocimon.times import DAY, FIVE_MINUTES, HOUR, Window, clock_time, floor
from ocimon.tools.alarms import needing_attention, unplaced
from ocimon.tools.arguments import Period, Scope
from ocimon.tools.baselines import with_pool_mates
from ocimon.tools.charts import capitalized
from ocimon.tools.context import Context, Selection
from ocimon.tools.finding_wording import describe, event_title, rule
from ocimon.tools.handover_note import note
from ocimon.tools.numbers import QUOTED, format_duration
from ocimon.tools.reasons import unjudged
from ocimon.tools.result import Column, Result, Row, Snippet, iso
from ocimon.tools.triage import TriageQuery, triage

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
    end = shift.end.isoformat() if shift.end < context.snapshot.as_of else None
    now = triage(TriageQuery(**query.model_dump(include=set(Scope.model_fields)), end=end), context)

    still_open = {row["id"]: _open_rows(row) for row in now.rows}
    rows = [row for findings in still_open.values() for row in findings]
    over = [one for one in over if not _goes_on(one, still_open.get(one.finding.id, []))]
    together = _event_titles(context, [one.finding for one in over])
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
    still, running_out, done = (len({r["id"] for r in rows if r["status"] == status}) for status in titles)
    period = context.period(shift)
    counts = say(
        f"Hand-over for {period}. Instances with something still open: {still:,}; about to run out of "
        f"memory: {running_out:,}; with trouble that has ended: {done:,}.",
        f"{period}の引き継ぎです。未解決は{still:,}台、メモリー枯渇の見込みは{running_out:,}台、収束済みは{done:,}台です。",
    )
    alarms = unplaced(context, needing_attention(context, selection.instances, shift.end))
    result = context.result(
        context.sentences(counts, *alarms[:QUOTED], unjudged(context, now.no_data)),
        selection=selection,
        gaps=(*now.gaps, *read.gaps),
        read_as=say(f"hand-over for {period}", f"{period}の引き継ぎ"),
        query=now.query,
        rows=rows,
        no_data=now.no_data,
        notes=now.notes,
        columns=[
            Column(key="section", title=say("Status", "状態")),
            context.column("instance"),
            Column(key="finding", title=say("Finding", "内容")),
            Column(key="since", title=say("Since", "開始"), kind="time"),
            Column(key="until", title=say("Until", "終了"), kind="time"),
        ],
        charts=now.charts,
    )
    snippet = Snippet(
        title=say("Hand-over note", "引き継ぎメモ"),
        language="markdown",
        text=note(context, result, shift, alarms),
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
    snapshot = context.snapshot
    everyone = with_pool_mates(snapshot.fleet, selection.instances, settled(shift.start, CPU_HISTORY))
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
    return [one for one in over if one.finding.id in asked], read


def _open_rows(triaged: Row) -> list[Row]:
    """Triage has a row for each instance, and a hand-over one for each finding."""
    first = {key: value for key, value in triaged.items() if key != "others"}
    findings = [first, *(first | other for other in triaged["others"])]
    return [
        f | {"status": "running_out" if f["kind"] in ("leak", "memory_full") else "open"} for f in findings
    ]


def _goes_on(one: Ended, still: Sequence[Row]) -> bool:
    """Whether it is only an earlier look at something that is still open."""
    # Starts are estimates, so what began as this one ended is another.
    slack = min(HOUR, one.until - (one.finding.since or one.until - HOUR)) / 2
    return any(
        row["metric"] == one.finding.metric.key
        and row["kind"] not in ("maintenance", "alarm")
        and (row["since"] is None or datetime.fromisoformat(row["since"]) < one.until - slack)
        for row in still
    )


def _event_titles(context: Context, findings: Sequence[Finding]) -> dict[Finding, str]:
    """For those that began together. An instance can be in several events, so each hour is grouped apart."""
    by_hour: defaultdict[datetime, dict[str, Finding]] = defaultdict(dict)
    for finding in findings:
        if finding.since:
            by_hour[floor(finding.since, HOUR)].setdefault(finding.id, finding)
    titles: dict[Finding, str] = {}
    for hour, leading in by_hour.items():
        for event in events(list(leading.values()), context.fleet.instances):
            if event.place:
                members = [leading[ocid] for ocid in event.ids]
                began = min(member.since or hour for member in members)
                titles |= dict.fromkeys(members, event_title(context, event, began))
    return titles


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
        metric=finding.metric.key,
        value=finding.value,
        before=finding.before,
        finding=describe(context, finding, one.until) if one.aged_out else what + span,
        rule=rule(context, finding),
        since=iso(finding.since),
        until=None if one.aged_out else iso(one.until),
    )
