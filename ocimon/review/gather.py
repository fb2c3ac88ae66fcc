"""This module runs every tool of a review on one snapshot and one reading of the decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ocimon.catalog.decision import Decision
from ocimon.catalog.fleet import Fleet
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import sentences
from ocimon.metrics.snapshot import Snapshot
from ocimon.review.decided import subjects_of, within
from ocimon.review.teams import grouping
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import run
from ocimon.tools.view import View


@dataclass(frozen=True)
class Review:
    view: View
    fleet: Fleet
    scope: str
    """This is the scope in words. It is empty for the whole fleet."""
    advice: Result
    teams: Result
    failover: Result | OcimonError
    memory: Result | OcimonError
    decisions: Sequence[Decision] | OcimonError
    """A part that could not be read is its error, so that the rest can still be taken to the meeting."""

    @property
    def lacks(self) -> list[str]:
        """Each of these says what could not be read."""
        parts = (self.advice, self.failover, self.memory, self.decisions)
        failures = [str(part) for part in parts if isinstance(part, OcimonError)]
        caveats = (caveat for part in parts if isinstance(part, Result) for caveat in part.caveats)
        unread = (sentences(one.text, one.remedy) for one in caveats if one.kind in ("unread", "stale"))
        return list(dict.fromkeys([*failures, *unread]))


def gather(
    snapshot: Snapshot,
    view: View,
    *,
    total_by: str = "",
    excluded: Sequence[str] = (),
    standbys: bool = False,
    **filters: str | None,
) -> Review:
    """Filters, the view's too, apply to every part. The `excluded` still count for failover and memory."""
    context = Context(snapshot.renewed(), view)
    advised = {**filters, "exclude": [*excluded] or None}
    selection = context.select(Scope.model_validate(advised))
    scope, subjects = selection.words, subjects_of(selection)
    decisions: Sequence[Decision] | OcimonError
    try:
        everyones = view.decisions()
        view, decisions = replace(view, decisions=lambda: everyones), within(everyones, subjects)
    except OcimonError as error:
        decisions = error

    def attempt(tool: str) -> Result | OcimonError:
        try:
            return run(tool, filters, context.snapshot, view)
        except OcimonError as error:
            return error

    sizing = advised | {"standbys": "include" if standbys else None}
    teams = run("rightsize", sizing | grouping(context.fleet, total_by), context.snapshot, view)
    advice = run("rightsize", sizing, context.snapshot, view)
    return Review(
        view, context.fleet, scope, advice, teams, attempt("failover"), attempt("forecast_memory"), decisions
    )
