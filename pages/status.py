"""The checks of `ocimon doctor`."""

import streamlit as st

from ocimon import doctor
from ocimon.core.check import Check
from ocimon.core.times import MINUTE, floor
from ocimon.ui import plain
from ocimon.ui.state.visit import current, forget

BADGES = {
    "ok": ":green-badge[:material/check: OK]",
    "warning": ":orange-badge[:material/warning: Warning]",
    "failed": ":red-badge[:material/error: Failed]",
}
MODEL_EVERY = 10 * MINUTE
"""Checking the model costs tokens, so a page left open does it less often."""
SAVING = "Conversations, links and mutes are being saved."

visit = current()
layer, assistant, store = visit.services.layer, visit.services.assistant, visit.services.store
now = layer.clock()
# With the refresh's error in the key, checks from before an outage are never shown during it.
of_oci, of_model = ("OCI checks", visit.zone, str(layer.status().error)), "model check"
with st.container(horizontal=True, vertical_alignment="center"):
    if st.button("Check again", icon=":material/refresh:", size="small"):
        forget(of_oci)
        forget(of_model)
    oci = visit.load(
        of_oci, floor(now, MINUTE), lambda _: (layer.clock(), doctor.oci_checks(layer, visit.zone))
    )
    model = visit.load(of_model, floor(now, MODEL_EVERY), lambda _: (layer.clock(), [assistant.check()]))
    if oci.value and model.value:
        plain.caption(f"OCI checked at {visit.time(oci.value[0])}, the model at {visit.time(model.value[0])}")
parts = [
    visit.ready(oci, "Checking credentials and permissions", 300),
    visit.ready(model, "Checking the model"),
]
checks = [check for part in parts if part for check in part[1]]
checks.append(Check("Saving", "failed", store.problem) if store.problem else Check("Saving", "ok", SAVING))
with st.container():
    for check in sorted(checks, key=lambda check: -list(BADGES).index(check.status)):
        with st.container(horizontal=True, wrap=False):
            st.markdown(BADGES[check.status], width=90)
            with st.container(gap="xxsmall"):
                st.markdown(f"**{plain.literal(check.name)}**")
                st.text(check.detail)
                if check.remedy:
                    st.code(check.remedy, None, wrap_lines=True)
