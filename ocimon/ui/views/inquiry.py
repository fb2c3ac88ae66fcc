"""This module reads what the Investigate page is asked, from the URL, and draws the controls that ask it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import streamlit as st

from ocimon.catalog.fleet import INSTANCE, Fleet, Resource
from ocimon.catalog.kinds import METRICS_BY_KEY, RESOURCE_KINDS
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, pgettext
from ocimon.core.periods.windows import resolve
from ocimon.core.times import FIVE_MINUTES, HOUR, Window, floor
from ocimon.tools.investigate.symptom import RECENT
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.selection import find
from ocimon.tools.view import View
from ocimon.ui.state.background import Loaded
from ocimon.ui.state.url import FILTERS, Changes, stamp
from ocimon.ui.state.visit import Visit
from ocimon.ui.views.alarm_link import AFTER, FRESH, Subject, filled_in, fired_at, subject_of
from ocimon.ui.widgets.controls import bound, draw_moment, draw_select

_MOST_OPTIONS = 500
_BY_ALARM = "the alarm's"


@dataclass(frozen=True)
class When:
    """With neither time it is now. `start` alone compares before and after, and `end` alone is a past now."""

    start: str | None = None
    end: str | None = None

    @property
    def mode(self) -> str:
        if self.start:
            return "between" if self.end else "around"
        return "past" if self.end else "now"

    def window(self, visit: Visit) -> Window | None:
        """The tool says what is wrong with a time that cannot be read."""
        with suppress(InputError):
            return resolve(None, self.start, self.end, now=visit.as_of, zone=visit.zone, default=RECENT)
        return None


def when_of(visit: Visit) -> When:
    """The page's own time outranks an alarm's, and that the end of the sidebar's range."""
    url = visit.url
    if url["start"] or url["end"]:
        return When(url["start"] or None, url["end"] or None)
    if fired := fired_at(url["at"]):
        # It is judged when the link is opened, so that a page left open stays live.
        opened = st.session_state.setdefault(f"opened-{url['at']}", visit.as_of)
        return When() if opened - fired <= FRESH else When(end=stamp(fired + AFTER))
    return When(end=visit.past_end)


def back_to_now(visit: Visit) -> Changes:
    resumed = {} if visit.live else visit.url.resumed(visit.as_of, visit.zone)
    return {**resumed, "start": None, "end": None, "at": None}


def load_subject(visit: Visit) -> Loaded[Subject]:
    resource, at, alarm = visit.url.only("resource", "at", "alarm")
    if not alarm and (filled_in(resource) or not resource):
        return Loaded(Subject((("instances", (resource,)),) if resource else ()))
    if (snapshot := visit.snapshot) is None:
        return Loaded()
    view = View(visit.zone, visit.language)

    def find_subject(last: Subject | None) -> Subject:
        if last and last.is_settled:
            return last
        return subject_of(Context(snapshot.renewed(), view), resource, alarm, fired_at(at))

    return visit.load(("subject", resource, at, alarm), snapshot.version, find_subject)


def chosen_resource(visit: Visit) -> Resource | None:
    """There is none unless the URL names exactly one."""
    if visit.snapshot and visit.url["resource"]:
        with suppress(InputError):
            found = find(visit.snapshot.fleet, visit.url["resource"], visit.snapshot.fleet.resources)
            return found[0] if len(found) == 1 else None
    return None


def draw_controls(visit: Visit, when: When, symptom: str | None) -> None:
    resource = chosen_resource(visit)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", key="inquiry"):
        _draw_resource(visit, resource, when)
        _draw_symptom(visit, resource, symptom)
        _draw_when(visit, when)


@lru_cache(maxsize=1)
def _offered(fleet: Fleet) -> list[Resource]:
    """Services come first, as there are few. Whatever does not fit can be typed."""
    running = (one for one in fleet.resources.values() if one.running)
    return sorted(running, key=lambda one: (one.kind == INSTANCE, fleet.labels[one.id]))[:_MOST_OPTIONS]


def _draw_resource(visit: Visit, resource: Resource | None, when: When) -> None:
    url = visit.url
    titles = {"": _("The sidebar's filters") if any(url.only(*FILTERS)) else _("The whole fleet")}
    value = resource.id if resource else filled_in(url["resource"]) or (_BY_ALARM if url["alarm"] else "")
    if value and not resource:
        titles[value] = _("What the alarm is about") if value == _BY_ALARM else value
    if visit.snapshot:
        fleet = visit.snapshot.fleet
        for one in (*_offered(fleet), *([resource] if resource else [])):
            kind = "" if one.kind == INSTANCE else f" · {RESOURCE_KINDS[one.kind].title}"
            titles[one.id] = fleet.labels[one.id] + kind

    def chosen(name: str | None) -> Changes:
        kept = {"start": when.start, "end": when.end} if url["at"] else {}
        return {**kept, "resource": (name or "").strip(), "symptom": None, "alarm": None, "at": None}

    control = bound(visit, "resource", chosen, shown=f"{value}-{titles[value]}")
    draw_select(_("Resource"), titles, value, accept_new_options=True, width=215, **control)


def _draw_symptom(visit: Visit, resource: Resource | None, symptom: str | None) -> None:
    keys = [
        *(RESOURCE_KINDS[resource.kind].metrics if resource else METRICS_BY_KEY),
        *filter(None, [symptom]),
    ]
    titles = {key: capitalized(METRICS_BY_KEY[key][0].title) for key in keys}
    control = bound(visit, "symptom", shown=visit.url.only("symptom", "alarm"))
    unset = pgettext("symptom", "The alarm's") if visit.url["alarm"] else pgettext("symptom", "Any")
    draw_select(_("Symptom"), {"": unset, **titles}, symptom or "", width=135, **control)


def _draw_when(visit: Visit, when: When) -> None:
    window = when.window(visit)
    earlier = floor(visit.as_of - HOUR, FIVE_MINUTES)
    start, end = when.start, when.end
    if window:  # A time in words is shown as what it was read to mean.
        start, end = start and stamp(window.start), end and stamp(window.end)

    def fixed(start: str | None, end: str | None) -> Changes:
        return {**back_to_now(visit), "start": start, "end": end}

    def chosen(mode: str) -> Changes:
        first = start or stamp(window.end - HOUR if when.end and window else earlier)
        return {
            "now": back_to_now(visit),
            "past": fixed(None, end or stamp(earlier)),
            "around": fixed(first, None),
            "between": fixed(first, end or stamp(visit.as_of)),
        }[mode]

    titles = {
        "now": pgettext("when", "Now"),
        "past": _("At a past time"),
        "around": _("Before and after"),
        "between": _("Between two times"),
    }
    draw_select(_("When"), titles, when.mode, width=170, **bound(visit, "when", chosen, shown=when.mode))
    if start:
        label = pgettext("time range", "From") if end else pgettext("when", "Time")
        draw_moment(visit, label, "start", start, lambda moment: fixed(moment, end), width=170)
    if end:
        label = pgettext("time range", "To") if start else pgettext("when", "Time")
        draw_moment(visit, label, "end", end, lambda moment: fixed(start, moment), width=170)
