"""This module says how closely two series move together: two metrics, or one metric of two instances."""

from dataclasses import dataclass

import pandas as pd

from ocimon.analysis.series import LEAST_PAIRS, Correlation, correlation
from ocimon.catalog.entries import Metric
from ocimon.catalog.nouns import _, pgettext
from ocimon.core.errors import InputError
from ocimon.core.i18n import N_, all_of, listed, sentences
from ocimon.core.times import DAY, MINUTE
from ocimon.metrics.history import history
from ocimon.metrics.snapshot import Provenance
from ocimon.tools.get_history.facts import as_headline
from ocimon.tools.get_history.query import HistoryQuery
from ocimon.tools.get_history.subjects import Subject, subjects_of
from ocimon.tools.kit.charts import MOST_LINES, capitalized, chart_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances, format_duration
from ocimon.tools.kit.readings import silent_fact
from ocimon.tools.kit.reasons import explain_missing, first_reasons, hypervisor_notes, without_data
from ocimon.tools.kit.result import Column, Fact, Figure, NoData, Result
from ocimon.tools.kit.scoping import nothing_read

_CLOSE = 0.7
_LOOSE = 0.4
_VERDICTS = (
    (_CLOSE, N_("{subject} rose and fell closely together over {period} (correlation {r:z.2f}).")),
    (_LOOSE, N_("{subject} rose and fell loosely together over {period} (correlation {r:z.2f}).")),
    (-_LOOSE, N_("{subject} showed no clear relation over {period} (correlation {r:z.2f}).")),
    (-_CLOSE, N_("{subject} tended to move in opposite directions over {period} (correlation {r:z.2f}).")),
    (-1.0, N_("{subject} clearly moved in opposite directions over {period} (correlation {r:z.2f}).")),
)
"""The first whose level the correlation reaches is given."""


@dataclass(frozen=True)
class _Pair:
    subject: Subject
    named: str
    """This says what was compared, with the names."""
    unnamed: str
    found: Correlation

    def verdict(self, compared: str, period: str) -> str:
        words, r = {"subject": compared, "period": period}, self.found.r
        if r is not None:
            return _(next(text for level, text in _VERDICTS if round(r, 2) >= level), r=r, **words)
        if self.found.pairs >= LEAST_PAIRS:
            return _("{subject} cannot be compared over {period}, as one of them barely moved.", **words)
        few = N_("{subject} cannot be compared over {period}: that takes {least} shared points, not {count}.")
        return _(few, least=LEAST_PAIRS, count=self.found.pairs, **words)

    def fact(self, period: str) -> Fact:
        title, r = _("correlation over {period}", period=period), self.found.r
        figures = {} if r is None else {"r": Figure(title=title, value=r)}
        return self.subject.fact(self.verdict(self.unnamed, period), figures=figures)


def correlation_of(query: HistoryQuery, other: Metric, context: Context) -> Result:
    metric, window = query.metric, context.window_or_page(query, DAY)
    selection = context.select(query, window).having(metric).having(other)
    if other is metric and len(selection.expected) != 2:
        raise InputError(
            _("To correlate {metric} with itself takes exactly two instances.", metric=metric.title),
            _("Name two instances, or give another metric as correlate_with."),
        )
    instances = selection.expected if other is metric else selection.instances
    pasts = [
        history(context.snapshot, one, window, instances, exact=True, peaks="of_coarse_steps")
        for one in dict.fromkeys([metric, other])
    ]
    read, period = Provenance.combine(pasts), context.period(window)
    ids = [instance.id for instance in instances]
    no_data: list[NoData] = []
    silent: list[Fact] = []
    for past in pasts:
        reported = set(past.mean.columns[past.mean.notna().any()]) - past.unread
        missing = selection.other_than(reported | {one.id for one in no_data})
        reasons = explain_missing(context, past.metric, missing, past, window)
        no_data += reasons
        silent += [silent_fact(past.metric.title, one) for one in reasons[: QUOTED - len(silent)]]
        ids = [ocid for ocid in ids if ocid in reported]
    if not ids and read.gaps:
        raise nothing_read(read.gaps)

    # A level that stands until its next report is one point, however many steps it spans.
    stride = max(1, max(metric.interval_minutes, other.interval_minutes) * MINUTE // pasts[0].step)
    first, second = pasts[0].mean.iloc[::stride], pasts[-1].mean.iloc[::stride]
    if other is metric:
        pairs = [_of_two(context, metric, first[ids])] if len(ids) == 2 else []
    else:
        subjects = subjects_of(context, selection, ids, bool(query.pool))
        pairs = [_of_metrics(subject, metric, other, first, second) for subject in subjects]
    both, facts = all_of(past.metric.title for past in pasts), [pair.fact(period) for pair in pairs]
    if len(pairs) == 1:
        headline = as_headline(facts.pop(), no_data, keep_about=other is metric)
    elif pairs:
        words = {"metrics": capitalized(both), "instances": count_instances(len(ids)), "period": period}
        headline = as_headline(
            Fact(text=_("{metrics} were compared for {instances} over {period}.", **words)), no_data
        )
    else:
        headline = Fact(
            text=_(
                "There are no two series of {metrics} to compare over {period}.", metrics=both, period=period
            )
        )
    if pairs:
        told = (pair.verdict(pair.named, period) for pair in pairs)
        summary = sentences(*told, *hypervisor_notes(context, read, ids), without_data(no_data))
    else:
        summary = sentences(headline.text, first_reasons(no_data))
    lines = list(pasts[0].mean[ids].mean().nlargest(MOST_LINES).index)
    note = N_("The correlation is of means per {step}. It does not show that one causes the other.")
    return context.result(
        summary,
        headline=headline,
        facts=[*facts, *silent],
        selection=selection,
        read=read,
        until=window.end,
        read_as=listed([_("correlation of {metrics}", metrics=both), period]),
        rows=[
            {
                "label": pair.subject.label,
                **pair.subject.row(context, correlation=pair.found.r, points=pair.found.pairs),
            }
            for pair in pairs
        ],
        no_data=no_data,
        notes=[_(note, step=format_duration(pasts[0].step))] if pairs else [],
        columns=[
            context.column("instance"),
            Column(key="correlation", title=_("Correlation"), kind="number", decimals=2),
            Column(key="points", title=pgettext("column", "Points"), kind="number", decimals=0),
        ],
        charts=[chart_of(context, past, lines, band=len(ids) > MOST_LINES) for past in pasts if lines],
    )


def _of_two(context: Context, metric: Metric, frame: pd.DataFrame) -> _Pair:
    ids, title = list(frame.columns), capitalized(metric.title)
    labels = all_of(context.fleet.labels[ocid] for ocid in ids)
    found = correlation(frame[ids[0]], frame[ids[1]], metric, metric)
    named = _("{metric} of {label}", metric=title, label=labels)
    return _Pair(Subject(labels, ids, labels), named, _("{metric} of the two", metric=title), found)


def _of_metrics(
    subject: Subject, metric: Metric, other: Metric, first: pd.DataFrame, second: pd.DataFrame
) -> _Pair:
    """At each time, both means are of the same instances."""
    first, second = first[subject.ids], second[subject.ids]
    shared = first.notna() & second.notna()
    found = correlation(first[shared].mean(axis=1), second[shared].mean(axis=1), metric, other)
    both = capitalized(all_of([metric.title, other.title]))
    if subject.scope is None:
        return _Pair(subject, subject.named(both), both, found)
    named = _("{metrics} (averaged across {instances})", metrics=both, instances=subject.label)
    return _Pair(subject, named, named, found)
