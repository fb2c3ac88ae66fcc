"""This module works out the settings that show an answer's instances and range on a page."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import NamedTuple

from ocimon.catalog.fleet import INSTANCE, Fleet, Resource
from ocimon.core.errors import InputError
from ocimon.core.i18n import _
from ocimon.core.periods.windows import resolve
from ocimon.core.times import DAY, HOUR, MINUTE, RETENTION, STALE_AFTER, Window, ceil, floor, short_duration
from ocimon.tools.kit.arguments import Period
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import find, is_glob, matching
from ocimon.ui.state.url import DEFAULT_RANGE, DIMENSIONS, FILTERS, MOST_LISTED, Changes, UrlState, fixed

_FILTERED_PAGES = ("overview", "heat_map", "timeline", "triage")
_LONGEST_NAME = 100
_USUAL_LENGTHS = (HOUR, 3 * HOUR, 6 * HOUR, DAY, 3 * DAY, 7 * DAY, 30 * DAY)


class Showing(NamedTuple):
    page: str
    changes: Changes
    limit: str = ""
    """This sentence says what of the answer the page leaves out."""


def showing(
    results: Sequence[Result], fleet: Fleet, url: UrlState, page: str, now: datetime, zone: tzinfo
) -> Showing:
    """This raises InputError if OCI no longer has the answer's time, or any of its resources."""
    changes = {**dict.fromkeys((*FILTERS, "focus", "line", "link")), **_range(results, now, zone)}
    ids = list(dict.fromkeys(ocid for result in results for ocid in _ids(result)))
    known = [fleet.resources[ocid] for ocid in ids if ocid in fleet.resources]
    if ids and not known:
        raise InputError(_("Nothing that this answer names is in the fleet any more."))
    has_instances = not known or any(one.kind == INSTANCE for one in known)
    # Only its own page charts a service.
    if len(known) == 1 and (page == "instance" or not has_instances):
        return Showing("instance", changes | {"instance": known[0].id})
    page = page if page in _FILTERED_PAGES and has_instances else "overview"
    for filters in _scopes(results, url) if has_instances else ():
        if not known or _is_all_of(fleet, filters, known, results):
            return Showing(page, {**changes, **filters})
    if not known:
        return Showing(page, changes)
    listed = known[:MOST_LISTED]
    unlimited = (one.total for one in results if "limit" not in one.arguments and len(one.rows) == len(ids))
    total = max([len(ids), *unlimited])
    limit = _("The page shows {count:,} of the answer's {total:,}.", count=len(listed), total=total)
    names = ",".join(_name_of(fleet, one) for one in listed)
    return Showing(page, changes | {"instances": names}, limit if len(listed) < total else "")


def _ids(result: Result) -> Iterator[str]:
    """The lines under a table of groups are only examples."""
    yield from (row["id"] for row in result.rows if row.get("id"))
    if result.rows and not any("id" in row or "group" in row for row in result.rows):
        yield from (series.id for chart in result.charts for series in chart.series if series.id)


def _scopes(results: Sequence[Result], url: UrlState) -> Iterator[Changes]:
    """These filters may be what the answer was about: its own within the page's, or its own alone."""
    scopes = [_own_scope(result) for result in results if not result.narrows]
    if scopes and all(scope == scopes[0] for scope in scopes):
        if not any(result.arguments.get("within") == "fleet" for result in results):
            page = {key: url[key] for key in FILTERS if url[key]}
            # The answer says so where the page's filters took part.
            used = {key: text for key, text in page.items() if text in results[0].read_as}
            if used and not {"search", "instances"} & scopes[0].keys():
                yield used | scopes[0]
        yield scopes[0]


def _own_scope(result: Result) -> dict[str, str]:
    given = result.arguments
    scope = {kind: given[kind] for kind in DIMENSIONS if given.get(kind)}
    if 0 < len(names := given.get("instances") or ()) <= MOST_LISTED and "," not in "".join(names):
        scope["instances"] = ",".join(names)
    # A table of one group is about that group. "(none)" is no group.
    if len(result.rows) == 1 and (group := result.rows[0].get("group")) and group[0] not in "(（":
        kind = given.get("group_by")
        scope |= {kind: f"{given['group_tag']}={group}" if kind == "tag" else group} if kind else {}
    return scope


def _is_all_of(fleet: Fleet, filters: Changes, known: Sequence[Resource], results: Sequence[Result]) -> bool:
    """These filters leave just the answer's resources, or so many that it could list only some of them."""
    with suppress(InputError):
        found = matching(fleet, UrlState({key: text for key, text in filters.items() if text}).scope)
        ids = {one.id for one in known}
        missing = {one.id for result in results for one in result.no_data}
        running = {one.id for one in found if one.running} - missing
        is_cut_short = any("limit" not in r.arguments and r.total == len(running) > 1 for r in results)
        return ids <= {one.id for one in found} and (running <= ids or is_cut_short)
    return False


def _name_of(fleet: Fleet, resource: Resource) -> str:
    """A name keeps the URL short and readable, if it means this resource alone."""
    name = resource.name
    if name and name == name.strip() and len(name) <= _LONGEST_NAME and not is_glob(fleet, name):
        with suppress(InputError):
            is_one_item = UrlState({"instances": name}).listed("instances") == (name,)
            if is_one_item and find(fleet, name, fleet.resources) == [resource]:
                return name
    return resource.id


def _range(results: Sequence[Result], now: datetime, zone: tzinfo) -> Changes:
    """A fresh answer about the present keeps the page live. Any other fixes it on the answer's time."""
    windows = [_window(result, zone) for result in results]
    start, end = floor(min(w.start for w in windows), MINUTE), ceil(max(w.end for w in windows), MINUTE)
    if end <= now - RETENTION + HOUR:
        raise InputError(
            _("OCI keeps metrics for {days} days, and this answer is older.", days=RETENTION.days)
        )
    as_of = max(result.as_of for result in results)
    if end < as_of or now - as_of > STALE_AFTER:
        return fixed(Window(start, end))
    words = {result.arguments.get("window") for result in results}
    length = "today" if words in ({"today"}, {"今日"}) else short_duration(min(end - start, RETENTION))
    return {"range": None if length == DEFAULT_RANGE else length, "from": None, "to": None}


def _window(result: Result, zone: tzinfo) -> Window:
    """This is the time that was asked about, or else what was charted, as one of the sidebar's ranges."""
    end = result.until or result.as_of
    window, start, until = (result.arguments.get(key) for key in Period.model_fields)
    if window or (start and until):
        with suppress(InputError):
            return resolve(window, start, until, now=result.as_of, zone=zone, default=HOUR)
    first = min(result.charts[0].start, end - MINUTE) if result.charts else end - HOUR
    rounded = next((length for length in _USUAL_LENGTHS if end - first <= length), RETENTION)
    return Window.ending(end, end - first if result.until else rounded)
