"""This module works out what a link in an alarm's message means. OCI may have filled in only some of it."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ocimon.analysis.alarms import suspected_services
from ocimon.analysis.coverage import Coverage
from ocimon.catalog.alarm import Alarm
from ocimon.catalog.fleet import Fleet, Resource
from ocimon.catalog.kinds import METRICS_BY_KEY
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, sentences
from ocimon.core.input_limits import excerpt
from ocimon.core.text import fold
from ocimon.core.times import HOUR, MINUTE, RETENTION, Window
from ocimon.tools.investigate.symptom import NARROW, RECENT
from ocimon.tools.kit.caveats import unread
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import AnyKindScope
from ocimon.tools.kit.selection import UnknownName

Argument = str | tuple[str, ...] | None

FRESH = HOUR
"""A link that is opened within this long of its alarm is about now."""
AFTER = 15 * MINUTE
"""An older one is about this long after the alarm, so that the trouble has had time to show."""
_LEAST_MILLISECONDS = 10**11
"""A smaller number is in seconds: as milliseconds it would be before 1974."""
_VARIABLE = re.compile(r"\{\{|%7b", re.IGNORECASE)


@dataclass(frozen=True)
class Subject:
    """A Subject is what to investigate, and how the link led to it."""

    scope: tuple[tuple[str, Argument], ...] = ()
    """These are the tool's arguments."""
    alarm: str = ""
    """This is the alarm's name, if it was found."""
    symptom: str | None = None
    notice: str = ""
    is_settled: bool = True
    """Trying again would tell no more, and could change the subject under the reader."""


def filled_in(text: str) -> str:
    """A variable that OCI could not resolve arrives as it was written."""
    return "" if _VARIABLE.search(text) else text


def fired_at(text: str) -> datetime | None:
    """The time is in milliseconds or seconds since 1970, or in ISO 8601."""
    with suppress(ValueError, OverflowError, OSError):
        if text.isdecimal():
            return datetime.fromtimestamp(int(text) / (1000 if int(text) >= _LEAST_MILLISECONDS else 1), UTC)
        # A plus in a URL is read as a space.
        moment = datetime.fromisoformat(re.sub(r" (?=\d\d:?\d\d$)", "+", text) if "T" in text else text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return None


def subject_of(context: Context, resource: str, alarm_id: str, fired: datetime | None) -> Subject:
    """The link's resource is the subject. Failing that, the alarm says what it is about."""
    now, unknown = context.snapshot.as_of, None
    then = min(max(fired or now, now - RETENTION + RECENT), now)
    window, named = Window.ending(then, RECENT), filled_in(resource)
    if named:
        try:
            context.select(AnyKindScope(instances=[named]), window)
        except UnknownName as error:
            unknown = error
    listing = context.snapshot.alarms()
    # A mail program may take the sentence's full stop for a part of the link.
    alarm = next((one for one in listing.alarms if fold(one.id) == fold(alarm_id).rstrip(".,;)>")), None)
    found = Subject(is_settled=bool(alarm) or not listing.gaps)
    if alarm:
        symptom = next((metric.key for metric in alarm.metrics if metric.key in METRICS_BY_KEY), None)
        found = replace(found, alarm=alarm.name, symptom=symptom)
    if named and not unknown:
        return replace(found, scope=(("instances", (named,)),))

    why = _("The link names no resource.")
    if unknown:
        why = _('ocimon does not know the link\'s resource, "{name}".', name=excerpt(named, 120))
    context.include_services()
    # Whatever else the alarm fires on is not the resource that the link names.
    if alarm and not unknown and (own := _own_resources(alarm, context.fleet, window)):
        ids = tuple(one.id for one in own)
        instead = _("This is about the alarm's own: {labels}.", labels=context.some_labels(ids))
        return replace(found, scope=(("instances", ids),), notice=sentences(why, instead))
    if alarm and (path := context.fleet.compartments.get(alarm.metric_compartment_id)):
        place = _("This is about all of {place} in {region} instead.", place=path, region=alarm.region)
        scope = (("compartment", alarm.metric_compartment_id), ("region", alarm.region), ("within", "fleet"))
        return replace(found, scope=scope, notice=sentences(why, place), is_settled=not unknown)
    lost = sentences(_("Its alarm was not found."), *(caveat.text for caveat in unread(listing.gaps)))
    # An all-clear for the rest of the fleet would pass for one about this alarm.
    remedy = _("It may be outside the compartments and regions that ocimon watches. Choose a resource above.")
    raise InputError(sentences(why, "" if alarm else lost), remedy)


def _own_resources(alarm: Alarm, fleet: Fleet, window: Window) -> list[Resource]:
    """These have had it firing since then, or else are the few that it watches."""
    firing = {**alarm.firing_on, **alarm.firing_on_others}
    since_then = [ocid for ocid in firing if ocid in fleet.resources and firing[ocid] <= window.end + AFTER]
    if since_then:
        return fleet.of(sorted(since_then))
    watched = suspected_services(replace(alarm, firing_on_others={}), fleet)
    if alarm.on_compute:
        present = Coverage((one for one in fleet.instances.values() if one.existed_in(window)), fleet)
        watched = present.among(present.selected(alarm) & present.placed(alarm, alarm.subtree is not False))
    return watched if len(watched) <= NARROW else []
