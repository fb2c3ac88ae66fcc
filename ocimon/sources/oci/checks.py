"""This module checks credentials, clock, regions and permissions, each by the narrowest call that can."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Literal

from ocimon.catalog.entries import Metric
from ocimon.catalog.metric import CPU, HOST_DOWN, HYPERVISOR_CPU
from ocimon.core.errors import Check
from ocimon.core.i18n import N_, _, listed, sentences, translate
from ocimon.core.threads import in_thread
from ocimon.core.times import MINUTE, Window, floor
from ocimon.sources.oci import audit, policy, streams
from ocimon.sources.oci.connection import (
    MAX_SKEW,
    Connection,
    TransientError,
    Unauthenticated,
    attempt_each,
    parsing,
)
from ocimon.sources.oci.kind_checks import kind_checks
from ocimon.sources.oci.tenancy import read_compartments, read_layout, read_regions
from ocimon.sources.protocol import Denied, MetricRequest, SourceError

_MOST_SEARCHED = 20
_NO_INSTANCE = ("ocid1.instance.oc1..none",)


class _UnansweredCheck(Check):
    """A call that got no answer says nothing about a permission, so all such checks are merged into one."""


def run_checks(connection: Connection) -> list[Check]:
    try:
        with suppress(Denied):  # OCI knew who was asking. The permission has its own check.
            _list(connection, policy.LIST_COMPARTMENTS)
    except SourceError as error:
        name = _("OCI connection") if isinstance(error, TransientError) else _("OCI credentials")
        return [Check(name, "failed", error.cause, error.remedy), *_clock(connection.skew)]
    method, tenancy, region = connection.credentials.method, connection.tenancy_id, connection.home_region
    who = _(
        "Signed in by {method} for {tenancy}, from {region}.", method=method, tenancy=tenancy, region=region
    )
    kinds = in_thread(partial(_kinds, connection), "ocimon-checks")
    checks, optional = [_regions(connection), *_permissions(connection)], [_clusters(connection)]
    optional += kinds.result()
    if any(isinstance(check, _UnansweredCheck) for check in checks):
        optional = []  # They would suggest policies, where the fault is the connection's.
    checks = [*_merge_unanswered(checks), *optional]
    return [Check(_("OCI credentials"), "ok", who), *_clock(connection.skew), *checks]


def _kinds(connection: Connection) -> list[Check]:
    with suppress(SourceError):  # The checks of regions and compartments say why.
        return kind_checks(connection, read_layout(connection))
    return []


def _clusters(connection: Connection) -> Check:
    """Search names the clusters, and leaves out what it may not show, so no call can test this permission."""
    operation = replace(policy.SEARCH, grant="inspect clusters")
    remedy = policy.policy_remedy(operation, connection.credentials.method, connection.top_id)
    detail = _("Not tested. Without this optional permission, a cluster goes by the end of its OCID.")
    return Check(_("Names of OKE clusters"), "ok", detail, remedy)


def _merge_unanswered(checks: list[Check]) -> list[Check]:
    if not (unanswered := [check for check in checks if isinstance(check, _UnansweredCheck)]):
        return checks
    # Threads of different languages may have worded one cause.
    causes = dict.fromkeys(translate(check.detail) for check in unanswered)
    remedy = sentences(*dict.fromkeys(translate(check.remedy) for check in unanswered))
    detail = sentences(*causes, _("Not checked: {names}.", names=listed(check.name for check in unanswered)))
    is_essential = any(check.status == "failed" for check in unanswered)
    merged = Check(_("OCI connection"), "failed" if is_essential else "warning", detail, remedy)
    return [merged, *(check for check in checks if check not in unanswered)]


def _failure(name: str, status: Literal["failed", "warning"], error: SourceError, lead: str = "") -> Check:
    if isinstance(error, TransientError):
        return _UnansweredCheck(name, status, error.cause, error.remedy)
    return Check(name, status, sentences(lead, error.cause), error.remedy)


def _clock(skew: timedelta | None) -> list[Check]:
    if skew is None:
        return []
    if abs(skew) < MINUTE:
        return [Check(_("Clock"), "ok", _("Within a minute of OCI's."))]
    is_behind = skew < timedelta()
    detail = N_("{seconds:.0f} s behind OCI's.") if is_behind else N_("{seconds:.0f} s ahead of OCI's.")
    detail = _(detail, seconds=abs(skew).total_seconds())
    remedy = _("Set the clock, as by NTP. OCI rejects requests that are over 5 minutes off.")
    return [Check(_("Clock"), "failed" if abs(skew) > MAX_SKEW else "warning", detail, remedy)]


def _regions(connection: Connection) -> Check:
    name = _("Regions")
    try:
        regions = read_regions(connection)
    except Denied as error:
        return _failure(name, "warning", error, _("Only {region} is watched.", region=connection.home_region))
    except SourceError as error:
        return _failure(name, "failed", error)
    outcomes = attempt_each(lambda region: _query(connection, CPU, region=region), regions).values()
    errors = [outcome for outcome in outcomes if isinstance(outcome, TransientError | Unauthenticated)]
    watching = _("Watching {regions}.", regions=listed(regions))
    if not errors:
        return Check(name, "ok", watching)
    if all(isinstance(outcome, TransientError) for outcome in outcomes):
        return _failure(name, "failed", errors[0])
    return Check(name, "failed", sentences(watching, errors[0].cause), errors[0].remedy)


def _permissions(connection: Connection) -> list[Check]:
    def probe(call: Callable[..., None], *arguments: object) -> Callable[[], None]:
        return partial(call, connection, *arguments)

    instances, metrics = probe(_list, policy.LIST_INSTANCES), probe(_query, CPU)
    probes = {
        instances: (_("Permission to read instances"), _("Needed for the inventory.")),
        metrics: (_("Permission to read metrics"), _("Needed for CPU and memory.")),
        probe(_query, HYPERVISOR_CPU, HOST_DOWN): (
            _("Permission to read metrics of hosts"),
            _("Needed for the hypervisor's CPU and host health."),
        ),
        probe(_list, policy.LIST_COMPARTMENTS): (
            _("Permission to inspect compartments"),
            _("Needed for child compartments."),
        ),
        probe(_list, policy.LIST_ALARMS): (_("Permission to read alarms"), _("Needed for alarms.")),
        probe(_list_addresses): (
            _("Permission to inspect VNICs"),
            _("Needed for finding instances by IP or host name, and those behind a load balancer."),
        ),
        probe(_list, policy.LIST_POOLS): (
            _("Permission to inspect instance-pools"),
            _("Needed for the names of pools."),
        ),
        probe(_list, policy.LIST_NODE_POOLS): (
            _("Permission to inspect cluster-node-pools"),
            _("Needed for the names of OKE node pools."),
        ),
        probe(audit.probe): (
            _("Permission to read audit-events"),
            _("Needed for what was changed, and by whom."),
        ),
    }
    errors = attempt_each(lambda call: call(), probes)
    return [
        _failure(name, "failed" if call in (instances, metrics) else "warning", error, purpose)
        if (error := errors[call])
        else Check(name, "ok", purpose)
        for call, (name, purpose) in probes.items()
    ]


def _list(connection: Connection, operation: policy.Operation) -> None:
    connection.call(operation, connection.home_region, connection.top_id, limit=1)


def _query(connection: Connection, *metrics: Metric, region: str = "") -> None:
    """The instance asked for does not exist, so OCI allows or denies the query but bills no point."""
    window = Window.ending(floor(connection.clock(), MINUTE), MINUTE)
    place = (region or connection.home_region, connection.top_id)
    for metric in metrics:
        streams.read(connection, MetricRequest(metric, "mean", MINUTE, window, *place, False, _NO_INSTANCE))


@parsing(N_("list of VNICs"))
def _list_addresses(connection: Connection) -> None:
    """Private IPs are listed by subnet, so one has to be found first."""
    region = connection.home_region
    for compartment_id in list(read_compartments(connection)[0])[:_MOST_SEARCHED]:
        for item in connection.call(policy.LIST_ATTACHMENTS, region, compartment_id, limit=1).data:
            if item.get("subnetId"):
                connection.call(policy.LIST_PRIVATE_IPS, region, subnet_id=item["subnetId"], limit=1)
                return
