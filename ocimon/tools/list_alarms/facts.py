"""This module states alarms as facts: each with its rule and state, by alarm or by instance."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from ocimon.analysis.alarms import Firing, level_of
from ocimon.catalog.alarm import Alarm
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import LIVE_METRICS
from ocimon.core.i18n import N_, _, sentences
from ocimon.tools.kit.alarms import describe_firing
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import count_instances, format_threshold
from ocimon.tools.kit.result import Fact, Figure
from ocimon.tools.kit.terms import term
from ocimon.tools.list_alarms.watch import Watch

_RULES = {
    "mean": N_("Rule: mean {metric} {operator} {level}."),
    "max": N_("Rule: peak {metric} {operator} {level}."),
    "min": N_("Rule: minimum {metric} {operator} {level}."),
}
_WITHOUT = N_("Running instances with no alarm on {metric}: {count:,} of {total:,}.")


def firing_fact(context: Context, fired: Firing) -> Fact:
    text = _described(context, fired.alarm, fired.since, is_placed=bool(fired.instance))
    return context.fact(context.row(fired.instance) if fired.instance else {}, text)


def alarm_fact(context: Context, alarm: Alarm, reach: int) -> Fact:
    selects = _("It applies to {instances} in this scope.", instances=count_instances(reach))
    figures = {"count": Figure(title=_("instances that the alarm applies to"), value=reach)}
    return Fact(text=sentences(_described(context, alarm, alarm.firing_since), selects), figures=figures)


def quiet_facts(context: Context, watch: Watch, fired: Sequence[Firing]) -> Iterator[Fact]:
    """These are the alarms that select each instance and are not firing on it, or are disabled."""
    firing = {(f.alarm.id, f.instance.id if f.instance else None) for f in fired}
    for alarm, reach in watch.reaches:
        # An alarm that names no instance may be firing on any of them.
        if (alarm.id, None) in firing:
            continue
        for instance in watch.coverage.among(
            reach & watch.coverage.able_to_fire(alarm) if alarm.enabled else reach
        ):
            if instance.running and (alarm.id, instance.id) not in firing:
                yield context.fact(context.row(instance), _described(context, alarm, None))


def blind_spots(
    context: Context, watch: Watch, running: Sequence[Resource], one_by_one: bool
) -> Iterator[Fact]:
    """An alarm on CPU covers an instance, but would not page for its memory."""
    watched = watch.covered()
    for metric in LIVE_METRICS.values():
        seen = watch.covered(metric)
        if one_by_one:
            text = _("No alarm on {metric}.", metric=metric.title)
            yield from (
                context.fact(context.row(i), text) for i in running if i.id in watched and i.id not in seen
            )
        elif seen != watched:
            yield Fact(
                text=_(_WITHOUT, metric=metric.title, count=len(running) - len(seen), total=len(running))
            )


def _described(context: Context, alarm: Alarm, since: datetime | None, is_placed: bool = True) -> str:
    words = {"name": alarm.name, "severity": term("severity", alarm.severity)}
    if since:
        state = describe_firing(alarm, context.time(since), on_instance=is_placed)
    elif not alarm.enabled:
        state = _('Alarm "{name}" ({severity}) is disabled.', **words)
    elif alarm.firing_since:
        state = _('Alarm "{name}" ({severity}) is firing, but not here.', **words)
    else:
        state = _('Alarm "{name}" ({severity}) is not firing.', **words)
    return sentences(state, _rule(alarm), _("Its notifications are suppressed.") if alarm.suppressed else "")


def _rule(alarm: Alarm) -> str:
    """The query itself may hold names, so only what code has read in it is stated."""
    if not (found := level_of(alarm)):
        return ""
    level = format_threshold(found.threshold, found.metric.unit)
    rule = _(_RULES[found.statistic], metric=found.metric.title, operator=found.operator, level=level)
    return sentences(rule, _("It has other rules too.") if len({*alarm.queries}) > 1 else "")
