"""This module settles which kind of resource a query is about, and so which metric it means."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import TypeVar

from pydantic import Field

from ocimon.catalog.entries import Metric, ResourceKind
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import METRICS_BY_KEY, RESOURCE_KINDS, SERVICE_KINDS, KindName
from ocimon.catalog.nouns import speaking_of
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, listed, one_of
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.scoping import OF_INSTANCES, Selection
from ocimon.tools.kit.selection import UnknownName, find, matching, nearest_kind

_GLANCE = 0.5
"""Services that nobody asked about are mentioned only if Search found them within this many seconds."""


class KindScope(Scope):
    """A KindScope chooses resources of one kind."""

    kind: KindName = Field(INSTANCE, description="Default: instance, or that of what is named.")

    @property
    def kinds(self) -> tuple[str, ...]:
        return (self.kind,)

    @property
    def resource_kind(self) -> ResourceKind:
        return RESOURCE_KINDS[self.kind]

    @property
    def metric_given(self) -> str | None:
        return getattr(self, "metric_type", None) if "metric_type" in self.model_fields_set else None

    @property
    def metric(self) -> Metric:
        """Where `metric_type` is not given, it is the kind's first metric."""
        return self.metric_called(self.metric_given or next(iter(self.resource_kind.metrics)))

    @property
    def only_for_instances(self) -> list[str]:
        """These of the arguments that were given mean nothing for a service."""
        group = getattr(self, "group_by", None)
        grouping = [f"group_by {group}"] if group in OF_INSTANCES else []
        return [*(name for name in OF_INSTANCES if getattr(self, name)), *grouping]

    def metric_called(self, key: str) -> Metric:
        metrics = self.resource_kind.metrics
        if key in metrics:
            return metrics[key]
        cause = _("{kind} has no metric_type {key}.", kind=self.kind, key=key)
        kinds = one_of(metric.kind for metric in METRICS_BY_KEY[key])
        remedy = _("It has {keys}. For {key}, give kind {kinds}.", keys=listed(metrics), key=key, kinds=kinds)
        raise InputError(cause, remedy)


class AnyKindScope(Scope):
    """An AnyKindScope chooses resources of every kind, unless it names one."""

    kind: KindName | None = Field(None, description="Default: all.")

    @property
    def kinds(self) -> tuple[str, ...]:
        return (self.kind,) if self.kind else tuple(RESOURCE_KINDS)


Query = TypeVar("Query", bound=KindScope)


def of_any_kind(tool: Callable[[Query, Context], Result]) -> Callable[[Query, Context], Result]:
    """The tool answers in the words of its query's kind, and refuses arguments that this kind cannot have."""

    @wraps(tool)
    def answer(query: Query, context: Context) -> Result:
        if query.kind != INSTANCE and (misfits := query.only_for_instances):
            kinds, arguments = query.resource_kind.plural_title, one_of(misfits)
            cause = _("{arguments} cannot be used for {kinds}.", arguments=arguments, kinds=kinds)
            raise InputError(cause, _("Ask again without that."))
        with speaking_of(query.kind):
            return tool(query, context)

    return answer


def services_beside(query: KindScope, context: Context, selection: Selection) -> dict[str, list[Resource]]:
    """These running services, by kind, share the scope of a query that meant instances without saying so."""
    if "kind" in query.model_fields_set or selection.scope.instances or query.within == "previous":
        return {}
    context.include_services(_GLANCE)
    fleet = context.fleet
    scopes = (selection.scope.model_copy(update={"kind": kind}) for kind in SERVICE_KINDS if fleet.services)
    with suppress(UnknownName):
        found = {scope.kinds[0]: [one for one in matching(fleet, scope) if one.running] for scope in scopes}
        return {kind: services for kind, services in found.items() if services}
    return {}


def with_kind(query: Query, context: Context) -> Query:
    """A query that gives no kind is about instances, unless its names or its metric can only mean another."""
    if "kind" in query.model_fields_set:
        return query
    key = query.metric_given
    having = [metric.kind for metric in METRICS_BY_KEY[key]] if key else list(RESOURCE_KINDS)
    named = _kinds_named(query, context, INSTANCE in having)
    if not (query.instances or query.within or set(named) & set(having)):
        named = []  # What the page shows does not keep a question from being about something else.
    kinds = [kind for kind in having if kind in named] or named or having
    if INSTANCE in kinds:
        return query
    if not named:
        context.include_services()
        present = {service.kind for service in context.fleet.services.values()}
        kinds = [kind for kind in kinds if kind in present] or kinds[:1]
        if query.instances:  # The name is unknown, and the tool will say so.
            kinds = [nearest_kind(context.fleet, query.instances[0], kinds)]
    if len(kinds) > 1:
        raise InputError(
            _("This could mean several kinds of resource."), _("Give kind {kinds}.", kinds=one_of(kinds))
        )
    return query.model_copy(update={"kind": kinds[0]})


def _kinds_named(query: KindScope, context: Context, may_be_instances: bool) -> list[str]:
    """These are the kinds of what the query names, or of the rows that it narrows."""
    found: set[str | None] = set()
    names = query.instances or (None if query.within else context.view.filters.instances)
    if not names and query.within == "previous" and context.previous:
        rows = (context.fleet.resources.get(row.get("id") or "") for row in context.previous.rows)
        found = {resource.kind for resource in rows if resource} or {context.previous.arguments.get("kind")}
    for name in names or ():
        with suppress(UnknownName):
            if may_be_instances and find(context.fleet, name, context.fleet.instances):
                return [INSTANCE]
        context.include_services()
        with suppress(UnknownName):
            found |= {one.kind for one in find(context.fleet, name, context.fleet.resources)}
    return [kind for kind in RESOURCE_KINDS if kind in found]
