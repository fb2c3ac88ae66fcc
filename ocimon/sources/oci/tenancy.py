"""This module finds the regions and compartments to watch, with whatever rights there are."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from ocimon.catalog.fleet import Fleet, Gap, Resource
from ocimon.catalog.fleet import Place as Place
from ocimon.core.i18n import N_, _
from ocimon.sources.oci.connection import Connection, Json, attempt_each, parsing
from ocimon.sources.oci.policy import GET_COMPARTMENT, LIST_COMPARTMENTS, LIST_REGIONS
from ocimon.sources.oci.regions import region_name
from ocimon.sources.protocol import Denied, Refused, SourceError

ROOT = "root"
FEW_COMPARTMENTS = 8
"""Up to this many are queried one by one, which spares reading and paying for the rest of the tenancy."""


def places_of(instances: Iterable[Resource]) -> set[Place]:
    return set(map(Place.of, instances))


def in_state(item: Json, usual: str, key: str = "lifecycleState") -> bool:
    """This says whether an item is in its usual state. OCI may leave one null, which counts as usual."""
    return str(item.get(key) or usual).upper() == usual


def read_layout(connection: Connection) -> Fleet:
    """The layout is a fleet with its regions and compartments, and no instances yet."""
    compartments, gaps = read_compartments(connection)
    try:
        regions = read_regions(connection)
    except Denied as error:
        regions = (connection.home_region,)
        others = _("any region other than {region}", region=connection.home_region)
        gaps.append(Gap(others, "", error.cause, error.remedy))
    if connection.top_id == connection.tenancy_id:
        return Fleet({}, compartments, regions, connection.tenancy_id, tuple(gaps))
    above = connection.tenancy_id if len(compartments) > FEW_COMPARTMENTS else None
    return Fleet({}, compartments, regions, None, tuple(gaps), tenancy_above=above)


def read_regions(connection: Connection) -> tuple[str, ...]:
    if named := connection.settings.regions.replace(",", " ").split():
        return tuple(dict.fromkeys(map(region_name, named)))
    home = connection.home_region
    try:
        return parse_regions(connection.items(LIST_REGIONS, home, connection.tenancy_id)) or (home,)
    except Denied as error:
        remedy = _("Name the regions to watch in OCIMON_REGIONS. Or: {remedy}", remedy=error.remedy)
        raise Denied(error.cause, remedy) from None


@parsing(N_("list of regions"))
def parse_regions(subscriptions: Iterable[Json]) -> tuple[str, ...]:
    ready = (each for each in subscriptions if in_state(each, "READY", "status"))
    return tuple(sorted(region_name(each["regionName"]) for each in ready))


def read_compartments(connection: Connection) -> tuple[dict[str, str], list[Gap]]:
    home, tenancy, top = connection.home_region, connection.tenancy_id, connection.top_id

    def whole_tree(access_level: str) -> dict[str, str]:
        options = {"compartment_id_in_subtree": True, "access_level": access_level}
        return parse_compartments(connection.items(LIST_COMPARTMENTS, home, tenancy, **options), tenancy, top)

    with suppress(Denied, Refused):
        if top in (paths := whole_tree("ANY")):
            return paths, []
    paths, gaps = _walk(connection, top, ROOT if top == tenancy else _name(connection, top))
    if gaps and top == tenancy:
        with suppress(Denied, Refused):
            paths = whole_tree("ACCESSIBLE") | paths
    return paths, gaps


@parsing(N_("list of compartments"))
def parse_compartments(items: Iterable[Json], tenancy: str, top: str) -> dict[str, str]:
    """The result holds the paths of `top` and of the compartments below it, by OCID."""
    active = {item["id"]: item for item in items if in_state(item, "ACTIVE")}
    paths = {tenancy: ROOT} if top == tenancy else {}
    for ocid in active.keys() - {tenancy}:
        lineage = [ocid]
        while (parent := active[lineage[0]]["compartmentId"]) in active and parent not in (tenancy, *lineage):
            lineage.insert(0, parent)
        if top in (tenancy, *lineage):
            paths[ocid] = "/".join(active[each]["name"] for each in lineage)
    return dict(sorted(paths.items(), key=lambda item: (item[0] != top, item[1])))


def _name(connection: Connection, ocid: str) -> str:
    try:
        with parsing(N_("compartment")):
            return str(connection.call(GET_COMPARTMENT, connection.home_region, ocid).data["name"])
    except Denied:
        return f"…{ocid[-8:]}"


def _walk(connection: Connection, top: str, name: str) -> tuple[dict[str, str], list[Gap]]:
    """This lists the compartments below `top` with a call each, as only the tenancy can list its subtree."""

    def children(parent: str) -> dict[str, str]:
        items = connection.items(LIST_COMPARTMENTS, connection.home_region, parent)
        names = parse_compartments(items, parent, parent)
        prefix = "" if parent == connection.tenancy_id else f"{paths[parent]}/"
        return {ocid: prefix + name for ocid, name in names.items() if ocid not in paths}

    paths, gaps, level = {top: name}, [], [top]
    while level:
        outcomes, level = attempt_each(children, level), []
        for parent, outcome in outcomes.items():
            if isinstance(outcome, Denied):
                gaps.append(Gap("", anything_below(paths[parent]), outcome.cause, outcome.remedy))
            elif isinstance(outcome, SourceError):
                raise outcome
            else:
                paths |= outcome
                level += outcome
    return paths, gaps


def anything_below(path: str) -> str:
    """A Gap names this in place of a compartment."""
    return _("any compartment below {path}", path=path)


def gaps_of(outcomes: Mapping[Place, object], compartments: Mapping[str, str]) -> list[Gap]:
    """Failures become gaps, and a whole region or compartment that failed is named once."""
    failed = {place: error for place, error in outcomes.items() if isinstance(error, SourceError)}
    regions = {place.region for place in outcomes if place not in failed}
    readable = {place.compartment_id for place in outcomes if place not in failed}
    gaps = {}
    for (region, ocid), error in failed.items():
        path = compartments.get(ocid, "") if region in regions else ""
        where = ("" if path and ocid not in readable and isinstance(error, Denied) else region, path)
        gaps[where] = Gap(*where, error.cause, error.remedy)
    return list(gaps.values())
