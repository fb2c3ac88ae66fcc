"""This module settles which instances an answer is about, departed ones included, before a tool reads."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import GROUPS, INSTANCE, UNLISTED, Fleet, Gap, Resource, distinct
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.catalog.nouns import _
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.i18n import N_, listed, one_of, sentences
from ocimon.core.text import fold
from ocimon.core.times import Window
from ocimon.metrics.snapshot import Snapshot
from ocimon.metrics.statistics import LIVE
from ocimon.tools.kit import caveats as wording
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.names import names_in
from ocimon.tools.kit.numbers import FEW, SEVERAL
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import (
    KINDS,
    UnknownName,
    compartment_paths,
    find,
    is_glob,
    kind_title,
    matching,
    regions,
)
from ocimon.tools.view import View

_PATIENCE = 1.8
"""An unknown name waits this many seconds for addresses, so that a typo is answered within two."""
SERVICE_PATIENCE = 3.0
"""A question that is not about services alone waits until Search has had this many seconds to find them."""
OF_INSTANCES = (*GROUPS, "shape", "fault_domain", "image")
"""No service has any of these."""
_IP_ADDRESS = re.compile(r"\d+(\.\d+){3}")
_STILL_LOADING = N_("Addresses and host names are still loading, so it may be one of those.")
_FROM_PAGE = N_("{filters} (the page's filters)")
_WITHIN_PAGE = N_("{scope}, within the page's filters ({filters})")
_BEYOND_PAGE = N_("{scope}, ignoring the page's filters ({filters}), which leave none of it")
_BESIDE_PAGE = N_("{scope}, ignoring the page's filters ({filters}), which are for another kind")


@dataclass(frozen=True)
class Selection:
    instances: Sequence[Resource]
    """They are in any state. One that was gone before the window began is here only if it was named."""
    words: str
    """This is the scope as the asker reads it. It is empty for the whole fleet."""
    named: bool
    """Instances that were asked for one by one each deserve a row or a reason."""
    gaps: tuple[Gap, ...]
    """The instances in these parts of the scope could not be listed."""
    scope: Scope
    """This is the scope that applied, with whatever it took from the page."""
    untagged: int = 0
    """This many more ran in the window, but could not be tested against the scope's tag."""
    emptied: str = ""
    """This sentence replaces a tool's own, where none of the scope has the metric."""

    @property
    def kind_words(self) -> str:
        """This names the kind that the scope keeps to, unless its names or its tool leave no doubt."""
        kind = getattr(self.scope, "kind", None)
        is_assumed = kind is None or kind == type(self.scope).model_fields["kind"].default
        return "" if is_assumed or self.named else RESOURCE_KINDS[str(kind)].plural_title

    @property
    def running(self) -> list[Resource]:
        return [instance for instance in self.instances if instance.running]

    @property
    def expected(self) -> Sequence[Resource]:
        """An answer must account for each of these, with a value or a reason."""
        return self.instances if self.named else self.running

    @property
    def is_small(self) -> bool:
        """Each of these instances gets a fact, even if that says only that nothing was found."""
        return self.named or len(self.running) <= SEVERAL

    @property
    def is_lone(self) -> bool:
        """One instance was asked for, so a headline is about it and needs no count."""
        return bool(self.scope.instances) and len(self.instances) == 1

    def other_than(self, ids: Container[str]) -> list[Resource]:
        return [instance for instance in self.expected if instance.id not in ids]

    def having(self, metric: Metric) -> "Selection":
        """An instance whose shape has no such metric is out of scope, unless it was asked for by name."""
        instances = list(filter(metric.applies_to, self.instances))
        if self.named or len(instances) == len(self.instances):
            return self
        shapes = _("{kind} {name}", kind=kind_title("shape"), name=one_of(metric.shapes))
        if instances:
            return replace(self, instances=instances, words=listed([self.words, shapes]))
        emptied = N_("No instance in this scope has {metric}, which needs {shapes}.")
        return replace(self, instances=[], emptied=_(emptied, metric=metric.title, shapes=shapes))


def select(
    snapshot: Snapshot,
    view: View,
    previous: Result | None,
    scope: Scope,
    window: Window | None,
    remembered: bool,
) -> tuple[Snapshot, Selection]:
    """The selection comes with a snapshot that knows all that a read of it could reveal about the fleet."""
    if scope.within not in (None, "previous", "fleet"):
        raise InputError(_("within must be 'previous' or 'fleet'."))
    if scope.kinds != (INSTANCE,):
        snapshot = snapshot.with_services(SERVICE_PATIENCE if INSTANCE in scope.kinds else None)
    if INSTANCE not in scope.kinds:
        window = None  # Only instances are known after they have gone.
    elif scope.needs_sizes:
        snapshot = snapshot.with_sizes()
    named = bool(scope.instances) and not any(is_glob(snapshot.fleet, text) for text in scope.instances or ())
    own = conditions(scope)
    kept = {kind: text for kind, text in conditions(view.filters).items() if kind not in own}
    if scope.within or named or not kept:
        return _select(snapshot, previous, scope, window, remembered, named)
    if foreign := _of_other_kinds(snapshot.fleet, scope, kept):
        rest = replace(view, filters=view.filters.model_copy(update=dict.fromkeys(foreign)))
        snapshot, selection = select(snapshot, rest, previous, scope, window, remembered)
        told, filters = selection.words or _("all instances"), _filter_words(snapshot.fleet, foreign)
        return snapshot, replace(selection, words=_(_BESIDE_PAGE, scope=told, filters=filters))

    def worded(message: str, fleet: Fleet) -> str:
        return _(message, scope=_words(fleet, scope), filters=_filter_words(fleet, shown))

    shown = dict(kept)
    if "instances" in kept:
        kept["instances"] = names_of_kinds(snapshot.fleet, kept["instances"], scope.kinds)
    try:
        known, both = _select(snapshot, previous, scope.model_copy(update=kept), window, remembered, named)
        if both.instances or both.gaps or both.untagged or not own:
            message = _WITHIN_PAGE if own or scope.exclude else _FROM_PAGE
            return known, replace(both, words=worded(message, known.fleet))
    except UnknownName:
        if not own:
            raise
    # Whoever names a place that the page hides wants that place, not an empty answer.
    snapshot, alone = _select(snapshot, previous, scope, window, remembered, named)
    return snapshot, replace(alone, words=worded(_BEYOND_PAGE, snapshot.fleet))


def names_of_kinds(fleet: Fleet, names: Sequence[str], kinds: Container[str]) -> list[str]:
    """A page's list may mix kinds. These of its names are left for a query of some kinds, unless none is."""

    def fits(name: str) -> bool:
        with suppress(UnknownName):
            return any(one.kind in kinds for one in find(fleet, name, fleet.resources))
        return INSTANCE in kinds  # It may have gone, and then only its metrics know it.

    return [*filter(fits, names)] or [*names]


def _filter_words(fleet: Fleet, filters: Mapping[str, Any]) -> str:
    """The sidebar shows a long list, so an answer only counts it."""
    if (count := len(filters.get("instances", ()))) <= FEW:
        return _words(fleet, Scope(**filters))
    rest = Scope(**{**filters, "instances": None})
    return listed([_("a list of {count:,}", count=count), _words(fleet, rest)])


def _of_other_kinds(fleet: Fleet, scope: Scope, filters: Mapping[str, Any]) -> dict[str, Any]:
    """These of the page's filters could choose nothing of the kinds that the scope is about."""
    foreign = {key: filters[key] for key in OF_INSTANCES if key in filters and INSTANCE not in scope.kinds}
    with suppress(UnknownName):
        names = filters.get("instances", ()) if fleet.services else ()
        shown = {resource.kind for name in names for resource in find(fleet, name, fleet.resources)}
        if shown and shown.isdisjoint(scope.kinds):
            foreign["instances"] = names
    return foreign


def _select(
    snapshot: Snapshot,
    previous: Result | None,
    scope: Scope,
    window: Window | None,
    remembered: bool,
    named: bool,
) -> tuple[Snapshot, Selection]:
    by_pool = getattr(scope, "group_by", None) in GROUPS
    earlier = _ids_in(previous) if scope.within == "previous" else None
    # Only metrics show who else ran in a window, and which pool a stopped instance was in.
    if window and (by_pool or not (named or (earlier and _all_listed(snapshot.fleet, earlier)))):
        snapshot = snapshot.with_departed(window, homes=_compartment_ids(snapshot.fleet, scope))
    if by_pool:
        snapshot = snapshot.with_details()
    snapshot, instances = (_named if named else _matching)(snapshot, scope, window)
    instances = [instance for instance in instances if earlier is None or instance.id in earlier]
    if window and (named or earlier):
        snapshot = snapshot.with_moves(window, [i for i in instances if i.kind == INSTANCE])
        instances = [snapshot.fleet.resources[instance.id] for instance in instances]

    untagged = _untagged(snapshot, scope, window) if window and scope.tag else []
    untagged = [instance for instance in untagged if earlier is None or instance.id in earlier]
    window = window or Window.ending(snapshot.as_of, LIVE)
    present = snapshot.present_in(window, instances)
    if remembered:
        present += [i for i in instances if i.state != UNLISTED and not i.existed_in(window)]
    if named:
        # One that is long gone is still owed a reason, unless another has taken its name.
        taken = {instance.name for instance in present}
        present += [instance for instance in instances if instance.name not in taken]
    gaps = _gaps_in(snapshot, scope)
    if named or earlier is not None:
        gaps = tuple(gap for gap in gaps if any(map(gap.hides, present)))
    if gaps and not present and (scope.region or scope.compartment):
        raise nothing_read(gaps)
    if any(fold(getattr(scope, group) or "").startswith("ocid1.") for group in GROUPS):
        snapshot = snapshot.with_details()  # They have the name that the OCID is to read as.
    words = _words(snapshot.fleet, scope)
    return snapshot, Selection(present, words, named, gaps, scope, len(untagged))


def _compartment_ids(fleet: Fleet, scope: Scope) -> list[str]:
    """There are none unless the scope names a compartment that is known."""
    with suppress(UnknownName):
        paths = compartment_paths(fleet, scope.compartment) if scope.compartment else set()
        return [ocid for ocid, path in fleet.compartments.items() if path in paths]
    return []


def _ids_in(previous: Result | None) -> set[str]:
    if previous is None or any("id" not in row for row in previous.rows):
        raise InputError(_("There is no earlier list of instances to narrow."))
    return {row["id"] for row in previous.rows}


def _all_listed(fleet: Fleet, ids: Iterable[str]) -> bool:
    return all(ocid in fleet.resources and fleet.resources[ocid].state != UNLISTED for ocid in ids)


def _named(snapshot: Snapshot, scope: Scope, window: Window | None) -> tuple[Snapshot, list[Resource]]:
    """A name also means its departed bearers, unless a listed instance had it for the whole window."""
    snapshot, found = _matching(snapshot, scope, window)
    typed = set(map(fold, scope.instances or ()))
    held = {
        i.name
        for i in found
        if i.state != UNLISTED and not (window and i.created and i.created > window.start)
    }
    if window and any((i.state == UNLISTED or fold(i.name) in typed) and i.name not in held for i in found):
        snapshot, found = _matching(snapshot.with_departed(window), scope, window)
    return snapshot, [i for i in found if i.state != UNLISTED or i.name not in held or i.id in typed]


def _matching(snapshot: Snapshot, scope: Scope, window: Window | None) -> tuple[Snapshot, list[Resource]]:
    """Addresses, pool names and departed instances take extra requests, so only an unknown name asks."""
    try:
        return snapshot, matching(snapshot.fleet, scope)
    except UnknownName as error:
        if INSTANCE not in scope.kinds and not scope.exclude:
            unlisted = wording.unread(snapshot.service_gaps)
            error.cause = sentences(error.cause, *(caveat.text for caveat in unlisted))
            raise
        if may_be_a_detail := error.kind in ("instance", *GROUPS) or bool(scope.exclude):
            # Without the details, no pool can be told from a typo, and an IP address is surely none.
            is_worth_waiting = error.kind in GROUPS or _IP_ADDRESS.fullmatch(error.text)
            snapshot = snapshot.with_details(None if is_worth_waiting else _PATIENCE)
    if window:
        with suppress(UnknownName):
            return snapshot, matching(snapshot.fleet, scope)
        snapshot = snapshot.with_departed(window)
    fleet = snapshot.fleet
    try:
        return snapshot, matching(fleet, scope)
    except UnknownName as error:
        unsearched = snapshot.service_gaps if scope.kinds != (INSTANCE,) else ()
        limits = wording.unread(distinct((*fleet.gaps, *snapshot.unsurveyed, *unsearched)))
        if window and error.kind == "tag":
            unsure = snapshot.present_in(window, fleet.may_share_tags((), fleet.instances.values()))
            limits += [wording.untagged(len(unsure))] if unsure else []
        limits += [wording.provisional()] if fleet.provisional else []
        loading = _(_STILL_LOADING) if may_be_a_detail and snapshot.is_loading_details else ""
        error.cause = sentences(error.cause, loading, *(caveat.text for caveat in limits))
        raise


def _untagged(snapshot: Snapshot, scope: Scope, window: Window) -> list[Resource]:
    """These are in the rest of the scope, and may have had the tag: nothing is left that says."""
    fleet = snapshot.fleet
    tagged = {instance.id: instance for instance in matching(fleet, Scope(tag=scope.tag))}
    rest = matching(fleet, scope.model_copy(update={"tag": None}))
    unsure = [i for i in fleet.may_share_tags(tagged.values(), rest) if i.id not in tagged]
    return snapshot.present_in(window, unsure)


def _gaps_in(snapshot: Snapshot, scope: Scope) -> tuple[Gap, ...]:
    fleet = snapshot.fleet
    # In an outage the list of instances is as old as everything else, which is said once.
    gaps = tuple(gap for gap in fleet.gaps if not (gap.everywhere and snapshot.outage))
    if INSTANCE not in scope.kinds:
        gaps = snapshot.service_gaps
    if gaps and scope.region:
        wanted = regions(fleet, scope.region) | {""}
        gaps = tuple(gap for gap in gaps if gap.region in wanted)
    if gaps and scope.compartment:
        # A gap in compartments that could not even be named may lie in any.
        others = set(fleet.compartments.values()) - compartment_paths(fleet, scope.compartment)
        gaps = tuple(gap for gap in gaps if gap.compartment not in others)
    return gaps


def _words(fleet: Fleet, scope: Scope) -> str:
    parts = [_("the previous result")] if scope.within == "previous" else []
    for kind, text in conditions(scope).items():
        if kind == "instances":
            parts += [_label(fleet, name) for name in text]
        else:
            parts.append(_("{kind} {name}", kind=kind_title(kind), name=_label(fleet, text)))
    if excluded := listed(_as_matched(fleet, name) for name in scope.exclude or ()):
        parts.append(_("all except {names}", names=excluded))
    return listed(parts)


def _as_matched(fleet: Fleet, text: str) -> str:
    """A glob for a few instances reads as their names."""
    with suppress(UnknownName):
        if is_glob(fleet, text) and len(found := find(fleet, text, fleet.resources)) <= FEW:
            return listed(fleet.labels[instance.id] for instance in found)
    return _label(fleet, text)


def _label(fleet: Fleet, text: str) -> str:
    """An OCID reads as the name of what it stands for. An alarm may give it in capitals."""
    if not (ocid := fold(text)).startswith("ocid1."):
        return text
    groups = (name for group in GROUPS for name in names_in(fleet).targets(group, ocid))
    return fleet.labels.get(ocid) or fleet.compartments.get(ocid) or next(groups, text)


def conditions(scope: Scope) -> dict[str, Any]:
    return {kind: text for kind in ("instances", *list(KINDS)[1:]) if (text := getattr(scope, kind))}


def nothing_read(gaps: Sequence[Gap]) -> OcimonError:
    """A scope of which no part could be read is a failure, not an empty answer."""
    gap = gaps[0]
    if gap.subject == "alarms":
        failure = _("Alarms in {place} could not be read.", place=gap.place)
    elif gap.everywhere:
        failure = _("The tenancy could not be read.")
    else:
        failure = _("{place} could not be read.", place=gap.place)
    return OcimonError(sentences(failure, gap.cause), gap.remedy)
