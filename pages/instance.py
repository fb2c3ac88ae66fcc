"""This page shows one instance or service: what is wrong with it, all its metrics, and its details."""

import streamlit as st

from ocimon.catalog.fleet import INSTANCE
from ocimon.core.i18n import N_, _
from ocimon.tools.kit.selection import UnknownName
from ocimon.ui import plain
from ocimon.ui.state.visit import current
from ocimon.ui.views.instance import draw_instance
from ocimon.ui.views.instance_data import resources_called
from ocimon.ui.views.services import draw_choices
from ocimon.ui.widgets.controls import bound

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
elif isinstance((loaded := visit.read(resources_called, wanted)).error, UnknownName):
    draw_box()
    plain.alert("error", str(loaded.error))
elif (found := visit.ready(loaded, _("Looking it up"))) and len(found) == 1:
    visit.instance_id = found[0].id
    draw_instance(visit, found[0])
elif found is not None:
    draw_box()
    if all(one.kind == INSTANCE for one in found):
        message = N_('{count:,} instances match "{typed}" in this time range.')
    else:
        message = N_('{count:,} resources match "{typed}" in this time range.')
    st.text(_(message, count=len(found), typed=typed))
    draw_choices(sorted(found, key=lambda one: one.kind == INSTANCE))
