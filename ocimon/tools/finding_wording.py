"""A triage finding in words, and the chart that backs it."""

from datetime import datetime, timedelta

from ocimon.analysis import departures, triage
from ocimon.analysis.findings import Event, Finding
from ocimon.analysis.forecast import NEARLY_FULL
from ocimon.metric import CPU, HOST_DEFECT, MEMORY
from ocimon.metrics.history import history
from ocimon.times import DAY, HOUR, STALE_AFTER, Window
from ocimon.tools.charts import capitalized, chart_of
from ocimon.tools.context import Context
from ocimon.tools.forecast import describe_trend, forecast_chart
from ocimon.tools.numbers import format_duration
from ocimon.tools.result import Chart, Level, Mark


def describe(context: Context, finding: Finding, end: datetime) -> str:
    say, language = context.say, context.view.language
    title = capitalized(finding.metric.title(language))
    value, before = f"{finding.value or 0:.1f}%", f"{finding.before or 0:.1f}%"
    when = context.time(finding.since) if finding.since else ""
    lasted = format_duration(end - finding.since, language) if finding.since else ""
    since = (
        say(f"since about {when}", f"{when} ごろから")
        if when
        else say("throughout its history", "履歴の全期間で")
    )
    match finding.kind:
        case "saturated":
            return say(f"CPU is at {value}, saturated {since}.", f"CPU が{since}飽和しています（{value}）。")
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
                f"エージェントから{since}データが届いていません（{lasted}）。",
            )
        case "throttled":
            return say(
                f"CPU has sat at its burstable baseline of {before} {since}, so it may be throttled.",
                f"CPU が{since}バースト可能なベースライン（{before}）に張り付いており、制限されている可能性があります。",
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
            return say(
                f'Alarm "{name}" ({severity}) has been firing since {when}.',
                f"アラーム「{name}」（{severity}）が {when} から発報中です。",
            )
        case "host_down" if finding.metric == HOST_DEFECT:
            return say(
                f"OCI reports a hardware defect {since}.", f"OCI が{since}ハードウェア障害を報告しています。"
            )
        case "host_down":
            return say(f"OCI reports the host down {since}.", f"OCI が{since}ホストの停止を報告しています。")
        case "maintenance":
            if due := context.fleet.instances[finding.id].maintenance_due:
                return say(
                    f"A maintenance reboot is due at {context.time(due)}.",
                    f"{context.time(due)} にメンテナンスの再起動が予定されています。",
                )
            return say("OCI has scheduled maintenance.", "OCI がメンテナンスを予定しています。")


def rule(context: Context, finding: Finding) -> str:
    def time(length: timedelta) -> str:
        return format_duration(length, context.view.language)

    match finding.kind:
        case "saturated":
            return context.say(
                f"CPU at {triage.SATURATED}% or more for {time(triage.SUSTAINED)}, other than a boot or its daily job.",
                f"CPU が{time(triage.SUSTAINED)}以上 {triage.SATURATED}% 以上（起動直後と毎日のジョブを除く）。",
            )
        case "memory_full":
            return context.say(
                f"Memory at {NEARLY_FULL}% or more for {time(triage.SUSTAINED)}, where it does not usually sit.",
                f"普段はそうでないメモリーが{time(triage.SUSTAINED)}以上 {NEARLY_FULL}% 以上。",
            )
        case "leak":
            return context.say(
                f"A steady rise, not a sawtooth or the daily rhythm, that fills memory within {time(triage.LEAK_HORIZON)}.",
                f"のこぎり波でも日周変動でもない一貫した増加で、{time(triage.LEAK_HORIZON)}以内にメモリーが満杯になる。",
            )
        case "silent":
            return context.say(
                f"A running instance that was reporting has sent nothing for over {time(STALE_AFTER)}.",
                f"報告していた稼働中のインスタンスから{time(STALE_AFTER)}を超えてデータがない。",
            )
        case "throttled":
            return context.say(
                f"A burstable instance's CPU held at its baseline for {time(triage.THROTTLED_FOR)}.",
                f"バースト可能インスタンスの CPU が{time(triage.THROTTLED_FOR)}以上ベースラインのまま。",
            )
        case "step":
            return context.say(
                f"An unusual step of {departures.LEAST_STEP} points or more stays listed for {time(departures.LISTED_FOR)} while it holds.",
                f"{departures.LEAST_STEP} ポイント以上の異例な変化は、続く限り{time(departures.LISTED_FOR)}表示する。",
            )
        case "anomaly":
            return context.say(
                f"{departures.LEAST_BREAK} points or more outside all that this time of day saw in the week before.",
                f"前の1週間の同じ時間帯の範囲から {departures.LEAST_BREAK} ポイント以上外れている。",
            )
        case "outlier":
            return context.say(
                f"A pool member under {time(triage.YOUNG)} old is {triage.FROM_POOL} points or more from its pool's median.",
                f"作成から{time(triage.YOUNG)}未満のメンバーがプールの中央値から {triage.FROM_POOL} ポイント以上離れている。",
            )
        case "alarm":
            return context.say(
                "An OCI alarm is firing and is not suppressed.", "抑制されていない OCI アラームが発報中。"
            )
        case "host_down":
            return context.say(
                "OCI's infrastructure health metric is above zero.",
                "OCI のインフラストラクチャ・ヘルスが異常を示している。",
            )
        case "maintenance":
            return context.say(
                "OCI has scheduled maintenance for the host.", "OCI がホストのメンテナンスを予定している。"
            )


def event_title(context: Context, event: Event, since: datetime) -> str:
    instance = context.fleet.instances[event.ids[0]]
    kind = context.column(str(event.place)).title.lower()
    name = getattr(instance, str(event.place))
    if event.place == "fault_domain":
        name = f"{name}, {instance.availability_domain}"
    return context.say(
        f"{len(event.ids):,} instances in {kind} {name}, from {context.time(since)}",
        f"{kind} {name} の{len(event.ids):,}台（{context.time(since)} から）",
    )


def evidence(context: Context, finding: Finding, end: datetime) -> Chart:
    """The instance's line from before the trouble began, with that moment and the levels quoted."""
    say, instance = context.say, context.fleet.instances[finding.id]
    marks = [Mark(label=say("Began", "開始"), start=finding.since)] if finding.since else []
    if finding.trend:
        chart = forecast_chart(context, instance, finding.trend, 100, end, marks)
        return chart.model_copy(update={"marks": [mark for mark in chart.marks if mark.start >= chart.start]})
    length = min(30 * DAY, max(3 * HOUR, 1.5 * (end - finding.since))) if finding.since else DAY
    if finding.kind == "anomaly":
        length += DAY  # To show the same time yesterday.
    metric = MEMORY if finding.metric == MEMORY else CPU
    past = history(context.snapshot, metric, Window.ending(end, length), [instance])
    lines = {
        "saturated": [(triage.SATURATED, say("Saturated", "飽和"))],
        "memory_full": [(NEARLY_FULL, say("Nearly full", "ほぼ満杯"))],
        "throttled": [(finding.before, say("Burstable baseline", "ベースライン"))],
        "step": [(finding.before, say("Before", "変化前")), (finding.value, say("After", "変化後"))],
        "anomaly": [(finding.before, say("Usual at this time", "この時間帯の通常"))],
        "outlier": [(finding.before, say("Pool median", "プールの中央値"))],
    }.get(finding.kind, [])
    levels = [Level(value=value, label=f"{label} {value:.1f}%") for value, label in lines]
    return chart_of(context, past, [instance.id], levels=levels, marks=marks)
