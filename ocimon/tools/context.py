"""What a tool works with: the data, the asker, and the steps that all tools share."""

from collections.abc import Container, Iterable, Sequence, Sized
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from ocimon import periods
from ocimon.errors import InputError, OcimonError
from ocimon.fleet import Fleet, Gap, Instance
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import LIVE
from ocimon.times import Window, clock_time
from ocimon.tools.arguments import Period, Scope
from ocimon.tools.numbers import QUOTED, format_duration
from ocimon.tools.result import Column, NoData, Result, Row
from ocimon.tools.selection import (
    KINDS,
    UnknownName,
    compartment_paths,
    is_glob,
    kind_title,
    matching,
    regions,
)
from ocimon.tools.view import View

_GAPS_EXPLAINED = 3


@dataclass(frozen=True)
class Selection:
    instances: Sequence[Instance]
    """In any state, but unless it was named, none that was gone before the window began."""
    words: str
    """The scope as the asker reads it; empty for the whole fleet."""
    named: bool
    """Whether they were asked for one by one, so that each deserves a row or a reason."""
    gaps: tuple[Gap, ...]
    """Places in the scope whose instances could not be listed."""

    @property
    def running(self) -> list[Instance]:
        return [instance for instance in self.instances if instance.running]

    @property
    def expected(self) -> Sequence[Instance]:
        """Those that an answer must account for, with a value or a reason."""
        return self.instances if self.named else self.running

    def other_than(self, ids: Container[str]) -> list[Instance]:
        return [instance for instance in self.expected if instance.id not in ids]


@dataclass
class Context:
    snapshot: Snapshot
    """Selecting may swap it for one of the same minute that knows more instances."""
    view: View = field(default_factory=View)
    previous: Result | None = None
    asked_at: datetime | None = None
    """When it differs from the snapshot's time, what is stale by then is not current."""

    @property
    def fleet(self) -> Fleet:
        return self.snapshot.fleet

    def say(self, english: str, japanese: str) -> str:
        return japanese if self.view.language == "ja" else english

    def sentences(self, *parts: str) -> str:
        return self.say(" ", "").join(filter(None, parts))

    def some_labels(self, ids: Sequence[str]) -> str:
        labels = self.say(", ", "、").join(self.fleet.labels[ocid] for ocid in ids[:QUOTED])
        return labels + "…" * (len(ids) > QUOTED)

    def time(self, moment: datetime) -> str:
        return clock_time(moment, self.view.zone, self.snapshot.as_of)

    def period(self, window: Window) -> str:
        """`the last 24 h`, or both ends."""
        if window.end >= self.snapshot.as_of:
            length = format_duration(window.length, self.view.language)
            return self.say(f"the last {length}", f"過去{length}")
        start = self.time(window.start)
        end = clock_time(window.end, self.view.zone, window.start)
        return self.say(f"{start} to {end}", f"{start}〜{end}")

    def window(self, period: Period, default: timedelta) -> Window:
        now, zone = self.snapshot.as_of, self.view.zone
        return periods.resolve(period.window, period.start, period.end, now=now, zone=zone, default=default)

    def window_or_page(self, period: Period, default: timedelta) -> Window:
        """The window asked for; failing that the page's, and then the default."""
        page = None if period.window or period.start or period.end else self.view.window
        return page or self.window(period, default)

    def select(self, scope: Scope, window: Window | None = None, *, remembered: bool = False) -> Selection:
        """The page's filters apply unless the scope names another.

        With no window it is the fleet as it is now, or with `remembered` every instance ever seen.
        """
        if scope.within not in (None, "previous", "fleet"):
            raise InputError("within must be 'previous' or 'fleet'.")
        from_page = not (scope.within or _conditions(scope)) and bool(_conditions(self.view.filters))
        if from_page:
            scope = self.view.filters.model_copy(update={"exclude": scope.exclude})
        named = bool(scope.instances) and not any(is_glob(self.fleet, text) for text in scope.instances or ())
        instances = self._matching(scope, window, named)
        if named and window:
            self.snapshot = self.snapshot.with_moves(window, instances)
            instances = [self.fleet.instances[instance.id] for instance in instances]
        if scope.within == "previous":
            ids = self._previous_ids()
            instances = [instance for instance in instances if instance.id in ids]
        window = window or Window.ending(self.snapshot.as_of, LIVE)
        present = [instance for instance in instances if remembered or instance.existed_in(window)]
        if named:
            # One that is long gone is still owed a reason, unless another has taken its name.
            taken = {instance.name for instance in present}
            present += [instance for instance in instances if instance.name not in taken]
        gaps = () if named or scope.within == "previous" else self._gaps_in(scope)
        if gaps and not present and (scope.region or scope.compartment):
            raise nothing_read(gaps)
        return Selection(present, self._words(scope, from_page), named, gaps)

    def require_some(self, read: Provenance, instances: Sized) -> None:
        if read.gaps and len(read.unread) >= len(instances):
            raise nothing_read(read.gaps)

    def row(self, instance: Instance, **more: Any) -> Row:
        identity = {"id": instance.id, "name": instance.name, "label": self.fleet.labels[instance.id]}
        return {**identity, "compartment": instance.compartment, "region": instance.region, **more}

    def no_data(self, instance: Instance, reason: str) -> NoData:
        return NoData(id=instance.id, name=instance.name, label=self.fleet.labels[instance.id], reason=reason)

    def column(self, kind: str) -> Column:
        """The column for `instance`, `compartment`, `region` or another kind of scope."""
        title = kind_title(kind, self.view.language).capitalize()
        return Column(key="label" if kind == "instance" else kind, title=title)

    def result(
        self,
        summary: str,
        *,
        selection: Selection | None = None,
        gaps: Iterable[Gap] = (),
        read_as: str = "",
        rows: Sequence[Row] = (),
        total: int | None = None,
        **fields: Any,
    ) -> Result:
        """Adds the scope, and whatever could not be read, to a tool's own words."""
        everywhere = (gap for gap in self.snapshot.outages if gap.everywhere)
        lacking = [*(selection.gaps if selection else ()), *gaps, *everywhere]
        lacking = list({gap.place: gap for gap in lacking}.values())
        scope = ""
        if selection:
            words = selection.words or self.say("the whole fleet", "全インスタンス")
            read_as = self.say(", ", "、").join(filter(None, (read_as, words)))
            if selection.words and not selection.named:
                scope = self.say(f"Scope: {words}.", f"対象: {words}。")
        return Result(
            summary=self.sentences(summary, scope, self.incomplete(lacking)),
            read_as=read_as,
            as_of=self.snapshot.as_of,
            total=len(rows) if total is None else total,
            rows=list(rows),
            gaps=lacking,
            **fields,
        )

    def incomplete(self, gaps: Sequence[Gap]) -> str:
        if not gaps:
            return ""
        places = ", ".join(gap.place for gap in gaps)
        causes = " ".join(list(dict.fromkeys(gap.cause for gap in gaps))[:_GAPS_EXPLAINED])
        return self.say(
            f"This is incomplete: {places} could not be read. {causes}",
            f"{places} を読み取れなかったため、この結果は不完全です。{causes}",
        )

    def _matching(self, scope: Scope, window: Window | None, named: bool) -> list[Instance]:
        """Addresses, pool names and departed instances take extra requests, so only when they matter."""
        if window and not named and (_conditions(scope) or self.snapshot.reads_by_compartment):
            self.snapshot = self.snapshot.with_departed(window)
        for look_further in (Snapshot.with_details, lambda s: s.with_departed(window) if window else s):
            try:
                return matching(self.fleet, scope)
            except UnknownName:
                self.snapshot = look_further(self.snapshot)
        try:
            return matching(self.fleet, scope)
        except UnknownName as error:
            error.reword(self.view.language, self.incomplete(self.fleet.gaps))
            raise

    def _previous_ids(self) -> set[str]:
        if self.previous is None or any("id" not in row for row in self.previous.rows):
            raise InputError(
                self.say("There is no earlier list of instances to narrow.", "絞り込む元の結果がありません。")
            )
        return {row["id"] for row in self.previous.rows}

    def _gaps_in(self, scope: Scope) -> tuple[Gap, ...]:
        gaps = self.fleet.gaps
        if gaps and scope.region:
            wanted = regions(self.fleet, scope.region) | {""}
            gaps = tuple(gap for gap in gaps if gap.region in wanted)
        if gaps and scope.compartment:
            wanted = compartment_paths(self.fleet, scope.compartment) | {""}
            gaps = tuple(gap for gap in gaps if gap.compartment in wanted)
        return gaps

    def _words(self, scope: Scope, from_page: bool) -> str:
        parts = [self.say("the previous result", "直前の結果")] if scope.within == "previous" else []
        for kind, text in _conditions(scope).items():
            if kind == "instances":
                parts += [self.fleet.labels.get(name, name) for name in text]
            else:
                parts.append(f"{kind_title(kind, self.view.language)} {text}")
        if excluded := ", ".join(self.fleet.labels.get(name, name) for name in scope.exclude or ()):
            parts.append(self.say(f"all except {excluded}", f"{excluded} を除く"))
        page = self.say(" (the page's filters)", "（ページのフィルター）") if from_page else ""
        return self.say(", ", "、").join(parts) + page


def _conditions(scope: Scope) -> dict[str, Any]:
    return {kind: text for kind in ("instances", *list(KINDS)[1:]) if (text := getattr(scope, kind))}


def nothing_read(gaps: Sequence[Gap]) -> OcimonError:
    """For a scope of which no part could be read: that is a failure, not an empty answer."""
    return OcimonError(f"{gaps[0].place} could not be read. {gaps[0].cause}", gaps[0].remedy)
