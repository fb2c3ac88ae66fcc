"""This module defines a comparison with a threshold: its test, its operator and its wording."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ocimon.catalog.entries import Metric
from ocimon.core.i18n import N_, _
from ocimon.tools.kit.amounts import Amount
from ocimon.tools.kit.numbers import decimals_for, format_threshold
from ocimon.tools.kit.result import Level

Side = Literal["gt", "ge", "le", "lt"]
Filter = Literal[Side, "between"]

_FORMS = {
    "gt": ("> {level}", N_("over {level}")),
    "ge": ("≥ {level}", N_("at or over {level}")),
    "le": ("≤ {level}", N_("at or under {level}")),
    "lt": ("< {level}", N_("under {level}")),
    "between": ("{level} – {upper}", N_("between {level} and {upper}")),
}
OPERATORS: dict[Side, str] = {"gt": ">", "ge": ">=", "le": "<=", "lt": "<"}
"""MQL writes each side with this operator."""


@dataclass(frozen=True)
class MetricCondition:
    """A condition compares a metric with a threshold, or with a range that includes both of its ends."""

    metric: Metric
    filter: Filter
    threshold: float
    upper: float | None = None
    amount: Amount | None = None
    """The threshold is then in OCPUs or GB."""

    @property
    def measure(self) -> Metric | Amount:
        return self.amount or self.metric

    def holds(self, value: Any) -> Any:
        """This tests a number, or each one in an array or a frame. NaN never passes."""
        if self.filter == "between":
            return (value >= self.threshold) & (value <= self.upper)
        return getattr(operator, self.filter)(value, self.threshold)

    def distance(self, values: np.ndarray) -> np.ndarray:
        """This is how far each value is from the nearer end of the condition."""
        upper = self.threshold if self.upper is None else self.upper
        return np.asarray(np.minimum(abs(values - self.threshold), abs(values - upper)))

    def decimals(self, values: Sequence[float], least: int = 1) -> int:
        """With this many decimals no value seems to lie on the other side of the condition."""
        passing = [value for value in values if self.holds(value)]
        failing = [value for value in values if not self.holds(value)]
        return max(
            decimals_for(passing, self.measure.unit, self.holds, least),
            decimals_for(failing, self.measure.unit, lambda shown: not self.holds(shown), least),
        )

    @property
    def levels(self) -> list[Level]:
        """A chart draws the condition as these lines."""
        bounds = (bound for bound in (self.threshold, self.upper) if bound is not None)
        return [Level(value=bound, label=format_threshold(bound, self.measure.unit)) for bound in bounds]

    @property
    def words(self) -> str:
        """A sentence quotes the condition as in `over 80%`."""
        return _(_FORMS[self.filter][1], level=self.levels[0].label, upper=self.levels[-1].label)

    @property
    def formula(self) -> str:
        """A label quotes the condition as in `CPU > 80%`."""
        bounds = _FORMS[self.filter][0].format(level=self.levels[0].label, upper=self.levels[-1].label)
        return f"{self.measure.title} {bounds}"
