"""This page shows the checks of `ocimon doctor`."""

from functools import partial

import streamlit as st

from ocimon import doctor
from ocimon.core.errors import Check
from ocimon.core.i18n import _, pgettext, translate
from ocimon.core.times import MINUTE, floor
from ocimon.ui import plain
from ocimon.ui.state.visit import current

MODEL_EVERY = 10 * MINUTE
"""Checking the model costs tokens, so a page left open does it less often."""

visit = current()
layer, assistant, store = visit.services.layer, visit.services.assistant, visit.services.store
now = layer.clock()
# With the refresh's error in the key, checks from before an outage are never shown during it.
of_oci, of_model = ("OCI checks", visit.zone, str(layer.status().error)), "model check"
with st.container(horizontal=True, vertical_alignment="center"):
    checked = [of_oci, of_model]
    st.button(_("Check again"), icon=":material/refresh:", size="small", on_click=visit.forget, args=checked)
    check_oci = partial(doctor.oci_checks, layer, visit.zone)
    oci = visit.load(of_oci, floor(now, MINUTE), lambda _last: (layer.clock(), check_oci()))
    model = visit.load(of_model, floor(now, MODEL_EVERY), lambda _last: (layer.clock(), [assistant.check()]))
    if oci.value and model.value:
        times = {"oci_time": visit.time(oci.value[0]), "model_time": visit.time(model.value[0])}
        plain.caption(_("OCI checked at {oci_time}, the model at {model_time}", **times))
parts = [
    visit.ready(oci, _("Checking credentials and permissions"), 300),
    visit.ready(model, _("Checking the model")),
]
if oci.value and not layer.status().error:
    visit.services.failed_checks[:] = [check.name for check in oci.value[1] if check.status == "failed"]
checks = [check for part in parts if part for check in part[1]]
if limitation := assistant.limitation:
    checks.append(Check(_("Function calling"), "warning", limitation))
saving = store.problem or _("Conversations, links, mutes and decisions are being saved.")
checks.append(Check(pgettext("check", "Saving"), "failed" if store.problem else "ok", saving))
badges = {
    "failed": ":red-badge[:material/error: {}]".format(pgettext("badge", "Failed")),
    "warning": ":orange-badge[:material/warning: {}]".format(pgettext("badge", "Warning")),
    "ok": ":green-badge[:material/check: {}]".format(pgettext("badge", "OK")),
}
with st.container():
    for check in sorted(checks, key=lambda check: list(badges).index(check.status)):
        with st.container(horizontal=True, wrap=False):
            st.markdown(badges[check.status], width=90)
            with st.container(gap="xxsmall"):
                st.markdown(f"**{plain.literal(translate(check.name))}**")
                st.text(translate(check.detail))
                if check.remedy:
                    st.code(translate(check.remedy), None, wrap_lines=True)
