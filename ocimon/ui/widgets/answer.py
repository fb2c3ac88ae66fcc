"""This module draws one answer: the facts, what shows them, the model's words, and then the queries."""

import logging

import streamlit as st

from ocimon.chat import outline
from ocimon.chat.answer import Answer
from ocimon.core.i18n import _
from ocimon.storage.records import MissingAnswer
from ocimon.tools.kit.result import Chart, Result
from ocimon.ui import plain
from ocimon.ui.state.conversation import choose
from ocimon.ui.state.visit import Visit
from ocimon.ui.widgets.caveats import draw_caveats, draw_sentence, prominent
from ocimon.ui.widgets.chart_data import colours_for
from ocimon.ui.widgets.charts import Look, draw_chart, draw_stack
from ocimon.ui.widgets.onward import draw_ways_on
from ocimon.ui.widgets.results import (
    draw_evidence,
    draw_explain,
    draw_exports,
    draw_reading,
    draw_snippets,
    toolbar,
    with_rules_apart,
)
from ocimon.ui.widgets.sent import draw_sent
from ocimon.ui.widgets.sharing import draw_link, draw_share
from ocimon.ui.widgets.table import draw_table

log = logging.getLogger(__name__)

_VISIBLE_ROWS = 5
_CHART_HEIGHT = 140
_CLUE_CHARTS = 2


def draw_answer(visit: Visit, answer: Answer, key: str, *, folded: bool, latest: bool, own: bool) -> None:
    """A folded answer draws its tables and charts on request. Only one's own answer can be shared."""
    try:
        if answer.notice:
            plain.alert("warning", answer.notice)
        if isinstance(answer, MissingAnswer):
            again = [visit, answer.question, answer]
            st.button(_("Ask again"), f"{key}-again", on_click=choose, args=again, size="small")
        draw_sentence(answer.answer, answer.results)
        draw_caveats(prominent(answer.results))
        draw_ways_on(visit, answer, key)
        if answer.featured is None:
            _draw_lookup(visit, answer, key, folded=folded, latest=latest, own=own)
        else:
            _draw_analysis(visit, answer, key, folded=folded, latest=latest, own=own)
        draw_link(key)
        if method := outline.method_of(answer):
            plain.caption(method)
        draw_sent(answer, key)
    except Exception:
        # A stored table's cells have no declared type, so damage to one shows only here.
        log.exception("An answer could not be drawn")
        plain.alert(
            "warning", _("The rest of this answer cannot be shown. It may be damaged in the database.")
        )


def _draw_lookup(visit: Visit, answer: Answer, key: str, *, folded: bool, latest: bool, own: bool) -> None:
    """Every result is a part of the answer, so each is drawn whole."""
    _draw_model_texts(answer)
    _draw_choices(visit, answer, key, latest)
    if not answer.results or (folded and not _unfolds(key)):
        return
    for number, result in enumerate(_without_repeated_charts(answer.results, [])):
        _draw_evidence(visit, result, f"{key}-{number}")
        with toolbar():
            draw_exports(visit, result, f"{key}-{number}")
            if number == len(answer.results) - 1:
                _draw_actions(visit, answer, key, own)


def _draw_analysis(visit: Visit, answer: Answer, key: str, *, folded: bool, latest: bool, own: bool) -> None:
    """The featured results show the answer, and every query is folded below it."""
    charts = []
    if outline.unfolded(answer) and (not folded or _unfolds(key)):
        charts = outline.featured_charts(answer)
        _draw_featured(visit, answer, charts, key)
    _draw_model_texts(answer)
    _draw_choices(visit, answer, key, latest)
    if answer.results:
        _draw_queries(visit, answer, charts, key)
        with toolbar():
            _draw_actions(visit, answer, key, own)


def _draw_evidence(visit: Visit, result: Result, key: str) -> None:
    """An investigation has too many charts for a chat, so only its best clues' are drawn unasked."""
    if result.tool == "investigate" and result.charts:
        is_all = len(result.charts) > _CLUE_CHARTS and st.session_state.get(f"{key}-all-charts")
        with st.container(gap="xxsmall"):
            draw_stack(
                result.charts[: None if is_all else _CLUE_CHARTS], visit.zone, f"{key}-chart", in_answer=True
            )
        if len(result.charts) > _CLUE_CHARTS:
            st.toggle(_("All {count:,} charts", count=len(result.charts)), key=f"{key}-all-charts")
        result = result.model_copy(update={"charts": []})
    draw_evidence(visit, result, key, visible_rows=_VISIBLE_ROWS, chart_height=_CHART_HEIGHT, stored=True)


def _unfolds(key: str) -> bool:
    return st.toggle(_("Table and chart"), key=f"{key}-unfold")


def _draw_featured(visit: Visit, answer: Answer, charts: list[Chart], key: str) -> None:
    colours, left, look = colours_for(charts), dict(enumerate(charts)), Look(_CHART_HEIGHT, in_answer=True)
    for number, result in enumerate(outline.unfolded(answer)):
        own_charts = {place: left.pop(place) for place in list(left) if left[place] in result.charts}
        for place, chart in own_charts.items():
            draw_chart(chart, visit.zone, f"{key}-chart-{place}", look, colours=colours)
        is_shown = outline.telling_charts(answer, result) or result.snippets
        as_table = result.rows and result.columns and not is_shown
        if as_table:
            draw_table(
                visit, with_rules_apart(result), f"{key}-featured-{number}-table", _VISIBLE_ROWS, stored=True
            )
        draw_snippets(result)
        if own_charts or as_table or result.snippets:
            draw_reading(visit, result)


def _draw_model_texts(answer: Answer) -> None:
    if texts := outline.model_texts(answer):
        with st.container(border=True, gap="xsmall"):
            for label, text in texts:
                with st.container(gap=None):
                    st.caption(f":material/auto_awesome: {label}")
                    st.text(text)


def _draw_choices(visit: Visit, answer: Answer, key: str, latest: bool) -> None:
    # The container stays when the choices go, so that the charts below it are not drawn anew.
    with st.container(horizontal=True, gap="xxsmall"):
        for number, choice in enumerate(answer.choices if latest or outline.is_declined(answer) else []):
            label, asking = plain.literal(choice.label), [visit, choice.question, answer]
            st.button(label, f"{key}-choice-{number}", on_click=choose, args=asking, size="small", wrap=True)


def _draw_queries(visit: Visit, answer: Answer, drawn: list[Chart], key: str) -> None:
    with st.container(gap="xxsmall"):
        st.caption(_("The queries behind this answer"))
        for number, result in enumerate(_without_repeated_charts(answer.results, drawn)):
            place, label = f"{key}-{number}", plain.literal(outline.query_label(result))
            query = st.expander(label, type="compact", key=f"{place}-query", on_change="rerun")
            if query.open:
                with query, st.container(gap="xsmall"):
                    st.text(result.summary)
                    rest = result.model_copy(update={"snippets": []})
                    _draw_evidence(visit, rest, place)
                    with toolbar():
                        draw_exports(visit, result, place)


def _without_repeated_charts(results: list[Result], drawn: list[Chart]) -> list[Result]:
    trimmed = []
    for result in results:
        charts = outline.new_charts(result.charts, drawn)
        trimmed.append(result.model_copy(update={"charts": charts}))
        drawn = [*drawn, *charts]
    return trimmed


def _draw_actions(visit: Visit, answer: Answer, key: str, own: bool) -> None:
    draw_explain(visit, answer, key)
    if own:
        draw_share(visit, key, lambda: answer)
