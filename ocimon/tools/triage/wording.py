"""A triage finding in words, and the chart that backs it."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from ocimon.analysis import triage
from ocimon.analysis.departures import LEAST_BREAK, LEAST_STEP, LISTED_FOR, SATURATED
from ocimon.analysis.events import Event, events
from ocimon.analysis.findings import Finding
from ocimon.analysis.forecast import NEARLY_FULL
from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import CPU, HOST_DEFECT, METRICS
from ocimon.core.times import DAY, HOUR, RETENTION, STALE_AFTER, Window
from ocimon.metrics.history import history
from ocimon.tools.forecast_memory import describe_trend, forecast_chart
from ocimon.tools.kit.charts import capitalized, chart_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Chart, Level, Mark, Row, iso


def describe(context: Context, finding: Finding, end: datetime) -> str:
    say = context.say
    title = capitalized(finding.metric.title)
    value, before = f"{finding.value or 0:.1f}%", f"{finding.before or 0:.1f}%"
    when = context.time(finding.since) if finding.since else ""
    lasted = format_duration(end - finding.since) if finding.since else ""
    since = (
        say(f"since about {when}", f"{when} ごろから")
        if when
        else say("as far back as was read", "読み取った全期間で")
    )
    match finding.kind:
        case "saturated" if finding.gradual:
            return say(
                f"CPU is at {value}, saturated after a rise that began about {when}.",
                f"CPU が {when} ごろから上昇し、飽和しています（{value}）。",
            )
        case "memory_full" if finding.gradual:
            return say(
                f"Memory is at {value}, nearly full after a rise that began about {when}.",
                f"メモリーが {when} ごろから増え、ほぼ満杯です（{value}）。",
            )
        case "saturated":
            return say(f"CPU is at {value}, saturated {since}.", f"CPU が {since}飽和しています（{value}）。")
        case "memory_full":
            return say(
                f"Memory is at {value}, nearly full {since}; it is often as low as {before}.",
                f"メモリーが{since}ほぼ満杯です（{value}、普段は {before} まで下がります）。",
            )
        case "leak":
            assert finding.trend
            return describe_trend(context, finding.trend, 100)
        case "silent":
            return say(
                f"The agent has sent nothing since about {when} ({lasted}).",
                f"エージェントのデータが {since}届いていません（{lasted}）。",
            )
        case "throttled":
            return say(
                f"CPU has sat at its burstable baseline of {before} {since}, so it may be throttled.",
                f"CPU が {since}ベースライン（{before}）のままで、制限されている可能性があります。",
            )
        case "step":
            return say(
                f"{title} stepped from {before} to {value} at about {when}.",
                f"{title}が {when} ごろに {before} から {value} へ変化しました。",
            )
        case "anomaly":
            return say(
                f"{title} is at {value}, against a usual {before} at this time of day, {since}.",
                f"{title}が{since}普段と異なります（{value}、この時間帯の通常は {before}）。",
            )
        case "outlier":
            return say(
                f"{title} is at {value}, against {before} for its pool.",
                f"{title}が {value} で、プールの {before} から離れています。",
            )
        case "alarm":
            assert finding.alarm
            name, severity = finding.alarm.name, finding.alarm.severity
            if not finding.id:
                return say(
                    f'Alarm "{name}" ({severity}) has been firing since {when}, and names no instance.',
                    f"アラーム「{name}」（{severity}）が {when} から発報中です（インスタンスは不明）。",
                )
            return say(
                f'Alarm "{name}" ({severity}) has been firing since {when}.',
                f"アラーム「{name}」（{severity}）が {when} から発報中です。",
            )
        case "host_down" if finding.metric == HOST_DEFECT:
            return say(
                f"OCI reports a hardware defect {since}.", f"OCI が {since}ハードウェア障害を報告しています。"
            )
        case "host_down":
            return say(f"OCI reports the host down {since}.", f"OCI が {since}ホストの停止を報告しています。")
        case "maintenance":
            if due := context.fleet.instances[finding.id].maintenance_due:
                return say(
                    f"A maintenance reboot is due at {context.time(due)}.",
                    f"{context.time(due)} にメンテナンスの再起動が予定されています。",
                )
            return say("OCI has scheduled maintenance.", "OCI がメンテナンスを予定しています。")


def rule(context: Context, finding: Finding) -> str:
    def time(length: timedelta) -> str:
        return format_duration(length)

    sustained, horizon, stale = time(triage.SUSTAINED), time(triage.LEAK_HORIZON), time(STALE_AFTER)
    pinned, day, young = time(triage.THROTTLED_FOR), time(LISTED_FOR), time(triage.YOUNG)
    rules = {
        "saturated": (
            f"CPU at {SATURATED}% or more for {sustained}, other than a boot or its daily job.",
            f"CPU が{sustained}以上 {SATURATED}% 以上（起動直後と毎日のジョブを除く）。",
        ),
        "memory_full": (
            f"Memory at {NEARLY_FULL}% or more for {sustained}, where it does not usually sit.",
            f"普段はそうでないメモリーが{sustained}以上 {NEARLY_FULL}% 以上。",
        ),
        "leak": (
            f"A steady rise, not a sawtooth or the daily rhythm, that fills memory within {horizon}.",
            f"のこぎり波でも日周変動でもない一貫した増加で、{horizon}以内にメモリーが満杯になる。",
        ),
        "silent": (
            f"A running instance that was reporting has sent nothing for over {stale}.",
            f"報告していた稼働中のインスタンスから{stale}を超えてデータがない。",
        ),
        "throttled": (
            f"A burstable instance's CPU held at its baseline for {pinned}.",
            f"バースト可能インスタンスの CPU が{pinned}以上ベースラインのまま。",
        ),
        "step": (
            f"An unusual step of {LEAST_STEP} points or more stays listed for {day} while it holds.",
            f"{LEAST_STEP} ポイント以上の異例な変化は、続く限り{day}表示する。",
        ),
        "anomaly": (
            f"{LEAST_BREAK} points or more outside all that this time of day saw in the week before.",
            f"前の1週間の同じ時間帯の範囲から {LEAST_BREAK} ポイント以上外れている。",
        ),
        "outlier": (
            f"A member under {young} old is {triage.FROM_POOL} points or more from its pool's median.",
            f"作成から{young}未満のメンバーがプールの中央値から {triage.FROM_POOL} ポイント以上離れている。",
        ),
        "alarm": ("An OCI alarm is firing and is not suppressed.", "抑制されていない OCI アラームが発報中。"),
        "host_down": ("OCI's health metric for the host is above zero.", "OCI のホストの状態が異常。"),
        "maintenance": ("OCI has scheduled maintenance for the host.", "OCI がメンテナンスを予定している。"),
    }
    return context.say(*rules[finding.kind])


def unplaced_alarms(context: Context, count: int) -> str:
    if not count:
        return ""
    english = (
        "1 firing alarm names no instance." if count == 1 else f"{count:,} firing alarms name no instance."
    )
    return context.say(english, f"インスタンスを特定できないアラームが{count:,}件発報中です。")


def subject_row(context: Context, finding: Finding) -> Row:
    """A finding's row begins with its instance; or with its alarm and no `id`, if that names none."""
    if finding.id or not finding.alarm:
        return context.row(context.fleet.instances[finding.id])
    alarm = finding.alarm
    compartment = context.fleet.compartments.get(alarm.metric_compartment_id, "")
    return {
        "id": None,
        "name": alarm.name,
        "label": alarm.name,
        "compartment": compartment,
        "region": alarm.region,
    }


def finding_fields(context: Context, finding: Finding, end: datetime) -> Row:
    return {
        "kind": finding.kind,
        "key": finding.key,
        "severity": finding.severity,
        "finding": describe(context, finding, end),
        "rule": rule(context, finding),
        "since": iso(finding.since),
        "metric": finding.metric.key,
        "value": finding.value,
        "before": finding.before,
    }


def event_titles(
    context: Context, findings: Sequence[Finding], judged: Collection[Instance]
) -> dict[Finding, str]:
    """Each finding that began together with others gets the title of their event."""
    return {
        finding: title
        for event in events(findings, judged)
        for title in [_event_title(context, event)]
        for finding in event.findings
    }


def _event_title(context: Context, event: Event) -> str:
    count, when = len(event.ids), context.time(event.since)
    if event.place is None:
        return context.say(f"{count:,} instances together, from {when}", f"同時に{count:,}台（{when} から）")
    instance = context.fleet.instances[event.ids[0]]
    kind, name = context.column(event.place).title.lower(), getattr(instance, event.place)
    if event.place == "fault_domain":
        name = f"{name}, {instance.availability_domain}"
    return context.say(
        f"{count:,} instances in {kind} {name}, from {when}", f"{kind} {name} の{count:,}台（{when} から）"
    )


def evidence(context: Context, finding: Finding, end: datetime) -> Chart:
    """The instance's line from before the trouble began, with that moment and the levels quoted."""
    say, instance = context.say, context.fleet.instances[finding.id]
    marks = [Mark(label=say("Began", "開始"), start=finding.since)] if finding.since else []
    if finding.trend:
        return forecast_chart(context, instance, finding.trend, 100, end, marks)
    length = min(RETENTION - DAY, max(3 * HOUR, 1.5 * (end - finding.since))) if finding.since else DAY
    if finding.kind == "anomaly":
        length += DAY  # To show the same time yesterday.
    metric = METRICS.get(finding.metric.key, CPU)
    past = history(context.snapshot, metric, Window.ending(end, length), [instance])
    lines: dict[str, list[tuple[float | None, str]]] = {
        "saturated": [(SATURATED, say("Saturated", "飽和"))],
        "memory_full": [(NEARLY_FULL, say("Nearly full", "ほぼ満杯"))],
        "throttled": [(finding.before, say("Burstable baseline", "ベースライン"))],
        "step": [(finding.before, say("Before", "変化前")), (finding.value, say("After", "変化後"))],
        "anomaly": [(finding.before, say("Usual at this time", "この時間帯の通常"))],
        "outlier": [(finding.before, say("Pool median", "プールの中央値"))],
    }
    levels = [
        Level(value=value, label=f"{label} {value:.1f}%")
        for value, label in lines.get(finding.kind, [])
        if value is not None
    ]
    return chart_of(context, past, [instance.id], levels=levels, marks=marks)
