"""This module gives each instance of a selection its advice, or the reason why it has none."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ocimon.analysis import sizing
from ocimon.analysis.billing import Bill, is_flexible
from ocimon.analysis.prices import MONTHS_A_YEAR
from ocimon.analysis.sizing import Advice, Demand
from ocimon.analysis.standby import standby_sign
from ocimon.catalog.decision import Decision, advice_key
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, GPU
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences
from ocimon.core.times import Window
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.result import Caveat, NoData, Row
from ocimon.tools.rightsize import working
from ocimon.tools.rightsize.peaks import Demands


@dataclass
class Judged:
    """Each instance is in just one of the first four lists."""

    rows: list[Row] = field(default_factory=list)
    no_data: list[NoData] = field(default_factory=list)
    standbys: list[NoData] = field(default_factory=list)
    rejected: list[NoData] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)


def judge(
    context: Context,
    instances: Iterable[Resource],
    read: Demands,
    bills: Mapping[str, Bill],
    currency: str,
    *,
    standbys: bool,
) -> Judged:
    """The row that saves most comes first."""
    judged, dataless = Judged(), []
    for instance in instances:
        demand = read.demands.get(instance.id)
        if instance.running and not standbys and (sign := standby_sign(instance)):
            judged.standbys.append(context.no_data(instance, _(working.STANDBY[sign])))
        elif not (instance.running and instance.monitoring) or instance.id in read.unread:
            dataless.append(instance)
        elif instance.shape and GPU.applies_to(instance):
            reason = _("its work is on a GPU, which sizing does not weigh")
            judged.no_data.append(context.no_data(instance, reason))
        elif demand is None or demand.hours < sizing.LEAST_HOURS:
            judged.no_data.append(context.no_data(instance, working.too_little_history(instance, demand)))
        elif not (instance.id in read.reported_lately or instance.sized_as != instance.id):
            dataless.append(instance)  # What it did weeks ago says nothing of what it needs now.
        elif row := _row(context, instance, demand, bills.get(instance.id), currency):
            judged.rows.append(row)
        else:
            judged.no_data.append(context.no_data(instance, working.no_new_size(instance)))
    now = context.snapshot.as_of
    judged.no_data += explain_missing(context, CPU, dataless, read, Window(now, now))
    judged.rows.sort(key=lambda row: (-(row["monthly_saving"] or 0), row["verdict"] == "keep", row["label"]))
    _apply_decisions(context, judged)
    return judged


def _row(
    context: Context, instance: Resource, demand: Demand, bill: Bill | None, currency: str
) -> Row | None:
    """Any shape can be idle or undersized, but only a flexible one with a price gets a new size."""
    advice: Advice | None = None
    if bill and instance.ocpus and instance.memory_gb and is_flexible(instance.shape):
        advice = sizing.advise(demand, instance.ocpus, instance.memory_gb, instance.baseline)
    if not (verdict := advice.verdict if advice else sizing.condition(demand)):
        return None
    by_shrinking = bill.saved_at(advice.ocpus, advice.memory_gb) if bill and advice else 0
    saving = bill and round(bill.saved_by_stopping if verdict == "idle" else by_shrinking, 2)
    return context.row(
        instance,
        verdict=verdict,
        advice=_(working.VERDICTS[verdict]),
        shape=instance.shape,
        pool=instance.pool or instance.node_pool,
        ocpus=instance.ocpus,
        new_ocpus=advice and advice.ocpus,
        memory_gb=instance.memory_gb,
        new_memory_gb=advice and advice.memory_gb,
        cpu_peak=demand.cpu_peak,
        memory_peak=demand.memory_peak,
        days=demand.days,
        monthly_cost=bill and round(bill.cost, 2),
        monthly_saving=saving,
        yearly_saving=saving and round(saving * MONTHS_A_YEAR, 2),
        currency=currency,
        working=sentences(*working.reasoning(instance, demand, advice, bill, currency)),
        key=advice_key(instance, verdict),
        decision=None,
        decided="",
    )


def _apply_decisions(context: Context, judged: Judged) -> None:
    """Advice that the team rejected leaves the rows, and so the totals."""
    decisions: Sequence[Decision] = ()
    try:
        decisions = context.view.decisions() if judged.rows else ()
    except OcimonError as error:
        text = _("The team's decisions could not be read, so rejected advice is counted too.")
        judged.caveats.append(Caveat(kind="unseen", text=text, remedy=str(error)))
    by_key, kept = {decision.key: decision for decision in decisions}, []
    for row in judged.rows:
        if decision := by_key.get(row["key"]):
            row |= {"decision": decision.choice, "decided": working.decided(context, decision)}
        if row["decision"] == "rejected":
            instance = context.fleet.instances[row["id"]]
            judged.rejected.append(context.no_data(instance, working.rejected(row)))
        else:
            kept.append(row)
    judged.rows = kept
