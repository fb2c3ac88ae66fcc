"""This module finds which of an alarm's suppressions hold at the moment."""

from contextlib import suppress
from datetime import datetime

from dateutil.rrule import rrulestr  # type: ignore[import-untyped]

from ocimon.catalog.alarm import Alarm
from ocimon.core.times import DAY, floor
from ocimon.sources.oci.connection import MALFORMED, Connection, Json
from ocimon.sources.oci.inventory import parse_time
from ocimon.sources.oci.policy import LIST_SUPPRESSIONS
from ocimon.sources.oci.rules import Dimensions, parse_duration
from ocimon.sources.oci.tenancy import in_state
from ocimon.sources.protocol import SourceError


def read_suppressions(connection: Connection, alarm: Alarm) -> list[Dimensions]:
    """Each suppression that holds is given by its dimensions, which are empty if it covers the whole alarm.

    One that cannot be read or understood is left out, so that it hides nothing.
    """
    found: list[Dimensions] = []
    options = {"alarm_id": alarm.id, "is_all_suppressions": True}
    with suppress(SourceError):
        for item in connection.items(LIST_SUPPRESSIONS, alarm.region, **options):
            with suppress(SourceError, *MALFORMED):
                dimensions = _comparable(item.get("dimensions") or {})
                is_whole = item.get("level") == "ALARM"
                if (is_whole or dimensions) and in_state(item, "ACTIVE") and holds(item, connection.clock()):
                    found.append({} if is_whole else dimensions)
    return found


def is_suppressed(dimensions: Dimensions, suppressions: list[Dimensions]) -> bool:
    return any(each.items() <= _comparable(dimensions).items() for each in suppressions)


def holds(suppression: Json, now: datetime) -> bool:
    since = parse_time(suppression.get("timeSuppressFrom"))
    until = parse_time(suppression.get("timeSuppressUntil"))
    if not (since and until and since <= now <= until):
        return False
    return all(_recurs(each, since, now) for each in suppression.get("suppressionConditions") or ())


def _recurs(condition: Json, since: datetime, now: datetime) -> bool:
    # Times are in UTC, and whatever part of one the rule leaves out is zero.
    began = rrulestr(condition["suppressionRecurrence"], dtstart=floor(since, DAY)).before(now, inc=True)
    return bool(began and since <= began and now < began + parse_duration(condition["suppressionDuration"]))


def _comparable(dimensions: Dimensions) -> Dimensions:
    """This puts the OCID in lower case, as some services write it in upper case."""
    return {name: value.lower() if name == "resourceId" else value for name, value in dimensions.items()}
