"""These are the arguments of `get_history`."""

from typing import Self

from pydantic import Field, model_validator

from ocimon.analysis.series import Cycle
from ocimon.catalog.kinds import AnyMetricType
from ocimon.core.i18n import _
from ocimon.tools.kit.arguments import Period
from ocimon.tools.kit.kinds import KindScope


class HistoryQuery(Period, KindScope):
    metric_type: AnyMetricType = Field("cpu", description="Default: cpu, or a balancer's requests.")
    profile: Cycle | None = Field(None, description="Mean by hour of day or weekday, to find the busiest.")
    correlate_with: AnyMetricType | None = Field(
        None, description="A second metric; or the same one, for two named instances."
    )

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if self.profile and self.correlate_with:
            raise ValueError(_("profile and correlate_with do not go together"))
        return self

    @property
    def needs_sizes(self) -> bool:
        return False
