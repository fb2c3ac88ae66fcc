"""This module says why an instance has no value, or has one that is not from its agent."""

from collections.abc import Iterable, Sequence

from ocimon.catalog.entries import Metric, Namespace
from ocimon.catalog.fleet import INSTANCE, UNLISTED, Resource
from ocimon.catalog.metric import METRICS, NAMESPACES
from ocimon.catalog.nouns import _, ngettext, speaking_of
from ocimon.core.i18n import N_, listed, sentences
from ocimon.core.times import HOUR, MINUTE, STALE_AFTER, Window, floor
from ocimon.metrics.silence import SEARCHED, last_heard
from ocimon.metrics.snapshot import Provenance
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED
from ocimon.tools.kit.result import NoData
from ocimon.tools.kit.terms import term

# An agent takes a few minutes after boot to send its first points.
_STARTING_UP = 15 * MINUTE
_NEEDS_PLUGIN = N_("no data in the last {days} days; it needs the {plugin} plugin")
_NEVER_HEARD = N_("silent: no data in the last {days} days; check the agent and its route to OCI")
_NEVER_POSTED = N_("silent: no data in the last {days} days")


def explain_missing(
    context: Context, metric: Metric, instances: Sequence[Resource], read: Provenance, window: Window
) -> list[NoData]:
    """This gives a reason for each of `instances`, which had no value in `window`."""
    with speaking_of(metric.kind):
        return _explained(context, metric, instances, read, window)


def _explained(
    context: Context, metric: Metric, instances: Sequence[Resource], read: Provenance, window: Window
) -> list[NoData]:
    now, none_in_period = context.snapshot.as_of, _("sent no data in this period")
    pause = (metric.interval_minutes - 1) * MINUTE

    def known_reason(instance: Resource) -> str | None:
        if not metric.applies_to(instance):
            return _("its shape, {shape}, has no such metric", shape=instance.shape)
        if instance.may_report and context.fleet.barrier(instance):
            return _("compartment {compartment} could not be read", compartment=instance.compartment)
        if instance.id in read.unread:
            return _("could not be read from {region}", region=instance.region)
        if instance.state == UNLISTED:
            return _("not running (no longer listed)")
        if not instance.running:
            return _("not running ({state})", state=term("state", instance.state).lower())
        if metric.is_turned_off(instance):
            return _("monitoring plugin is off")
        if instance.created and window.end < now and instance.created > window.end - _STARTING_UP - pause:
            return _("not launched until {time}", time=context.time(instance.created))
        if instance.created and instance.created > now - _STARTING_UP - pause:
            return _("just launched, at {time}", time=context.time(instance.created))
        if metric.divided_by:
            return _("OCI counted no {whole} to take a share of", whole=metric.divided_by)
        return none_in_period if window.end < now else None

    reasons = {instance.id: known_reason(instance) for instance in instances}
    last = last_heard(context.snapshot, metric, [i for i in instances if reasons[i.id] is None])

    def silence(ocid: str) -> str:
        if ocid in last.unread:
            return _("silent; since when could not be read")
        if ocid not in last.times and (plugin := NAMESPACES.get(metric.namespace, Namespace()).plugin):
            return _(_NEEDS_PLUGIN, days=SEARCHED.days, plugin=plugin)
        if ocid not in last.times:
            return _(_NEVER_HEARD if metric.kind == INSTANCE else _NEVER_POSTED, days=SEARCHED.days)
        heard = last.times[ocid]
        if heard > (context.asked_at or now) - STALE_AFTER - pause:
            return none_in_period  # The window fell between two reports.
        if heard == floor(heard, HOUR) < now - HOUR:
            return _("silent since about {time}", time=context.time(heard))
        return _("silent since {time}", time=context.time(heard))

    return [context.no_data(instance, reasons[instance.id] or silence(instance.id)) for instance in instances]


def first_reasons(no_data: Sequence[NoData]) -> str:
    """An answer that has nothing else to tell quotes the first few reasons."""
    quoted = (_("{label}: {reason}.", label=one.label, reason=one.reason) for one in no_data[:QUOTED])
    more = len(no_data) - QUOTED
    return sentences(*quoted, _("And {instances:,} more.", instances=more) if more > 0 else "")


def nothing_reported(context: Context, metric: Metric, window: Window, no_data: Sequence[NoData]) -> str:
    text = _("There is no {metric} data for {period}.", metric=metric.title, period=context.period(window))
    return sentences(text, first_reasons(no_data))


def unjudged(no_data: Sequence[NoData]) -> str:
    return _("{count:,} could not be judged.", count=len(no_data)) if no_data else ""


def without_data(no_data: Sequence[NoData]) -> str:
    count = len(no_data)
    return ngettext("{count:,} more has no data.", "{count:,} more have no data.", count) if count else ""


def hypervisor_notes(context: Context, read: Provenance, ids: Iterable[str]) -> list[str]:
    labels = context.some_labels([ocid for ocid in dict.fromkeys(ids) if ocid in read.from_hypervisor])
    metrics = listed(metric.title for metric in METRICS.values() if metric.fallback)
    note = N_("{metrics} comes from the hypervisor where the agent is off: {labels}.")
    return [_(note, metrics=metrics, labels=labels)] if labels else []
