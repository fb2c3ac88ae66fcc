"""This module finds the other levels of a move. One on either side would hide a second step or a recovery."""

from dataclasses import replace

import pandas as pd

from ocimon.analysis.levels import NOISES, Stage, is_far, stages_of
from ocimon.analysis.moves import LEAD_IN, Move
from ocimon.core.times import MINUTE

_MOST_STAGES = 4


def with_its_course(move: Move, series: pd.Series) -> Move:
    """The series has a row for every minute, from before the move to the end of what was asked about."""
    during = series.loc[move.began + move.rise + MINUTE : move.ended]
    stages = _fewer(stages_of(during, move.metric, is_open=not move.ended), move.before)
    if (
        move.rise
        and stages[1:]
        and not stages[1].began
        and (stages[1].level - stages[0].level) * move.size > 0
    ):
        stages = stages[1:]  # The climb merely went on.
    after = min((one.level for one in stages), key=lambda level: abs(level - move.after), default=move.after)
    if len(stages) > 1:
        move = replace(move, after=after, stages=tuple(stages))
    if (step := _step_before(move, series)) and is_far(move.metric, step.after, after, NOISES):
        move = replace(move, before=step.after, after=after, earlier=step)
    return replace(move, afterwards=_afterwards(move, series))


def _fewer(stages: list[Stage], usual: float) -> list[Stage]:
    """The first, the last and the furthest are kept."""
    middle = sorted(range(1, len(stages) - 1), key=lambda at: -abs(stages[at].level - usual))
    return [stage for at, stage in enumerate(stages) if at not in middle[_MOST_STAGES - 2 :]]


def _step_before(move: Move, series: pd.Series) -> Move | None:
    """The last step before a step is a part of it if it went the same way, or came just before."""
    if move.rise:
        return None
    match stages_of(series.loc[: move.began], move.metric, is_open=False):
        case [*_, origin, last] if last.began:
            step = Move(move.id, move.metric, last.began, origin.level, last.level)
            return step if step.size * move.size > 0 or move.began - step.began < LEAD_IN else None
    return None


def _afterwards(move: Move, series: pd.Series) -> tuple[float, ...]:
    """What comes once the series is back where it began is another move."""
    if not move.ended:
        return ()
    stages = stages_of(series.loc[move.ended + MINUTE :], move.metric, is_open=True)
    is_away = [bool(is_far(move.metric, move.before, one.level, NOISES / 2)) for one in stages]
    back = [*is_away, False].index(False)
    return tuple(stage.level for stage in _fewer(stages[: back + 1], move.before)) if back else ()
