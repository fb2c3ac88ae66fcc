"""This module asks triage what it lists, and spares the requests where it could list nothing new."""

from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import chain

import pandas as pd

from ocimon.analysis import catalogued as rules
from ocimon.analysis.findings import Finding, by_subject
from ocimon.analysis.levels import BRIEF
from ocimon.analysis.moves import current
from ocimon.analysis.usage import CPU_HISTORY
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.core.threads import in_thread
from ocimon.core.times import Window
from ocimon.tools.investigate.reading import SeriesReader, metrics_of
from ocimon.tools.kit.context import Context
from ocimon.tools.triage.attention import surveyed
from ocimon.tools.triage.catalogued import watch
from ocimon.tools.triage.survey import survey_of


def findings_on(
    context: Context, reader: SeriesReader, resources: Sequence[Resource], end: datetime
) -> list[Finding]:
    """Triage sees what no move shows, such as a slow leak or a failed database. The most urgent is first."""
    snapshot = context.snapshot
    born = (one for one in resources if not (one.created and one.created > end))
    then = [one for one in born if one.may_report or end < snapshot.as_of]
    key, findings = ("watch", end, tuple(one.id for one in then if one.kind != INSTANCE)), []
    watching = in_thread(lambda: snapshot.once(key, lambda: watch(snapshot, then, end)), "ocimon-watch")
    if instances := [one for one in then if one.kind == INSTANCE]:
        # Finding a pool's other members takes many requests, and only a new one is judged by them.
        has_new = any(one.created and one.created > end - CPU_HISTORY for one in instances)
        survey = (
            surveyed(context, instances, end) if has_new else survey_of(snapshot, instances, instances, end)
        )
        reader.parts.append(survey)
        findings += survey.findings
    reader.parts.append(watched := watching.result())
    return list(chain(*by_subject([*findings, *watched.findings])))


def far_from_their_best(
    reader: SeriesReader, services: Sequence[Resource], past: Window, besides: Collection[tuple[str, Metric]]
) -> set[str]:
    """A service that is near the best that it has been in the past days cannot be far from its normal."""
    asked = metrics_of(services, lambda metric: metric.watch_normal or metric.watch_collapse)
    far: set[str] = set()
    for metric, frame in reader.minutes(asked, past).items():
        sign = rules.sign(metric)
        best = sign * (sign * frame).rolling(BRIEF, min_periods=1).median().min()
        beyond = sign * (pd.Series(current(frame), frame.columns) - rules.far_from(metric, best))
        far.update(ocid for ocid in beyond.index[beyond >= 0] if (ocid, metric) not in besides)
    return far
