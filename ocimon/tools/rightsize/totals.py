"""This module adds up spend and advice, for a whole scope and for each group of it alike."""

from collections.abc import Mapping, Sequence

from ocimon.analysis.billing import Bill
from ocimon.analysis.prices import MONTHS_A_YEAR
from ocimon.catalog.fleet import Resource
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import Grouping, groups_of
from ocimon.tools.kit.result import Row


def with_verdict(rows: Sequence[Row], verdict: str) -> list[Row]:
    return [row for row in rows if row["verdict"] == verdict]


def totals(billed: Sequence[Resource], rows: Sequence[Row], bills: Mapping[str, Bill], currency: str) -> Row:
    """Every instance counts towards the spend, advised or not. Each row's advice counts once."""
    idle, shrink, undersized = (with_verdict(rows, verdict) for verdict in ("idle", "shrink", "undersized"))
    accepted = [row for row in rows if row["decision"] == "accepted"]
    costs = [round(bills[instance.id].cost, 2) for instance in billed if instance.id in bills]
    cost, by_stopping, by_shrinking = round(sum(costs), 2), _saving(idle), _saving(shrink)
    return {
        "instances": len(billed),
        "unpriced": len(billed) - len(costs),
        "count": len(idle) + len(shrink) + len(undersized),
        "idle": len(idle),
        "shrink": len(shrink),
        "undersized": len(undersized),
        "accepted": len(accepted),
        "currency": currency,
        "monthly_cost": cost if costs or not billed else None,
        "stop_saving": by_stopping,
        "shrink_saving": by_shrinking,
        "monthly_saving": _saving(rows),
        "accepted_saving": _saving(accepted),
        "yearly_cost": _yearly(cost) if costs or not billed else None,
        "yearly_stop_saving": _yearly(by_stopping),
        "yearly_shrink_saving": _yearly(by_shrinking),
        "yearly_saving": _yearly(_saving(rows)),
    }


def by_group(
    context: Context,
    grouping: Grouping,
    billed: Sequence[Resource],
    rows: Sequence[Row],
    bills: Mapping[str, Bill],
    currency: str,
) -> list[Row]:
    """The group that saves most comes first."""
    by_id = {row["id"]: row for row in rows}
    groups = [
        {"group": name} | totals(members, [by_id[m.id] for m in members if m.id in by_id], bills, currency)
        for name, members in groups_of(context, grouping, billed).items()
    ]
    return sorted(groups, key=lambda row: (-row["monthly_saving"], -(row["monthly_cost"] or 0), row["group"]))


def _saving(rows: Sequence[Row]) -> float:
    return float(round(sum(row["monthly_saving"] or 0 for row in rows), 2))


def _yearly(monthly: float) -> float:
    return round(monthly * MONTHS_A_YEAR, 2)
