"""These are the arguments of `get_metrics`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ocimon.catalog.metric import METRICS, Metric, MetricType
from ocimon.core.i18n import _
from ocimon.metrics.statistics import Statistic
from ocimon.tools.kit.arguments import METRIC_UNITS, Period, Scope, Threshold
from ocimon.tools.kit.conditions import Filter, MetricCondition
from ocimon.tools.kit.grouping import Grouping


class MetricQuery(Grouping, Period, Scope):
    metric_type: MetricType = Field(description=METRIC_UNITS)
    filter: Filter | None = Field(
        None,
        description="gt: over, above. ge: at least. le: at most. lt: under, below. "
        "between: from threshold to upper, both included.",
    )
    threshold: Threshold | None = Field(None, description="The number to compare with, in the metric's unit.")
    upper: Threshold | None = Field(None, description="The upper end, when filter is between.")
    statistic: Statistic = Field(
        "latest",
        description="Default: latest, the current value. The others are over the window, which defaults "
        "to the page's range or 1h; max is the true peak.",
    )
    order: Literal["desc", "asc"] | None = Field(
        None, description="desc: highest first. asc: lowest first. Default: worst first."
    )
    limit: int | None = Field(
        None, ge=1, description="Only this many rows: 1 for 'the busiest'. Default: all."
    )

    @model_validator(mode="after")
    def _is_whole_comparison(self) -> Self:
        if (self.filter is None) != (self.threshold is None):
            raise ValueError(_("filter and threshold go together"))
        if (self.filter == "between") != (self.upper is not None):
            raise ValueError(_("filter 'between' and upper go together"))
        if self.upper is not None and self.threshold is not None and self.upper < self.threshold:
            raise ValueError(_("upper must not be below threshold"))
        return self

    @property
    def metric(self) -> Metric:
        return METRICS[self.metric_type]

    @property
    def ascending(self) -> bool:
        """The worst come first, unless an order is given."""
        return self.order == "asc" if self.order else self.metric.bad == "low"

    @property
    def condition(self) -> MetricCondition | None:
        if self.filter is None or self.threshold is None:
            return None
        return MetricCondition(self.metric, self.filter, self.threshold, self.upper)

    @property
    def group_statistic(self) -> str:
        """A group's value is this statistic of its members' values."""
        return self.statistic if self.statistic in ("max", "min") else "mean"
