"""This module names the four amounts that a review opens with."""

from dataclasses import dataclass

from ocimon.analysis.prices import MONTHS_A_YEAR
from ocimon.core.i18n import _, ngettext
from ocimon.tools.kit.result import Result


@dataclass(frozen=True)
class Amount:
    title: str
    monthly: float | None
    """It is None where it is unknown."""
    instances: int

    @property
    def yearly(self) -> float | None:
        return None if self.monthly is None else round(self.monthly * MONTHS_A_YEAR, 2)


def amounts(advice: Result | None) -> list[Amount]:
    """Spend is unknown if nothing has a price, and a saving if nothing could be judged either."""
    totals = advice.totals if advice else {}
    is_priced = totals.get("instances", 0) > totals.get("unpriced", 0)
    is_judged = (
        advice and is_priced and len(advice.no_data) < max(1, totals["instances"] - len(advice.left_out))
    )
    return [
        Amount(title, totals[money] if is_known else None, totals.get(count, 0))
        for title, money, count, is_known in (
            (_("Estimated spend"), "monthly_cost", "instances", is_priced),
            (_("Stopping would save"), "stop_saving", "idle", is_judged),
            (_("Shrinking would save"), "shrink_saving", "shrink", is_judged),
            (_("Accepted so far"), "accepted_saving", "accepted", is_judged),
        )
    ]


def unpriced(advice: Result) -> str:
    if not (count := advice.totals.get("unpriced")):
        return ""
    return ngettext(
        "{count:,} instance has no price, and adds nothing to these amounts.",
        "{count:,} instances have no price, and add nothing to these amounts.",
        count,
    )
