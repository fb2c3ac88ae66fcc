"""This tool drafts an alarm, and counts how often it would have fired. ocimon itself creates nothing."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from pydantic import Field

from ocimon.analysis import drafts
from ocimon.analysis.departures import SATURATED
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import SERVICE_KINDS
from ocimon.catalog.metric import CPU, MEMORY, METRICS, MetricType
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, all_of, ngettext, pgettext, sentences, some_of
from ocimon.core.periods.sentences import length_of
from ocimon.core.times import DAY, LATE, MINUTE, Window
from ocimon.tools.forecast_memory import FORECAST_MEMORY
from ocimon.tools.kit.arguments import Scope, Threshold
from ocimon.tools.kit.breaches import breaches
from ocimon.tools.kit.conditions import OPERATORS, MetricCondition, Side
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances, format_threshold
from ocimon.tools.kit.reasons import explain_missing, without_data
from ocimon.tools.kit.result import Column, Fact, Figure, Result, Row, Snippet, iso
from ocimon.tools.kit.scoping import Selection, conditions
from ocimon.tools.kit.statements import leads, not_judged, with_asides
from ocimon.tools.kit.tool import ArgumentValues, Tool

_MOST_ALARMS = 25
_BAD_SIDE: dict[str, Side] = {"high": "gt", "low": "lt"}


class DraftQuery(Scope):
    metric_type: MetricType | None = Field(None, description="Default: the last result's, or cpu.")
    filter: Side | None = Field(None, description="Default: gt.")
    threshold: Threshold | None = Field(None, description=f"Default: from the last result, or {SATURATED}.")
    minutes: int = Field(5, ge=1, le=60, description="How long it must last. Default: 5.")


def draft_alarm(query: DraftQuery, context: Context) -> Result:
    """Drafts an alarm (oci command, Terraform) and tries it on last week; creates nothing.

    For "alert me if this happens again", pass only within='previous'.
    """
    _refuse_services(query, context)
    week = Window.ending(context.snapshot.as_of, 7 * DAY)
    # An alarm on a pool or a compartment would have watched those that have since gone, too.
    selection = context.select(query, None if query.instances or query.within == "previous" else week)
    level, rule = _rule(query, context, selection)
    metric, selection = rule.metric, selection.having(rule.metric)
    targets = _targets(context, selection, _widest(selection.scope), metric)
    # The alarm reads no fallback, so what the hypervisor saw would not have set it off.
    monitored = [instance for instance in selection.instances if not metric.is_turned_off(instance)]
    found = breaches(context.snapshot, level, week, monitored)
    context.require_some(found, monitored)
    firings = found.stretches[found.stretches["minutes"] >= rule.minutes]
    table = firings.groupby("id").agg(fired=("start", "size"), last=("start", "max"))
    rows = [
        context.row(context.fleet.instances[ocid], fired=fired, last=iso(last + rule.minutes * MINUTE))
        for ocid, fired, last in table.sort_values("fired", ascending=False).itertuples()
    ]
    if selection.named:
        rows += [
            context.row(context.fleet.instances[i], fired=0) for i in found.heard.difference(table.index)
        ]
    missing = [instance for instance in selection.running if instance.id not in found.heard]
    no_data = explain_missing(context, metric, missing, found, week)

    condition = _("{comparison} for {minutes} min", comparison=level.formula, minutes=rule.minutes)
    drafted = ngettext(
        "Drafted an alarm: {condition}.",
        "Drafted {count} alarms: {condition}.",
        len(targets),
        condition=condition,
    )
    firing = list(firings["id"][firings["end"] >= week.end - LATE].unique())

    def told(hosts: str) -> str:
        return sentences(
            drafted,
            _backtest(len(firings), len(table), len(found.heard)),
            _("It would be firing now, on {instances}.", instances=hosts) if firing else "",
            without_data(no_data) if len(found.heard) else "",
            *_warnings(selection, metric),
            _("Nothing has been created."),
        )

    fired = [row["fired"] for row in rows]
    at_once = _("An alarm on {condition} would be firing right now.", condition=condition)
    return context.result(
        told(some_of([context.fleet.labels[ocid] for ocid in firing], QUOTED)),
        headline=Fact(
            text=told(count_instances(len(firing))),
            figures=_times_fired(len(firings)) if len(found.heard) else {},
        ),
        facts=with_asides(
            (_fact(context, row, condition, leads(n, fired)) for n, row in enumerate(rows)),
            (context.fact(context.row(instance), at_once) for instance in context.fleet.of(firing)),
            not_judged(no_data),
        ),
        selection=selection,
        read=found,
        caveats=found.caveats,
        read_as=condition,
        rows=rows,
        no_data=no_data,
        notes=[_("It fires once for each instance and stretch. Give it the OCID of a Notifications topic.")],
        columns=[
            context.column("instance"),
            Column(key="fired", title=_("Would have fired"), kind="number", decimals=0),
            Column(key="last", title=pgettext("firing", "Last"), kind="time"),
        ],
        charts=found.charts(context, [row["id"] for row in rows], firings),
        snippets=[
            Snippet(title=_("oci command"), language="bash", text=drafts.command(rule, targets)),
            Snippet(title="Terraform", language="hcl", text=drafts.terraform(rule, targets)),
        ],
    )


def _refuse_services(query: DraftQuery, context: Context) -> None:
    """ "This" must not become an alarm on instances, where the last result showed none."""
    previous = context.previous
    if not previous or (query.within != "previous" and (query.metric_type or conditions(query))):
        return
    shown = (context.fleet.resources.get(row.get("id") or "") for row in previous.rows)
    kinds = {resource.kind for resource in shown if resource} or {previous.arguments.get("kind", INSTANCE)}
    titles = [kind.plural_title for key, kind in SERVICE_KINDS.items() if key in kinds]
    if titles and INSTANCE not in kinds:
        cause = _(
            "The last result is about {kinds}, and ocimon drafts alarms only for instances.",
            kinds=all_of(titles),
        )
        raise InputError(cause, _("Create this alarm in the OCI Console."))


def _rule(query: DraftQuery, context: Context, selection: Selection) -> tuple[MetricCondition, drafts.Rule]:
    key, side, threshold = _defaults_from_previous(context, selection)
    # A threshold alone is about CPU, unless the last result showed a metric that it could be a level of.
    if query.threshold is not None and (not key or (METRICS[key].unit == "B/s" and query.threshold <= 100)):
        key = CPU.key
    if not (key or query.metric_type):
        raise InputError(
            _("ocimon drafts only alarms on a metric's level."), _("Give a metric and a threshold.")
        )
    metric = METRICS[query.metric_type or key]
    if query.threshold is not None or metric.key != key or query.filter not in (None, side):
        side, threshold = query.filter or _BAD_SIDE[metric.bad], query.threshold
    if threshold is None:
        if metric.unit != "%" or side in ("le", "lt"):
            raise InputError(_("Give the threshold for this alarm."))
        threshold = SATURATED
    rule = drafts.Rule(metric, OPERATORS[side], round(threshold, drafts.DECIMALS), query.minutes)
    if threshold and not rule.threshold:
        raise InputError(
            _(
                "The threshold {threshold:g} is too small: a draft has {decimals} decimals.",
                threshold=threshold,
                decimals=drafts.DECIMALS,
            )
        )
    level = MetricCondition(metric, side, rule.threshold)
    if rule.outcomes != {True, False}:
        condition = level.formula
        lowest, highest = (format_threshold(value, metric.unit) for value in (0, rule.ceiling))
        remedy = _("Give a threshold above {lowest} and below {highest}.", lowest=lowest, highest=highest)
        if True in rule.outcomes:
            raise InputError(_("An alarm on {condition} could never clear.", condition=condition), remedy)
        raise InputError(_("An alarm on {condition} could never fire.", condition=condition), remedy)
    return level, rule


def _defaults_from_previous(context: Context, selection: Selection) -> tuple[str, Side, float | None]:
    """This returns the metric, side and level that would catch what the last result showed.

    The metric is empty where no level would, as for a silent agent.
    """
    ids, previous = {instance.id for instance in selection.instances}, context.previous
    row = next((row for row in previous.rows if row.get("id") in ids), None) if previous else None
    if previous is None or row is None:
        return CPU.key, "gt", None
    if previous.tool == FORECAST_MEMORY.name:
        return MEMORY.key, "gt", None
    last = previous.arguments | row
    key = next((str(last[name]) for name in ("metric_type", "metric") if last.get(name) in METRICS), CPU.key)
    if last.get("kind") in ("silent", "host_down", "maintenance", "throttled"):
        return "", "gt", None
    if last.get("threshold") is not None:
        return key, side if (side := last.get("filter")) in OPERATORS else "gt", last["threshold"]
    if last.get("moved") or last.get("kind") in ("step", "anomaly", "outlier"):
        before, after = last["before"], last.get("peak") or last.get("after", last.get("value"))
        return key, "gt" if after > before else "lt", float(f"{(before + after) / 2:.2g}")
    return key, _BAD_SIDE[METRICS[key].bad], None


def _widest(scope: Scope) -> drafts.Reach:
    if scope.instances or scope.within == "previous":
        return "instance"
    if scope.pool:
        return "pool"
    return "tenancy" if conditions(scope).keys() <= {"region"} else "compartment"


def _targets(
    context: Context, selection: Selection, widest: drafts.Reach, metric: Metric
) -> list[drafts.Target]:
    present = [instance for instance in selection.instances if instance.gone_by is None]
    if not (present := list(filter(metric.applies_to, present))):
        raise InputError(_("No instance in this scope has {metric} to watch.", metric=metric.title))
    watched = drafts.targets(context.with_group_names(present), context.fleet, widest, metric)
    targets = [target for target, members in watched.items() if not all(map(metric.is_turned_off, members))]
    if not targets:
        raise InputError(
            _("This alarm could never fire: the monitoring plugin is off on every instance in this scope."),
            _("Turn on the Compute Instance Monitoring plugin first."),
        )
    if len(targets) > _MOST_ALARMS:
        raise InputError(
            _(
                "This would take {count:,} alarms, and at most {most} are drafted at once.",
                count=len(targets),
                most=_MOST_ALARMS,
            ),
            _("Name a compartment, a pool or fewer instances."),
        )
    return targets


def _warnings(selection: Selection, metric: Metric) -> Iterator[str]:
    if count := sum(map(metric.is_turned_off, selection.running)):
        yield _("It cannot fire for {count:,} whose monitoring plugin is off.", count=count)
    # The alarms of a region share a topic.
    senders = Counter(i.region for i in selection.instances if not (metric.is_turned_off(i) or i.gone_by))
    if (count := max(senders.values(), default=0)) > drafts.TOPIC_MESSAGES:
        yield _(
            "Each of {count:,} instances sends its own message to one topic, which takes {most} messages a "
            "minute and drops the rest. For one message in all, turn off notifications per metric dimension "
            "in the draft.",
            count=count,
            most=drafts.TOPIC_MESSAGES,
        )


def _backtest(times: int, instances: int, total: int) -> str:
    """This says how often the alarm would have fired, and on how many of the `total` that had data."""
    if not total:
        return _("There is no data from the last 7 days to try it on.")
    if not times:
        return _("It would not have fired in the last 7 days.")
    if total == 1:
        return ngettext(
            "In the last 7 days it would have fired once.",
            "In the last 7 days it would have fired {count:,} times.",
            times,
        )
    return ngettext(
        "In the last 7 days it would have fired once, on {instances:,} of {total:,} instances.",
        "In the last 7 days it would have fired {count:,} times, on {instances:,} of {total:,} instances.",
        times,
        instances=instances,
        total=total,
    )


def _times_fired(count: int) -> dict[str, Figure]:
    return {"times": Figure(title=_("times the alarm would have fired in the last 7 days"), value=count)}


def _fact(context: Context, row: Row, condition: str, is_most: bool) -> Fact:
    if row["fired"]:
        text = ngettext(
            "An alarm on {condition} would have fired once in the last 7 days, at {time}.",
            "An alarm on {condition} would have fired {count:,} times in the last 7 days, last at {time}.",
            row["fired"],
            condition=condition,
            time=context.time(datetime.fromisoformat(row["last"])),
        )
    else:
        text = _("An alarm on {condition} would not have fired in the last 7 days.", condition=condition)
    return context.fact(row, text, shows=["highest"] if is_most else [], figures=_times_fired(row["fired"]))


def _adapted(given: ArgumentValues) -> ArgumentValues:
    """A length of time says how long the condition must last."""
    if not (length := length_of(given.get("window", ""))):
        return given
    return {key: value for key, value in given.items() if key != "window"} | {"minutes": length / MINUTE}


DRAFT_ALARM = Tool(
    draft_alarm,
    words={
        "": """(alert|alarm|notify|warn|page|ping)(| me| us) (if|when|whenever),
        (alert|alarm|notify|warn|page|ping) (me|us) at,
        (draft|create|make|write|add|set|set up) (|an |a )(alarm|alert)(| if| when),
        通知, 知らせ, (アラーム|アラート)を(作成|作っ|設定)"""
    },
    asides="again, happen again, happens again, また, 再発, 起き, たら",
    outranks=["list_alarms", "what_changed"],
    adapt=_adapted,
    continues=True,
)
