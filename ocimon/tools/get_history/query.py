"""These are the arguments of `get_history`."""

from typing import Self

from pydantic import Field, model_validator

from ocimon.analysis.series import Cycle
from ocimon.catalog.metric import METRICS, Metric, MetricType
from ocimon.core.i18n import _
from ocimon.tools.kit.arguments import Period, Scope


class HistoryQuery(Period, Scope):
    metric_type: MetricType = Field("cpu", description="Default: cpu.")
    profile: Cycle | None = Field(None, description="Mean by hour of day or weekday, to find the busiest.")
    correlate_with: MetricType | None = Field(
        None, description="A second metric; or the same one, for two named instances."
    )

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if self.profile and self.correlate_with:
            raise ValueError(_("profile and correlate_with do not go together"))
        return self

    @property
    def metric(self) -> Metric:
        return METRICS[self.metric_type]

    @property
    def needs_sizes(self) -> bool:
        return False
