"""This module words and charts a memory trend, for the forecast and for triage."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from ocimon.analysis.forecast import HORIZON, NEARLY_FULL, Trend
from ocimon.analysis.usage import MEMORY_HISTORY
from ocimon.catalog.metric import MEMORY
from ocimon.core.i18n import N_, _, ngettext
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, Window
from ocimon.tools.kit.charts import points, read_chart
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_duration, format_threshold
from ocimon.tools.kit.result import Band, Chart, Figure, Level, Mark

_BAND_POINTS = 24
_SAWTOOTH = N_(
    "Memory repeatedly climbs to an hourly mean of {top:.0f}% and resets. It is now around {level}."
)
_DISTANT = N_("Memory is at {level} and gains {pace}: {target} is over {days} days away.")
_IMMINENT = N_("Memory is at {level} and gains {pace}: {target} at any moment.")
_DUE = N_("Memory is at {level} and gains {pace}: {target} in about {likely} (between {early} and {late}).")


def describe_trend(trend: Trend, limit: float) -> str:
    level, target = f"{trend.now:.1f}%", format_threshold(limit, "%")
    if trend.now >= limit:
        return _("Memory is at {level}: it has reached {target}.", level=level, target=target)
    if trend.pattern == "sawtooth":
        return _(_SAWTOOTH, level=level, top=max(trend.ceiling, trend.now))
    if trend.pattern == "no_trend":
        return _("No trend: memory is around {level}.", level=level)
    if trend.slope >= 1:
        pace = _("{points:.1f} points an hour", points=trend.slope)
    else:
        pace = _("{points:.1f} points a day", points=trend.slope * 24)
    if not (hours := trend.hours_to(limit)):
        return _(_DISTANT, level=level, pace=pace, target=target, days=HORIZON.days)
    early, likely, late = (format_duration(rounded_hours(time)) for time in hours)
    message = _DUE if rounded_hours(hours[1]) else _IMMINENT
    return _(message, level=level, pace=pace, target=target, early=early, likely=likely, late=late)


def climbing(context: Context, since: datetime) -> str:
    return _("Climbing since about {time}.", time=context.time(since))


def describe_resets(context: Context, trend: Trend, tops: "pd.Series[float]") -> str:
    """This dates a sawtooth's resets. Other memory's count only where it was nearly full."""
    is_sawtooth = trend.pattern == "sawtooth"
    if (tops := tops if is_sawtooth else tops[tops >= NEARLY_FULL]).empty:
        return ""
    times = pd.DatetimeIndex(tops.index)
    last = context.time(times[-1])
    if is_sawtooth and len(times) > 1:
        every = format_duration(rounded_hours(float(np.median((times[1:] - times[:-1]) / HOUR))))
        return _("Resets come about every {length}, last within an hour of {time}.", length=every, time=last)
    return ngettext(
        "In {days} days memory climbed to an hourly mean of {top:.0f}% and reset once, "
        "within an hour of {time}.",
        "In {days} days memory climbed to an hourly mean of {top:.0f}% and reset {count:,} times, "
        "last within an hour of {time}.",
        len(times),
        days=MEMORY_HISTORY.days,
        top=tops.max(),
        time=last,
    )


def trend_figures(trend: Trend, limit: float) -> dict[str, Figure]:
    figures = {"value": Figure(title=MEMORY.title, value=trend.now, unit=MEMORY.unit)}
    if trend.pattern == "rising":
        figures["points_a_day"] = Figure(
            title=_("memory gained a day"), value=trend.slope * 24, unit=_("points")
        )
    if trend.now < limit and (hours := trend.hours_to(limit)):
        title = _("time until memory reaches {target}", target=format_threshold(limit, "%"))
        figures["hours_left"] = Figure(title=title, value=hours[1], unit="h")
    return figures


def forecast_chart(
    context: Context, ocid: str, trend: Trend, limit: float, end: datetime, marks: Sequence[Mark] = ()
) -> Chart:
    """The chart shows the history and, where there is a trend, its range from `end` on."""
    length = max(3 * HOUR, 2 * trend.window) if trend.pattern == "rising" else 2 * DAY
    length = max([length, *(1.25 * (end - mark.start) for mark in marks)])
    window, target = Window.ending(end, length), format_threshold(limit, "%")
    chart = read_chart(
        context, MEMORY, window, [ocid], levels=[Level(value=limit, label=target)], marks=marks
    )
    if not (hours := trend.hours_to(limit)) or not hours[1]:
        return chart
    ahead = np.linspace(0, min(hours[2], 1.5 * hours[1]), _BAND_POINTS + 1)[1:]
    future: list[datetime] = [end + float(time) * HOUR for time in ahead]
    before: list[float | None] = [None] * len(chart.times)
    after: list[float | None] = [None] * len(future)
    low, middle, high = (
        before + points(np.minimum(100, trend.level + swing + slope * ahead))
        for slope, swing in ((trend.slowest, 0), (trend.slope, 0), (trend.fastest, trend.swing))
    )
    line = chart.series[0]
    line = line.model_copy(update={"values": line.values + after, "peaks": line.peaks and line.peaks + after})
    band = Band(label=_("Forecast and its range"), low=low, middle=middle, high=high)
    marks = [*marks, Mark(label=_("Reaches {target}", target=target), start=end + hours[1] * HOUR)]
    times = chart.times + future
    return chart.model_copy(
        update={"end": times[-1], "times": times, "series": [line], "band": band, "marks": marks}
    )


def rounded_hours(hours: float) -> timedelta:
    """The further off a forecast is, the more coarsely it is rounded."""
    unit = FIVE_MINUTES if hours < 3 else HOUR if hours < 96 else DAY
    return round(hours * HOUR / unit) * unit
