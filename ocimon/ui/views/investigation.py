"""This module draws an investigation: where it came from, its facts, and the ways on from it."""

import re
from datetime import datetime
from html import escape

import streamlit as st

from ocimon.catalog.fleet import Resource
from ocimon.core.i18n import _, pgettext, sentences
from ocimon.core.times import HOUR, Window
from ocimon.tools.investigate.symptom import RECENT
from ocimon.tools.kit.result import Result
from ocimon.ui import plain
from ocimon.ui.state.url import FILTERS, fixed
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.views.alarm_link import Subject, fired_at
from ocimon.ui.views.inquiry import When, back_to_now
from ocimon.ui.widgets.caveats import without_prominent
from ocimon.ui.widgets.results import toolbar
from ocimon.ui.widgets.story import StoryLine, lines_of

_SENTENCE_END = re.compile(r"(?<=\.) |(?<=。)")


def draw_origin(visit: Visit, subject: Subject, when: When) -> None:
    """This says which alarm led here, what its link lacked, and that the page is not about now."""
    at, told = visit.url["at"], ""
    fired = fired_at(at)
    if fired and subject.alarm:
        told = _('From the message of alarm "{name}" at {time}.', name=subject.alarm, time=visit.time(fired))
    elif fired:
        told = _("From an alarm's message at {time}.", time=visit.time(fired))
    elif subject.alarm:
        told = _('From the alarm "{name}".', name=subject.alarm)
    untimed = _("The link's time cannot be read, so it is ignored.") if at and not fired else ""
    if notice := sentences(subject.notice, untimed):
        plain.alert("warning", notice)
    if told or when.end:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            if when.end:
                st.badge(_("Not live"), icon=":material/pause:", color="orange")
            if told:
                st.text(told)
            if when.end:
                st.button(_("Back to now"), size="small", on_click=go, args=[back_to_now(visit)])


def draw_facts(result: Result) -> None:
    """The first line stands out, and so does each resource's name."""
    lines = list(lines_of(without_prominent(result.summary, [result]), result))
    if not lines:
        return
    first, *others = lines
    if not result.rows and result.checked is not None:  # A verdict is followed by all that was checked.
        verdict, *checked = _SENTENCE_END.split(first.text, maxsplit=1)
        first, others = (
            first._replace(text=verdict),
            [*(StoryLine(text) for text in checked if text), *others],
        )
    items, under_a_name = "", False
    for line in others:
        under_a_name = bool(line.about) or (under_a_name and line.goes_on)
        name = f"<b>{escape(line.about)}</b>: " if line.about else ""
        indent = ' class="goes-on"' if under_a_name and line.goes_on else ""
        items += f"<li{indent}>{name}{escape(line.text)}</li>"
    st.html(f'<div class="facts"><p>{escape(str(first))}</p><ul>{items}</ul></div>')


def draw_further_facts(result: Result) -> None:
    """The summary only counts these, or has no room for them."""
    further = [
        StoryLine(fact.text, fact.about) for fact in result.facts[1:] if fact.text not in result.summary
    ]
    if further:
        label = _("Further facts: {count:,}", count=len(further))
        st.expander(label, type="compact", key="further-facts").text("\n".join(map(str, further)))


def draw_ways_out(visit: Visit, result: Result, chosen: Resource | None) -> None:
    """These open the resource that has the symptom, or else the chosen one, and its timeline."""
    resources = visit.snapshot.fleet.resources if visit.snapshot else {}
    resource = resources.get(result.rows[0]["id"]) if result.rows else chosen
    if resource is None:
        return
    end = result.until or result.as_of
    window = Window.ending(end, RECENT)
    if result.rows:
        began = datetime.fromisoformat(result.rows[0]["began"])
        window = Window(began - HOUR, min(began + RECENT - HOUR, end))
    # While the trouble is fresh, those pages stay live.
    time = fixed(window) if window.end < result.as_of else {"range": "3h", "from": None, "to": None}
    place = {**dict.fromkeys(FILTERS), "compartment": resource.compartment, "region": resource.region}
    with toolbar():
        for page, label, icon, changes in (
            ("instance", _("Open {label}", label=resource.name), "dns", {"instance": resource.id}),
            ("timeline", pgettext("page", "Timeline"), "history", place),
        ):
            opened = [{**time, **changes, "focus": None}, page]
            st.button(
                plain.literal(label),
                f"open-{page}",
                icon=f":material/{icon}:",
                size="small",
                on_click=go,
                args=opened,
            )
