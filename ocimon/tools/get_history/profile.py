"""This module gives the mean of a metric by hour of the day or by weekday, in the asker's time zone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import pandas as pd

from ocimon.analysis.changes import moved
from ocimon.analysis.series import Cycle, profile, slots_of, starts_of
from ocimon.catalog.entries import Metric
from ocimon.core.i18n import N_, _, listed, pgettext, sentences
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.metrics.grid import readable
from ocimon.tools.get_history.facts import as_headline, no_history
from ocimon.tools.get_history.hourly import read_hourly
from ocimon.tools.get_history.query import HistoryQuery
from ocimon.tools.get_history.subjects import Subject, subjects_of
from ocimon.tools.kit.charts import capitalized, points
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_duration, format_value
from ocimon.tools.kit.readings import extreme, value_column, with_silent
from ocimon.tools.kit.reasons import explain_missing, hypervisor_notes, nothing_reported, without_data
from ocimon.tools.kit.result import Chart, Column, Fact, Figure, Mark, Result, Row, Series
from ocimon.tools.kit.scoping import nothing_read

_DEFAULT_WINDOWS = {"hour": 7 * DAY, "weekday": 28 * DAY}
_WEEKDAYS = (
    *(N_("Monday"), N_("Tuesday"), N_("Wednesday"), N_("Thursday"), N_("Friday")),
    *(N_("Saturday"), N_("Sunday")),
)
_SLOTS = {"hour": 24, "weekday": 7}
_READ_AS = {"hour": N_("mean {metric} by hour of the day"), "weekday": N_("mean {metric} by weekday")}
_EXTREMES = {
    "hour": N_("Over {period}, mean {subject} was highest at {high} ({top}) and lowest at {low} ({bottom})."),
    "weekday": N_(
        "Over {period}, mean {subject} was highest on {high} ({top}) and lowest on {low} ({bottom})."
    ),
}
_IN_SLOT = {
    "hour": N_("mean {metric} at {slot} over {period}"),
    "weekday": N_("mean {metric} on {slot} over {period}"),
}
_UNCOVERED = {
    "hour": N_("Only {count} of the 24 hours had data."),
    "weekday": N_("Only {count} of the 7 weekdays had data."),
}


def profile_of(query: HistoryQuery, cycle: Cycle, context: Context) -> Result:
    metric, window = query.metric, _window(query, cycle, context)
    selection = context.select(query, window).having(metric)
    hourly = read_hourly(context.snapshot, metric, window, selection.instances)
    if not hourly.ids and hourly.gaps:
        raise nothing_read(hourly.gaps)
    no_data = explain_missing(context, metric, selection.other_than(set(hourly.ids)), hourly, window)
    subjects = subjects_of(context, selection, hourly.ids, bool(query.pool))
    profiles = [_Profile.of(context, metric, cycle, window, one, hourly.of(one)) for one in subjects]

    if profiles:
        told = [one.extremes(one.subject.named(metric.title)) for one in profiles]
        summary = sentences(*told, *hypervisor_notes(context, hourly, hourly.ids), without_data(no_data))
        wholes = [one.whole() for one in profiles]
        together = Subject.of_all(context, hourly.ids)
        headline = (
            wholes.pop()
            if len(wholes) == 1
            else _Profile.of(context, metric, cycle, window, together, hourly.across).whole()
        )
        slots = filter(None, chain.from_iterable(zip_longest(*(one.slot_facts() for one in profiles))))
        headline, facts = (
            as_headline(headline, no_data),
            with_silent(chain(wholes, slots), metric.title, no_data),
        )
    else:
        summary = nothing_reported(context, metric, window, no_data)
        headline, facts = no_history(metric, context.period(window), no_data)
    rows = [row for one in profiles for row in one.rows()]
    one_by_one = all(subject.scope is None for subject in subjects)
    return context.result(
        summary,
        headline=headline,
        facts=facts,
        selection=selection,
        read=hourly,
        until=window.end,
        read_as=listed([_(_READ_AS[cycle], metric=metric.title), context.period(window)]),
        rows=rows,
        no_data=no_data,
        columns=[
            Column(key=cycle, title=pgettext("column", "Hour") if cycle == "hour" else _("Weekday")),
            *([context.column("instance")] if one_by_one else []),
            value_column("value", _("Mean"), metric, rows),
        ],
        charts=[_chart(profiles)] if profiles else [],
    )


def _window(query: HistoryQuery, cycle: Cycle, context: Context) -> Window:
    """The page's range applies only as far as its end, if it is too short to show a pattern."""
    default = _DEFAULT_WINDOWS[cycle]
    window = context.window_or_page(query, default)
    return (
        Window.ending(window.end, default)
        if window is context.view.window and window.length < default
        else window
    )


@dataclass(frozen=True)
class _Profile:
    context: Context
    metric: Metric
    cycle: Cycle
    window: Window
    subject: Subject
    hours: pd.DataFrame
    """Each hour has a `start`, an `end`, a `mean` and its `slot`."""
    means: "pd.Series[float]"
    """Each slot that had data has one, in the order of the clock."""

    @classmethod
    def of(
        cls,
        context: Context,
        metric: Metric,
        cycle: Cycle,
        window: Window,
        subject: Subject,
        series: "pd.Series[float]",
    ) -> "_Profile":
        ends = series.index
        starts, slots = (
            starts_of(ends, readable(window, context.snapshot.as_of).start),
            slots_of(ends, context.view.zone, cycle),
        )
        hours = pd.DataFrame({"start": starts, "end": ends, "mean": series, "slot": slots})
        return cls(context, metric, cycle, window, subject, hours, profile(hours))

    def name(self, slot: int) -> str:
        if self.cycle == "weekday":
            return _(_WEEKDAYS[slot])
        hour, minute = divmod(slot, HOUR // MINUTE)
        span = f"{hour:02}:{minute:02}–{(hour + 1) % 24:02}:{minute:02}"
        return f"{span} {self.window.end.astimezone(self.context.view.zone):%Z}"

    @property
    def busiest(self) -> int:
        return int(self.means.index[int(self.means.argmax())])

    @property
    def quietest(self) -> int:
        return int(self.means.index[int(self.means.argmin())])

    @property
    def is_level(self) -> bool:
        return self._value(self.means.max()) == self._value(self.means.min())

    def extremes(self, measure: str) -> str:
        period, top = self.context.period(self.window), self._value(self.means.max())
        words = {"period": period, "subject": measure, "top": top}
        if self.is_level:
            text = _("Over {period}, {subject} averaged {top}, and no time stands out.", **words)
        else:
            high, low = self.name(self.busiest), self.name(self.quietest)
            text = _(_EXTREMES[self.cycle], high=high, low=low, bottom=self._value(self.means.min()), **words)
            low_end, high_end = (pd.Series([end]) for end in (self.means.min(), self.means.max()))
            if not moved(low_end, high_end, self.metric).any():
                text = sentences(text, _("The difference is small."))
        is_covered = len(self.means) >= _SLOTS[self.cycle]
        return sentences(text, "" if is_covered else _(_UNCOVERED[self.cycle], count=len(self.means)))

    def whole(self) -> Fact:
        figures = {"highest": self._figure(self.busiest), "lowest": self._figure(self.quietest)}
        return self.subject.fact(self.extremes(self.subject.measure(self.metric)), figures=figures)

    def slot_facts(self) -> Iterator[Fact]:
        """The highest come first."""
        for slot in self.means.sort_values(ascending=False, kind="stable").index:
            figure = self._figure(slot)
            end = None if self.is_level else extreme(figure.value, self.means.min(), self.means.max())
            text = _(
                "{subject} was {value}.", subject=capitalized(figure.title), value=self._value(figure.value)
            )
            yield self.subject.fact(text, shows=[end] if end else [], figures={"mean": figure})

    def rows(self) -> list[Row]:
        return [
            self.subject.row(
                self.context, **{self.cycle: str(self.name(slot)), "value": float(self.means[slot])}
            )
            for slot in self.means.index
        ]

    def _value(self, number: float) -> str:
        return format_value(number, self.metric.unit)

    def _figure(self, slot: int) -> Figure:
        words = {
            "metric": self.metric.title,
            "slot": self.name(slot),
            "period": self.context.period(self.window),
        }
        return Figure(title=_(_IN_SLOT[self.cycle], **words), value=self.means[slot], unit=self.metric.unit)


def _chart(profiles: Sequence[_Profile]) -> Chart:
    """The chart is of the hours themselves. A lone series has its highest slot shaded each time."""
    first, marks = profiles[0], []
    hours, metric = first.hours, first.metric
    if len(profiles) == 1 and not first.is_level:
        label = _("Highest: {slot}", slot=first.name(first.busiest))
        runs = hours.assign(run=hours["slot"].diff().ne(0).cumsum())[hours["slot"] == first.busiest]
        marks = [
            Mark(label=label, start=run["start"].min(), end=run["end"].max())
            for _number, run in runs.groupby("run")
        ]
    return Chart(
        title=_("{metric}, mean per {step}", metric=capitalized(metric.title), step=format_duration(HOUR)),
        unit=metric.unit,
        start=first.window.start,
        end=first.window.end,
        times=list(pd.DatetimeIndex(hours.index).to_pydatetime()),
        series=[
            Series(label=one.subject.label, id=one.subject.id, values=points(one.hours["mean"]))
            for one in profiles
        ],
        marks=marks,
    )
