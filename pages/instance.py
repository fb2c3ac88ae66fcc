"""This page shows one instance: what is wrong with it, all its metrics, and its details."""

import streamlit as st

from ocimon.core.i18n import _
from ocimon.tools.kit.selection import UnknownName
from ocimon.tools.kit.terms import term
from ocimon.ui import plain
from ocimon.ui.state.visit import current, open_instance
from ocimon.ui.views.instance import draw_instance
from ocimon.ui.views.instance_data import instances_called
from ocimon.ui.widgets.controls import bound

MOST_CHOICES = 30

visit = current()
typed = visit.url["instance"] or visit.url["search"]
wanted = visit.url["instance"] or visit.url.search_pattern


def draw_box() -> None:
    control = bound(visit, "instance", lambda text: {"instance": text.strip(), "search": None}, shown=typed)
    st.text_input(
        _("Which instance?"), typed, placeholder=_("Name, OCID, private IP or host name"), **control
    )


if not wanted:
    draw_box()
    st.caption(_("Or click its row in any table."))
elif isinstance((loaded := visit.read(instances_called, wanted)).error, UnknownName):
    draw_box()
    plain.alert("error", str(loaded.error))
elif (found := visit.ready(loaded, _("Looking it up"))) and len(found) == 1:
    visit.instance_id = found[0].id
    draw_instance(visit, found[0])
elif found is not None:
    draw_box()
    st.text(_('{count:,} instances match "{typed}" in this time range.', count=len(found), typed=typed))
    for one in found[:MOST_CHOICES]:
        state = term("state", one.state).lower()
        label = f"{one.name} · {one.compartment} · {one.region} · {state} · …{one.id[-8:]}"
        st.button(plain.literal(label), f"choose-{one.id}", on_click=open_instance, args=[one.id])
    if len(found) > MOST_CHOICES:
        st.caption(
            _("These are the first {count}. Type more of the name to see the others.", count=MOST_CHOICES)
        )
