"""This module draws the parts of an instance's page."""

import streamlit as st

from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import METRICS
from ocimon.catalog.realms import console_url
from ocimon.core.i18n import _, pgettext, sentences
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.terms import term
from ocimon.ui import plain
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.views.instance_data import MAIN, OTHERS, alarm_draft, metric_charts
from ocimon.ui.widgets.brush import draw_brushable, draw_changes
from ocimon.ui.widgets.caveats import draw_sentence
from ocimon.ui.widgets.charts import draw_chart
from ocimon.ui.widgets.controls import draw_select
from ocimon.ui.widgets.findings import draw_findings, draw_handover, triage_of
from ocimon.ui.widgets.mutes import draw_muted
from ocimon.ui.widgets.results import draw_result


def draw_instance(visit: Visit, instance: Resource) -> None:
    _draw_heading(visit, instance)
    findings = st.container(gap="xsmall")
    with st.container(gap="xsmall"):
        charts = visit.ready(visit.read(metric_charts, instance.id, MAIN), _("Reading CPU and memory"), 380)
        if charts is None:
            return
        marked = visit.read(metric_charts, instance.id, MAIN, True)
        draw_brushable(visit, (marked.value or charts).charts, height=170)
        plain.caption(*charts.notes)
        if marked.error:
            plain.caption(sentences(_("Anomalies and alarms are not marked."), str(marked.error)))
    with st.container():
        draw_changes(visit, instance.id)
    with findings:
        _draw_findings(visit, instance)
    with st.container():
        _draw_alarm_draft(visit, instance)
    with st.container(gap="xsmall"):
        _draw_forecast(visit, instance)
    with st.container(gap="xsmall"):
        st.subheader(_("Other metrics"), anchor=False)
        loaded = visit.read(metric_charts, instance.id, OTHERS)
        if others := visit.ready(loaded, _("Reading the other metrics"), 200):
            with st.grid(2, min_column_width=280, gap="small"):
                for number, chart in enumerate(others.charts):
                    draw_chart(chart, visit.zone, f"other-{number}", height=120, legend=False)
            plain.caption(*others.notes)
    with st.container(gap="xsmall"):
        _draw_size(visit, instance)
    _draw_details(visit, instance)


def _draw_heading(visit: Visit, instance: Resource) -> None:
    ocpus, memory = instance.ocpus, instance.memory_gb
    size = f"{ocpus:g} OCPU, {memory:g} GB" if ocpus and memory else ""
    with st.container(gap=None):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.subheader(plain.literal(instance.name), anchor=False, width="content")
            state = plain.literal(term("state", instance.state).capitalize())
            st.badge(state, color="green" if instance.running else "gray")
            st.space("stretch")
            if instance.pool:
                pool = {"pool": instance.pool}
                st.button(_("Its pool"), size="small", on_click=go, args=[pool, "overview"])
            if url := console_url(instance):
                st.link_button(_("OCI Console"), url, icon=":material/open_in_new:", size="small")
            draw_handover(visit)
        facts = (instance.compartment, instance.region, instance.shape, size, *instance.addresses[:1])
        plain.caption(" · ".join(filter(None, facts)))


def _draw_findings(visit: Visit, instance: Resource) -> None:
    if result := visit.ready(triage_of(visit, instance.id), _("Checking whether it needs attention")):
        for row in result.rows:
            with st.container(border=True, gap="xxsmall"):
                draw_findings(visit, row)
                plain.caption(_("Rule: {rule}", rule=row["rule"]))
        draw_muted(visit, result.muted)
        if not (result.rows or result.muted):
            draw_sentence(result.summary, [result])


def _draw_alarm_draft(visit: Visit, instance: Resource) -> None:
    title, icon = _("Alert me if this happens again"), ":material/add_alert:"
    draft = st.expander(title, icon=icon, key="draft", on_change="rerun")
    if not draft.open:
        return
    with draft:
        with st.container(horizontal=True):
            titles = {key: capitalized(one.title) for key, one in METRICS.items() if one.applies_to(instance)}
            metric = draw_select(_("Metric"), titles, None, _("From the finding, or CPU"), key="draft-metric")
            label, hint = pgettext("threshold", "Over"), _("Suggested")
            threshold = st.number_input(label, 0.0, value=None, step=5.0, key="draft-over", placeholder=hint)
        loaded = visit.read(alarm_draft, instance.id, metric, threshold)
        if result := visit.ready(loaded, _("Trying it on last week")):
            draw_result(visit, result, "draft")


def _draw_forecast(visit: Visit, instance: Resource) -> None:
    if not (visit.live and instance.running and instance.monitoring):
        return
    st.subheader(_("Memory forecast"), anchor=False)
    if result := visit.ready(visit.tool("forecast_memory", instances=instance.id), _("Looking for a trend")):
        draw_sentence(result.summary, [result])
        for chart in (chart for chart in result.charts if chart.band):
            draw_chart(chart, visit.zone, "forecast", height=160)
            plain.caption(result.notes[0])


def _draw_size(visit: Visit, instance: Resource) -> None:
    if not (visit.live and instance.running):
        return
    st.subheader(_("Size"), anchor=False)
    if result := visit.ready(visit.tool("rightsize", instances=instance.id), _("Reading 35 days of peaks")):
        workings = (row["working"] for row in result.rows if row["working"] not in result.summary)
        draw_sentence("\n".join([result.summary, *workings]), [result])
        plain.caption(sentences(*result.notes) if result.rows else "")


def _draw_details(visit: Visit, instance: Resource) -> None:
    plugin = pgettext("plugin", "on") if instance.monitoring else pgettext("plugin", "off")
    details = {
        _("Addresses"): ", ".join(instance.addresses),
        _("Availability domain"): instance.availability_domain,
        _("Fault domain"): instance.fault_domain,
        _("Pool"): instance.pool,
        _("Tags"): ", ".join(f"{key}={value}" for key, value in sorted(instance.tags.items())),
        _("Launched"): instance.created and visit.time(instance.created),
        _("Resized"): instance.resized and visit.time(instance.resized),
        _("Maintenance due"): instance.maintenance_due and visit.time(instance.maintenance_due),
        _("Monitoring plugin"): plugin,
        _("Image"): instance.image,
    }
    with st.container(gap="xxsmall"):
        st.subheader(_("Details"), anchor=False)
        st.code(instance.id, None, wrap_lines=True)
        for name, value in details.items():
            if value:
                with st.container(horizontal=True, wrap=False):
                    st.caption(name, width=160)
                    st.text(value, width="stretch")
