"""This module leads from instances that no alarm covers to the draft of one."""

from collections import Counter
from html import escape

import streamlit as st

from ocimon.analysis.departures import SATURATED
from ocimon.catalog.metric import CPU, DRAFTED_METRICS
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, pgettext
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.result import Result, Row
from ocimon.tools.kit.selection import kind_title
from ocimon.ui import plain
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.controls import draw_select
from ocimon.ui.widgets.links import link
from ocimon.ui.widgets.results import draw_result

_GROUPS = ("pool", "compartment")
_MOST_GROUPS = 6


def draft_link(visit: Visit, row: Row) -> str:
    return link(visit, "alarms", {"draft": row["id"]}, escape(_("Draft an alarm")))


def draw_groups(visit: Visit, uncovered: Result) -> None:
    """One alarm can watch a whole pool or compartment. Those with the most to gain are offered."""
    fleet = visit.snapshot.fleet.instances if visit.snapshot else {}
    instances = [fleet[row["id"]] for row in uncovered.rows if row["id"] in fleet]
    counts = Counter((kind, name) for one in instances for kind in _GROUPS if (name := getattr(one, kind)))
    if groups := [(group, count) for group, count in counts.most_common(_MOST_GROUPS) if count > 1]:
        with st.container(horizontal=True, vertical_alignment="center", gap="xxsmall"):
            st.caption(_("Draft an alarm for"), width="content")
            for (kind, name), count in groups:
                label, opened = plain.literal(f"{name} ({count:,})"), [{"draft": f"{kind}:{name}"}]
                st.button(label, f"draft-{kind}-{name}", size="small", on_click=go, args=opened)


def draw_draft(visit: Visit) -> None:
    """The URL's `draft` is an instance, or a group such as `pool:web`."""
    kind, _colon, name = visit.url["draft"].partition(":")
    if kind in _GROUPS and name:
        scope, subject = {kind: name}, _("{kind} {name}", kind=kind_title(kind), name=name)
    else:
        name = visit.url["draft"]
        scope = {"instances": name}
        subject = visit.snapshot.fleet.labels.get(name, name) if visit.snapshot else name
    with st.container(border=True, gap="xsmall", key="draft"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.subheader(plain.literal(_("An alarm for {subject}", subject=subject)), anchor=False)
            st.button(_("Close"), "close-draft", size="small", on_click=go, args=[{"draft": None}])
        with st.container(horizontal=True):
            titles = {key: capitalized(metric.title) for key, metric in DRAFTED_METRICS.items()}
            metric = draw_select(_("Metric"), titles, CPU.key, key="draft-metric")
            label, unit = pgettext("threshold", "Over"), DRAFTED_METRICS[metric].unit
            hint = f"{SATURATED:g}%" if unit == "%" else unit
            over = st.number_input(label, 0.0, value=None, step=5.0, key="draft-over", placeholder=hint)
        loaded = visit.tool("draft_alarm", metric_type=metric, threshold=over, **scope)
        # An unknown name spoils only the draft.
        if isinstance(loaded.error, InputError):
            plain.alert("info", str(loaded.error))
        elif result := visit.ready(loaded, _("Trying it on last week")):
            visit.shown.append(result)
            draw_result(visit, result, "draft", visible_rows=5)
    # The link that opened the draft may be far below it, so the focus, and with it the page, comes here.
    reveal = "document.querySelector('.st-key-close-draft button')?.focus()"
    script = f"<script>{reveal} // {hash(visit.url['draft'])}</script>"
    st.container(key="reveal").html(script, unsafe_allow_javascript=True)
