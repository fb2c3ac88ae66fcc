"""Credentials, clock, regions and permissions, each tried with the narrowest call that needs it."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Literal

from ocimon.catalog.metric import CPU, HOST_DOWN, HYPERVISOR_CPU, Metric
from ocimon.core.check import Check
from ocimon.core.times import MINUTE, Window, floor
from ocimon.sources.oci import policy, streams
from ocimon.sources.oci.connection import (
    MAX_SKEW,
    Connection,
    Unauthenticated,
    Unavailable,
    attempt_each,
    parsing,
)
from ocimon.sources.oci.tenancy import read_compartments, read_regions, top_of
from ocimon.sources.protocol import Denied, MetricReply, MetricRequest, SourceError

_REGIONS = "reach each region"
_ESSENTIAL = (_REGIONS, "read instances", "read metrics")
_MOST_SEARCHED = 20


def run_checks(connection: Connection) -> list[Check]:
    credentials = connection.credentials
    who = f"{credentials.method} for {credentials.tenancy_id}, from {credentials.region}."
    try:
        _list(connection, policy.LIST_COMPARTMENTS, credentials.region)
    except (Unauthenticated, Unavailable) as error:
        name = "OCI connection" if isinstance(error, Unavailable) else "OCI credentials"
        return [Check(name, "failed", error.cause, error.remedy), *_clock(connection.skew)]
    except Denied:
        pass  # OCI knew who was asking. The permission has its own check.
    except SourceError as error:
        return [Check("OCI credentials", "failed", error.cause, error.remedy)]
    signed_in = Check("OCI credentials", "ok", f"Signed in by {who}")
    outcomes = {_REGIONS: _regions(connection), **_permissions(connection)}
    answered = [outcome for outcome in outcomes.values() if isinstance(outcome, Check)]
    unanswered = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Unavailable)}
    return [signed_in, *_clock(connection.skew), *_no_connection(unanswered), *answered]


def _no_connection(unanswered: dict[str, Unavailable]) -> list[Check]:
    """A call that got no answer says nothing about a permission, so all such calls make one check."""
    if not unanswered:
        return []
    causes = " ".join(dict.fromkeys(error.cause for error in unanswered.values()))
    remedies = " ".join(dict.fromkeys(error.remedy for error in unanswered.values()))
    detail = f"{causes} Not checked: whether ocimon can {', '.join(unanswered)}."
    return [Check("OCI connection", _severity(unanswered), detail, remedies)]


def _severity(failed: Iterable[str]) -> Literal["failed", "warning"]:
    return "failed" if any(name in _ESSENTIAL for name in failed) else "warning"


def _clock(skew: timedelta | None) -> list[Check]:
    if skew is None:
        return []
    if abs(skew) < MINUTE:
        return [Check("Clock", "ok", "Within a minute of OCI's.")]
    detail = f"{abs(skew).total_seconds():.0f} s {'behind' if skew < timedelta() else 'ahead of'} OCI's."
    remedy = "Set the clock, as by NTP. OCI rejects requests that are over 5 minutes off."
    return [Check("Clock", "failed" if abs(skew) > MAX_SKEW else "warning", detail, remedy)]


def _regions(connection: Connection) -> Check | Unavailable:
    try:
        regions = read_regions(connection)
    except Denied as error:
        detail = f"Only {connection.credentials.region} is watched. {error.cause}"
        return Check("Regions", "warning", detail, f"Name them in OCIMON_REGIONS. Or: {error.remedy}")
    except Unavailable as error:
        return error
    except SourceError as error:
        return Check("Regions", "failed", error.cause, error.remedy)
    outcomes = attempt_each(lambda region: _query(connection, CPU, region), regions).values()
    silent = [outcome for outcome in outcomes if isinstance(outcome, Unavailable)]
    if silent and len(silent) == len(outcomes):
        return silent[0]
    for outcome in outcomes:
        if isinstance(outcome, Unavailable | Unauthenticated):
            return Check(
                "Regions", "failed", f"Watching {', '.join(regions)}. {outcome.cause}", outcome.remedy
            )
    return Check("Regions", "ok", f"Watching {', '.join(regions)}.")


def _permissions(connection: Connection) -> dict[str, Check | Unavailable]:
    home = connection.credentials.region

    def listing(operation: policy.Operation) -> Callable[[], object]:
        return lambda: _list(connection, operation, home)

    probes: dict[str, tuple[str, Callable[[], object]]] = {
        "read instances": ("the inventory", listing(policy.LIST_INSTANCES)),
        "read metrics": ("CPU and memory", lambda: _query(connection, CPU, home)),
        "read metrics of hosts": (
            "the hypervisor's CPU and host health",
            lambda: [_query(connection, metric, home) for metric in (HYPERVISOR_CPU, HOST_DOWN)],
        ),
        "inspect compartments": ("child compartments", listing(policy.LIST_COMPARTMENTS)),
        "read alarms": ("alarms", listing(policy.LIST_ALARMS)),
        "inspect VNICs": ("finding instances by IP or host name", lambda: _addresses(connection, home)),
        "inspect instance-pools": ("the names of pools", listing(policy.LIST_POOLS)),
    }
    checks: dict[str, Check | Unavailable] = {}
    for name, outcome in attempt_each(lambda name: probes[name][1](), probes).items():
        title, purpose = f"Permission to {name}", f"Needed for {probes[name][0]}."
        if isinstance(outcome, Unavailable):
            checks[name] = outcome
        elif isinstance(outcome, SourceError):
            checks[name] = Check(title, _severity([name]), f"{purpose} {outcome.cause}", outcome.remedy)
        else:
            checks[name] = Check(title, "ok", purpose)
    return checks


def _list(connection: Connection, operation: policy.Operation, region: str) -> None:
    connection.call(operation, region, top_of(connection), limit=1)


def _query(connection: Connection, metric: Metric, region: str) -> MetricReply:
    """For an instance that does not exist: allowed or denied all the same, and no point is billed."""
    window = Window.ending(floor(connection.clock(), MINUTE), MINUTE)
    nobody = ("ocid1.instance.oc1..none",)
    return streams.read(
        connection, MetricRequest(metric, "mean", MINUTE, window, region, top_of(connection), False, nobody)
    )


@parsing("list of VNICs")
def _addresses(connection: Connection, region: str) -> None:
    """Private IPs are listed by subnet, so one has to be found first."""
    for compartment_id in list(read_compartments(connection)[0])[:_MOST_SEARCHED]:
        for item in connection.call(policy.LIST_ATTACHMENTS, region, compartment_id, limit=1).data:
            if item.get("subnetId"):
                connection.call(policy.LIST_PRIVATE_IPS, region, subnet_id=item["subnetId"], limit=1)
                return
