"""This module draws the dialog that accepts or rejects advice, and the list of what was decided."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape

import streamlit as st

from ocimon.catalog.decision import Choice, Decision, verdict_of
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, ngettext, pgettext, sentences, set_language, some_of
from ocimon.review.decided import CHOICES, subject_title, title_of, verdict_title
from ocimon.tools.kit.numbers import QUOTED
from ocimon.tools.kit.result import Row
from ocimon.ui import plain
from ocimon.ui.state.visit import Visit, go, in_callback, toast
from ocimon.ui.widgets.controls import draw_select, page_of
from ocimon.ui.widgets.links import link

SEVERAL = "several"
"""The URL's `decide` is the key of one piece of advice, or this."""
_PER_PAGE = 8
_ALL = "all"
_REFUSAL = "decision-refusal"
_BADGES = {"accepted": ":green-badge[:material/check: {}]", "rejected": ":gray-badge[:material/block: {}]"}


def decision_link(visit: Visit, made: Mapping[str, Decision], row: Row) -> str:
    """The link opens the dialog on this row's advice, and says what has been decided."""
    if row["verdict"] == "keep":
        return ""
    decision = made.get(row["key"])
    text, look = (_(CHOICES[decision.choice]), decision.choice) if decision else (_("Decide"), "")
    hint = row["decided"] or _("Accept or reject the advice for {name}", name=row["label"])
    return link(visit, visit.page, {"decide": row["key"]}, escape(text), f"decide {look}", hint)


def draw_dialog(visit: Visit, labels: Mapping[str, str]) -> None:
    """The URL holds the dialog open, so a refresh of the page loses nothing that was typed."""
    opened = visit.url["decide"]
    key, titles = f"decide-{opened}", {one: title_of(one, label) for one, label in labels.items()}

    def close() -> None:
        st.session_state.pop(_REFUSAL, None)
        go({"decide": None})

    def decide(choice: Choice) -> None:
        chosen = {one: labels[one] for one in st.session_state[f"{key}-which"] if one in labels}
        with in_callback():
            try:
                visit.services.store.decisions.decide(
                    visit.user, chosen, choice, st.session_state[f"{key}-why"]
                )
            except OcimonError as error:
                st.session_state[_REFUSAL] = key, error
            else:
                toast(ngettext("{count:,} decision saved.", "{count:,} decisions saved.", len(chosen)))
                close()

    @st.dialog(_("Accept or reject advice"), on_dismiss=close)
    def dialog() -> None:
        set_language(visit.language)
        if st.query_params.to_dict() != visit.url.params:
            st.rerun()
        place = st.container()
        # Enter would press the first button, and so accept what the reason was typed to reject.
        with st.form(f"{key}-form", border=False, enter_to_submit=False):
            st.multiselect(
                pgettext("heading", "Advice"),
                list(titles),
                [opened] if opened in titles else [],
                lambda one: titles.get(one, one),
                f"{key}-which",
                placeholder=_("Choose, or type a name"),
                filter_mode="contains",
                wrap=True,
            )
            st.text_input(_("Reason (needed to reject)"), key=f"{key}-why")
            st.caption(_("Everyone sees it. It holds until it is undone, or the advice or the size changes."))
            with st.container(horizontal=True):
                st.form_submit_button(_("Accept"), type="primary", on_click=decide, args=["accepted"])
                st.form_submit_button(_("Reject"), on_click=decide, args=["rejected"])
        refused, error = st.session_state.get(_REFUSAL, (None, None))
        with place:
            if refused == key:
                plain.alert("error", sentences(_("Nothing was saved."), str(error)))
            elif opened not in (*titles, SEVERAL):
                plain.alert("info", _("The advice that this link names is no longer listed."))

    dialog()


def draw_decided(visit: Visit, decisions: Sequence[Decision], lapsed: Mapping[str, str]) -> None:
    """Like advice that was decided together is one entry, and can be undone together."""
    entries = defaultdict(list)
    for one in decisions:
        entries[one.made, one.author, one.choice, verdict_of(one.key), lapsed.get(one.key)].append(one)
    for together in page_of(list(entries.values()), _PER_PAGE, "decisions-page"):
        first = together[0]
        names = some_of([subject_title(one.key, one.label) for one in together], QUOTED)
        badge = _BADGES[first.choice].format(_(CHOICES[first.choice]))
        about = [verdict_title(first.key), first.author, visit.time(first.made), lapsed.get(first.key)]
        with st.container(horizontal=True, wrap=False):
            with st.container(gap=None):
                st.markdown(f"{badge} {plain.literal(names)}")
                if first.reason:
                    st.text(first.reason)
                plain.caption(" · ".join(filter(None, about)))
            _draw_undo(visit, together)


def _draw_undo(visit: Visit, together: Sequence[Decision]) -> None:
    undo, key = in_callback()(visit.services.store.decisions.undo), f"undo-{together[0].key}"
    labels = {one.key: subject_title(one.key, one.label) for one in together}
    if len(labels) == 1:
        st.button(_("Undo"), key, on_click=undo, args=[labels], size="small")
        return

    def undo_chosen() -> None:
        undo([one for one in labels if st.session_state[f"{key}-which"] in (_ALL, one)])

    menu = st.popover(_("Undo"), size="small", key=f"{key}-menu", on_change="rerun")
    if menu.open:
        with menu, st.form(f"{key}-form", border=False):
            titles = {_ALL: _("All {count:,} decisions", count=len(labels)), **labels}
            draw_select(_("Which"), titles, _ALL, key=f"{key}-which")
            st.form_submit_button(_("Undo for everyone"), type="primary", on_click=undo_chosen)
