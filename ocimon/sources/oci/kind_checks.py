"""This module checks the catalogue against a tenancy: what Search finds, and what ListMetrics lists."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ocimon.catalog.entries import Metric, ResourceKind
from ocimon.catalog.fleet import INSTANCE, Fleet, Resource
from ocimon.catalog.kinds import SERVICE_KINDS
from ocimon.catalog.metric import ALL_METRICS
from ocimon.core.errors import Check
from ocimon.core.i18n import N_, _, listed, sentences, worded
from ocimon.core.threads import in_parallel
from ocimon.sources.oci import policy
from ocimon.sources.oci.connection import Connection, attempt_each
from ocimon.sources.oci.services import ServiceFinder, searchable_types
from ocimon.sources.oci.spellings import listed_names
from ocimon.sources.protocol import Denied, Refused, SourceError

_MOST_COMPARTMENTS = 10
"""Where the tenancy may not be listed at once, this many compartments of a region are."""
_NOT_FOUND = N_(
    "None found, though OCI lists their metrics. Search leaves out what may not be inspected, "
    "and OCI lists the metrics of a deleted resource for 90 days."
)
_UNKNOWN_TYPE = N_("OCI Search has no resource type {type}, so none can be found.")
_MISSING = N_("OCI does not list these metrics, so they have no data: {names}.")
_NEVER_COUNTED = N_("OCI does not list {names}, which is usual until there has been one, and counts as zero.")
_RESPELLED = N_("OCI's spelling is used where it differs from the catalogue's: {names}.")
_MISSPELLED = N_("OCI spells these otherwise, so they may have no data: {names}.")


class _Listing(NamedTuple):
    names: Mapping[tuple[str, str | None, str], str]
    """OCI's spelling is here by namespace, resource group and lower case."""
    limits: str
    """These sentences say where it was not asked."""
    error: SourceError | None
    """This is why nothing could be listed anywhere."""

    def spelling(self, metric: Metric, name: str) -> str | None:
        return self.names.get((metric.namespace, metric.resource_group, name.lower()))


def kind_checks(connection: Connection, layout: Fleet) -> list[Check]:
    """Every kind is optional, so none of these checks can fail."""
    services, types = ServiceFinder(connection).read(layout), None
    with suppress(SourceError):
        types = searchable_types(connection, connection.home_region)
    unsearched = {gap.region for gap in services.gaps}
    searched = replace(layout, regions=tuple(r for r in layout.regions if r not in unsearched))

    def check(kind: ResourceKind) -> Check:
        title = worded(lambda: kind.plural_title[:1].upper() + kind.plural_title[1:])
        name = _("{kinds} (optional)", kinds=title)
        if types is not None and kind.search_type.lower() not in types:
            remedy = _("Correct search_type in the catalogue. `oci search resource-type list` has them all.")
            return Check(name, "warning", _(_UNKNOWN_TYPE, type=kind.search_type), remedy)
        found = [service for service in services.found.values() if service.kind == kind.key]
        one = _of_kind(connection, searched, kind, found, name)
        return replace(one, detail=sentences(one.detail, _not_checked_in(unsearched)))

    if searched.regions:
        checks = in_parallel(check, SERVICE_KINDS.values())
    else:
        gap = services.gaps[0]
        detail = sentences(
            _("Only instances are watched, since nothing else could be searched for."), gap.cause
        )
        checks = [Check(_("OCI Search"), "warning", detail, gap.remedy)]
    if own := [metric for metric in ALL_METRICS.values() if metric.custom]:
        checks.append(
            _of_metrics(_("Your own metrics of instances"), own, _list(connection, layout, own, ()))
        )
    return checks


def _of_kind(
    connection: Connection, layout: Fleet, kind: ResourceKind, found: Sequence[Resource], name: str
) -> Check:
    metrics = list(kind.all_metrics.values())
    listing = _list(connection, layout, metrics, found)
    if found:
        check = _of_metrics(name, metrics, listing)
        return replace(check, detail=sentences(_("Found: {count:,}.", count=len(found)), check.detail))
    grant = ""
    if kind.grant:
        operation = replace(policy.SEARCH, grant=kind.grant)
        grant = policy.policy_remedy(operation, connection.credentials.method, connection.top_id)
    if any(listing.spelling(metric, each) for metric in metrics for each in _names(metric)):
        return Check(name, "warning", _(_NOT_FOUND), grant)
    return Check(name, "ok", _("None found. If there are some, they need an optional permission."), grant)


def _of_metrics(name: str, metrics: Sequence[Metric], listing: _Listing) -> Check:
    if error := listing.error:
        return Check(
            name, "warning", sentences(_("The metrics could not be listed."), error.cause), error.remedy
        )
    spelled = {each: listing.spelling(metric, each) for metric in metrics for each in _names(metric)}
    # OCI posts no point for what did not happen.
    events = {
        m.oci_name for m in metrics if m.divided_by and spelled[m.divided_by] and not spelled[m.oci_name]
    }
    missing = [each for each, theirs in spelled.items() if not theirs and each not in events]
    differing = [f"{each} → {theirs}" for each, theirs in spelled.items() if theirs not in (None, each)]
    is_respelled = metrics[0].kind != INSTANCE
    is_wrong = bool(missing or (differing and not is_respelled))
    detail = sentences(
        _(
            "Metrics that OCI lists: {count:,} of {total:,}.",
            count=sum(map(bool, spelled.values())),
            total=len(spelled),
        ),
        _(_MISSING, names=listed(missing)) if missing else "",
        _(_NEVER_COUNTED, names=listed(sorted(events))) if events else "",
        _(_RESPELLED if is_respelled else _MISSPELLED, names=listed(differing)) if differing else "",
        listing.limits,
    )
    remedy = _(
        "If they are posted, compare the catalogue's namespace, resource_group and oci_name with OCI's."
    )
    return Check(name, "warning" if is_wrong else "ok", detail, remedy if is_wrong else "")


def _names(metric: Metric) -> Iterator[str]:
    return filter(None, (metric.oci_name, metric.divided_by))


def _list(
    connection: Connection, layout: Fleet, metrics: Sequence[Metric], found: Sequence[Resource]
) -> _Listing:
    """Only the places that have some of what was `found` are asked, or every place if nothing was."""
    groups = {(metric.namespace, metric.resource_group): metric for metric in metrics}
    cut: list[str] = []

    def in_region(metric: Metric, region: str) -> dict[str, str]:
        if layout.tenancy_id:
            with suppress(Denied, Refused):
                return listed_names(connection, metric, region, layout.tenancy_id, True)
        homes = sorted({one.compartment_id for one in found if one.region == region}) or [
            *layout.compartments
        ]
        cut.extend(homes[_MOST_COMPARTMENTS:])
        lists = attempt_each(
            lambda at: listed_names(connection, metric, region, at, False), homes[:_MOST_COMPARTMENTS]
        )
        if all(isinstance(outcome, SourceError) for outcome in lists.values()):
            raise _errors(lists)[0]
        return {
            key: name for names in lists.values() if isinstance(names, dict) for key, name in names.items()
        }

    regions = sorted({one.region for one in found}) or layout.regions
    asked = [(group, region) for group in groups for region in regions]
    outcomes = attempt_each(lambda pair: in_region(groups[pair[0]], pair[1]), asked)
    names = {
        (*group, key): name
        for (group, _region), outcome in outcomes.items()
        if isinstance(outcome, dict)
        for key, name in outcome.items()
    }
    errors = _errors(outcomes)
    limits = sentences(
        _not_checked_in({region for (_group, region), outcome in outcomes.items() if outcome in errors}),
        _("Only {count} compartments of a region were checked.", count=_MOST_COMPARTMENTS) if cut else "",
    )
    return _Listing(names, limits, errors[0] if len(errors) == len(outcomes) else None)


def _errors(outcomes: Mapping[Any, object]) -> list[SourceError]:
    return [outcome for outcome in outcomes.values() if isinstance(outcome, SourceError)]


def _not_checked_in(regions: Collection[str]) -> str:
    return _("Not checked: {names}.", names=listed(sorted(regions))) if regions else ""
