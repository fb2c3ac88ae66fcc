"""This module finds when instances were last resized, before which their percentages are of another size."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from ocimon.analysis.usage import median
from ocimon.catalog.change import Change
from ocimon.catalog.fleet import Place, Resource
from ocimon.catalog.metric import CPU, SAMPLES_A_MINUTE
from ocimon.core.i18n import _
from ocimon.core.times import HOUR, MINUTE, Window, floor
from ocimon.tools.kit.context import Context

_RESTARTS_WITHIN = 15 * MINUTE


def with_resizes(
    context: Context, instances: Sequence[Resource], since: datetime
) -> tuple[list[Resource], list[str]]:
    """Each instance's `resized` takes in what Audit recorded. The notes say where that could not be read."""
    snapshot = context.snapshot
    running = {instance.id: instance for instance in instances if instance.running}
    changes = snapshot.changes({Place.of(one) for one in running.values()}, Window(since, snapshot.as_of))
    made = [change for change in changes.found if change.resource_id in running and not change.failed]
    resizes = [change for change in made if change.type == "resize"]
    resizes += _with_restart(context, [change for change in made if change.type == "update"])
    times = {change.resource_id: change.time for change in sorted(resizes, key=lambda change: change.time)}
    notes = []
    if changes.unread:
        notes.append(_("Audit could not be read, so a resize from before ocimon first ran may be unknown."))
    elif changes.cut_before:
        time = context.time(changes.cut_before)
        notes.append(
            _("Audit has too many events to read, so a resize before {time} may be unknown.", time=time)
        )
    return [
        replace(one, resized=max(times[one.id], one.resized or times[one.id])) if one.id in times else one
        for one in instances
    ], notes


def _with_restart(context: Context, updates: Sequence[Change]) -> list[Change]:
    """Audit may call a resize an update, as it does a new tag. But only a resize costs the agent samples."""
    if not updates:
        return []
    snapshot, updated = context.snapshot, context.fleet.of({change.resource_id: 0 for change in updates})
    window = Window(floor(min(change.time for change in updates), HOUR) - 2 * HOUR, snapshot.as_of)
    counts = snapshot.read(CPU, "count", HOUR, window, updated).frame
    values = counts.to_numpy()
    is_short = np.nan_to_num(values) <= np.nan_to_num(median(values), nan=np.inf) - SAMPLES_A_MINUTE
    restarted = []
    for change in updates:
        first, last = counts.index.searchsorted([change.time, change.time + _RESTARTS_WITHIN])
        if is_short[first : last + 1, counts.columns.get_loc(change.resource_id)].any():
            restarted.append(change)
    return restarted
