"""The checks of `ocimon doctor`."""

import streamlit as st

from ocimon import doctor
from ocimon.times import HOUR, floor
from ocimon.ui import plain
from ocimon.ui.visit import current

BADGES = {
    "ok": ":green-badge[:material/check: OK]",
    "warning": ":orange-badge[:material/warning: Warning]",
    "failed": ":red-badge[:material/error: Failed]",
}

visit = current()
layer, assistant = visit.services.layer, visit.services.assistant
now = layer.clock()
with st.container(horizontal=True, vertical_alignment="center"):
    if st.button("Check again", icon=":material/refresh:", size="small"):
        st.session_state["checked"] = now
    # The checks ask OCI and the model, so a page left open repeats them only hourly.
    since = max(floor(now, HOUR), st.session_state.get("checked", floor(now, HOUR)))
    loaded = visit.load(
        ("doctor", since, visit.zone),
        None,
        lambda: (layer.clock(), doctor.checks(layer, assistant, visit.zone)),
    )
    if loaded.value:
        plain.caption(f"Checked at {visit.time(loaded.value[0])}")
if checked := visit.ready(loaded, "Checking credentials, permissions and the model", 300):
    for check in sorted(checked[1], key=lambda check: -list(BADGES).index(check.status)):
        with st.container(horizontal=True, wrap=False):
            st.markdown(BADGES[check.status], width=90)
            with st.container(gap="xxsmall"):
                st.markdown(f"**{plain.literal(check.name)}**")
                st.text(check.detail)
                if check.remedy:
                    st.code(check.remedy, None, wrap_lines=True)
