"""What is firing, and what no alarm would notice."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import Field

from ocimon.analysis.alarms import Firing, covered, firing, in_reach, metric_of
from ocimon.catalog.alarm import Alarm, gravity
from ocimon.catalog.fleet import Gap, Instance
from ocimon.core.i18n import sentences
from ocimon.core.times import HOUR, Window
from ocimon.metrics.history import history
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.charts import MOST_LINES, chart_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances
from ocimon.tools.kit.result import Chart, Column, Mark, Result, Row, iso
from ocimon.tools.kit.scoping import Selection, conditions, nothing_read
from ocimon.tools.kit.selection import compartment_paths, regions

_MOST_MARKS = 10


class AlarmQuery(Scope):
    state: Literal["firing", "uncovered", "all"] = Field(
        "firing",
        description="Default: firing. uncovered: running instances that no alarm watches. all: every alarm.",
    )


def list_alarms(query: AlarmQuery, context: Context) -> Result:
    """OCI alarms: what is firing, on which instances and since when; or the instances with no alarm."""
    say, fleet = context.say, context.fleet
    selection = context.select(query)
    known = context.snapshot.alarms()
    gaps = alarm_gaps(context, selection)
    watched = {i.id for alarm in known.alarms for i in covered(alarm, selection.running, fleet)}
    unknown = [
        i
        for i in selection.running
        if i.id not in watched and (fleet.barrier(i) or any(_concerns(g, [i]) for g in gaps))
    ]
    if not known.alarms and any(not gap.compartment for gap in gaps) and unknown == selection.running:
        raise nothing_read(gaps)
    accounted = watched | {instance.id for instance in unknown}
    bare = [instance for instance in selection.running if instance.id not in accounted]
    fired = _firing(context, selection.instances)

    partial = bool(gaps or selection.gaps)
    alarms_firing = _count_firing(context, selection, fired, partial=partial)
    coverage = _coverage(context, bare, selection.running) if bare or not unknown else ""
    unsure = say(
        f"It is unknown whether an alarm watches {count_instances(len(unknown))}.",
        f"{len(unknown):,}台はアラームの有無が不明です。",
    ) * bool(unknown)

    nothing_runs = say("No instance in this scope is running.", "対象に稼働中のインスタンスがありません。")

    alarm_columns = [
        Column(key="alarm", title=say("Alarm", "アラーム")),
        Column(key="severity", title=say("Severity", "重大度")),
        Column(key="status", title=say("Status", "状態")),
        Column(key="since", title=say("Firing since", "発報開始"), kind="time"),
        Column(key="condition", title=say("Condition", "条件")),
    ]
    if query.state == "firing":
        read_as, columns = (
            say("firing alarms", "発報中のアラーム"),
            [context.column("instance"), *alarm_columns],
        )
        rows = [_firing_row(context, f) for f in fired]
        parts = [alarms_firing, *(_sentence(context, f) for f in fired[:QUOTED]), coverage]
    elif query.state == "uncovered":
        read_as = say("running instances with no alarm", "アラームのない稼働中のインスタンス")
        columns = [context.column(kind) for kind in ("instance", "compartment", "region")]
        rows, parts = [context.row(instance) for instance in bare], [coverage]
    else:
        read_as = say("alarms on compute instances", "コンピュート・インスタンスのアラーム")
        reach = Column(key="instances", title=say("Instances", "対象台数"), kind="number", decimals=0)
        columns = [*alarm_columns, reach, context.column("region")]
        reached = ((alarm, len(in_reach(alarm, selection.instances, fleet))) for alarm in known.alarms)
        rows = [
            _alarm_row(context, alarm, alarm.firing_since) | {"instances": n} for alarm, n in reached if n
        ]
        listed = say(f"Alarms on these instances: {len(rows):,}.", f"対象のアラームは{len(rows):,}件です。")
        if partial:
            listed = say(
                f"Alarms on these instances that could be read: {len(rows):,}.",
                f"対象のアラームは、読み取れた範囲で{len(rows):,}件です。",
            )
        parts = [listed, alarms_firing, coverage]
    return context.result(
        sentences(*parts, unsure) or nothing_runs,
        selection=selection,
        gaps=gaps,
        read_as=read_as,
        rows=rows,
        no_data=[
            context.no_data(i, say("alarms could not be read", "アラームを読み取れません")) for i in unknown
        ],
        notes=[
            say(
                "An instance is covered when an enabled alarm's region, compartment and query select it.",
                "有効なアラームのリージョン、コンパートメント、クエリーが該当すれば、監視されているとみなします。",
            )
        ],
        columns=columns,
        charts=_charts(context, fired) if query.state == "firing" else [],
    )


def alarm_marks(context: Context, instances: Sequence[Instance], window: Window) -> list[Mark]:
    """A stretch for each alarm that is firing on these instances and began by the end of the window."""
    fired = [f for f in _firing(context, instances) if f.instance and f.since <= window.end]
    return [
        Mark(label=_title(context, f), start=max(f.since, window.start), end=window.end)
        for f in fired[:_MOST_MARKS]
    ]


def needing_attention(context: Context, selection: Selection, end: datetime) -> list[Firing]:
    """What had begun to fire by `end`, and is not suppressed. That includes alarms on other resources."""
    fired = [*_firing(context, selection.instances), *_on_other_resources(context, selection)]
    return [f for f in fired if not f.alarm.suppressed and f.since <= end]


def alarm_gaps(context: Context, selection: Selection) -> list[Gap]:
    """An alarm can live in any compartment of its region, so one that is hidden may watch anything there."""
    gaps = context.snapshot.alarms().gaps
    return [gap for gap in gaps if _concerns(gap, selection.instances) or not selection.words]


def _on_other_resources(context: Context, selection: Selection) -> list[Firing]:
    """An alarm on a database or a load balancer concerns whoever asks about the place that it is in."""
    fleet, scope = context.fleet, selection.scope
    if scope.within == "previous" or conditions(scope).keys() - {"region", "compartment"}:
        return []
    return [
        Firing(alarm, None, alarm.firing_since)
        for alarm in context.snapshot.alarms().alarms
        if alarm.firing_since and not (alarm.on_compute or alarm.firing_on)
        if not scope.region or alarm.region in regions(fleet, scope.region)
        if not scope.compartment
        or fleet.compartments.get(alarm.metric_compartment_id) in compartment_paths(fleet, scope.compartment)
    ]


def _count_firing(context: Context, selection: Selection, fired: Sequence[Firing], *, partial: bool) -> str:
    say, ids = context.say, {f.alarm.id for f in fired}
    # "No alarm is firing" would be untrue while one on a database or a load balancer is.
    others = sum(bool(a.firing_since) and a.id not in ids for a in context.snapshot.alarms().alarms)
    count, read = len(ids), say(" that could be read", "読み取れた範囲で") * partial
    where = say(" on these instances", "対象のインスタンスで") * bool(others)
    counted = say(
        f"{count or 'No'} alarm{'s' * (count > 1)}{read} {'are' if count > 1 else 'is'} firing{where}.",
        f"{read}{where}発報中のアラームは" + (f"{count}件です。" if count else "ありません。"),
    )
    if selection.words:
        others = len(_on_other_resources(context, selection))
    elsewhere = say(
        f"Firing on other resources: {others:,}.", f"ほかのリソースでは{others:,}件が発報中です。"
    )
    return sentences(counted, elsewhere if others else "")


def _coverage(context: Context, bare: Sequence[Instance], running: Sequence[Instance]) -> str:
    say = context.say
    if len(running) > 1:
        verb = "has" if len(bare) == 1 else "have"
        return say(
            f"{len(bare):,} of {len(running):,} running instances {verb} no alarm.",
            f"稼働中の{len(running):,}台のうち、アラームがないのは{len(bare):,}台です。",
        )
    if not running:
        return ""
    label = context.fleet.labels[running[0].id]
    if bare:
        return say(f"{label} has no alarm.", f"{label} にはアラームがありません。")
    return say(f"An alarm covers {label}.", f"{label} はアラームで監視されています。")


def _concerns(gap: Gap, instances: Sequence[Instance]) -> bool:
    return any(gap.region in ("", instance.region) for instance in instances)


def _firing(context: Context, instances: Sequence[Instance]) -> list[Firing]:
    """The gravest first, then the newest."""
    fired = firing(context.snapshot.alarms().alarms, {i.id: i for i in instances}, context.fleet)
    return sorted(fired, key=lambda f: (-gravity(f.alarm), -f.since.timestamp()))


def _alarm_row(context: Context, alarm: Alarm, since: datetime | None) -> Row:
    say = context.say
    status = say("firing", "発報中") if since else "OK" if alarm.enabled else say("disabled", "無効")
    return {
        "alarm": alarm.name,
        "alarm_id": alarm.id,
        "severity": alarm.severity,
        "status": status + say(", suppressed", "（抑制中）") * alarm.suppressed,
        "since": iso(since),
        "condition": alarm.query,
        "region": alarm.region,
    }


def _firing_row(context: Context, fired: Firing) -> Row:
    return (context.row(fired.instance) if fired.instance else {}) | _alarm_row(
        context, fired.alarm, fired.since
    )


def _title(context: Context, fired: Firing) -> str:
    if fired.instance is None:
        return fired.alarm.name + context.say(" (no instance is known)", "（インスタンスは不明）")
    label = context.fleet.labels[fired.instance.id]
    return context.say(f"{fired.alarm.name} on {label}", f"{fired.alarm.name}（{label}）")


def _sentence(context: Context, fired: Firing) -> str:
    title, since = _title(context, fired), context.time(fired.since)
    return context.say(f"{title}, since {since}.", f"{title}は {since} から。")


def _charts(context: Context, fired: Sequence[Firing]) -> list[Chart]:
    """The metric of the gravest alarm, from a while before it began."""
    if not (named := [f for f in fired if f.instance]):
        return []
    metric, now = metric_of(named[0].alarm), context.snapshot.as_of
    shown = [f for f in named if metric_of(f.alarm) == metric][:MOST_LINES]
    instances = {f.instance.id: f.instance for f in shown if f.instance}
    window = Window.ending(now, 1.5 * (now - min(f.since for f in shown)) + HOUR)
    past = history(context.snapshot, metric, window, list(instances.values()))
    marks = alarm_marks(context, list(instances.values()), window)
    return [chart_of(context, past, list(instances), marks=marks)]
