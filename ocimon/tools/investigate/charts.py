"""This module charts the clues on one time axis, each with last week and its peers behind it."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ocimon.analysis.moves import Move
from ocimon.analysis.usual import WEEK
from ocimon.catalog.fleet import Resource
from ocimon.core.i18n import _
from ocimon.core.times import FIVE_MINUTES
from ocimon.metrics.percentile import percentiles
from ocimon.tools.investigate.clues import Scene
from ocimon.tools.investigate.reading import SeriesReader
from ocimon.tools.kit.charts import capitalized, points
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Band, Chart, Mark, Series

MOST_CHARTS = 6
_MOST_POINTS = 240


def clue_charts(
    context: Context, reader: SeriesReader, scene: Scene, family: Sequence[Resource], marks: Sequence[Mark]
) -> list[Chart]:
    """A metric that several of the `family` moved in is charted once."""
    moves: dict[object, Move] = {}
    ids = [one.id for one in family]
    for move in (clue.move for clue in scene.clues):
        moves.setdefault(move.metric if move.id in ids else (move.metric, move.id), move)
    marks = [Mark(label=_("Began"), start=scene.symptom.began), *marks]
    charted = list(moves.values())[:MOST_CHARTS]
    if scene.shown != scene.window:
        drawn = {*ids, *(move.id for move in charted)}
        read = {move.metric: scene.frames[move.metric].columns for move in charted}
        asked = {metric: context.fleet.of([one for one in read[metric] if one in drawn]) for metric in read}
        scene = replace(scene, window=scene.shown, frames=reader.minutes(asked, scene.shown))
    return [_chart(context, scene, move, ids, marks) for move in charted]


def _chart(context: Context, scene: Scene, move: Move, family: Sequence[str], marks: list[Mark]) -> Chart:
    frame, label = scene.frames[move.metric], context.fleet.labels[move.id]
    frame = frame.iloc[::-1].iloc[:: 1 + len(frame) // _MOST_POINTS].iloc[::-1]
    times = pd.DatetimeIndex(frame.index)
    series = [Series(label=label, id=move.id, values=points(frame[move.id]))]
    past = scene.pasts[move.metric].get(move.id, pd.Series(dtype=float))
    if (last_week := past.reindex((times - WEEK).ceil(FIVE_MINUTES))).notna().any():
        series.append(Series(label=_("Last week"), values=points(last_week), behind=True))
    band, peers = None, [ocid for ocid in family if ocid != move.id and ocid in frame]
    if peers and move.id in family:
        low, middle, high = map(points, percentiles(frame[peers].to_numpy().T, [25, 50, 75]))
        band = Band(label=_("Peers, middle half"), low=low, middle=middle, high=high)
    return Chart(
        title=f"{label} · {capitalized(move.metric.title)}",
        unit=move.metric.unit,
        start=scene.window.start,
        end=scene.window.end,
        times=list(times.to_pydatetime()),
        series=series,
        band=band,
        marks=marks,
    )
