"""This tool gives the overview its table."""

from ocimon.catalog.metric import LIVE_METRICS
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


def overview(query: PlainScope, context: Context) -> Result:
    """A row for each instance with its live metrics side by side, highest in the first metric first."""
    end = context.window(Period(end=query.end), HOUR).end
    moment, is_past = Window.ending(end, LIVE), end < context.snapshot.as_of
    selection = context.select(query, moment if is_past else None)
    instances = [i for i in selection.instances if not (i.created and i.created > end)]
    asked = [i for i in instances if i.may_report or is_past]
    measured = {key: latest(context.snapshot, metric, asked, end) for key, metric in LIVE_METRICS.items()}
    values = {key: one.values.dropna().to_dict() for key, one in measured.items()}
    read, first = Provenance.combine(measured.values()), next(iter(values.values()))

    notes = dict.fromkeys(read.from_hypervisor, _("plugin off: CPU from the hypervisor"))
    for key, metric in LIVE_METRICS.items():
        missing = [i for i in instances if i.id not in values[key] and i.id not in notes]
        reasons = explain_missing(context, metric, missing, measured[key], moment)
        notes |= {one.id: one.reason for one in reasons}
    rows = [
        context.row(i, note=notes.get(i.id), shape=i.shape, running=i.running or i.id in first)
        | {key: values[key].get(i.id) for key in values}
        for i in sorted(instances, key=lambda instance: -first.get(instance.id, -1))
    ]
    titles = {metric: capitalized(metric.title) for metric in LIVE_METRICS.values()}
    return context.result(
        "",
        selection=selection,
        read=read,
        until=end,
        read_as=_("{metrics} at {time}", metrics=all_of(m.title for m in titles), time=context.time(end)),
        checked=len(set().union(*values.values())),
        rows=rows,
        columns=[
            context.column("instance"),
            *(Column(key=m.key, title=title, kind="number", unit=m.unit) for m, title in titles.items()),
            context.column("compartment"),
            context.column("region"),
            *([Column(key="note", title=_("Note"))] if notes else []),
            context.column("shape"),
        ],
    )


OVERVIEW = Tool(overview)
