"""This module charts the leading instances of `get_metrics`."""

from collections.abc import Sequence
from dataclasses import replace

from ocimon.core.i18n import N_, _
from ocimon.core.times import HOUR, MINUTE, Window, floor
from ocimon.metrics.history import history
from ocimon.tools.get_metrics.wording import MetricWording
from ocimon.tools.kit.charts import capitalized, chart_of
from ocimon.tools.kit.numbers import QUOTED, format_duration
from ocimon.tools.kit.result import Chart, Level, Row


def leaders_chart(wording: MetricWording, rows: Sequence[Row], leaders: list[str]) -> list[Chart]:
    """The leading instances are drawn so that each value in the sentence can be seen."""
    context, query, window = wording.context, wording.query, wording.measured.window
    if not leaders:
        return []
    exact, amount = query.statistic != "latest", query.in_amount
    if not exact:
        window = Window.ending(floor(min(window.end, context.snapshot.as_of), MINUTE), HOUR)
    instances = context.fleet.of(leaders)
    past = history(
        context.snapshot,
        query.metric,
        window,
        instances,
        exact=exact,
        peaks="always" if exact else "of_coarse_steps",
    )
    if amount:
        sizes = amount.sizes(instances)
        # The peak of use is the trough of what is free, which a chart cannot draw as a peak.
        peak = None if past.peak is None or amount.part == "free" else amount.of(past.peak, sizes)
        past = replace(past, mean=amount.of(past.mean, sizes), peak=peak)
    levels = query.condition.levels if query.condition else []
    on_a_line = query.statistic == "latest" or (query.statistic == "max" and past.peak is not None)
    # A group's sum would lie far above the lines of its members.
    needs_levels = not amount if query.group_by else not on_a_line
    if needs_levels:
        for row in rows[:QUOTED]:
            label = f"{row.get('label') or row['group']}: {wording.value(row['value'])}"
            levels.append(Level(value=row["value"], label=label))
    chart = chart_of(context, past, leaders, levels=levels)
    if amount:
        title = (
            N_("{metric}, mean per {step}") if past.peak is None else N_("{metric}, mean and max per {step}")
        )
        title = _(title, metric=capitalized(amount.title), step=format_duration(past.step))
        chart = chart.model_copy(update={"title": str(title), "unit": amount.unit})
    return [chart]
