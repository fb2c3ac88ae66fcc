"""This tool gives the overview its tables."""

from collections.abc import Collection

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import RESOURCE_KINDS, KindName
from ocimon.core.i18n import _, all_of
from ocimon.core.times import HOUR, Window
from ocimon.metrics.snapshot import Provenance
from ocimon.metrics.statistics import LIVE, latest
from ocimon.tools.kit.arguments import Period, PlainScope
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.result import Column, Result
from ocimon.tools.kit.tool import Tool

_WHOLE_FROM = 10


class OverviewQuery(PlainScope):
    kind: KindName = INSTANCE

    @property
    def kinds(self) -> tuple[str, ...]:
        return (self.kind,)


def overview(query: OverviewQuery, context: Context) -> Result:
    """A row for each resource with its main metrics, the troubled first and then by the first metric."""
    kind = RESOURCE_KINDS[query.kind]
    metrics, is_compute = {metric.key: metric for metric in kind.main_metrics}, kind.key == INSTANCE
    end = context.window(Period(end=query.end), HOUR).end
    moment, is_past = Window.ending(end, LIVE), end < context.snapshot.as_of
    selection = context.select(query, moment if is_past else None)
    instances = [i for i in selection.instances if not (i.created and i.created > end)]
    asked = [i for i in instances if i.may_report or is_past]
    measured = {key: latest(context.snapshot, metric, asked, end) for key, metric in metrics.items()}
    values = {key: one.values.dropna().to_dict() for key, one in measured.items()}
    read, first = Provenance.combine(measured.values()), next(iter(values.values()))

    notes = dict.fromkeys(read.from_hypervisor, _("plugin off: CPU from the hypervisor"))
    for key, metric in metrics.items():
        missing = [i for i in instances if i.id not in values[key] and i.id not in notes]
        if not is_compute:  # A balancer without HTTP traffic has no latency, and is not silent.
            heard = set().union(*values.values()) - measured[key].unread
            missing = [service for service in missing if service.id not in heard]
        reasons = explain_missing(context, metric, missing, measured[key], moment)
        notes |= {one.id: one.reason for one in reasons}

    def troubles(ocid: str) -> int:
        return sum(_is_in_trouble(metrics[key], of_each.get(ocid)) for key, of_each in values.items())

    rows = [
        context.row(i, note=notes.get(i.id), shape=i.shape, running=i.running or i.id in first)
        | {key: values[key].get(i.id) for key in values}
        for i in sorted(instances, key=lambda i: (-troubles(i.id), -first.get(i.id, -1)))
    ]
    return context.result(
        "",
        selection=selection,
        read=read,
        until=end,
        read_as=_(
            "{metrics} at {time}", metrics=all_of(m.title for m in metrics.values()), time=context.time(end)
        ),
        checked=len(set().union(*values.values())),
        rows=rows,
        columns=[
            Column(key="label", title=capitalized(kind.title)),
            *(_column(metric, values[key].values()) for key, metric in metrics.items()),
            context.column("compartment"),
            *([context.column("region")] if is_compute else []),
            *([Column(key="note", title=_("Note"))] if notes else []),
            *([context.column("shape")] if is_compute else []),
        ],
    )


def _is_in_trouble(metric: Metric, value: float | None) -> bool:
    if value is None or metric.trouble_at is None:
        return False
    return value >= metric.trouble_at if metric.bad == "high" else value <= metric.trouble_at


def needs_no_decimal(metric: Metric, values: Collection[float]) -> bool:
    """Counts and milliseconds need none, unless one is small enough for it to matter."""
    return metric.unit not in ("%", "B/s") and all(v >= _WHOLE_FROM or v == round(v) for v in values)


def _column(metric: Metric, values: Collection[float]) -> Column:
    title, decimals = capitalized(metric.title), 0 if needs_no_decimal(metric, values) else 1
    return Column(key=metric.key, title=title, kind="number", unit=metric.unit, decimals=decimals)


OVERVIEW = Tool(overview)
