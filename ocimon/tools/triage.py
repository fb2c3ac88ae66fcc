"""What needs attention."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import Field

from ocimon.analysis import triage as rules
from ocimon.analysis.alarms import firing
from ocimon.analysis.findings import Finding, Kind, by_instance, events
from ocimon.analysis.usage import CPU_HISTORY, MEMORY_HISTORY, RECENT, Usage, recent, settled
from ocimon.errors import InputError, OcimonError
from ocimon.fleet import Instance
from ocimon.metric import CPU, HOST_DEFECT, HOST_DOWN, MAINTENANCE, MEMORY, Metric
from ocimon.metrics.fetcher import in_parallel
from ocimon.metrics.grid import steps_for
from ocimon.metrics.silence import last_heard
from ocimon.metrics.snapshot import Provenance, Snapshot, combined
from ocimon.metrics.statistics import latest
from ocimon.times import DAY, FIVE_MINUTES, HOUR, Window
from ocimon.tools.arguments import Period, Scope
from ocimon.tools.baselines import anomaly_marks, read_usage, with_pool_mates
from ocimon.tools.context import Context
from ocimon.tools.finding_wording import describe, event_title, evidence, rule
from ocimon.tools.forecast import MOST_CHARTS
from ocimon.tools.reasons import explain_missing
from ocimon.tools.result import Column, Result, Row

__all__ = ["anomaly_marks", "triage"]

_HEALTH: dict[Metric, Kind] = {HOST_DOWN: "host_down", HOST_DEFECT: "host_down", MAINTENANCE: "maintenance"}


class TriageQuery(Scope):
    end: str | None = Field(
        None, description="A past moment to judge, such as 'yesterday 15:00'. Default: now."
    )


@dataclass(frozen=True, kw_only=True)
class Survey(Provenance):
    findings: list[Finding]
    heard: frozenset[str]
    """Instances whose CPU was current, and whose history could be read."""


def triage(query: TriageQuery, context: Context) -> Result:
    """What is wrong or needs attention, ranked; also whether an instance is behaving normally.

    Finds saturated CPU, memory heading for full, steps and anomalies against an instance's own history,
    silent agents, hosts that are down or due for maintenance, and firing alarms.
    """
    say = context.say
    end = context.window(Period(end=query.end), HOUR).end
    live = end >= context.snapshot.as_of
    if FIVE_MINUTES not in steps_for(end - RECENT, context.snapshot.as_of):
        raise InputError(say("Triage reaches back only 29 days.", "トリアージは過去29日間までです。"))
    selection = context.select(query, None if live else recent(end))
    asked = {i.id: i for i in selection.instances if not (i.created and i.created > end)}
    snapshot = context.snapshot
    survey = snapshot.once(
        ("triage", end, tuple(asked)), lambda: _survey(snapshot, list(asked.values()), end)
    )
    if survey.gaps and not survey.heard and not survey.findings:
        raise OcimonError(
            f"{survey.gaps[0].place} could not be read. {survey.gaps[0].cause}", survey.gaps[0].remedy
        )
    alarms = snapshot.alarms()
    alarmed = [
        one
        for one in firing(alarms.alarms, asked, context.fleet)
        if not one.alarm.suppressed and one.since <= end
    ]
    ranked = by_instance(f for f in (*survey.findings, *rules.from_alarms(alarmed)) if f.id in asked)

    rows = []
    for event in events([findings[0] for findings in ranked.values()], asked):
        began = min((since for ocid in event.ids if (since := ranked[ocid][0].since)), default=end)
        title = event_title(context, event, began) if event.place else None
        for ocid in event.ids:
            first, *others = (_fields(context, finding, end) for finding in ranked[ocid])
            rows.append(context.row(asked[ocid], **first, event=title, others=others))

    judged = asked.keys() & (survey.heard | ranked.keys())
    unjudged = [i for i in asked.values() if i.id not in judged and (i.running or selection.named)]
    unplaced = [
        say(
            f'Alarm "{one.alarm.name}" is firing, but OCI does not say for which instance.',
            f"アラーム「{one.alarm.name}」が発報中ですが、対象のインスタンスは不明です。",
        )
        for one in alarmed
        if one.instance is None
    ]
    charted = ranked[rows[0]["id"]] if len(rows) == 1 else [ranked[row["id"]][0] for row in rows]
    when = say("now", "現在") if live else context.time(end)
    return context.result(
        context.sentences(
            _summary(context, rows, len(judged), len(unjudged), "" if live else when), *unplaced[:MOST_CHARTS]
        ),
        selection=selection,
        gaps=(*survey.gaps, *(replace(gap, cause=f"Alarms: {gap.cause}") for gap in alarms.gaps)),
        read_as=say(f"What needs attention, {when}", f"対応が必要なもの（{when}）"),
        query=survey.query,
        rows=rows,
        no_data=explain_missing(context, CPU, unjudged, survey, Window(end, end)),
        notes=unplaced,
        columns=[
            context.column("instance"),
            Column(key="finding", title=say("Finding", "内容")),
            Column(key="since", title=say("Since", "開始"), kind="time"),
            *(
                [Column(key="event", title=say("Event", "イベント"))]
                if any(row["event"] for row in rows)
                else []
            ),
            Column(key="rule", title=say("Rule", "判定ルール")),
        ],
        charts=[evidence(context, finding, end) for finding in charted[:MOST_CHARTS]],
    )


def _survey(snapshot: Snapshot, asked: Sequence[Instance], end: datetime) -> Survey:
    live = end >= snapshot.as_of
    candidates = [instance for instance in asked if instance.may_report or not live]
    everyone = with_pool_mates(snapshot.fleet, candidates, settled(end, CPU_HISTORY))
    current = latest(snapshot, CPU, everyone, end)
    cpu, cpu_read = read_usage(snapshot, CPU, everyone, end, CPU_HISTORY)
    memory, memory_read = read_usage(snapshot, MEMORY, everyone, end, MEMORY_HISTORY)
    peaks = snapshot.read(CPU, "max", HOUR, settled(end, CPU_HISTORY), everyone)
    read = Provenance(**combined([current, cpu_read, memory_read, peaks]))

    heard = frozenset(current.values.dropna().index)
    # What reported at a past moment was running then, whatever has become of it since.
    as_then = {
        i.id: replace(i, state="RUNNING")
        if i.id in heard and not i.running and (i.may_report or not live)
        else i
        for i in everyone
    }
    # Against half a history, a nightly job would look like news.
    findings = [f for f in rules.in_usage(as_then, cpu, peaks.frame, memory) if f.id not in read.unread]
    running = [instance for instance in candidates if instance.running]
    quiet = [i for i in running if i.monitoring and i.id not in heard and i.id not in read.unread]
    exact = last_heard(snapshot, CPU, quiet) if live else {}
    findings += rules.silent(cpu.only([instance.id for instance in quiet]), exact)
    findings += (Finding(instance.id, "maintenance", 1) for instance in running if instance.maintenance_due)

    health = in_parallel(lambda metric: _health(snapshot, metric, running, end), list(_HEALTH))
    for metric, (status, _) in zip(_HEALTH, health, strict=True):
        findings += rules.reported(status, _HEALTH[metric], metric)
    provenance = combined([read, *(part for _, part in health)]) | {"unread": read.unread}
    return Survey(**provenance, findings=findings, heard=heard - read.unread)


def _health(
    snapshot: Snapshot, metric: Metric, instances: Sequence[Instance], end: datetime
) -> tuple[Usage, Provenance]:
    """Nearly all are healthy, so only the others' history is worth its points."""
    now = snapshot.read(metric, "max", FIVE_MINUTES, Window.ending(end, rules.SUSTAINED), instances)
    raised = set(now.frame.columns[(now.frame > 0).any()])
    return read_usage(snapshot, metric, [i for i in instances if i.id in raised], end, 7 * DAY, "max")[0], now


def _fields(context: Context, finding: Finding, end: datetime) -> Row:
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "finding": describe(context, finding, end),
        "rule": rule(context, finding),
        "since": finding.since and finding.since.isoformat(),
        "metric": finding.metric.key,
        "value": finding.value,
        "before": finding.before,
    }


def _summary(context: Context, rows: Sequence[Row], judged: int, unjudged: int, when: str) -> str:
    say = context.say
    leading = list({row["event"] or row["id"]: None for row in rows})[:MOST_CHARTS]
    firsts = (next(row for row in rows if key in (row["event"], row["id"])) for key in leading)
    details = [
        context.sentences(
            f"{row['event']}{say('.', '。')}" if row["event"] else "", f"{row['label']}: {row['finding']}"
        )
        for row in firsts
    ]
    verb = "needed" if when else "needs" if len(rows) == 1 else "need"
    at = say(f" at {when}", f"{when} の時点で、") if when else ""
    counted = say(
        f"{len(rows):,} of {judged:,} instances {verb} attention{at}.",
        f"{at}{judged:,}台中{len(rows):,}台に対応が必要です。",
    )
    if not rows:
        counted = say(
            f"Nothing {'needed' if when else 'needs'} attention{at} on {judged:,} instance{'s' * (judged != 1)}.",
            f"{at}確認した{judged:,}台に対応が必要なものはありません。",
        )
    lacking = say(f"{unjudged:,} could not be judged.", f"{unjudged:,}台は判定できませんでした。")
    if not judged:
        return say("There is no data to judge from.", "判定に使えるデータがありません。")
    return context.sentences(counted, *details, lacking if unjudged else "")
