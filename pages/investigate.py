"""This page shows one investigation: when it began, what moved with it, and what was changed before."""

import streamlit as st

from ocimon.catalog.kinds import METRICS_BY_KEY
from ocimon.core.errors import InputError
from ocimon.core.i18n import _
from ocimon.tools.kit.selection import UnknownName
from ocimon.ui import plain
from ocimon.ui.state.visit import current
from ocimon.ui.views.inquiry import chosen_resource, draw_controls, load_subject, when_of
from ocimon.ui.views.investigation import draw_facts, draw_further_facts, draw_origin, draw_ways_out
from ocimon.ui.widgets.charts import draw_stack
from ocimon.ui.widgets.results import as_answer, draw_explain, draw_exports, draw_footnotes, toolbar
from ocimon.ui.widgets.table import draw_table

visit = current()
when, symptom = when_of(visit), visit.url.choice("symptom", METRICS_BY_KEY)
draw_controls(visit, when, symptom)
if resource := chosen_resource(visit):
    visit.instance_id = resource.id
visit.period = when.window(visit)
origin, summary = st.container(gap="xsmall"), st.container(gap="xsmall")

result = None
with origin:
    if isinstance((found := load_subject(visit)).error, InputError):
        plain.alert("error", str(found.error))
    elif subject := visit.ready(found, _("Reading the alarm")):
        draw_origin(visit, subject, when)
if (subject := found.value) and not isinstance(found.error, InputError):
    asked = dict(subject.scope, start=when.start, end=when.end, metric_type=symptom or subject.symptom)
    loaded = visit.tool("investigate", **asked)
    with summary:
        # A typo in the box above spoils only this part. One in the sidebar spoils the page.
        if isinstance(loaded.error, UnknownName) and subject.scope:
            plain.alert("error", str(loaded.error))
        else:
            opening = loaded.value
            if not (opening or loaded.error):
                opening = visit.tool("first_lines", **asked).value
            if opening and opening.summary and not isinstance(loaded.error, InputError):
                with st.container(border=True, gap="xsmall", key="facts"):
                    draw_facts(opening)
                    draw_ways_out(visit, opening, resource)
            task = _("Looking for what moved with it") if opening else _("Looking for when it began")
            result = visit.ready(loaded, task, 300)

if result:
    visit.shown.append(result)
    with st.container(gap="xxsmall"):
        draw_stack(result.charts, visit.zone, "clue")
    with st.container(gap="xsmall"):
        if result.rows:
            visit.instance_id = visit.instance_id or result.rows[0]["id"]
            draw_table(visit, result, "clues-table", 8)
        draw_further_facts(result)
    draw_footnotes(visit, result, "clues")
    with toolbar():
        draw_exports(visit, result, "clues")
        draw_explain(visit, as_answer(result.read_as, [result]), "clues")
