"""This module draws load balancers, databases and other services where a page lists them."""

from collections.abc import Sequence

import streamlit as st

from ocimon.catalog.fleet import INSTANCE, Fleet, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS, SERVICE_KINDS
from ocimon.core.i18n import _
from ocimon.tools.kit.terms import term
from ocimon.ui import plain
from ocimon.ui.state.visit import Visit, go, open_instance
from ocimon.ui.views.fleet_state import FleetState, table_with_states
from ocimon.ui.views.service_data import searched_alone, services_in
from ocimon.ui.widgets.table import draw_table

MOST_CHOICES = 30
_VISIBLE_ROWS = 5


def _fleet(visit: Visit) -> Fleet:
    return visit.snapshot.fleet if visit.snapshot else Fleet({}, {}, ())


def only_services(visit: Visit) -> list[Resource]:
    """There are none unless the search finds services and no instance."""
    return searched_alone(_fleet(visit), visit.url)


def draw_services(visit: Visit, state: FleetState | None) -> bool:
    """Each kind in the page's filters gets a table of current values. It returns whether there is any."""
    present = {service.kind for service in services_in(_fleet(visit), visit.url)}
    loads = {
        key: visit.tool("overview", kind=key, end=visit.past_end) for key in SERVICE_KINDS if key in present
    }
    if present:
        st.subheader(_("Services"), anchor=False)
    for key, loaded in loads.items():
        with st.container():
            task = _("Reading {kinds}", kinds=SERVICE_KINDS[key].plural_title)
            if (result := visit.ready(loaded, task)) and result.rows:
                draw_table(visit, table_with_states(result, state), f"{key}-table", _VISIBLE_ROWS)
    return bool(present)


def draw_choices(found: Sequence[Resource]) -> None:
    """Each resource is a button that opens its page."""
    for one in found[:MOST_CHOICES]:
        kind = "" if one.kind == INSTANCE else RESOURCE_KINDS[one.kind].title
        facts = (
            one.name,
            kind,
            one.compartment,
            one.region,
            term("state", one.state).lower(),
            f"…{one.id[-8:]}",
        )
        label = plain.literal(" · ".join(filter(None, facts)))
        st.button(label, f"choose-{one.id}", on_click=open_instance, args=[one.id])
    if len(found) > MOST_CHOICES:
        st.caption(
            _("These are the first {count}. Type more of the name to see the others.", count=MOST_CHOICES)
        )


def draw_instead_of_instances(visit: Visit, found: Sequence[Resource]) -> None:
    text = _(
        'This page is only about instances. The search for "{typed}" finds these:',
        typed=visit.url["search"] or visit.url["instances"],
    )
    plain.alert("info", text)
    draw_choices(found)
    st.button(
        _("Clear the search"),
        icon=":material/close:",
        type="tertiary",
        on_click=go,
        args=[{"search": None, "instances": None}],
    )
