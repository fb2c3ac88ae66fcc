"""What needs attention."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from ocimon.analysis import triage as rules
from ocimon.analysis.findings import Finding, by_instance, events
from ocimon.analysis.usage import RECENT, recent
from ocimon.errors import InputError
from ocimon.metric import CPU
from ocimon.metrics.grid import steps_for
from ocimon.times import FIVE_MINUTES, HOUR, Window
from ocimon.tools.alarms import needing_attention, unplaced
from ocimon.tools.arguments import Period, Scope
from ocimon.tools.charts import MOST_CHARTS
from ocimon.tools.context import Context, nothing_read
from ocimon.tools.finding_wording import describe, event_title, evidence, rule
from ocimon.tools.numbers import QUOTED, count_instances
from ocimon.tools.reasons import explain_missing, first_reasons, unjudged
from ocimon.tools.result import Column, NoData, Result, Row, iso
from ocimon.tools.survey import Survey, survey_of


class TriageQuery(Scope):
    end: str | None = Field(
        None, description="A past moment to judge, such as 'yesterday 15:00'. Default: now."
    )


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
        ("triage", end, tuple(asked)), lambda: survey_of(snapshot, list(asked.values()), end)
    )
    if survey.gaps and not survey.heard and not survey.findings:
        raise nothing_read(survey.gaps)
    alarmed = needing_attention(context, list(asked.values()), end)
    ranked = by_instance(f for f in (*survey.findings, *rules.from_alarms(alarmed)) if f.id in asked)

    rows = []
    for event in events([findings[0] for findings in ranked.values()], asked):
        began = min((since for ocid in event.ids if (since := ranked[ocid][0].since)), default=end)
        title = event_title(context, event, began) if event.place else None
        for ocid in event.ids:
            first, *others = (_fields(context, finding, end) for finding in ranked[ocid])
            rows.append(context.row(asked[ocid], **first, event=title, others=others))

    judged = asked.keys() & (survey.heard | ranked.keys())
    missing = [
        instance for instance in selection.other_than(judged) if instance.id in asked or selection.named
    ]
    no_data = explain_missing(context, CPU, missing, survey, Window(end, end))
    rowless = unplaced(context, alarmed)
    # These take permissions of their own, so the rest can be whole without them.
    unseen = [
        say(f"{english} could not be read in {places}.", f"{places} の{japanese}は読み取れませんでした。")
        for english, japanese, gaps in (
            ("Alarms", "アラーム", snapshot.alarms().gaps),
            ("Host health", "ホストの状態", survey.health_gaps),
        )
        if (places := ", ".join(gap.place for gap in gaps if gap not in survey.gaps))
    ]
    limits = _limits(context, survey, judged)
    charted = ranked[rows[0]["id"]] if len(rows) == 1 else [ranked[row["id"]][0] for row in rows]
    when = say("now", "現在") if live else context.time(end)
    return context.result(
        context.sentences(
            _summary(context, rows, len(judged), no_data, "" if live else when),
            *rowless[:QUOTED],
            *unseen,
            *(limits if selection.named else ()),
        ),
        selection=selection,
        gaps=survey.gaps,
        read_as=say(f"What needs attention, {when}", f"対応が必要なもの（{when}）"),
        query=survey.query,
        rows=rows,
        no_data=no_data,
        notes=[*rowless[QUOTED:], *(() if selection.named else limits)],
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


def _fields(context: Context, finding: Finding, end: datetime) -> Row:
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "finding": describe(context, finding, end),
        "rule": rule(context, finding),
        "since": iso(finding.since),
        "metric": finding.metric.key,
        "value": finding.value,
        "before": finding.before,
    }


def _limits(context: Context, survey: Survey, judged: set[str]) -> list[str]:
    limits = (
        (
            survey.without_memory,
            "No memory data, so judged on CPU alone",
            "メモリーのデータがなく CPU のみで判定",
        ),
        (survey.without_rhythm, "Too little history to know what is normal", "履歴が短く普段の状態が不明"),
    )
    return [
        context.say(f"{english}: {count:,} of {len(judged):,}.", f"{japanese}: {count:,}台。")
        for ids, english, japanese in limits
        if (count := len(ids & judged))
    ]


def _summary(context: Context, rows: Sequence[Row], judged: int, no_data: Sequence[NoData], when: str) -> str:
    say = context.say
    if not judged:
        nothing = say("There is no data to judge from.", "判定に使えるデータがありません。")
        return context.sentences(nothing, first_reasons(context, no_data))
    firsts: dict[str, Row] = {}
    for row in rows:
        firsts.setdefault(row["event"] or row["id"], row)
    details = [
        part
        for row in list(firsts.values())[:QUOTED]
        for part in (row["event"] and row["event"] + say(".", "。"), f"{row['label']}: {row['finding']}")
    ]
    verb = "needed" if when else "needs" if len(rows) == 1 else "need"
    at = say(f" at {when}", f"{when} の時点で、") if when else ""
    counted = say(
        f"{len(rows):,} of {count_instances(judged)} {verb} attention{at}.",
        f"{at}{judged:,}台中{len(rows):,}台に対応が必要です。",
    )
    if not rows:
        counted = say(
            f"Nothing {'needed' if when else 'needs'} attention{at} ({judged:,} checked).",
            f"{at}確認した{judged:,}台に対応が必要なものはありません。",
        )
    return context.sentences(counted, *details, unjudged(context, no_data))
