"""The view, as the URL holds it. The URL is its only copy, so every view can be reloaded and linked to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from ocimon import periods
from ocimon.errors import InputError
from ocimon.text import fold
from ocimon.times import HOUR, RETENTION, Window
from ocimon.tools.arguments import Scope
from ocimon.tools.selection import KINDS

Changes = Mapping[str, str | None]
"""New values for settings in the URL. None removes one."""

DIMENSIONS = tuple(kind for kind in KINDS if kind != "instance")
FILTERS = (*DIMENSIONS, "search")
RANGE = ("range", "from", "to")
DEFAULT_RANGE = "1h"
_KNOWN = {*FILTERS, *RANGE, "tz", "instance", "focus", "metric", "except", "chat", "link"}
_LONGEST = 600
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\dZ")
_WHOLE_NAME = re.compile(r"ocid1\..*|\d+\.\d+\.\d+\.\d+|.*[*?].*")

_zone_names = cache(available_timezones)


@dataclass(frozen=True)
class Address:
    params: Mapping[str, str]

    def __getitem__(self, key: str) -> str:
        return self.params.get(key, "").strip()

    def changed(self, changes: Changes) -> dict[str, str]:
        return {key: value for key, value in {**self.params, **changes}.items() if value}

    def only(self, *keys: str) -> tuple[str, ...]:
        return tuple(self[key] for key in keys)

    def check(self) -> None:
        """A link that lost part of a filter must not pass for a view of the whole fleet."""
        for key in self.params:
            if key not in _KNOWN and not key.startswith("utm_"):
                raise InputError(f'This link is damaged: ocimon has no setting "{key[:60]}".')
            if key in _KNOWN and not 0 < len(self[key]) <= _LONGEST:
                raise InputError(f'This link is damaged: its "{key}" is empty or too long.')
        if fold(self["tz"]) not in ("", "utc"):
            raise InputError(f'This link asks for the zone "{self["tz"]}", but only "UTC" can be asked for.')

    @property
    def scope(self) -> Scope:
        search = self["search"]
        if search and not _WHOLE_NAME.fullmatch(fold(search)):
            search = f"*{search}*"
        return Scope.model_validate({kind: self[kind] for kind in DIMENSIONS} | {"instances": search})

    def zone(self, browser: str | None) -> tzinfo:
        known = browser in _zone_names() and browser != "UTC"
        return ZoneInfo(browser) if browser and known and not self["tz"] else UTC

    def window(self, now: datetime, zone: tzinfo) -> Window:
        start, oldest = self["from"], stamp(now - RETENTION)
        # A fixed range outlives its first days, which OCI forgets one by one.
        if _STAMP.fullmatch(start) and _STAMP.fullmatch(self["to"]) and start < oldest < self["to"]:
            start = oldest
        return periods.resolve(self["range"], start, self["to"], now=now, zone=zone, default=HOUR)

    def focus(self, now: datetime, zone: tzinfo) -> Window | None:
        """The stretch that was brushed on a chart."""
        if not self["focus"]:
            return None
        start, _, end = self["focus"].partition("/")
        if not (start and end):
            raise InputError('This link is damaged: its "focus" needs a start and an end.')
        return periods.resolve(None, start, end, now=now, zone=zone, default=HOUR)


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%MZ")


def fixed(window: Window) -> dict[str, str | None]:
    """The changes that stop the range from following the clock."""
    return {"range": None, "from": stamp(window.start), "to": stamp(window.end)}
