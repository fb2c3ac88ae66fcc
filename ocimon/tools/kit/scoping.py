"""From a scope to its instances, looking for departed ones where the window may hold any."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from ocimon.catalog.fleet import UNLISTED, Fleet, Gap, Instance, distinct
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.i18n import _, listed, sentences
from ocimon.core.text import fold
from ocimon.core.times import Window
from ocimon.metrics.snapshot import Snapshot
from ocimon.metrics.statistics import LIVE
from ocimon.tools.kit import caveats as wording
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import (
    KINDS,
    UnknownName,
    compartment_paths,
    is_glob,
    kind_title,
    matching,
    regions,
)
from ocimon.tools.view import View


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
    scope: Scope
    """The one that applied, which may be the page's."""
    untagged: int = 0
    """How many more ran in the window, but could not be tested against the scope's tag."""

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
class Selector:
    snapshot: Snapshot
    """Looking further swaps it for one of the same minute that knows more instances."""
    view: View
    previous: Result | None

    @property
    def fleet(self) -> Fleet:
        return self.snapshot.fleet

    def select(self, scope: Scope, window: Window | None, remembered: bool) -> Selection:
        if scope.within not in (None, "previous", "fleet"):
            raise InputError(_("within must be 'previous' or 'fleet'."))
        from_page = not (scope.within or conditions(scope)) and bool(conditions(self.view.filters))
        if from_page:
            scope = self.view.filters.model_copy(update={"exclude": scope.exclude})
        named = bool(scope.instances) and not any(is_glob(self.fleet, text) for text in scope.instances or ())
        instances = self._named(scope, window) if named else self._in_scope(scope, window)
        if named and window:
            self.snapshot = self.snapshot.with_moves(window, instances)
            instances = [self.fleet.instances[instance.id] for instance in instances]
        untagged = self._untagged(scope, window) if window and scope.tag else []
        if scope.within == "previous":
            ids = self._previous_ids()
            instances = [instance for instance in instances if instance.id in ids]
            untagged = [instance for instance in untagged if instance.id in ids]
        window = window or Window.ending(self.snapshot.as_of, LIVE)
        present = self.snapshot.present_in(window, instances)
        if remembered:
            present += [i for i in instances if i.state != UNLISTED and not i.existed_in(window)]
        if named:
            # One that is long gone is still owed a reason, unless another has taken its name.
            taken = {instance.name for instance in present}
            present += [instance for instance in instances if instance.name not in taken]
        gaps = self._gaps_in(scope)
        if named or scope.within == "previous":
            gaps = tuple(gap for gap in gaps if any(map(gap.hides, present)))
        if gaps and not present and (scope.region or scope.compartment):
            raise nothing_read(gaps)
        return Selection(present, self._words(scope, from_page), named, gaps, scope, len(untagged))

    def _in_scope(self, scope: Scope, window: Window | None) -> list[Instance]:
        # Reading a whole region meets its departed instances anyway, though not their later names and places.
        if window and (
            conditions(scope)
            or scope.exclude
            or self.snapshot.reads_by_compartment
            or (window.end < self.snapshot.as_of and self._has_unlisted(window))
        ):
            self.snapshot = self.snapshot.with_departed(window)
        return self._matching(scope, window)

    def _has_unlisted(self, window: Window) -> bool:
        return any(i.state == UNLISTED and i.existed_in(window) for i in self.fleet.instances.values())

    def _named(self, scope: Scope, window: Window | None) -> list[Instance]:
        """A name also means its departed bearers, unless a listed instance had it for the whole window."""
        found, typed = self._matching(scope, window), set(map(fold, scope.instances or ()))
        held = {
            i.name
            for i in found
            if i.state != UNLISTED and not (window and i.created and i.created > window.start)
        }
        if window and any(fold(i.name) in typed and i.name not in held for i in found):
            self.snapshot = self.snapshot.with_departed(window)
            found = self._matching(scope, window)
        return [i for i in found if i.state != UNLISTED or i.name not in held or i.id in typed]

    def _untagged(self, scope: Scope, window: Window) -> list[Instance]:
        """These are in the rest of the scope, and may have had the tag: nothing is left that says."""
        if not self._has_unlisted(window):
            return []
        tagged = {instance.id: instance for instance in matching(self.fleet, Scope(tag=scope.tag))}
        rest = matching(self.fleet, scope.model_copy(update={"tag": None}))
        unsure = [i for i in self.fleet.may_share_tags(tagged.values(), rest) if i.id not in tagged]
        return self.snapshot.present_in(window, unsure)

    def _matching(self, scope: Scope, window: Window | None) -> list[Instance]:
        """Addresses, pool names and departed instances take extra requests, so only when they matter."""
        for look_further in (Snapshot.with_details, lambda s: s.with_departed(window) if window else s):
            try:
                return matching(self.fleet, scope)
            except UnknownName:
                self.snapshot = look_further(self.snapshot)
        try:
            return matching(self.fleet, scope)
        except UnknownName as error:
            limits = wording.unread(distinct((*self.fleet.gaps, *self.snapshot.unsurveyed)))
            if window and error.kind == "tag":
                unsure = self.fleet.may_share_tags((), self.fleet.instances.values())
                if count := len(self.snapshot.present_in(window, unsure)):
                    limits.append(wording.untagged(count))
            error.cause = sentences(error.cause, *(caveat.text for caveat in limits))
            raise

    def _previous_ids(self) -> set[str]:
        if self.previous is None or any("id" not in row for row in self.previous.rows):
            raise InputError(_("There is no earlier list of instances to narrow."))
        return {row["id"] for row in self.previous.rows}

    def _gaps_in(self, scope: Scope) -> tuple[Gap, ...]:
        # In an outage the list of instances is as old as everything else, which is said once.
        gaps = tuple(gap for gap in self.fleet.gaps if not (gap.everywhere and self.snapshot.outage))
        if gaps and scope.region:
            wanted = regions(self.fleet, scope.region) | {""}
            gaps = tuple(gap for gap in gaps if gap.region in wanted)
        if gaps and scope.compartment:
            # A gap in compartments that could not even be named may lie in any.
            others = set(self.fleet.compartments.values()) - compartment_paths(self.fleet, scope.compartment)
            gaps = tuple(gap for gap in gaps if gap.compartment not in others)
        return gaps

    def _words(self, scope: Scope, from_page: bool) -> str:
        parts = [_("the previous result")] if scope.within == "previous" else []
        for kind, text in conditions(scope).items():
            if kind == "instances":
                parts += [self.fleet.labels.get(name, name) for name in text]
            else:
                parts.append(_("{kind} {name}", kind=kind_title(kind), name=text))
        if excluded := listed(self.fleet.labels.get(name, name) for name in scope.exclude or ()):
            parts.append(_("all except {names}", names=excluded))
        return _("{scope} (the page's filters)", scope=listed(parts)) if from_page else listed(parts)


def conditions(scope: Scope) -> dict[str, Any]:
    return {kind: text for kind in ("instances", *list(KINDS)[1:]) if (text := getattr(scope, kind))}


def nothing_read(gaps: Sequence[Gap]) -> OcimonError:
    """For a scope of which no part could be read: that is a failure, not an empty answer."""
    gap = gaps[0]
    if gap.subject == "alarms":
        failure = _("Alarms in {place} could not be read.", place=gap.place)
    elif gap.everywhere:
        failure = _("The tenancy could not be read.")
    else:
        failure = _("{place} could not be read.", place=gap.place)
    return OcimonError(sentences(failure, gap.cause), gap.remedy)
