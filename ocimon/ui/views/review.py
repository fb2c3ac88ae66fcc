"""This module draws the parts of the Capacity page."""

from collections.abc import Hashable, Sequence
from functools import partial
from html import escape

import streamlit as st

from ocimon.catalog.decision import Decision
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, pgettext, using_language
from ocimon.core.text import fold
from ocimon.review.decided import advice_labels, lapsed, subjects_in_scope, within
from ocimon.review.gather import gather
from ocimon.review.headline import Amount, amounts, unpriced
from ocimon.review.teams import BY_COMPARTMENT, default_total, grouping, tag_keys
from ocimon.review.workbook import MEDIA_TYPE, workbook, workbook_name
from ocimon.tools.kit.numbers import FEW, count_instances
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import UnknownName
from ocimon.tools.view import View
from ocimon.ui import plain
from ocimon.ui.state.background import Loaded
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.caveats import draw_headline, draw_sentence
from ocimon.ui.widgets.charts import draw_chart
from ocimon.ui.widgets.controls import bound, draw_select
from ocimon.ui.widgets.decisions import SEVERAL, decision_link, draw_decided, draw_dialog
from ocimon.ui.widgets.results import draw_evidence, draw_exports, draw_footnotes, draw_toolbar, toolbar
from ocimon.ui.widgets.table import draw_table

_VISIBLE_ROWS = 10
_CHART_HEIGHT = 150
_MOST_TAG_KEYS = 200


def sizing(visit: Visit, **more: Hashable) -> Loaded[Result]:
    standbys = "include" if _with_standbys(visit) else None
    return visit.tool("rightsize", exclude=visit.url.listed("except"), standbys=standbys, **more)


def draw_amounts(visit: Visit, everything: Loaded[Result]) -> None:
    """The tiles are there before their figures, so that the page does not jump."""
    tiles = st.container()
    advice = None
    if not _is_typo(everything, *visit.url.listed("except")):
        advice = visit.ready(everything, _("Reading 35 days of peaks"))
    currency = advice.totals.get("currency", "") if advice else ""
    tiles.html(f'<dl class="amounts">{"".join(_tile(amount, currency) for amount in amounts(advice))}</dl>')
    if advice:
        with st.container(horizontal=True, vertical_alignment="center"):
            _draw_export(visit, advice)
            plain.caption(*filter(None, [unpriced(advice)]))


def draw_teams(visit: Visit, everything: Loaded[Result]) -> None:
    fleet, total_by = visit.snapshot.fleet if visit.snapshot else None, visit.url["total_by"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader(_("Spend by team"), anchor=False)
        if fleet is None:
            return
        shown = total_by or default_total(fleet)
        keys = sorted({shown, *dict(tag_keys(fleet).most_common(_MOST_TAG_KEYS))}, key=fold)
        titles = {key: key for key in keys} | {BY_COMPARTMENT: _("None: by compartment")}
        control = bound(visit, "total_by", shown=shown)
        draw_select(_("Total by tag"), titles, shown, accept_new_options=True, width=230, **control)
    loaded = _by_team(visit)
    if _is_typo(loaded, total_by) and not everything.error:
        plain.alert("error", str(loaded.error))
    elif teams := _ready(visit, loaded, everything, _("Adding up each team")):
        visit.shown.append(teams)
        if not teams.rows:
            draw_sentence(teams.summary, [teams])
            return
        draw_table(visit, teams, "teams-table", _VISIBLE_ROWS)
        with toolbar():
            draw_exports(visit, teams.model_copy(update={"query": ""}), "teams")


def draw_advice(visit: Visit, everything: Loaded[Result]) -> None:
    heading = st.container(horizontal=True, vertical_alignment="center")
    heading.subheader(pgettext("heading", "Advice"), anchor=False)
    verdicts = {"shrink": _("Shrink"), "idle": _("Idle"), "undersized": _("Undersized")}
    verdict = visit.url.choice("show", verdicts)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        draw_select(_("Show"), {"": _("All advice"), **verdicts}, verdict or "", **bound(visit, "show"))
        example = _("Tags, such as env=dev")
        st.text_input(_("Leave out"), visit.url["except"], placeholder=example, **bound(visit, "except"))
        switch = bound(visit, "standbys", lambda is_on: {"standbys": "1" if is_on else None})
        st.toggle(_("Include standbys"), _with_standbys(visit), **switch)
    if _is_typo(everything, *visit.url.listed("except")):
        plain.alert("error", str(everything.error))
        return
    loaded = sizing(visit, verdict=verdict) if verdict else everything
    if not (advice := _ready(visit, loaded, everything, _("Sizing each instance"))):
        return
    visit.shown.append(advice)
    draw_headline(advice)
    if len(advice.rows) > 1:
        opened, icon = [{"decide": SEVERAL}], ":material/checklist:"
        heading.button(_("Decide on several"), "several", on_click=go, args=opened, icon=icon, size="small")
    # The links follow the store at once, while the tool may take seconds to.
    action = partial(decision_link, visit, {one.key: one for one in _decisions(visit) or ()})
    if advice.rows:
        draw_table(visit, _without(advice, "decided"), "sizing-table", _VISIBLE_ROWS, action=action)
    with st.container(gap="xxsmall"):
        _draw_charts(visit, advice)
        draw_footnotes(visit, advice, "sizing")
    draw_toolbar(visit, advice, "sizing")
    if visit.url["decide"]:
        draw_dialog(visit, advice_labels(advice.rows))


def draw_decisions(visit: Visit, everything: Loaded[Result]) -> None:
    """Under a filter these are the decisions on what it lets through."""
    subjects = visit.read(subjects_in_scope, visit.url.listed("except"))
    if (decisions := _decisions(visit)) is None:
        st.caption(_("The decisions could not be read."))
    elif not (subjects.error or (subjects.pending and subjects.value is None)):
        decisions, advice, over = within(decisions, subjects.value), everything.value, {}
        if advice and visit.snapshot and not everything.pending:
            over = lapsed(decisions, advice, visit.snapshot.fleet)
        draw_decided(visit, decisions, over)
        if not decisions:
            st.caption(_("Nothing here has been accepted or rejected yet."))


def draw_failover(visit: Visit, everything: Loaded[Result]) -> None:
    """It waits for the first sizing, which reads the same month. Side by side, each would fetch it."""
    is_early = everything.pending and everything.value is None
    loaded: Loaded[Result] = Loaded() if is_early else visit.tool("failover")
    if result := visit.ready(loaded, _("Testing each group at its peak"), 200):
        visit.shown.append(result)
        draw_headline(result)
        # Each row's working has its peak, and the page has no room to say it twice.
        draw_evidence(
            visit, _without(result, "peak_used", "peak_time"), "failover", visible_rows=_VISIBLE_ROWS
        )
        draw_toolbar(visit, result, "failover")


def _by_team(visit: Visit) -> Loaded[Result]:
    return (
        sizing(visit, **grouping(visit.snapshot.fleet, visit.url["total_by"])) if visit.snapshot else Loaded()
    )


def _without(result: Result, *keys: str) -> Result:
    return result.model_copy(update={"columns": [one for one in result.columns if one.key not in keys]})


def _draw_charts(visit: Visit, advice: Result) -> None:
    """The charts are of the first row alone, so they are folded away beside many."""
    if not advice.charts:
        return
    is_few, label = (
        len(advice.rows) <= FEW,
        plain.literal(_("Charts of {name}", name=advice.rows[0]["label"])),
    )
    place = st.expander(label, is_few, type="compact", key=f"sizing-charts-{is_few}", on_change="rerun")
    with place:
        for number, chart in enumerate(advice.charts if place.open else []):
            draw_chart(chart, visit.zone, f"sizing-chart-{number}", height=_CHART_HEIGHT)


def _with_standbys(visit: Visit) -> bool:
    return visit.url.choice("standbys", ("0", "1")) == "1"


def _decisions(visit: Visit) -> Sequence[Decision] | None:
    try:
        return visit.services.store.decisions.all()
    except OcimonError:  # The frame says what is wrong with the database.
        return None


def _is_typo(loaded: Loaded[Result], *typed: str) -> bool:
    """A typo in one of the page's boxes spoils only its part. One in the sidebar spoils the page."""
    return isinstance(loaded.error, UnknownName) and fold(loaded.error.text) in map(fold, typed)


def _ready(visit: Visit, loaded: Loaded[Result], everything: Loaded[Result], task: str) -> Result | None:
    """What stops all sizing is said once, and not again by each part."""
    if everything.error:
        return None if everything.value is None else loaded.value
    return visit.ready(loaded, task, 200)


def _tile(amount: Amount, currency: str) -> str:
    lines = ["<b>–</b>"]
    if amount.monthly is not None:
        monthly = f"<span>{escape(currency)} <b>{amount.monthly:,.0f}</b></span>"
        yearly = f"{currency} {amount.yearly:,.0f}"
        lines = [
            escape(pgettext("amount", "{money} a month", money="\0")).replace("\0", monthly),
            escape(pgettext("amount", "{money} a year", money=yearly)),
            escape(count_instances(amount.instances)),
        ]
    return f"<div><dt>{escape(amount.title)}</dt>{''.join(f'<dd>{line}</dd>' for line in lines)}</div>"


def _draw_export(visit: Visit, advice: Result) -> None:
    """The workbook is built when it is asked for, on another thread, with the decisions of that moment."""
    url, snapshot, standbys = visit.url, visit.snapshot, _with_standbys(visit)
    view = View(visit.zone, visit.language, url.scope, decisions=visit.services.store.decisions.all)

    @using_language(visit.language)
    def build() -> bytes:
        assert snapshot
        excluded = url.listed("except")
        return workbook(
            gather(snapshot, view, total_by=url["total_by"], excluded=excluded, standbys=standbys)
        )

    st.download_button(
        _("Export the review (Excel)"),
        build,
        workbook_name(advice),
        MEDIA_TYPE,
        "workbook",
        on_click="ignore",
        icon=":material/download:",
        disabled=_is_typo(_by_team(visit), url["total_by"]),
    )
