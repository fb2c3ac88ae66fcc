"""This module draws triage's findings as cards: what is wrong, and the evidence."""

from collections.abc import Sequence
from datetime import datetime
from html import escape
from itertools import groupby

import streamlit as st

from ocimon.catalog.kinds import SERVICE_KINDS
from ocimon.core.i18n import _, ngettext
from ocimon.core.times import DAY, HOUR
from ocimon.tools.kit.export import file_name
from ocimon.tools.kit.result import NoData, Result, Row
from ocimon.ui import plain
from ocimon.ui.standings import Severity, finding_title, severity_of
from ocimon.ui.state.background import Loaded
from ocimon.ui.state.url import RANGE
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.brush import draw_investigate_focus
from ocimon.ui.widgets.charts import draw_chart
from ocimon.ui.widgets.controls import draw_segments, page_of
from ocimon.ui.widgets.links import link
from ocimon.ui.widgets.mutes import draw_mute
from ocimon.ui.widgets.onward import draw_investigate, inquiry_into
from ocimon.ui.widgets.pointing import inquiry_into_line
from ocimon.ui.widgets.table import draw_table

_CARDS_PER_PAGE = 20
_MOST_UNJUDGED = 10
_RANGES = {"1h": HOUR, "3h": 3 * HOUR, "6h": 6 * HOUR, "24h": DAY, "3d": 3 * DAY, "7d": 7 * DAY}


def draw_events(visit: Visit, result: Result) -> None:
    events = [
        list(members) for _event, members in groupby(result.rows, lambda row: row["event"] or _name(row))
    ]
    for place, members in enumerate(page_of(events, _CARDS_PER_PAGE, "findings-page")):
        first = members[0]
        key = f"event-{_name(first)}"
        with st.container(border=True, gap="xxsmall", key=key):
            if len(members) == 1:
                draw_findings(visit, first, linked=True)
            else:
                _draw_event(visit, result, [finding for row in members for finding in _findings(row)], key)
            if first["id"]:
                _draw_evidence(visit, first, key, expanded=place == 0)


def _draw_event(visit: Visit, result: Result, findings: list[Row], key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.markdown(f"**{plain.literal(findings[0]['event'])}**", width="content")
        for kind in dict.fromkeys(finding["kind"] for finding in findings):
            _draw_kind([finding for finding in findings if finding["kind"] == kind], counted=True)
        st.space("stretch")
        _draw_investigate(visit, findings[0])
        draw_mute(visit, findings)
    columns = [column for column in result.columns if column.key not in ("event", "also")]
    draw_table(visit, result.model_copy(update={"rows": findings, "columns": columns}), f"{key}-table", 5)


def draw_findings(visit: Visit, row: Row, *, linked: bool = False) -> None:
    """Each finding of one row is drawn with a mute of its own."""
    for place, finding in enumerate(_findings(row)):
        leads = linked and place == 0
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            _draw_kind([finding])
            if leads and row["id"]:
                label = f":primary[**{plain.literal(row['label'])}**]"
                st.button(label, f"open-{row['id']}", type="tertiary", on_click=_open, args=[visit, row])
            began = finding["since"] and visit.time(datetime.fromisoformat(finding["since"]))
            since = began and _("since {time}", time=began)
            kind = SERVICE_KINDS.get(row["resource_kind"])
            about = [kind.title if kind else None, row["compartment"]] if leads else []
            plain.caption(" · ".join(filter(None, [*about, since])))
            if leads:
                _draw_investigate(visit, finding)
            draw_mute(visit, [finding])
        st.text(finding["finding"])


def _draw_investigate(visit: Visit, finding: Row) -> None:
    if finding["kind"] != "maintenance":  # That is no mystery.
        since = finding["since"] and datetime.fromisoformat(finding["since"])
        about = inquiry_into(finding["id"], finding["key"], finding["metric"], since, visit.as_of)
        draw_investigate(about, _name(finding))


def _findings(row: Row) -> list[Row]:
    return [row, *(row | other for other in row["others"])]


def _name(row: Row) -> str:
    """An alarm that names no instance goes by its key."""
    return str(row["id"] or row["key"])


def _draw_kind(findings: Sequence[Row], *, counted: bool = False) -> None:
    """The findings are of one kind, and the worst of them gives the colour."""
    title = finding_title(findings[0]["kind"]).capitalize()
    label = f"{title}: {len(findings):,}" if counted else title
    if any(severity_of(one["kind"], one["severity"]) is Severity.CRITICAL for one in findings):
        st.badge(label, icon=":material/error:", color="red")
    else:
        st.badge(label, icon=":material/warning:", color="orange")


def _open(visit: Visit, row: Row) -> None:
    """Unless a range was chosen, the instance opens on one that shows how the finding began."""
    changes = {"instance": row["id"]}
    if row["since"] and not any(visit.url.only(*RANGE)):
        needed = 1.2 * (visit.as_of - datetime.fromisoformat(row["since"]))
        changes["range"] = next((name for name, length in _RANGES.items() if length > needed), "7d")
    go(changes, "instance")


def _draw_evidence(visit: Visit, row: Row, key: str, *, expanded: bool) -> None:
    evidence = st.expander(_("Evidence"), expanded, type="compact", key=f"{key}-evidence", on_change="rerun")
    if evidence.open:
        with evidence:
            found = visit.ready(triage_of(visit, row["id"]), _("Reading the evidence"))
            # Two findings on one metric, such as saturation and its alarm, need only one chart.
            charts = {chart.title: chart for chart in reversed(found.charts if found else [])}
            for number, chart in enumerate(reversed(charts.values())):
                draw_chart(chart, visit.zone, f"{key}-chart-{number}", height=130)
            plain.caption(_("Rule: {rule}", rule=row["rule"]))


def attention_count(result: Result, *, with_unjudged: bool = True) -> str:
    """The count is Markdown. It says "0" only where everything could be read and something was judged."""
    count = len(result.rows)
    if not result.incomplete:
        text = ngettext("**{count:,}** needs attention", "**{count:,}** need attention", count)
    elif count:
        text = ngettext(
            "At least **{count:,}** needs attention", "At least **{count:,}** need attention", count
        )
    else:
        text = _(":gray[Attention: **unknown**]")
    findings = (finding for row in result.rows for finding in (row, *row["others"]))
    is_critical = any(severity_of(one["kind"], one["severity"]) is Severity.CRITICAL for one in findings)
    parts = [f":{'red' if is_critical else 'orange'}[{text}]" if count else text]
    if result.muted:
        parts.append(_("{count:,} muted", count=len(result.muted)))
    if result.no_data and with_unjudged:
        parts.append(_("{count:,} not judged", count=len(result.no_data)))
    return " · ".join(parts)


def draw_attention(visit: Visit, result: Result | None) -> None:
    """This draws the overview's count, which leads to the triage page. With no result, triage has failed."""
    label = attention_count(result, with_unjudged=False) if result else _(":gray[Attention: **unknown**]")
    st.page_link("pages/triage.py", label=label, query_params=visit.url.changed({}))
    if result and result.no_data:
        _draw_unjudged(visit, result.no_data)
    if focus := visit.focus:
        draw_investigate_focus(visit, focus, "fleet")
    elif ocid := visit.subject_id:
        about = inquiry_into_line(ocid, visit.url.chart_metric, result.rows if result else (), visit.window)
        draw_investigate(about, "fleet", _("Investigate this"))
    elif result and result.rows:
        draw_investigate({}, "fleet")


def _draw_unjudged(visit: Visit, missing: Sequence[NoData]) -> None:
    lines = [
        f"{link(visit, 'instance', {'instance': one.id}, f'<b>{escape(one.label)}</b>')} {escape(one.reason)}"
        for one in missing[:_MOST_UNJUDGED]
    ]
    if left := len(missing) - len(lines):
        more = _("{count:,} more", count=left)
        lines.append(link(visit, "triage", {}, f"<b>{more}</b>"))
    with st.popover(_("{count:,} not judged", count=len(missing)), type="tertiary", key="unjudged"):
        st.html("<br>".join(lines))


def triage_of(visit: Visit, instance: str | None = None) -> Loaded[Result]:
    return visit.tool("triage", instances=instance, end=visit.past_end)


def draw_handover(visit: Visit) -> None:
    key, icon = f"{visit.page}-handover", ":material/description:"
    button = st.popover(_("Hand-over note"), icon=icon, size="small", key=key, on_change="rerun")
    if not button.open:
        return
    with button, st.container(width=640, gap="xsmall"):
        shifts = {f"{hours}h": _("{hours}h", hours=hours) for hours in (8, 12, 24)}
        shift = draw_segments(_("Shift"), shifts, "8h", key="shift")
        loaded = visit.tool("handover", window=shift, end=visit.past_end)
        if result := visit.ready(loaded, _("Going over the shift")):
            note, name = result.snippets[0].text, file_name(result, "hand-over", "md")
            st.code(note, None, wrap_lines=True, height=380)
            st.download_button(_("Download"), note, name, on_click="ignore", icon=":material/download:")
