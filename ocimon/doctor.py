"""Everything that `ocimon doctor` and the status page check, each failure with its fix."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, tzinfo
from typing import Protocol

from ocimon.core.check import Check
from ocimon.core.errors import OcimonError
from ocimon.metrics.layer import MetricsLayer, Status
from ocimon.tools.kit.caveats import unread as unread_caveats
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import run
from ocimon.tools.view import View

FREE_POINTS = 1_000_000_000
"""What OCI lets a tenancy read in a month without charge."""
_USD_PER_MILLION = 0.0015
_MOST_NAMED = 10


class Model(Protocol):
    def check(self) -> Check: ...


def checks(layer: MetricsLayer, assistant: Model, zone: tzinfo = UTC) -> list[Check]:
    with ThreadPoolExecutor(1) as pool:
        model = pool.submit(assistant.check)
        return [*oci_checks(layer, zone), model.result()]


def oci_checks(layer: MetricsLayer, zone: tzinfo = UTC) -> list[Check]:
    found = layer.source.checks()
    # Without a way in, reading the fleet would only repeat that failure, and as slowly.
    if not found or found[0].status != "failed":
        found += _fleet(layer, View(zone))
    return [*found, *_usage(layer.status())]


def _fleet(layer: MetricsLayer, view: View) -> list[Check]:
    try:
        snapshot = layer.snapshot()
        if outage := snapshot.outage:
            return [Check("Metrics", "failed", outage.cause, outage.remedy)]
        results = {name: run("get_metrics", {"metric_type": name}, layer, view) for name in ("CPU", "memory")}
    except OcimonError as error:
        return [Check("Metrics", "failed", error.cause, error.remedy)]
    fleet = snapshot.fleet
    running = sum(instance.running for instance in fleet.instances.values())
    places = f"Compartments: {len(fleet.compartments):,}. Regions: {len(fleet.regions)}."
    inventory = Check("Instances", "ok", f"Running: {running:,}. {places}")
    if not running:
        inventory = Check(
            "Instances", "warning", inventory.detail, "Check COMPARTMENT_ID and OCIMON_REGIONS."
        )
    unread = [Check(f"Not read: {gap.place}", "warning", gap.cause, gap.remedy) for gap in snapshot.gaps]
    if alarms := unread_caveats(snapshot.alarms().gaps):
        unread.append(Check("Not read: alarms", "warning", alarms[0].text, alarms[0].remedy))
    return [inventory, *unread, *(_coverage(name, result) for name, result in results.items())]


def _coverage(metric: str, result: Result) -> Check:
    name, reporting = f"Current {metric}", f"Reporting: {result.total:,}."
    if not result.no_data:
        return Check(name, "ok", reporting)
    by_reason = defaultdict(list)
    for instance in result.no_data:
        by_reason[instance.reason].append(instance.label)
    reasons = [f"{_some(labels, ', ')}: {reason}" for reason, labels in by_reason.items()]
    return Check(
        name,
        "warning",
        f"{reporting} Without a value: {len(result.no_data):,}. {_some(reasons, '; ')}.",
        "An instance needs the Compute Instance Monitoring plugin running, and a public IP or a service "
        "gateway to reach OCI by.",
    )


def _some(items: list[str], separator: str) -> str:
    more = [f"and {len(items) - _MOST_NAMED:,} more"] * (len(items) > _MOST_NAMED)
    return separator.join(items[:_MOST_NAMED] + more)


def _usage(status: Status) -> list[Check]:
    cache = Check("Cache", "ok", f"{status.cache_points:,} points in {status.cache_bytes / 2**20:,.1f} MB.")
    read = (
        f"{status.requests:,} metric requests and {status.points:,} points since this process started. "
        f"Watched around the clock, about {status.points_a_month / 1e6:,.0f} million points a month, made of "
        f"up to {status.samples_a_month / 1e6:,.0f} million samples. OCI does not say which it bills, and "
        f"charges nothing for the first {FREE_POINTS / 1e6:,.0f} million."
    )
    if status.samples_a_month <= FREE_POINTS:
        return [cache, Check("Points read", "ok", read)]
    least, most = (
        max(0, count - FREE_POINTS) / 1e6 * _USD_PER_MILLION
        for count in (status.points_a_month, status.samples_a_month)
    )
    remedy = (
        f"That is an estimated USD {least:,.2f} to {most:,.2f} a month. To read less, set COMPARTMENT_ID."
    )
    return [cache, Check("Points read", "warning", read, remedy)]
