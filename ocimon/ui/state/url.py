"""This module reads the view from the URL. That is its only copy, so every view can be reloaded or linked."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cache, cached_property
from zoneinfo import ZoneInfo, available_timezones

from pydantic import ValidationError
from rapidfuzz import fuzz, process

from ocimon.catalog.kinds import METRICS_BY_KEY
from ocimon.core.errors import InputError
from ocimon.core.i18n import ENGLISH, LANGUAGES, Language, _, language_of_locale, listed, one_of
from ocimon.core.periods.windows import resolve
from ocimon.core.text import fold
from ocimon.core.times import HOUR, MINUTE, RETENTION, Window, clock_time, short_duration
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.selection import KINDS

Changes = Mapping[str, str | None]
"""Changes are new values for settings in the URL. None removes one."""

DIMENSIONS = tuple(kind for kind in KINDS if kind != "instance")
FILTERS = (*DIMENSIONS, "search", "instances")
MOST_LISTED = 50
"""`instances` lists at most this many, so that even their OCIDs fit a proxy's limit on an address."""
RANGE = ("range", "from", "to")
DEFAULT_RANGE = "1h"
HOME_PAGE = "overview"
_CONTROLS = ("instance", "focus", "chart", "against", "metric", "sort", "marks")
_REVIEW = ("show", "except", "total_by", "standbys")
_FORMS = {"draft": "alarms", "decide": "capacity"}
"""Each of these holds a form open on its page, and no other page keeps it."""
_PAGES_WITH_A_SUBJECT = ("instance", "investigate")
"""Opening one makes its resource "this", in place of a line that was clicked before."""
_STATE = ("map", "members", "tiles", "wall")
LINES = ("line", "pin", "lines")
"""These choose the overview's lines: the isolated one, the pinned ones, and what they are grouped by."""
ALARM_LINK = ("resource", "at", "alarm")
INQUIRY = (*ALARM_LINK, "start", "end", "symptom")
"""These say what the Investigate page is about. No other page keeps them."""
_KNOWN = (
    *FILTERS,
    *RANGE,
    *_CONTROLS,
    *_REVIEW,
    *_STATE,
    *LINES,
    *INQUIRY,
    *_FORMS,
    "tz",
    "lang",
    "chat",
    "link",
)
_TRACKING = "utm_"
_LONGEST = 600
_LONGEST_LIST = 130 * MOST_LISTED
_MIN_SIMILARITY = 70
"""An unknown setting must be this alike, out of 100, to a known one for that to be suggested."""
_COMMAS = re.compile("[,，、､]")
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\dZ")
_WHOLE_NAME = re.compile(r"ocid1\..*|\d+\.\d+\.\d+\.\d+|.*[*?].*")

_zone_names = cache(available_timezones)


@dataclass(frozen=True)
class UrlState:
    params: Mapping[str, str]

    @cached_property
    def settings(self) -> dict[str, str]:
        """A known setting is found whatever the case or width of its name."""
        return {fold(key) if fold(key) in _KNOWN else key: value for key, value in self.params.items()}

    @property
    def unknown(self) -> list[str]:
        """These are ignored. Any may be a mistyped filter, so the page names them, the likely typos first."""
        keys = [key for key in self.settings if key not in _KNOWN and not key.startswith(_TRACKING)]
        return sorted(keys, key=lambda key: setting_like(key) is None)

    @property
    def known(self) -> "UrlState":
        return UrlState({key: value for key, value in self.settings.items() if key in _KNOWN})

    def __getitem__(self, key: str) -> str:
        return self.settings.get(key, "").strip()

    def changed(self, changes: Changes) -> dict[str, str]:
        """`chart` says where the line or range was chosen, so it goes when they do."""
        settings = {key: value for key, value in {**self.settings, **changes}.items() if value}
        if not settings.keys() & {"line", "focus"}:
            settings.pop("chart", None)
        return settings

    def on_page(self, page: str, changes: Changes) -> dict[str, str]:
        """These settings open that page. Had the home page an alarm link's, it would lead back."""
        forms = (form for form, home in _FORMS.items() if home != page)
        line = ("line",) if page in _PAGES_WITH_A_SUBJECT else ()
        dropped = (*(() if page == "investigate" else INQUIRY), *forms, *line)
        return self.changed({**dict.fromkeys(dropped), **changes})

    def listed(self, key: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, _COMMAS.split(self[key]))))

    def choice(self, key: str, options: Collection[str]) -> str | None:
        chosen = fold(self[key])
        if chosen and chosen not in options:
            known = listed(options)
            cause = _('This link is damaged: its "{key}" must be one of {options}.', key=key, options=known)
            raise InputError(cause)
        return chosen or None

    def only(self, *keys: str) -> tuple[str, ...]:
        return tuple(self[key] for key in keys)

    @property
    def chart_metric(self) -> str | None:
        """A line or a range was last chosen on this metric's chart."""
        return self.choice("chart", METRICS_BY_KEY)

    @property
    def is_wall(self) -> bool:
        return self["wall"] == "1"

    def check(self) -> None:
        """A link that lost part of a filter must not pass for a view of the whole fleet."""
        for key in self.known.params:
            # An alarm can leave a variable empty, which its page explains.
            may_be_empty = key in ALARM_LINK and self["alarm"]
            longest = _LONGEST_LIST if key == "instances" else _LONGEST
            if len(self[key]) > longest or not (self[key] or may_be_empty):
                raise InputError(_('This link is damaged: its "{key}" is empty or too long.', key=key))
            if "\0" in self[key]:
                raise InputError(_('This link is damaged: its "{key}" is not text.', key=key))
        self.choice("wall", ("0", "1"))
        if self["instances"] and (self["search"] or not self.listed("instances")):
            raise InputError(
                _('This link is damaged: "instances" must list some, and cannot go with "search".')
            )
        if (zone := self["tz"]) and fold(zone) != "utc":
            cause = _('This link asks for the zone "{zone}", but only "UTC" can be asked for.', zone=zone)
            raise InputError(cause)
        if (language := self["lang"]) and not language_of_locale(fold(language)):
            cause = _('This link asks for the language "{language}".', language=language)
            raise InputError(cause, _("Only {languages} can be asked for.", languages=one_of(LANGUAGES)))

    def cleared(self) -> Changes:
        """These changes lead to the whole fleet. The chat stays, as do a valid zone and language."""
        zone, language = "UTC" if fold(self["tz"]) == "utc" else None, language_of_locale(fold(self["lang"]))
        return {key: None for key in self.settings if key != "chat"} | {"tz": zone, "lang": language}

    def language(self, browser: str | None) -> Language:
        return language_of_locale(fold(self["lang"])) or language_of_locale(browser) or ENGLISH

    @property
    def search_pattern(self) -> str:
        search = self["search"]
        return f"*{search}*" if search and not _WHOLE_NAME.fullmatch(fold(search)) else search

    @property
    def scope(self) -> Scope:
        dimensions = {kind: self[kind] for kind in DIMENSIONS}
        names = self.search_pattern or [*self.listed("instances")]
        try:
            return Scope.model_validate(dimensions | {"instances": names})
        except ValidationError:
            raise InputError(_("This link is damaged: a filter is too long, or is not text.")) from None

    def zone(self, browser: str | None) -> tzinfo:
        known = browser in _zone_names() and browser != "UTC"
        return ZoneInfo(browser) if browser and known and not self["tz"] else UTC

    def window(self, now: datetime, zone: tzinfo) -> Window:
        start, oldest = self["from"], stamp(now - RETENTION)
        # A fixed range outlives its first days, which OCI forgets one by one.
        if _STAMP.fullmatch(start) and _STAMP.fullmatch(self["to"]) and start < oldest < self["to"]:
            start = oldest
        # Beside both ends, `range` only says where "Back to now" leads.
        length = None if start and self["to"] else self["range"]
        if length == "today" and not (start or self["to"]) and f"{now.astimezone(zone):%H%M}" == "0000":
            # The day has no minute yet, and a page that is left open must not fail at midnight.
            return Window.ending(now, MINUTE)
        return resolve(length, start, self["to"], now=now, zone=zone, default=HOUR)

    def live_range(self, now: datetime, zone: tzinfo) -> str:
        """This is the chosen `range` if that follows the clock, or else one as long as the window."""
        if self["range"] and UrlState({"range": self["range"]}).window(now, zone).end >= now:
            return self["range"]
        return short_duration(max(self.window(now, zone).length, MINUTE))

    def paused(self, window: Window, now: datetime, zone: tzinfo) -> Changes:
        """These changes fix the view on `window`, and keep its range for the way back."""
        return fixed(window) | {"range": self.live_range(now, zone), "focus": None}

    def resumed(self, now: datetime, zone: tzinfo) -> Changes:
        """These changes make the view follow the clock again."""
        length = self.live_range(now, zone)
        return {"range": None if length == DEFAULT_RANGE else length, "from": None, "to": None, "focus": None}

    def focus(self, now: datetime, zone: tzinfo) -> Window | None:
        """The focus is the time that was dragged across on a chart."""
        if not self["focus"]:
            return None
        start, _slash, end = self["focus"].partition("/")
        if not (start and end):
            raise InputError(_('This link is damaged: its "focus" needs a start and an end.'))
        return resolve(None, start, end, now=now, zone=zone, default=HOUR)

    def order(self, table: str) -> tuple[str | None, bool]:
        """A table is sorted by this column, if any, and from the highest down if the flag is set."""
        for entry in self.listed("sort"):
            name, _colon, column = entry.rpartition(":")
            if name == table:
                return column.removeprefix("-"), column.startswith("-")
        return None, False

    def reordered(self, table: str, column: str, descending: bool) -> Changes:
        """The other tables keep their order, as far as the URL has room."""
        entries = [f"{table}:-{column}" if descending else f"{table}:{column}"]
        entries += [entry for entry in self.listed("sort") if entry.rpartition(":")[0] != table]
        while len(",".join(entries)) > _LONGEST:
            entries.pop()
        return {"sort": ",".join(entries)}


def setting_like(key: str) -> str | None:
    """This is the known setting that an unknown one probably meant."""
    # A link that was escaped for HTML once too often has "amp;" before each name.
    name = fold(key).removeprefix("amp;")
    closest = process.extractOne(name, _KNOWN, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY)
    return closest[0] if closest else None


def window_text(window: Window, zone: tzinfo) -> str:
    """Both ends have their date, so that the text is as true tomorrow."""
    return _("{start} to {end}", start=clock_time(window.start, zone), end=clock_time(window.end, zone))


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%MZ")


def fixed(window: Window) -> dict[str, str | None]:
    """These changes stop the range from following the clock."""
    return {"range": None, "from": stamp(window.start), "to": stamp(window.end)}
