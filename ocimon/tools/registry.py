"""This module lists the tools, and is the one way in which any of them is run."""

from collections.abc import Mapping
from typing import Any

from rapidfuzz import process

from ocimon.core.errors import InputError
from ocimon.core.i18n import _, listed, using_language
from ocimon.core.input_limits import excerpt
from ocimon.metrics.layer import MetricsLayer
from ocimon.metrics.snapshot import Snapshot
from ocimon.tools.draft_alarm import DRAFT_ALARM
from ocimon.tools.failover.tool import FAILOVER
from ocimon.tools.forecast_memory import FORECAST_MEMORY
from ocimon.tools.get_history.tool import GET_HISTORY
from ocimon.tools.get_metrics.tool import GET_METRICS
from ocimon.tools.handover.tool import HANDOVER
from ocimon.tools.investigate.tool import FIRST_LINES, INVESTIGATE
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import KindScope, with_kind
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.tool import Tool
from ocimon.tools.list_alarms.tool import LIST_ALARMS
from ocimon.tools.list_instances.tool import LIST_INSTANCES
from ocimon.tools.overview import OVERVIEW
from ocimon.tools.rightsize.tool import RIGHTSIZE
from ocimon.tools.time_above import TIME_ABOVE
from ocimon.tools.timeline.tool import TIMELINE
from ocimon.tools.triage.tool import TRIAGE
from ocimon.tools.view import View
from ocimon.tools.what_changed.tool import WHAT_CHANGED

_CLOSE_ENOUGH = 80
TOOLS = {
    tool.name: tool
    for tool in (
        *(GET_METRICS, GET_HISTORY, LIST_INSTANCES, TRIAGE, FORECAST_MEMORY, RIGHTSIZE, WHAT_CHANGED),
        *(TIME_ABOVE, LIST_ALARMS, DRAFT_ALARM, HANDOVER, TIMELINE, INVESTIGATE, FAILOVER),
    )
}
_PAGE_TOOLS = {tool.name: tool for tool in (OVERVIEW, FIRST_LINES)}
"""These serve pages, and no model or agent is told of them."""


def find_tool(name: str) -> Tool:
    if tool := (TOOLS | _PAGE_TOOLS).get(name.strip().lower().replace("-", "_")):
        return tool
    name = excerpt(name)
    remedy = _("The tools are {names}.", names=listed(TOOLS))
    if closest := process.extractOne(name, list(TOOLS), score_cutoff=_CLOSE_ENOUGH):
        remedy = _("Did you mean {names}?", names=closest[0])
    raise InputError(_('There is no tool "{name}".', name=name), remedy)


def run(
    name: str,
    arguments: Mapping[str, Any],
    layer: MetricsLayer | Snapshot,
    view: View | None = None,
    previous: Result | None = None,
) -> Result:
    """The tool answers from current data or, given a snapshot, as of its time however long ago that was."""
    view = view or View()
    with using_language(view.language):
        tool = find_tool(name)
        validated = tool.validate(arguments)
        if isinstance(layer, Snapshot):
            context = Context(layer.renewed(), view, previous)
        else:
            context = Context(layer.snapshot(), view, previous, asked_at=layer.clock())
        if isinstance(validated, KindScope):
            validated = with_kind(validated, context)
        result = tool.function(validated, context)
    given = validated.model_dump(mode="json", exclude_unset=True)
    return result.model_copy(update={"tool": tool.name, "arguments": given})
