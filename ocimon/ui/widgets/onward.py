"""This module draws the buttons that lead from a finding or an answer to a page."""

from datetime import datetime, tzinfo

import streamlit as st

from ocimon.catalog.kinds import METRICS_BY_KEY
from ocimon.chat.answer import Answer
from ocimon.chat.reader.follow_ups import last_question
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.i18n import _, pgettext
from ocimon.core.periods.windows import resolve
from ocimon.core.times import STALE_AFTER
from ocimon.tools.investigate.symptom import RECENT
from ocimon.tools.kit.result import Result
from ocimon.ui import plain
from ocimon.ui.state.showing import showing
from ocimon.ui.state.url import DIMENSIONS, FILTERS, Changes, stamp
from ocimon.ui.state.visit import Visit, go, in_callback, open_investigation, toast

_ICON = ":material/troubleshoot:"
_NOT_IN_A_URL = {"exclude", "within", "kind"}


def inquiry_into(
    ocid: str | None, key: str, metric: str | None, since: datetime | None, now: datetime
) -> Changes:
    """These settings investigate a finding. An alarm that names no resource goes by what it watches."""
    kind, _slash, subject = key.partition("/")
    if not ocid:
        return {"alarm": subject}
    # A restless machine may have moved again since, and that later move would be the one that is found.
    start = stamp(since) if kind in ("step", "anomaly") and since and now - since > RECENT else None
    return {"resource": ocid, "symptom": metric if metric in METRICS_BY_KEY else None, "start": start}


def draw_investigate(about: Changes, key: str, label: str = "", *, disabled: bool = False) -> None:
    label = label or pgettext("button", "Investigate")
    st.button(
        label,
        f"investigate-{key}",
        icon=_ICON,
        size="small",
        on_click=open_investigation,
        args=[about],
        disabled=disabled,
    )


def draw_ways_on(visit: Visit, answer: Answer, key: str) -> None:
    """An answer that investigated also leads to the page for the same question, and the same time."""
    if not answer.results:
        return
    with st.container(horizontal=True, gap="xxsmall"):
        label, icon = _("Show on the dashboard"), ":material/monitoring:"
        st.button(label, f"{key}-on-dashboard", icon=icon, size="small", on_click=_show, args=[visit, answer])
        result = next((one for one in reversed(answer.results) if one.tool == "investigate"), None)
        if result and (about := inquiry_of(result, visit.as_of, visit.zone, shared=visit.page == "shared")):
            draw_investigate(about, key, _("Open the investigation"))


def _show(visit: Visit, answer: Answer) -> None:
    with in_callback():
        if not visit.snapshot:
            raise OcimonError(_("No data yet"), _("Wait for the page to load."))
        results = last_question([answer]).shown
        shown = showing(results, visit.snapshot.fleet, visit.url, visit.page, visit.as_of, visit.zone)
        if shown.limit:
            toast(plain.literal(shown.limit), icon=":material/info:", duration="long")
        if shown.page == visit.page and visit.url.changed(shown.changes) == visit.url.settings:
            toast(_("The page shows this already."))
        else:
            go(shown.changes, None if shown.page == visit.page else shown.page)


def inquiry_of(result: Result, now: datetime, zone: tzinfo, *, shared: bool = False) -> Changes | None:
    """These settings ask the page what the result was asked, if any can."""
    is_old = now - result.as_of > STALE_AFTER
    subject, time = _subject_of(result, same_filters=not (is_old or shared)), _time_of(result, zone, is_old)
    return {**subject, **time} if subject and time else None


def _subject_of(result: Result, same_filters: bool) -> Changes | None:
    """Where the scope is lost, or no URL can say it, the resource with the symptom stands for it."""
    given = result.arguments
    names, symptom = given.get("instances") or [], {"symptom": given.get("metric_type")}
    own = {kind: given[kind] for kind in DIMENSIONS if given.get(kind)}
    if len(names) > 1 or _NOT_IN_A_URL & given.keys() or not (names or own or same_filters):
        lead = result.rows[0] if result.rows else {}
        return {"resource": lead["id"], **symptom} if lead else None
    return {**dict.fromkeys(FILTERS if own else ()), **own, **symptom, "resource": next(iter(names), None)}


def _time_of(result: Result, zone: tzinfo, is_old: bool) -> Changes | None:
    """Words such as "yesterday" are read as of the answer. The sidebar's range has no say."""
    window, start, end = (result.arguments.get(key) for key in ("window", "start", "end"))
    try:
        asked = resolve(window, start, end, now=result.as_of, zone=zone, default=RECENT)
    except InputError:
        return None
    is_moment = start and not (window or end)
    ends = (result.until or is_old or window or start) and not is_moment
    return {
        "start": stamp(asked.start) if window or start else None,
        "end": stamp(result.until or result.as_of) if ends else None,
        "from": None,
        "to": None,
    }
