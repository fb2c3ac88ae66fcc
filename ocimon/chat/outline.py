"""This module arranges an Answer, so that the chat, the terminal and a transcript show it alike."""

from itertools import zip_longest

from ocimon.chat.answer import Answer
from ocimon.core.i18n import _
from ocimon.tools.kit.result import Chart, Result

_MOST_FEATURED_CHARTS = 2
_CLOSE_UP = 24
"""A chart of less than this fraction of another's time shows what that one cannot."""
_ALIKE = 0.9
"""Two charts are of one time if this share of the shorter lies within the longer."""
_WIDER = 3
"""A chart of more than this many times another's time adds to it."""


def unfolded(answer: Answer) -> list[Result]:
    """These results come before the model's words: the featured ones, and any with text to copy."""
    if answer.featured is None:
        return answer.results
    with_snippets = [place for place, result in enumerate(answer.results) if result.snippets]
    places = dict.fromkeys([*answer.featured, *with_snippets])
    return [answer.results[place] for place in places if 0 <= place < len(answer.results)]


def featured_charts(answer: Answer) -> list[Chart]:
    """Each result has its first chart shown before any has its second."""
    ranks = zip_longest(*(telling_charts(answer, result) for result in unfolded(answer)))
    return new_charts([chart for rank in ranks for chart in rank if chart], [])[:_MOST_FEATURED_CHARTS]


def telling_charts(answer: Answer, result: Result) -> list[Chart]:
    """Where the answer states facts about some instances, a chart of only others does not show it."""
    subjects = {fact.id for fact in answer.facts if fact.id and fact in result.facts}

    def tells(chart: Chart) -> bool:
        drawn = {series.id for series in chart.series if series.id}
        return not subjects or not drawn or bool(drawn & subjects)

    return list(filter(tells, result.charts))


def new_charts(charts: list[Chart], drawn: list[Chart]) -> list[Chart]:
    """This leaves out each chart whose lines are those of one that was drawn, or of one before it."""
    new: list[Chart] = []
    for chart in charts:
        if not any(_repeats(chart, other) for other in (*drawn, *new)):
            new.append(chart)
    return new


def _repeats(chart: Chart, other: Chart) -> bool:
    """The other has the same lines over the same time, though perhaps at another step or among more."""
    if _lines(chart) == _lines(other):
        return True
    length, ids = chart.end - chart.start, {series.id for series in chart.series if not series.behind}
    overlap = min(chart.end, other.end) - max(chart.start, other.start)
    other_length = other.end - other.start
    return (
        bool(chart.metric and ids and all(ids))
        and (chart.metric, chart.unit) == (other.metric, other.unit)
        and ids <= {series.id for series in other.series}
        and (chart.band is None or chart.band == other.band)
        and overlap >= _ALIKE * min(length, other_length)
        and length / _WIDER <= other_length <= _CLOSE_UP * length
    )


def _lines(chart: Chart) -> object:
    return chart.title, chart.times, chart.series, chart.band


def model_texts(answer: Answer) -> list[tuple[str, str]]:
    """These are the model's own words, each after a label that says how far to trust them."""
    texts = [
        (_("The model's commentary (a guess, not checked)"), answer.commentary),
        (_("The model's next steps (not checked)"), answer.next_steps),
        (_("The model's general knowledge (not checked, and not about this fleet)"), answer.background),
    ]
    return [(label, text) for label, text in texts if text]


def is_declined(answer: Answer) -> bool:
    """The choices of a declined question are its answer. Any others are questions that could come next."""
    return not answer.results and not answer.background


def query_label(result: Result) -> str:
    return result.read_as or result.tool


def method_of(answer: Answer) -> str:
    """An earlier release stored no method. Without results, its question may have been stopped."""
    if not answer.method and answer.results and answer.answered_by == "built-in":
        return _("Answered by the built-in reader, without a model.")
    return answer.method
