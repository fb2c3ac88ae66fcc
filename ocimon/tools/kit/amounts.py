"""This module turns a percentage of an instance's size into OCPUs or GB."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ocimon.catalog.entries import Size, Unit
from ocimon.catalog.fleet import Resource
from ocimon.core.i18n import N_, _

Part = Literal["used", "free"]

_UNITS: dict[Size, Unit] = {"ocpus": "OCPUs", "memory_gb": "GB"}
_HOURS = {"ocpus": N_("OCPU-hours"), "memory_gb": N_("GB-hours")}
_TITLES = {
    ("ocpus", "used"): N_("used CPU"),
    ("ocpus", "free"): N_("free CPU"),
    ("memory_gb", "used"): N_("used memory"),
    ("memory_gb", "free"): N_("free memory"),
}


@dataclass(frozen=True)
class Amount:
    """An Amount is the used or the free part of one of an instance's sizes. It is worded like a Metric."""

    size: Size
    part: Part

    @property
    def title(self) -> str:
        return _(_TITLES[self.size, self.part])

    @property
    def unit(self) -> Unit:
        return _UNITS[self.size]

    @property
    def hours_unit(self) -> str:
        return _(_HOURS[self.size])

    @property
    def rest(self) -> "Amount":
        return Amount(self.size, "free" if self.part == "used" else "used")

    def sizes(self, instances: Iterable[Resource]) -> np.ndarray:
        """An unknown size is NaN."""
        return np.array([getattr(instance, self.size) or np.nan for instance in instances], float)

    def of(self, percent: Any, size: Any) -> Any:
        """This converts a number, or each one in an array or a frame."""
        share = percent if self.part == "used" else 100 - percent
        # Multiplying leaves noise in the last bits, which would put exactly 8 GB above 8 GB.
        return np.round(np.maximum(share, 0) * size / 100, 9)
