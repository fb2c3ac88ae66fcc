"""Audit events as Logging Search gives them, with the secrets that real ones hold."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from itertools import count

from tests.stand_ins.oci.tenancy import CLOUD_INIT, TOKYO, Rejection, compartment_id, ocid, stamp

TOKEN, SESSION, CLIENT_IP, SIGNATURE = "ST$eyJraWQiOiJ0b2tlbiJ9", "csid0f00ba5", "203.0.113.77", "c2lnbmVk"
SECRETS = (TOKEN, SESSION, CLIENT_IP, SIGNATURE, CLOUD_INIT)
_SEARCH = re.compile(
    r'search "([^"/]+)/_Audit(_Include_Subcompartment)?" \| where (.+) \| sort by datetime desc'
)
_TOKEN = re.compile(r" *(?:([\w.]+) (!?=) '([^']*)'|(\(|\)|and\b|or\b))")
_numbers = count()


@dataclass(eq=False)
class AuditEvent:
    time: datetime
    type: str
    """It follows `com.oraclecloud.`, as `computeApi.LaunchInstance.begin` does."""
    resource_id: str | None = None
    name: str | None = None
    compartment: str = "prod"
    region: str = TOKYO
    actor: str | None = "oncall@example.com"
    status: str = "200"
    method: str = "POST"
    group: str | None = None
    details: dict = field(default_factory=dict)
    state_change: dict | None = None
    late: timedelta = timedelta(0)
    """It can be found only this long after its time."""
    number: int = field(default_factory=_numbers.__next__)

    def fields(self):
        return {
            "type": f"com.oraclecloud.{self.type}",
            "data.eventName": self.type.split(".")[1],
            "data.request.action": self.method,
        }

    def as_json(self):
        headers = {"Authorization": [f'Signature signature="{SIGNATURE}"'], "X-Forwarded-For": [CLIENT_IP]}
        data = {
            "eventName": self.fields()["data.eventName"],
            "eventGroupingId": self.group,
            "compartmentId": compartment_id(self.compartment),
            "resourceId": self.resource_id,
            "resourceName": self.name,
            "message": f"Called from {CLIENT_IP}",
            "identity": {
                "principalName": self.actor,
                "principalId": self.actor and ocid("user", self.actor),
                "callerName": None,
                "credentials": TOKEN,
                "consoleSessionId": SESSION,
                "ipAddress": CLIENT_IP,
            },
            "request": {"action": self.method, "headers": headers, "parameters": {"token": [TOKEN]}},
            "response": {"status": self.status, "headers": headers, "payload": {"user_data": CLOUD_INIT}},
            "stateChange": self.state_change,
            "additionalDetails": {"user_data": CLOUD_INIT, **self.details},
        }
        content = {"id": f"event-{self.number}", "type": self.fields()["type"], "time": stamp(self.time)}
        return {
            "data": {"datetime": int(self.time.timestamp() * 1000), "logContent": content | {"data": data}}
        }


def done_to(resource, time, type, **more):
    """An event about a Vm or a Service."""
    return AuditEvent(time, type, resource.id, resource.name, resource.compartment, resource.region, **more)


def deployment(name, time, actor="deploy-pipeline", **more):
    return AuditEvent(
        time, "devopsdeploy.CreateDeployment", ocid("devopsdeployment", name), name, actor=actor, **more
    )


def parse_search(body, parameters):
    """The compartment, whether those below it count, and a test of an event. OCI's limits are enforced."""
    start, end = (datetime.fromisoformat(body[key]) for key in ("timeStart", "timeEnd"))
    search = _SEARCH.fullmatch(body["searchQuery"])
    if not (search and timedelta(0) < end - start <= timedelta(days=14)) or int(parameters["limit"]) > 1000:
        raise Rejection(400)
    if _TOKEN.sub("", search[3]):
        raise Rejection(400)
    tokens = _TOKEN.findall(search[3])
    return search[1], bool(search[2]), lambda e: start <= e.time < end and _holds(tokens[::-1], e.fields())


def _holds(tokens, fields):
    """This consumes the tokens, from the end of the list, up to the bracket that closes them."""
    alternatives = [True]
    while tokens:
        name, operator, pattern, sign = tokens.pop()
        if sign == ")":
            break
        if sign == "or":
            alternatives.append(True)
        elif sign == "(":
            alternatives[-1] &= _holds(tokens, fields)
        elif name:
            alternatives[-1] &= fnmatchcase(fields[name].lower(), pattern.lower()) == (operator == "=")
    return any(alternatives)
