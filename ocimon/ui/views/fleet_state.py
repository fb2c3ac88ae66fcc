"""This module loads all that the overview and the wall show of triage, once for all who look."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ocimon.analysis.alarms import reads
from ocimon.catalog.fleet import Gap, Resource
from ocimon.catalog.metric import LIVE_METRICS
from ocimon.core.times import RETENTION, Window
from ocimon.tools.kit.alarms import alarm_mark, firing_by
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Mark, Result
from ocimon.tools.triage.tool import TriageQuery, assess
from ocimon.ui.standings import Standing, Tile, standings_of, tiles_of, with_states
from ocimon.ui.state.background import Loaded
from ocimon.ui.state.built import built_once
from ocimon.ui.state.visit import Visit
from ocimon.ui.views.headlines import Headline, headlines_of

AlarmMarks = Mapping[str, Mapping[str, Sequence[Mark]]]
"""These mark the firing alarms, by the key of the metric that they read and then by OCID."""


@dataclass(frozen=True)
class FleetState:
    result: Result
    standings: Mapping[str, Standing]
    headlines: Sequence[Headline]
    unlisted: Sequence[Gap]
    alarms: AlarmMarks
    _tiles: dict[tuple[str, str | None], list[Tile]] = field(default_factory=dict)

    @property
    def rows(self) -> range:
        """The background weighs what it keeps by this."""
        return range(len(self.standings) // 2)

    @property
    def is_all_clear(self) -> bool:
        """Something was judged, and nothing was found, muted, missed or left unread."""
        result = self.result
        return bool(result.checked) and not (result.rows or result.no_data or result.caveats)

    def tiles(self, by: str, opened: str | None = None) -> list[Tile]:
        if (key := (by, opened)) not in self._tiles:
            self._tiles[key] = tiles_of(self.standings, self.unlisted, by, opened)
        return self._tiles[key]


def fleet_state(context: Context, end: str | None = None) -> FleetState:
    result, found = assess(TriageQuery(end=end), context)
    # In an outage all is as of the last good data, and the page says so.
    gaps = [gap for gap in result.gaps if gap != context.snapshot.outage]
    standings = standings_of(result, [*found.judged, *found.services], gaps, context.fleet, found.excuses)
    until, unlisted = result.until or result.as_of, [gap for gap in gaps if gap.subject == "instances"]
    lines, alarms = headlines_of(context, found, until), _alarm_marks(context, found.judged, until)
    return FleetState(result, standings, lines, unlisted, alarms)


def _alarm_marks(context: Context, instances: Sequence[Resource], end: datetime) -> AlarmMarks:
    """Triage has read the alarms, so this asks OCI for nothing."""
    marks: dict[str, dict[str, list[Mark]]] = defaultdict(dict)
    for fired in firing_by(context, instances, end):
        for key, metric in LIVE_METRICS.items():
            if fired.instance and reads(fired.alarm, metric):
                mark = alarm_mark(context, fired, Window.ending(end, RETENTION))
                marks[key].setdefault(fired.instance.id, []).append(mark)
    return dict(marks)


def state_of(visit: Visit) -> Loaded[FleetState]:
    return visit.judge(fleet_state, visit.past_end)


def table_with_states(table: Result, state: FleetState | None) -> Result:
    def build() -> tuple[Result, object]:
        # The sources are kept, so that nothing else can come to have their ids.
        stated = (
            with_states(table, state.standings, state.result) if state else with_states(table, None, None)
        )
        return stated, (table, state)

    return built_once(f"states {id(table)} {id(state)}", build)[0]
