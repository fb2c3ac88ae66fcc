"""This module draws the parts of the page of an instance or a service."""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.catalog.metric import DRAFTED_METRICS
from ocimon.catalog.realms import console_url
from ocimon.core.i18n import N_, _, pgettext, sentences
from ocimon.core.times import FIVE_MINUTES, floor
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.selection import kind_title
from ocimon.tools.kit.terms import term
from ocimon.ui import plain
from ocimon.ui.state.background import Loaded
from ocimon.ui.state.url import FILTERS
from ocimon.ui.state.visit import Visit, go, open_instance
from ocimon.ui.views.fleet_data import Marked, events_of
from ocimon.ui.views.instance_data import OTHERS, alarm_draft, metric_charts
from ocimon.ui.views.service_data import BALANCER, backends_of, balancers_before
from ocimon.ui.widgets.brush import draw_brushable, draw_changes
from ocimon.ui.widgets.caveats import draw_sentence
from ocimon.ui.widgets.charts import Look, draw_chart
from ocimon.ui.widgets.controls import draw_select
from ocimon.ui.widgets.findings import draw_findings, draw_handover, triage_of
from ocimon.ui.widgets.mutes import draw_muted
from ocimon.ui.widgets.onward import draw_investigate
from ocimon.ui.widgets.results import draw_method, draw_result
from ocimon.ui.widgets.table import draw_table

_MOST_BALANCERS = 5


def draw_instance(visit: Visit, resource: Resource) -> None:
    is_compute = resource.kind == INSTANCE
    metrics = tuple(RESOURCE_KINDS[resource.kind].main_metrics)
    with st.container(gap="xxsmall"):
        _draw_heading(visit, resource)
        links = st.container(horizontal=True, vertical_alignment="center", gap="small")
    findings = st.container(gap="xsmall")
    with st.container(gap="xsmall"):
        task = _("Reading CPU and memory") if is_compute else _("Reading its metrics")
        charts = visit.ready(visit.read(metric_charts, resource.id, metrics), task, 380)
        if charts is None:
            return
        marked = visit.read(metric_charts, resource.id, metrics, True)
        with visit.unhurried():
            events = visit.read(events_of, resource.id).value or Marked()
        shown = (marked.value or charts).charts
        draw_brushable(visit, shown, [Look(170 if is_compute else 125)] * len(shown), events.marks)
        plain.caption(*charts.notes, *events.limits)
        if marked.error:
            plain.caption(
                sentences(_("Anomalies, alarms, last week and peers are not drawn."), str(marked.error))
            )
    with st.container():
        draw_changes(visit, resource.id)
    with findings:
        _draw_findings(visit, resource)
    if is_compute:
        with links, visit.unhurried():
            _draw_links(visit, resource)
        _draw_compute_parts(visit, resource)
    elif resource.kind == BALANCER.key:
        with st.container(gap="xsmall"):
            _draw_backends(visit, resource)
    _draw_details(visit, resource)


def _draw_compute_parts(visit: Visit, instance: Resource) -> None:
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
                    draw_chart(chart, visit.zone, f"other-{number}", Look(120, legend=False))
            plain.caption(*others.notes)
    with st.container(gap="xsmall"):
        _draw_size(visit, instance)


def _draw_heading(visit: Visit, instance: Resource) -> None:
    ocpus, memory = instance.ocpus, instance.memory_gb
    size = f"{ocpus:g} OCPU, {memory:g} GB" if ocpus and memory else ""
    with st.container(gap=None):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.subheader(plain.literal(instance.name), anchor=False, width="content")
            state = plain.literal(term("state", instance.state).replace("_", " ").capitalize())
            st.badge(state, color=_state_colour(instance))
            st.space("stretch")
            draw_investigate({"resource": instance.id}, "instance")
            if instance.pool:
                pool = {"pool": instance.pool}
                st.button(_("Its pool"), size="small", on_click=go, args=[pool, "overview"])
            if url := console_url(instance):
                st.link_button(_("OCI Console"), url, icon=":material/open_in_new:", size="small")
            draw_handover(visit)
        facts = (instance.compartment, instance.region, instance.shape, size, *instance.addresses[:1])
        plain.caption(" · ".join(filter(None, facts)))


def _state_colour(resource: Resource) -> Literal["green", "orange", "gray"]:
    """A service counts as running in any state that is not at rest, such as FAILED."""
    if not resource.running:
        return "gray"
    return "green" if resource.kind == INSTANCE or resource.state == "RUNNING" else "orange"


def _draw_links(visit: Visit, instance: Resource) -> None:
    """These lead to what the instance is part of. A balancer appears once it is found."""
    groups = {"cluster": N_("Cluster {name}"), "node_pool": N_("Node pool {name}")}
    for group, title in groups.items():
        if name := getattr(instance, group):
            # Node pools of different clusters often share a name.
            members = dict.fromkeys(FILTERS) | {"cluster": instance.cluster, group: name}
            _draw_link(_(title, name=name), group, go, members, "overview")
    snapshot = visit.snapshot
    if not (snapshot and snapshot.fleet.of_kinds(BALANCER.key)):
        return
    version = floor(snapshot.as_of, FIVE_MINUTES), len(snapshot.fleet.services)
    found: Loaded[list[Resource]] = visit.load(
        ("balancers", instance.id), version, lambda _last: balancers_before(snapshot, instance)
    )
    for balancer in (found.value or [])[:_MOST_BALANCERS]:
        _draw_link(_("Behind {name}", name=balancer.name), balancer.id, open_instance, balancer.id)


def _draw_link(text: str, key: str, follow: Callable[..., None], *arguments: object) -> None:
    label = f":primary[{plain.literal(text)}]"
    st.button(label, f"part-of-{key}", type="tertiary", size="small", on_click=follow, args=arguments)


def _draw_backends(visit: Visit, balancer: Resource) -> None:
    st.subheader(_("Backends"), anchor=False)
    if result := visit.ready(visit.read(backends_of, balancer.id), _("Looking for its backends")):
        if result.rows:
            draw_table(visit, result, "backends-table", 8)
        plain.caption(*result.notes)


def _draw_findings(visit: Visit, instance: Resource) -> None:
    if result := visit.ready(triage_of(visit, instance.id), _("Checking whether it needs attention")):
        for row in result.rows:
            with st.container(border=True, gap="xxsmall"):
                draw_findings(visit, row)
                draw_method([_("Rule: {rule}", rule=row["rule"])])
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
            drafted = (one for one in DRAFTED_METRICS.values() if one.applies_to(instance))
            titles = {one.key: capitalized(one.title) for one in drafted}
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
            draw_method(result.rules)


def _draw_size(visit: Visit, instance: Resource) -> None:
    if not (visit.live and instance.running):
        return
    st.subheader(_("Size"), anchor=False)
    if result := visit.ready(visit.tool("rightsize", instances=instance.id), _("Reading 35 days of peaks")):
        workings = (row["working"] for row in result.rows if row["working"] not in result.summary)
        draw_sentence("\n".join([result.summary, *workings]), [result])
        if result.rows:
            plain.caption(sentences(*(note for note in result.notes if note not in result.rules)))
            draw_method(result.rules)


def _draw_details(visit: Visit, instance: Resource) -> None:
    plugin = pgettext("plugin", "on") if instance.monitoring else pgettext("plugin", "off")
    is_compute = instance.kind == INSTANCE
    details = {
        _("Addresses"): ", ".join(instance.addresses),
        _("Availability domain"): instance.availability_domain,
        _("Fault domain"): instance.fault_domain,
        _("Pool"): instance.pool,
        kind_title("cluster").capitalize(): instance.cluster,
        kind_title("node_pool").capitalize(): instance.node_pool,
        _("Tags"): ", ".join(f"{key}={value}" for key, value in sorted(instance.tags.items())),
        _("Launched") if is_compute else pgettext("resource", "Created"): instance.created
        and visit.time(instance.created),
        _("Resized"): instance.resized and visit.time(instance.resized),
        _("Maintenance due"): instance.maintenance_due and visit.time(instance.maintenance_due),
        _("Monitoring plugin"): is_compute and plugin,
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
