"""Triage findings as cards: what is wrong, the evidence, and muting."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby

import streamlit as st

from ocimon.times import DAY, HOUR, clock_time
from ocimon.tools.result import Result, Row
from ocimon.ui import plain
from ocimon.ui.address import RANGE, stamp
from ocimon.ui.background import Loaded
from ocimon.ui.charts import draw_chart
from ocimon.ui.table import draw_table
from ocimon.ui.visit import Visit, go, reported

MOST_CARDS = 20
_URGENT = ("host_down", "memory_full", "saturated", "leak", "silent", "alarm")
_EXPIRIES = {"1 hour": HOUR, "8 hours": 8 * HOUR, "1 day": DAY, "7 days": 7 * DAY, "30 days": 30 * DAY}
_RANGES = {"1h": HOUR, "3h": 3 * HOUR, "6h": 6 * HOUR, "24h": DAY, "3d": 3 * DAY, "7d": 7 * DAY}


def draw_events(visit: Visit, result: Result, rows: Sequence[Row]) -> None:
    events = [list(members) for _, members in groupby(rows, lambda row: row["event"] or row["id"])]
    for place, members in enumerate(events[:MOST_CARDS]):
        first = members[0]
        key = f"event-{first['id']}"
        with st.container(border=True, gap="xxsmall", key=key):
            if len(members) == 1:
                draw_finding(visit, first, linked=True)
            else:
                with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                    _draw_kind(first)
                    st.markdown(f"**{plain.literal(first['event'])}**", width="stretch")
                    _draw_mute(visit, members)
                columns = [column for column in result.columns if column.key != "event"]
                table = result.model_copy(update={"rows": members, "columns": columns})
                draw_table(table, visit.zone, f"{key}-table", 5)
            _draw_evidence(visit, first, key, expanded=place == 0)
    if rest := [row for members in events[MOST_CARDS:] for row in members]:
        st.subheader(f"{len(rest):,} more", anchor=False)
        draw_table(result.model_copy(update={"rows": rest}), visit.zone, "more-findings", 12)


def draw_finding(visit: Visit, row: Row, *, linked: bool = False) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        _draw_kind(row)
        if linked:
            label = f":primary[**{plain.literal(row['label'])}**]"
            st.button(label, f"open-{row['id']}", type="tertiary", on_click=_open, args=[visit, row])
        since = row["since"] and f"since {visit.time(datetime.fromisoformat(row['since']))}"
        plain.caption(" · ".join(filter(None, [row["compartment"] if linked else None, since])))
        _draw_mute(visit, [row])
    st.text("\n".join(finding["finding"] for finding in (row, *row["others"])))


def _draw_kind(row: Row) -> None:
    urgent = row["kind"] in _URGENT
    icon = ":material/error:" if urgent else ":material/info:"
    st.badge(row["kind"].replace("_", " ").capitalize(), icon=icon, color="red" if urgent else "gray")


def _open(visit: Visit, row: Row) -> None:
    """Unless a range was chosen, on one that shows how it began."""
    changes = {"instance": row["id"]}
    if row["since"] and not any(visit.address.only(*RANGE)):
        needed = 1.2 * (visit.as_of - datetime.fromisoformat(row["since"]))
        changes["range"] = next((name for name, length in _RANGES.items() if length > needed), "7d")
    go(changes, "instance")


def _draw_evidence(visit: Visit, row: Row, key: str, *, expanded: bool) -> None:
    evidence = st.expander("Evidence", expanded, type="compact", key=f"{key}-evidence", on_change="rerun")
    if evidence.open:
        with evidence:
            found = visit.ready(triage_of(visit, row["id"]), "Reading the evidence")
            # Two findings on one metric, such as saturation and its alarm, need only one chart.
            charts = {chart.title: chart for chart in reversed(found.charts if found else [])}
            for number, chart in enumerate(reversed(charts.values())):
                draw_chart(chart, visit.zone, f"{key}-chart-{number}", height=130)
            plain.caption(f"Rule: {row['rule']}")


def _draw_mute(visit: Visit, rows: Sequence[Row]) -> None:
    key = f"mute-{rows[0]['id']}-{rows[0]['kind']}"

    def mute() -> None:
        until = visit.services.layer.clock() + _EXPIRIES[st.session_state[f"{key}-for"]]
        with reported():
            for row in rows:
                visit.services.store.mute(visit.user, row, st.session_state[f"{key}-why"], until)

    label = "Mute" if len(rows) == 1 else f"Mute all {len(rows):,}"
    with st.popover(label, size="small", key=key), st.form(f"{key}-form", border=False):
        st.text_input("Reason", key=f"{key}-why", required=True, max_chars=500)
        st.segmented_control("For", list(_EXPIRIES), default="1 day", required=True, key=f"{key}-for")
        st.caption("It stays counted, and comes back if it gets worse.")
        st.form_submit_button("Mute for everyone", type="primary", on_click=mute)


def draw_muted(visit: Visit, rows: Sequence[Row]) -> None:
    store = visit.services.store
    for row in rows[: 5 * MOST_CARDS]:
        if mute := store.mute_of(row):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                until = clock_time(mute.until, visit.zone)
                why = f"Muted by {mute.author} until {until}: {mute.reason}"
                st.text(f"{row['label']}: {row['finding']}\n{why}", width="stretch")
                unmute = reported()(store.unmute)
                st.button(
                    "Unmute", f"unmute-{row['id']}-{row['kind']}", on_click=unmute, args=[mute], size="small"
                )


def draw_attention(visit: Visit) -> None:
    """The overview's count, which leads to the triage page."""
    loaded = triage_of(visit)
    if loaded.value is None or loaded.error:
        unknown = "Attention: unknown" if loaded.error else ":shimmer[Checking what needs attention…]"
        st.caption(unknown, help=plain.literal(str(loaded.error)) if loaded.error else None, width="content")
        return
    rows, muted = visit.services.store.sift(loaded.value.rows)
    count = f"**{len(rows):,}{'+' if loaded.value.gaps else ''}** need{'s' * (len(rows) == 1)} attention"
    label = (f":red[{count}]" if rows else count) + (f" · {len(muted):,} muted" if muted else "")
    st.page_link("pages/triage.py", label=label, query_params=visit.address.changed({}))


def triage_of(visit: Visit, instance: str | None = None) -> Loaded[Result]:
    """As of the end of the page's range."""
    return visit.tool("triage", instances=instance, end=None if visit.live else stamp(visit.window.end))


def draw_handover(visit: Visit) -> None:
    key, icon = f"{visit.page}-handover", ":material/description:"
    button = st.popover("Hand-over note", icon=icon, size="small", key=key, on_change="rerun")
    if not button.open:
        return
    with button, st.container(width=640, gap="xsmall"):
        shift = st.segmented_control("Shift", ["8h", "12h", "24h"], default="8h", required=True, key="shift")
        end = None if visit.live else stamp(visit.window.end)
        if result := visit.ready(visit.tool("handover", window=shift, end=end), "Going over the shift"):
            note, name = result.snippets[0].text, f"hand-over-{result.as_of:%Y%m%dT%H%MZ}.md"
            st.code(note, None, wrap_lines=True, height=380)
            st.download_button("Download", note, name, on_click="ignore", icon=":material/download:")
