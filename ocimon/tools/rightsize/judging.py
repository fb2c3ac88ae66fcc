"""This module gives each instance of a selection its advice, or the reason why it has none."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ocimon.analysis import sizing
from ocimon.analysis.billing import Bill, bills_of, is_flexible
from ocimon.analysis.prices import MONTHS_A_YEAR, Prices
from ocimon.analysis.sizing import Demand
from ocimon.analysis.standby import standby_sign
from ocimon.catalog.decision import Decision, advice_key
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, GPU
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences
from ocimon.core.times import Window
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.tools.kit.baselines import with_pool_mates
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.groups import groups_with
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.resizes import with_resizes
from ocimon.tools.kit.result import Caveat, NoData, Row
from ocimon.tools.kit.scoping import Selection
from ocimon.tools.rightsize import working
from ocimon.tools.rightsize.advising import Advised, advise_all
from ocimon.tools.rightsize.peaks import read_demands


@dataclass
class Judged:
    """Each instance of the selection is in just one of `rows`, `no_data`, `standbys` and `rejected`."""

    instances: Mapping[str, Resource]
    """These know their VNICs, and when they were resized."""
    demands: Mapping[str, Demand]
    bills: Mapping[str, Bill]
    read: Provenance
    notes: list[str]
    rows: list[Row] = field(default_factory=list)
    no_data: list[NoData] = field(default_factory=list)
    standbys: list[NoData] = field(default_factory=list)
    rejected: list[NoData] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)


def judge(
    context: Context, selection: Selection, window: Window, prices: Prices, *, standbys: bool
) -> Judged:
    """The sizing is done once a minute for a selection, since a review asks for several views of it."""

    def work() -> tuple[Judged, Snapshot]:
        return _sized(context, selection, window, prices, standbys), context.snapshot

    view, ids = context.view, tuple(instance.id for instance in selection.expected)
    key = ("sizing", ids, standbys, prices.model_dump_json(), view.language, view.zone)
    judged, context.snapshot = context.snapshot.once(key, work)
    return _with_decisions(context, judged)


def _sized(context: Context, selection: Selection, window: Window, prices: Prices, standbys: bool) -> Judged:
    """Whole pools and groups are sized, whichever part was asked about. What saves most comes first."""
    context.include_details()
    groups, _notes = groups_with(context, selection.running)
    mates = [one for group in groups for one in group.members if one.running or one.node_pool_id]
    found = with_pool_mates(context, [*selection.running, *mates], window)
    everyone, notes = with_resizes(context, context.fleet.of([one.id for one in found]), window.start)
    past = read_demands(context.snapshot, window, everyone)
    demands = {ocid: demand for ocid, demand in past.demands.items() if demand.hours >= sizing.LEAST_HOURS}
    signs = {one.id: sign for one in everyone if one.running and not standbys and (sign := standby_sign(one))}
    bills = bills_of(context.fleet.instances.values(), prices)
    sizable = demands.keys() & bills.keys()
    flexible = [one for one in everyone if one.id in sizable and is_flexible(one.shape)]
    advised = advise_all(context.snapshot, flexible, demands, groups, signs)

    read, known = Provenance.combine([past, advised]), {instance.id: instance for instance in everyone}
    judged, dataless = Judged(known, demands, bills, read, [*notes, *working.churn_notes(past.churning)]), []
    for instance in (known.get(one.id, one) for one in selection.expected):
        ocid = instance.id
        if ocid in signs:
            judged.standbys.append(context.no_data(instance, _(working.STANDBY[signs[ocid]])))
        elif not (instance.running and instance.monitoring) or ocid in read.unread:
            dataless.append(instance)
        elif instance.shape and GPU.applies_to(instance):
            reason = _("its work is on a GPU, which sizing does not weigh")
            judged.no_data.append(context.no_data(instance, reason))
        elif ocid not in demands:
            reason = working.too_little_history(instance, past.demands.get(ocid))
            judged.no_data.append(context.no_data(instance, reason))
        elif ocid not in past.reported_lately and instance.sized_as == ocid:
            dataless.append(instance)  # Its agent is silent, so it may be doing anything.
        elif ocid in advised.spares and not standbys:
            reason = _("it is idle, but its group would bear a failure less well without it")
            judged.standbys.append(context.no_data(instance, reason))
        elif row := _row(context, instance, demands[ocid], advised, bills.get(ocid), prices.currency):
            judged.rows.append(row)
        else:
            judged.no_data.append(context.no_data(instance, working.no_new_size(instance)))
    now = context.snapshot.as_of
    judged.no_data += explain_missing(context, CPU, dataless, read, Window(now, now))
    judged.rows.sort(key=lambda row: (-(row["monthly_saving"] or 0), row["verdict"] == "keep", row["label"]))
    return judged


def _row(
    context: Context, instance: Resource, demand: Demand, advised: Advised, bill: Bill | None, currency: str
) -> Row | None:
    """Any shape can be idle or undersized, but only a flexible one with a price gets a new size."""
    advice = advised.advice.get(instance.id)
    is_held_back = instance.id in advised.held_back or instance.id in advised.spares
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
        held_back=is_held_back,
        working=sentences(
            *working.reasoning(instance, demand, advice, bill, currency),
            working.for_its_group(verdict) if is_held_back else "",
        ),
        key=advice_key(instance, verdict),
    )


def _with_decisions(context: Context, judged: Judged) -> Judged:
    """Advice that the team rejected leaves the rows, and so the totals."""
    decisions: dict[str, Decision] = {}
    caveats, rows, rejected = [], [], []
    try:
        decisions = {one.key: one for one in context.view.decisions()} if judged.rows else {}
    except OcimonError as error:
        text = _("The team's decisions could not be read, so rejected advice is counted too.")
        caveats.append(Caveat(kind="unseen", text=text, remedy=str(error)))
    for advised in judged.rows:
        decision = decisions.get(advised["key"])
        row: Row = advised | {
            "decision": decision and decision.choice,
            "decided": working.decided(context, decision) if decision else "",
        }
        if row["decision"] == "rejected":
            rejected.append(context.no_data(judged.instances[advised["id"]], working.rejected(row)))
        else:
            rows.append(row)
    return replace(judged, rows=rows, rejected=rejected, caveats=caveats)
