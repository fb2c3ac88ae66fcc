"""These are the arguments of `get_metrics`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import AnyMetricType
from ocimon.catalog.metric import METRICS
from ocimon.core.i18n import _, one_of
from ocimon.metrics.statistics import Statistic
from ocimon.tools.kit.amounts import Amount, Part
from ocimon.tools.kit.arguments import METRIC_UNITS, Period, Threshold
from ocimon.tools.kit.conditions import Filter, MetricCondition
from ocimon.tools.kit.grouping import Grouping
from ocimon.tools.kit.kinds import KindScope


class MetricQuery(Grouping, Period, KindScope):
    metric_type: AnyMetricType = Field(description=METRIC_UNITS)
    amount: Literal["percent", Part] | None = Field(
        None, description="used, free: OCPUs or GB, with totals. With mean, also OCPU-hours."
    )
    filter: Filter | None = Field(None, description="gt: over. ge: at least. le: at most. lt: under.")
    threshold: Threshold | None = Field(None, description="In the metric's or amount's unit.")
    upper: Threshold | None = Field(None, description="For between, inclusive.")
    statistic: Statistic = Field(
        "latest", description="Default: latest. Others are over the window (default: the page's, or 1h)."
    )
    order: Literal["desc", "asc"] | None = Field(None, description="Default: worst first.")
    limit: int | None = Field(None, ge=1, description="1 for 'the busiest'. Default: all.")

    @model_validator(mode="after")
    def _is_whole_comparison(self) -> Self:
        if (self.filter is None) != (self.threshold is None):
            raise ValueError(_("filter and threshold go together"))
        if (self.filter == "between") != (self.upper is not None):
            raise ValueError(_("filter 'between' and upper go together"))
        if self.upper is not None and self.threshold is not None and self.upper < self.threshold:
            raise ValueError(_("upper must not be below threshold"))
        return self

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        sized = [key for key, metric in METRICS.items() if metric.percent_of]
        is_of_instances = self.kind == INSTANCE and self.metric_type in METRICS
        if self.amount in ("used", "free") and is_of_instances and self.metric_type not in sized:
            metrics = one_of(sized)
            raise ValueError(
                _("amount '{amount}' needs metric_type {metrics}", amount=self.amount, metrics=metrics)
            )
        return self

    @property
    def only_for_instances(self) -> list[str]:
        return super().only_for_instances + (
            [f"amount {self.amount}"] if self.amount in ("used", "free") else []
        )

    @property
    def in_amount(self) -> Amount | None:
        size = self.metric.percent_of
        return Amount(size, self.amount) if size and self.amount in ("used", "free") else None

    @property
    def needs_sizes(self) -> bool:
        return self.in_amount is not None

    @property
    def measure(self) -> Metric | Amount:
        """The values have this title and unit."""
        return self.in_amount or self.metric

    @property
    def usage_statistic(self) -> Statistic:
        """This is what is read. Both "free at the peak" and "the least free" mean at the peak of use."""
        return "max" if (self.amount, self.statistic) == ("free", "min") else self.statistic

    @property
    def stated_statistic(self) -> str:
        is_left_over = self.amount == "free" and self.usage_statistic in ("max", "p95")
        return f"at_{self.usage_statistic}" if is_left_over else self.statistic

    @property
    def ascending(self) -> bool:
        """The worst come first, unless an order is given."""
        return self.order == "asc" if self.order else self.metric.bad == "low" or self.amount == "free"

    @property
    def condition(self) -> MetricCondition | None:
        if self.filter is None or self.threshold is None:
            return None
        return MetricCondition(self.metric, self.filter, self.threshold, self.upper, self.in_amount)

    @property
    def picks_some(self) -> bool:
        """Such a query asks which ones, and not for their total."""
        return bool(self.limit or self.condition)

    @property
    def group_statistic(self) -> str:
        """A group's value is this statistic of its members' values."""
        if self.in_amount:
            return "sum"
        return self.statistic if self.statistic in ("max", "min") else "mean"
