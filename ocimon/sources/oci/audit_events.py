"""This module says which audit events are changes, and takes from each only what is safe to keep."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from ocimon.catalog.change import Change, ChangeType
from ocimon.core.times import MINUTE
from ocimon.sources.oci.connection import Json
from ocimon.sources.oci.journal import Entry

_CALLS = (
    *("LaunchInstance", "TerminateInstance", "InstanceAction", "UpdateInstance", "UpdateInstancePool"),
    *("*Backend", "UpdateBackendSet", "*AutonomousDatabase", "*DbSystem", "CreateDeployment"),
)
_ASKED_FOR = " or ".join([*(f"data.eventName = '{call}'" for call in _CALLS), "type = '*.autoscaling.*'"])
FILTER = (
    f"(data.request.action != 'GET' and ({_ASKED_FOR}))"
    " or type = '*.instancemaintenance*' or type = '*.livemigrate*'"
)
"""Calls go by `eventName`, since Audit is not consistent about the case of a type."""

_DATABASE = "(autonomousdatabase|dbsystem)"
_TYPES: dict[str, ChangeType] = {
    r"computeapi\.launchinstance": "launch",
    r"computeapi\.terminateinstance": "termination",
    r"computeapi\.instanceaction": "instance_action",
    r"computeapi\.updateinstance": "update",
    r"computeapi\.instancemaintenance": "maintenance",
    r"computeapi\.livemigrate": "migration",
    r"\w+\.updateinstancepool": "pool_update",
    r"autoscaling\.\w+": "autoscaling",
    r"\w+\.((create|update|delete)backend|updatebackendset)": "backends",
    rf"\w+\.(create|launch){_DATABASE}": "launch",
    rf"\w+\.(delete|terminate){_DATABASE}": "termination",
    rf"\w+\.restart{_DATABASE}": "reboot",
    rf"\w+\.stop{_DATABASE}": "stop",
    rf"\w+\.start{_DATABASE}": "start",
    rf"\w+\.(update|failover|switchover|restore){_DATABASE}": "database",
    r"devops\w*\.createdeployment": "deployment",
}
"""Each is a service and a call, in lower case."""
_ACTIONS: dict[str, ChangeType] = {
    **dict.fromkeys(("reset", "softreset", "diagnosticreboot", "rebootmigrate"), "reboot"),
    **dict.fromkeys(("stop", "softstop"), "stop"),
    "start": "start",
    "scale_out": "scale_out",
    "scale_in": "scale_in",
}
_TYPE = re.compile(
    r"(?:com\.oraclecloud\.)?(?P<service>\w+)\.(?:\w+\.)*?(?P<call>\w+)(?:\.(?P<phase>begin|end))?"
)
_LONGEST_NAME = 255
_CLOCK_SLACK = MINUTE


class Record(NamedTuple):
    """A Record is one audit event. A long operation has two, with one `operation`."""

    change: Change
    operation: str
    is_end: bool


def parse_entry(result: Json, region: str) -> Entry[Record]:
    content = result["data"]["logContent"]
    time = datetime.fromisoformat(content["time"]).astimezone(UTC)
    record = _record(str(content.get("type")).lower(), _part(content, "data"), time, region)
    # Nothing says that a begin and its end have different ids.
    return Entry((content.get("id"), time, record), time, record)


def _record(event_type: str, data: Json, time: datetime, region: str) -> Record | None:
    parts, details = _TYPE.fullmatch(event_type), _part(data, "additionalDetails")
    action = _text(details.get("instanceActionType") or details.get("actionType")).lower()
    if not parts or _part(data, "request").get("action") == "GET" or action == "no_action":
        return None
    calls = [f"{parts['service']}.{call}" for call in (parts["call"], _text(data.get("eventName")).lower())]
    found = next((_TYPES[known] for call in calls for known in _TYPES if re.fullmatch(known, call)), None)
    if found is None:
        return None
    if found in ("instance_action", "autoscaling"):
        found = _ACTIONS.get(action, found)
    elif found == "maintenance" and not parts["phase"]:
        found = "maintenance_notice"
    elif found == "update" and _changes_size(_part(data, "stateChange")):
        found = "resize"
    identity, status = _part(data, "identity"), _text(_part(data, "response").get("status"))
    change = Change(
        time,
        found,
        region,
        _text(data.get("compartmentId")),
        _text(data.get("resourceId")).lower(),
        _text(data.get("resourceName")),
        _text(identity.get("principalName") or identity.get("callerName") or identity.get("principalId")),
        failed=status.startswith(("4", "5")) or action == "error",
    )
    operation = _text(data.get("eventGroupingId")) if parts["phase"] else ""
    return Record(change, operation and f"{operation} {calls[0]}", parts["phase"] == "end")


def _changes_size(state_change: Json) -> bool:
    before, after = _part(state_change, "previous"), _part(state_change, "current")
    return any(
        key in before and key in after and before[key] != after[key] for key in ("shape", "shapeConfig")
    )


def _part(item: Json, key: str) -> Json:
    """Any part of an event may be null."""
    part = item.get(key)
    return part if isinstance(part, dict) else {}


def _text(value: object) -> str:
    """A control character is dropped, since one can show the rest of a line, and so the actor, backwards."""
    text = " ".join(str(value)[:_LONGEST_NAME].split()) if isinstance(value, str | int) else ""
    return text if text.isprintable() else "".join(filter(str.isprintable, text))


def paired(records: Iterable[Record]) -> list[Change]:
    """A begin and its end become one change, at the time of the begin."""
    changes: list[Change] = []
    unended = defaultdict[str, list[int]](list)
    for change, operation, is_end in sorted(records, key=lambda r: r.change.time + r.is_end * _CLOCK_SLACK):
        waiting = unended[operation] if operation and is_end else []
        begin = next((n for n in waiting if _is_of_one_resource(changes[n], change)), None)
        if begin is not None:
            waiting.remove(begin)
            changes[begin] = _ended(changes[begin], change)
            continue
        if not is_end:
            unended[operation].append(len(changes))
        changes.append(change)
    return changes


def _is_of_one_resource(begin: Change, end: Change) -> bool:
    return len({begin.resource_id, end.resource_id} - {""}) < 2


def _ended(begin: Change, end: Change) -> Change:
    """An end may know better what was done, but it is the service's doing and not the caller's."""
    return replace(
        begin,
        type=end.type if begin.type in ("update", "instance_action") else begin.type,
        resource_id=begin.resource_id or end.resource_id,
        resource_name=begin.resource_name or end.resource_name,
        failed=begin.failed or end.failed,
    )
