"""These are the checks of `ocimon doctor` and the status page. Each failure comes with its fix."""

from collections import Counter, defaultdict
from datetime import UTC, tzinfo

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Fleet
from ocimon.catalog.kinds import SERVICE_KINDS
from ocimon.catalog.metric import LIVE_METRICS
from ocimon.chat.assistant import Assistant
from ocimon.core.errors import Check, OcimonError
from ocimon.core.i18n import _, current_language, sentences, some_of
from ocimon.core.threads import in_thread
from ocimon.metrics.layer import MetricsLayer, Status
from ocimon.tools.kit.caveats import unread as unread_caveats
from ocimon.tools.kit.scoping import SERVICE_PATIENCE
from ocimon.tools.registry import run
from ocimon.tools.view import View

FREE_POINTS = 1_000_000_000
"""A tenancy may read this many points a month without charge."""
_USD_PER_MILLION = 0.0015
_MOST_NAMED = 10


def checks(layer: MetricsLayer, assistant: Assistant, zone: tzinfo = UTC) -> list[Check]:
    model = in_thread(assistant.check, "model check")
    return [*oci_checks(layer, zone), model.result()]


def oci_checks(layer: MetricsLayer, zone: tzinfo = UTC) -> list[Check]:
    found = layer.source.checks()
    # Without a way in, reading the fleet would only repeat that failure, and as slowly.
    if not found or found[0].status != "failed":
        found += _fleet(layer, View(zone, current_language()))
    return [*found, *_usage(layer.status())]


def _fleet(layer: MetricsLayer, view: View) -> list[Check]:
    try:
        snapshot = layer.snapshot()
        if outage := snapshot.outage:
            return [Check(_("Metrics"), "failed", outage.cause, outage.remedy)]
        coverage = [_coverage(metric, layer, view) for metric in LIVE_METRICS.values()]
    except OcimonError as error:
        return [Check(_("Metrics"), "failed", error.cause, error.remedy)]
    fleet = snapshot.fleet
    running = sum(instance.running for instance in fleet.instances.values())
    counts = {"running": running, "compartments": len(fleet.compartments), "regions": len(fleet.regions)}
    detail = _("Running: {running:,}. Compartments: {compartments:,}. Regions: {regions}.", **counts)
    remedy = "" if running else _("Check COMPARTMENT_ID and OCIMON_REGIONS.")
    unread = [
        Check(_("Not read: {place}", place=gap.place), "warning", gap.cause, gap.remedy)
        for gap in snapshot.gaps
    ]
    if alarms := unread_caveats(snapshot.alarms().gaps):
        unread.append(Check(_("Not read: alarms"), "warning", alarms[0].text, alarms[0].remedy))
    instances = Check(_("Instances"), "ok" if running else "warning", detail, remedy)
    return [instances, *_services(snapshot.with_services(SERVICE_PATIENCE).fleet), *unread, *coverage]


def _services(fleet: Fleet) -> list[Check]:
    """The source's own checks say why a kind may be missing."""
    running = Counter(service.kind for service in fleet.services.values() if service.running)
    counts = (
        _("Running {kinds}: {count:,}.", kinds=kind.plural_title, count=running[key])
        for key, kind in SERVICE_KINDS.items()
    )
    return [Check(_("Other resources"), "ok", sentences(*counts))] if running else []


def _coverage(metric: Metric, layer: MetricsLayer, view: View) -> Check:
    name = _("Current {metric}", metric=metric.title)
    result = run("get_metrics", {"metric_type": metric.key}, layer, view)
    reporting = _("Reporting: {count:,}.", count=result.total)
    if not result.no_data:
        return Check(name, "ok", reporting)
    by_reason = defaultdict(list)
    for instance in result.no_data:
        by_reason[instance.reason].append(instance.label)
    reasons = [_("{name}: {reason}.", name=some_of(v, _MOST_NAMED), reason=k) for k, v in by_reason.items()]
    if len(reasons) > _MOST_NAMED:
        reasons[_MOST_NAMED:] = [_("Other reasons: {count:,}.", count=len(reasons) - _MOST_NAMED)]
    remedy = _(
        "An instance needs the Compute Instance Monitoring plugin running, and a public IP or a service "
        "gateway to reach OCI by."
    )
    missing = _("Without a value: {count:,}.", count=len(result.no_data))
    return Check(name, "warning", sentences(reporting, missing, *reasons), remedy)


def _usage(status: Status) -> list[Check]:
    size = _("{points:,} points in {mb:,.1f} MB.", points=status.cache_points, mb=status.cache_bytes / 2**20)
    read = _(
        "{requests:,} metric requests and {points:,} points since this process started. "
        "Watched around the clock, about {monthly:,.0f} million points a month, made of "
        "up to {samples:,.0f} million samples. OCI does not say which it bills, and "
        "charges nothing for the first {free:,.0f} million.",
        requests=status.requests,
        points=status.points,
        monthly=status.points_a_month / 1e6,
        samples=status.samples_a_month / 1e6,
        free=FREE_POINTS / 1e6,
    )
    least, most = (
        max(0, count - FREE_POINTS) / 1e6 * _USD_PER_MILLION
        for count in (status.points_a_month, status.samples_a_month)
    )
    cost = _(
        "That is an estimated USD {least:,.2f} to {most:,.2f} a month. To read less, set COMPARTMENT_ID.",
        least=least,
        most=most,
    )
    points = Check(_("Points read"), "warning", read, cost) if most else Check(_("Points read"), "ok", read)
    return [Check(_("Cache"), "ok", size), points]
