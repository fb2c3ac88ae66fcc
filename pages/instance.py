"""One instance: what is wrong with it, all its metrics, and its details."""

import streamlit as st

from ocimon.ui.instance import draw_choice, draw_instance
from ocimon.ui.instance_data import instances_called
from ocimon.ui.visit import current, go

visit = current()
wanted = visit.address["instance"]
if not wanted:
    st.text_input(
        "Which instance?",
        key="which",
        placeholder="Name, OCID, private IP or host name",
        on_change=lambda: go({"instance": st.session_state["which"].strip()}),
    )
    st.caption("Or click its row in any table.")
elif (found := visit.ready(visit.read(instances_called, wanted), "Looking it up")) is not None:
    if len(found) != 1:
        draw_choice(visit, found)
    else:
        visit.instance_id = found[0].id
        draw_instance(visit, found[0])
