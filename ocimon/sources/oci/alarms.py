"""This module joins alarm definitions to their status, and to the resources on which they fire."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from ocimon.catalog import mql
from ocimon.catalog.alarm import OCI_PREFIX, Alarm, Alarms, Subtrees, Trigger, urgency
from ocimon.catalog.fleet import Fleet, Gap, gaps_about
from ocimon.core.i18n import N_, _
from ocimon.sources.oci.connection import MALFORMED, Connection, Json, attempt_each, parsing
from ocimon.sources.oci.definitions import Known, SubtreeMemory, read_definition, watches_subtree
from ocimon.sources.oci.inventory import FEW_PLACES, parse_time, search
from ocimon.sources.oci.policy import ALARM_STATES, LIST_ALARM_STATUSES, LIST_ALARMS, policy_remedy
from ocimon.sources.oci.replay import replay
from ocimon.sources.oci.rules import Breach, is_instance, parse_duration, parse_rules, resource_of, rule_named
from ocimon.sources.oci.suppressions import holds, is_suppressed, read_suppressions
from ocimon.sources.oci.tenancy import ROOT, Place, anything_below, gaps_of, in_state
from ocimon.sources.protocol import Denied, Refused, SourceError

_DEFAULT_SLACK = "PT3M"
_MOST_COMPARTMENTS = 30
"""Running an alarm's query in each compartment takes a request for each, every minute."""


class _ListedAlarm(NamedTuple):
    alarm: Alarm
    summary: Json
    status: Json
    definition: Json | None = None


class AlarmReader:
    """An AlarmReader lists the alarms, and makes further requests only about those that are firing."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._subtrees = SubtreeMemory(connection)

    def read(self, fleet: Fleet) -> Alarms:
        connection = self._connection
        listed, gaps = _list_everywhere(connection, fleet)
        alarms = {ocid: each.alarm for ocid, each in listed.items()}
        defining = (ocid for ocid, alarm in alarms.items() if alarm.firing_since and alarm.subtree is None)
        definitions = {}
        for ocid, outcome in attempt_each(lambda i: read_definition(connection, alarms[i]), defining).items():
            if not isinstance(outcome, SourceError):
                definitions[ocid] = outcome
                alarms[ocid] = replace(alarms[ocid], subtree=watches_subtree(outcome))
            else:
                gaps.append(_gap(connection, alarms[ocid].region, anything_below(ROOT), outcome))
        # Where one compartment is watched, an alarm counts only if it may cover some of it.
        alarms = {
            ocid: a
            for ocid, a in alarms.items()
            if fleet.tenancy_id or a.subtree is not False or a.metric_compartment_id in fleet.compartments
        }

        def complete(ocid: str) -> Alarm:
            firing = listed[ocid]._replace(alarm=alarms[ocid], definition=definitions.get(ocid))
            return _with_resources(connection, firing, fleet)

        completed = attempt_each(complete, (ocid for ocid, alarm in alarms.items() if alarm.firing_since))
        alarms |= {ocid: alarm for ocid, alarm in completed.items() if isinstance(alarm, Alarm)}
        summaries = {ocid: listed[ocid].summary for ocid, alarm in alarms.items() if alarm.subtree is None}
        read_subtrees = partial(self._read_subtrees, summaries)
        return Alarms(tuple(alarms.values()), tuple(dict.fromkeys(gaps)), read_subtrees)

    def _read_subtrees(self, summaries: Mapping[str, Json], alarms: Sequence[Alarm], wait: bool) -> Subtrees:
        outcomes = self._subtrees.look_up(alarms, summaries, wait=wait)
        known = {ocid: outcome for ocid, outcome in outcomes.items() if isinstance(outcome, Known)}
        errors = {a.region: error for a in alarms if isinstance(error := outcomes.get(a.id), SourceError)}
        gaps = (_gap(self._connection, region, anything_below(ROOT), why) for region, why in errors.items())
        return Subtrees(
            {ocid: each.subtree for ocid, each in known.items()},
            gaps_about("alarms", gaps),
            min((each.read_at for each in known.values()), default=None),
        )


def _list_everywhere(connection: Connection, fleet: Fleet) -> tuple[dict[str, _ListedAlarm], list[Gap]]:
    """This lists the whole tenancy's alarms if it may, as one can be kept outside what it watches."""
    tops = (Place(region, connection.tenancy_id) for region in fleet.regions)
    whole = attempt_each(lambda top: _list(connection, top, compartment_id_in_subtree=True), tops)
    barred = {top.region: error for top, error in whole.items() if isinstance(error, Denied | Refused)}
    # A region without resources has nothing to raise an alarm about.
    occupied = {resource.region for resource in fleet.resources.values()}
    places = [Place(region, ocid) for region in barred if region in occupied for ocid in fleet.compartments]
    if len(places) > FEW_PLACES:
        # Listing them all would take minutes. Search can lag, but these regions are reported as incomplete.
        homes = attempt_each(partial(_homes_of_alarms, connection), occupied & barred.keys())
        places = [
            p for p in places if isinstance(ids := homes[p.region], SourceError) or p.compartment_id in ids
        ]
    outcomes = {top: outcome for top, outcome in whole.items() if top.region not in barred}
    outcomes |= attempt_each(lambda place: _list(connection, place), places)
    gaps = gaps_of(outcomes, fleet.compartments)
    unread = {gap.region for gap in gaps if not gap.compartment}
    gaps += [
        _gap(connection, region, _("any other compartment"), error)
        for region, error in barred.items()
        if region not in unread
    ]
    lists = (outcome for outcome in outcomes.values() if isinstance(outcome, list))
    return {each.alarm.id: each for found in lists for each in found}, gaps


@parsing(N_("list of alarms"))
def _homes_of_alarms(connection: Connection, region: str) -> set[str]:
    return {item["compartmentId"] for item in search(connection, region, "alarm")}


def _gap(connection: Connection, region: str, compartment: str, error: SourceError) -> Gap:
    """The remedy for a denial is the policy for the tenancy, even where one compartment is watched."""
    remedy = error.remedy
    if isinstance(error, Denied | Refused):
        remedy = policy_remedy(LIST_ALARMS, connection.credentials.method, connection.tenancy_id)
    return Gap(region, compartment, error.cause, remedy)


@parsing(N_("list of alarms"))
def _list(connection: Connection, place: Place, **options: bool) -> list[_ListedAlarm]:
    items = list(connection.items(LIST_ALARMS, *place, **options))
    states = connection.items(LIST_ALARM_STATUSES, *place, **options) if items else ()
    statuses = {status["id"]: status for status in states}
    pairs = ((item, statuses.get(item["id"], {})) for item in items if in_state(item, "ACTIVE"))
    listed = []
    for pair in pairs:
        alarm = parse_alarm(*pair, place.region, connection.clock())
        # The lists leave out whether an alarm watches a subtree, which only one on the root compartment can.
        if (alarm.on_compute or alarm.firing_since) and alarm.metric_compartment_id == connection.tenancy_id:
            alarm = replace(alarm, subtree=None)
        listed.append(_ListedAlarm(alarm, *pair))
    return listed


def parse_alarm(item: Json, status: Json, region: str, now: datetime) -> Alarm:
    rules, firing = parse_rules(item), status.get("status") == "FIRING"
    rule, changed_at = rules[-1], parse_time(status.get("timestampTriggered"))
    if firing:
        rule = rule_named(status, rules) or replace(rule, severity=status.get("severity") or rule.severity)
    return Alarm(
        id=item["id"],
        name=item["displayName"],
        region=region,
        severity=rule.severity,
        namespace=item["namespace"],
        query=rule.query,
        metric_compartment_id=item["metricCompartmentId"],
        enabled=item.get("isEnabled") is not False,
        suppressed=holds(status.get("suppression") or item.get("suppression") or {}, now),
        firing_since=(changed_at or now) if firing else None,
        queries=tuple(rule.query for rule in rules),
        resource_group=item.get("resourceGroup"),
        changed_at=changed_at,
    )


def _with_resources(connection: Connection, listed: _ListedAlarm, fleet: Fleet) -> Alarm:
    """A firing alarm gains its resources and suppressions. Whatever cannot be read, it is still firing."""
    alarm, breaches = listed.alarm, []
    if listed.summary.get("isNotificationsPerMetricDimensionEnabled"):  # Only these have a state per stream.
        with suppress(SourceError, *MALFORMED):
            breaches = _stream_states(connection, listed)
    services = (one for one in fleet.services.values() if one.region == alarm.region)
    on_known = alarm.on_compute or any(service.kind in alarm.kinds for service in services)
    # Custom metrics may be of anything. Those of OCI's other services are not worth a query.
    if not breaches and (on_known or not alarm.namespace.startswith(OCI_PREFIX)):
        with suppress(SourceError, *MALFORMED):
            breaches = _replayed(connection, listed, fleet)
    breaches = [
        breach
        for breach in breaches
        if resource_of(breach.dimensions, alarm) and mql.keeps_instances_apart(breach.rule.query)
    ]
    if not (breaches or on_known):
        return alarm
    suppressions = read_suppressions(connection, alarm)

    def trigger(breach: Breach) -> Trigger:
        suppressed = alarm.suppressed or is_suppressed(breach.dimensions, suppressions)
        return Trigger(breach.rule.severity, breach.rule.query, suppressed)

    # Of a resource's streams, the most urgent counts, and of those the oldest.
    breaches.sort(key=lambda breach: (urgency(trigger(breach)), -breach.since.timestamp()))
    foremost = {resource_of(breach.dimensions, alarm): breach for breach in breaches}
    since = {ocid: foremost[ocid].since for ocid in sorted(foremost)}
    return replace(
        alarm,
        suppressed=alarm.suppressed or is_suppressed({}, suppressions),
        firing_on={ocid: at for ocid, at in since.items() if is_instance(ocid)},
        firing_on_others={ocid: at for ocid, at in since.items() if not is_instance(ocid)},
        triggers={ocid: trigger(breach) for ocid, breach in foremost.items()},
    )


def _stream_states(connection: Connection, listed: _ListedAlarm) -> list[Breach]:
    alarm, rules = listed.alarm, parse_rules(listed.summary)
    usual = replace(rules[-1], severity=alarm.severity, query=alarm.query)
    options = {"retrieve_dimension_states_details": {"status": "FIRING"}}
    return [
        Breach(state.get("dimensions") or {}, rule_named(state, rules) or usual, since)
        for state in connection.items(ALARM_STATES, alarm.region, alarm.id, **options)
        if state["status"] == "FIRING" and (since := parse_time(state.get("timestamp")) or alarm.firing_since)
    ]


def _replayed(connection: Connection, listed: _ListedAlarm, fleet: Fleet) -> list[Breach]:
    definition = listed.definition or read_definition(connection, listed.alarm)
    alarm = replace(listed.alarm, subtree=watches_subtree(definition))
    rules = parse_rules(definition)
    # The rules before the one that the status names are not firing.
    rules = rules[rules.index(rule_named(listed.status, rules) or rules[-1]) :]
    slack = parse_duration(definition.get("evaluationSlackDuration") or _DEFAULT_SLACK)
    try:
        return replay(connection, alarm, rules, slack, [alarm.metric_compartment_id])
    except (Denied, Refused):
        # The subtree may be barred, or have too many streams, where each compartment is not.
        watched = fleet.of_kinds(*alarm.kinds) if alarm.kinds else fleet.resources
        present = (one for one in watched.values() if one.region == alarm.region and not one.gone_by)
        occupied = {resource.compartment_id for resource in present}
        if not alarm.subtree or len(occupied) > _MOST_COMPARTMENTS:
            raise
        return replay(connection, replace(alarm, subtree=False), rules, slack, sorted(occupied))
