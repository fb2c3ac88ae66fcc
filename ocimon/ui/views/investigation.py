"""This module draws an investigation: where it came from, its facts, and the ways on from it."""

from datetime import datetime
from html import escape

import streamlit as st

from ocimon.catalog.fleet import Resource
from ocimon.core.i18n import _, pgettext, sentences
from ocimon.core.times import HOUR, Window
from ocimon.tools.investigate.symptom import RECENT
from ocimon.tools.kit.result import Fact, Result
from ocimon.ui import plain
from ocimon.ui.state.url import FILTERS, fixed
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.views.alarm_link import Subject, fired_at
from ocimon.ui.views.inquiry import When, back_to_now
from ocimon.ui.widgets.caveats import fact_line, prominent
from ocimon.ui.widgets.results import toolbar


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
    """The headline stands out, and each other fact of the summary has a line."""
    headline, *others = result.facts or [Fact(text=result.summary)]
    told = [fact for fact in others if fact.text in result.summary]
    lines = [f"<b>{escape(f.about)}</b>: {escape(f.text)}" if f.about else escape(f.text) for f in told]
    lines += [escape(one.text) for one in result.caveats if one not in prominent([result])]
    first = headline.text if result.rows or headline.about in headline.text else fact_line(headline)
    items = "".join(f"<li>{line}</li>" for line in lines)
    st.html(f'<div class="facts"><p>{escape(first)}</p>{items and f"<ul>{items}</ul>"}</div>')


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
