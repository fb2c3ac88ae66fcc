"""Alarm definitions, joined to their status and to the instances on which they fire."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from ocimon.alarm import OTHER_COMPARTMENTS, Alarm, Alarms
from ocimon.fleet import Fleet, Gap
from ocimon.sources.oci.connection import Connection, Json, attempt_each, parsing
from ocimon.sources.oci.inventory import moment
from ocimon.sources.oci.policy import ALARM_STATES, GET_ALARM, LIST_ALARM_STATUSES, LIST_ALARMS
from ocimon.sources.oci.tenancy import ROOT, Place, gaps_of, in_state
from ocimon.sources.protocol import Denied, Refused, SourceError

_COMPUTE_NAMESPACES = ("oci_compute", "oci_vmi")


def read_alarms(connection: Connection, fleet: Fleet) -> Alarms:
    tenancy = connection.credentials.tenancy_id
    found, gaps = _list_everywhere(connection, fleet)
    listed = {
        alarm.id: alarm
        for alarm in found
        if fleet.tenancy_id or alarm.metric_compartment_id in (tenancy, *fleet.compartments)
    }
    of_root = [
        alarm.id
        for alarm in listed.values()
        if alarm.metric_compartment_id == tenancy and alarm.namespace.startswith(_COMPUTE_NAMESPACES)
    ]
    for ocid, subtree in attempt_each(lambda ocid: _subtree(connection, listed[ocid]), of_root).items():
        if isinstance(subtree, SourceError):
            gaps.append(_gap(connection, listed[ocid].region, f"any compartment below {ROOT}", subtree))
        listed[ocid] = replace(listed[ocid], subtree=None if isinstance(subtree, SourceError) else subtree)
    for ocid, outcome in attempt_each(lambda ocid: _complete(connection, listed[ocid]), listed).items():
        if isinstance(outcome, SourceError):
            gaps.append(Gap(listed[ocid].region, "", outcome.cause, outcome.remedy))
        else:
            listed[ocid] = outcome
    watching = (
        alarm
        for alarm in listed.values()
        if fleet.tenancy_id or alarm.subtree is not False or alarm.metric_compartment_id in fleet.compartments
    )
    return Alarms(tuple(watching), tuple(dict.fromkeys(gaps)))


def _list_everywhere(connection: Connection, fleet: Fleet) -> tuple[list[Alarm], list[Gap]]:
    """An alarm may be kept outside the compartment that it watches, so the whole tenancy is tried first."""
    tops = (Place(region, connection.credentials.tenancy_id) for region in fleet.regions)
    whole = attempt_each(lambda top: _list(connection, top, compartment_id_in_subtree=True), tops)
    barred = {top.region: error for top, error in whole.items() if isinstance(error, Denied | Refused)}
    places = (Place(region, ocid) for region in barred for ocid in _likely_compartments(fleet, region))
    outcomes = {top: outcome for top, outcome in whole.items() if top.region not in barred}
    outcomes |= attempt_each(lambda place: _list(connection, place), places)
    gaps = gaps_of(outcomes, fleet.compartments)
    unread = {gap.region for gap in gaps if not gap.compartment}
    gaps += [
        _gap(connection, region, OTHER_COMPARTMENTS, error)
        for region, error in barred.items()
        if region not in unread
    ]
    return [alarm for outcome in outcomes.values() if isinstance(outcome, list) for alarm in outcome], gaps


def _gap(connection: Connection, region: str, compartment: str, error: SourceError) -> Gap:
    """The remedy for a denial is the policy for the tenancy, even where one compartment is watched."""
    if not isinstance(error, Denied | Refused):
        return Gap(region, compartment, error.cause, error.remedy)
    policy = connection.policy(LIST_ALARMS, connection.credentials.tenancy_id)
    return Gap(region, compartment, error.cause, f"Add the policy: {policy}")


@parsing("alarm")
def _subtree(connection: Connection, alarm: Alarm) -> bool:
    return bool(connection.call(GET_ALARM, alarm.region, alarm.id).data.get("metricCompartmentIdInSubtree"))


def _likely_compartments(fleet: Fleet, region: str) -> list[str]:
    """All that are watched; but a region without instances has nothing to raise an alarm about."""
    occupied = any(instance.region == region for instance in fleet.instances.values())
    return list(fleet.compartments) if occupied else []


def _list(connection: Connection, place: Place, **options: bool) -> list[Alarm]:
    with parsing("list of alarms"):
        items = list(connection.items(LIST_ALARMS, *place, limit=1000, **options))
        states = connection.items(LIST_ALARM_STATUSES, *place, limit=1000, **options) if items else ()
        statuses = {status["id"]: status for status in states}
        return [
            parse_alarm(item, statuses.get(item["id"], {}), place.region, connection.clock())
            for item in items
            if in_state(item, "ACTIVE")
        ]


def parse_alarm(item: Json, status: Json, region: str, now: datetime) -> Alarm:
    suppression = status.get("suppression") or item.get("suppression") or {}
    since, until = moment(suppression.get("timeSuppressFrom")), moment(suppression.get("timeSuppressUntil"))
    firing = status.get("status") == "FIRING"
    return Alarm(
        id=item["id"],
        name=item["displayName"],
        region=region,
        severity=status["severity"] if firing else item["severity"],
        namespace=item["namespace"],
        query=item["query"],
        metric_compartment_id=item["metricCompartmentId"],
        subtree=bool(item.get("metricCompartmentIdInSubtree")),
        enabled=item.get("isEnabled") is not False,
        suppressed=bool(since and until and since <= now <= until),
        firing_since=(moment(status.get("timestampTriggered")) or now) if firing else None,
    )


@parsing("alarm")
def _complete(connection: Connection, alarm: Alarm) -> Alarm:
    """Add what the lists leave out."""
    if alarm.firing_since is None:
        return alarm
    firing_on = {}
    with suppress(Denied, Refused):
        options = {"limit": 1000, "retrieve_dimension_states_details": {"status": "FIRING"}}
        for state in connection.items(ALARM_STATES, alarm.region, alarm.id, **options):
            ocid = (state.get("dimensions") or {}).get("resourceId", "").lower()
            if state["status"] == "FIRING" and ocid.startswith("ocid1.instance."):
                firing_on[ocid] = moment(state.get("timestamp")) or alarm.firing_since
    return replace(alarm, firing_on=firing_on)
