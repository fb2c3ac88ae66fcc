"""This module draws any tool's result, in the chat and on the pages."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

import streamlit as st

from ocimon.catalog.realms import is_of_an_instance
from ocimon.chat.answer import Answer
from ocimon.chat.outline import model_texts
from ocimon.core.i18n import _, current_language, set_language, using_language
from ocimon.core.times import MINUTE, STALE_AFTER
from ocimon.server.internals import draw_small_fragment
from ocimon.tools.kit.export import file_name, muted_lines, to_csv, to_markdown
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Column, NoData, Result
from ocimon.ui import plain
from ocimon.ui.state.conversation import explain
from ocimon.ui.state.visit import Visit
from ocimon.ui.widgets.caveats import draw_sentence
from ocimon.ui.widgets.chart_data import colours_for
from ocimon.ui.widgets.charts import Look, draw_chart
from ocimon.ui.widgets.table import Action, draw_table

AGES = "ages"
"""The fragments with this key are redrawn each minute, even in a chat that has not changed."""
_REASONS_AS_TEXT = 5
_MOST_SNIPPET_LINES = 20


def draw_result(
    visit: Visit, result: Result, key: str, *, visible_rows: int = 12, beside: Mapping[str, str] | None = None
) -> None:
    """A page shows the sentence, and then the evidence. `beside` has the colours of its other lines."""
    draw_sentence(result.summary, [result])
    draw_evidence(visit, result, key, visible_rows=visible_rows, beside=beside)
    draw_toolbar(visit, result, key)


def draw_toolbar(visit: Visit, result: Result, key: str) -> None:
    with toolbar():
        draw_exports(visit, result, key)
        draw_explain(visit, as_answer(result.read_as or visit.title, [result]), key)


def as_answer(title: str, results: Sequence[Result]) -> Answer:
    text, language = "\n".join(result.summary for result in results), current_language()
    return Answer(question=title, answer=text, results=[*results], answered_by="built-in", language=language)


def draw_evidence(
    visit: Visit,
    result: Result,
    key: str,
    *,
    visible_rows: int,
    chart_height: int = 170,
    action: Action | None = None,
    stored: bool = False,
    beside: Mapping[str, str] | None = None,
) -> None:
    """A stored result is an answer's. It is read long afterwards, so its times stay exact."""
    result = with_rules_apart(result)
    if result.rows and result.columns:
        draw_table(visit, result, f"{key}-table", visible_rows, stored=stored, action=action)
    colours, look = colours_for(result.charts, beside), Look(chart_height, in_answer=stored)
    for number, chart in enumerate(result.charts):
        draw_chart(chart, visit.zone, f"{key}-chart-{number}", look, colours=colours)
    if muted := muted_lines(result):
        label = _("Muted: {count:,}", count=len(muted))
        st.expander(label, len(muted) <= _REASONS_AS_TEXT, type="compact").text("\n".join(muted))
    draw_snippets(result)
    draw_footnotes(visit, result, key, stored=stored)


def with_rules_apart(result: Result) -> Result:
    """A column of rules is method, and says the same on many rows."""
    columns = [column for column in result.columns if column.key != "rule"]
    if columns == result.columns:
        return result
    rules = dict.fromkeys(row["rule"] for row in result.rows if row.get("rule"))
    return result.model_copy(update={"columns": columns, "rules": [*result.rules, *rules]})


def draw_snippets(result: Result) -> None:
    for snippet in result.snippets:
        with st.container(gap="xxsmall"):
            plain.caption(snippet.title)
            text, long = snippet.text, snippet.text.count("\n") > _MOST_SNIPPET_LINES
            st.code(
                text, None if long else snippet.language, wrap_lines=True, height=400 if long else "content"
            )


def draw_footnotes(visit: Visit, result: Result, key: str, *, stored: bool = False) -> None:
    """The method is folded away. A page's controls say what was queried, but an answer must say it itself."""
    with st.container(gap="xxsmall"):
        plain.caption(*(note for note in result.notes if note not in result.rules))
        if stored:
            draw_reading(visit, result)
        label = _("No data for {count:,}", count=len(result.no_data))
        _draw_reasons(visit, result, result.no_data, label, f"{key}-no-data")
        label = _("Left out: {count:,}", count=len(result.left_out))
        _draw_reasons(visit, result, result.left_out, label, f"{key}-left-out")
        if result.rules or not stored:
            with draw_method(result.rules):
                if not stored:
                    draw_reading(visit, result)


def draw_method(rules: Sequence[str]) -> AbstractContextManager[object]:
    """This folds the rules away, and returns their place."""
    place = st.expander(_("How this is worked out"), type="compact").container(gap="xxsmall")
    with place:
        plain.caption(*rules)
    return place


def draw_reading(visit: Visit, result: Result) -> None:
    """This line says what was queried, and how old the data is."""
    read_as = result.read_as and _("Read as: {read_as}", read_as=result.read_as)

    def draw() -> None:
        set_language(visit.language)
        plain.caption(" · ".join(filter(None, [read_as, _age(visit, result)])))

    draw_small_fragment(draw, AGES)


def _age(visit: Visit, result: Result) -> str:
    time, age = visit.time(result.as_of), visit.services.layer.clock() - result.as_of
    if age < -MINUTE:
        return _("Data as of {time} (not current: the server's clock was ahead)", time=time)
    if age < 2 * MINUTE:
        return _("Data as of {time}", time=time)
    if age > STALE_AFTER:
        return _("Data as of {time}, {age} ago (not current)", time=time, age=format_duration(age))
    return _("Data as of {time}, {age} ago", time=time, age=format_duration(age))


def _draw_reasons(visit: Visit, result: Result, entries: Sequence[NoData], label: str, key: str) -> None:
    if not entries:
        return
    few = len(entries) <= _REASONS_AS_TEXT
    reasons = st.expander(label, type="compact", key=key, on_change="ignore" if few else "rerun")
    if few:
        reasons.text("\n".join(f"{entry.label}: {entry.reason}" for entry in entries))
    elif reasons.open:
        rows = [entry.model_dump() for entry in entries]
        title = _("Instance") if all(is_of_an_instance(row["id"]) for row in rows) else _("Name")
        columns = [Column(key="label", title=title), Column(key="reason", title=_("Reason"))]
        with reasons:
            draw_table(
                visit, result.model_copy(update={"rows": rows, "columns": columns}), f"{key}-reasons", 6
            )


def toolbar() -> AbstractContextManager[object]:
    return st.container(horizontal=True, vertical_alignment="center", gap="xxsmall")


def draw_exports(visit: Visit, result: Result, key: str) -> None:
    """Neither export is built until it is asked for."""
    if (result.rows or result.muted) and result.columns:
        name = file_name(result, f"ocimon-{result.tool}", "csv")
        # Streamlit builds a download on another thread.
        csv = using_language(visit.language)(lambda: to_csv(result, visit.zone))
        icon = ":material/download:"
        st.download_button(
            "CSV", csv, name, "text/csv", f"{key}-csv", on_click="ignore", icon=icon, size="small"
        )
        markdown = st.popover("Markdown", size="small", key=f"{key}-markdown", on_change="rerun")
        if markdown.open:
            markdown.code(to_markdown(result, visit.zone), None, height=240, width=520)
    if result.query:
        with st.popover("MQL", size="small", key=f"{key}-mql"):
            st.code(result.query, None, wrap_lines=True, width=420)


def draw_explain(visit: Visit, answer: Answer, key: str) -> None:
    if visit.services.assistant.has_model and answer.results and not model_texts(answer):
        st.button(_("Explain"), f"{key}-explain", on_click=explain, args=[visit, answer], size="small")
