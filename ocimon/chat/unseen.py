"""This module names what people ask about and ocimon cannot see or do."""

from collections.abc import Iterable

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.kinds import METRICS_BY_KEY, RESOURCE_KINDS
from ocimon.core.i18n import N_, _, all_of, listed, pgettext, sentences

OTHER = "other"
TOPICS = {
    "latency": N_("the latency of an instance or an application"),
    "errors": N_("the errors of an instance or an application"),
    "disk_space": N_("an instance's disk space"),
    "processes": N_("processes"),
    "logs": N_("logs"),
    "versions": N_("versions and what a deployment contained"),
    "billing": N_("the bill"),
    "load_balancers": N_("any load balancer in this fleet"),
    "databases": N_("any managed database in this fleet"),
    "in_a_database": N_("the queries, locks and replication in a database"),
    "kubernetes": N_("pods and containers"),
    "restarts": N_("uptime or a reboot from inside an instance"),
    "inside": N_("the software and users on an instance"),
    "what_if": N_("what more load, or losing more than one member or fault domain, would do"),
    "other_metrics": N_("that metric"),
    "other_services": N_("that service"),
    "dependencies": N_("what depends on an instance"),
    "notifications": N_("who an alarm notifies"),
    OTHER: N_("some of what this question needs"),
}
ROLE_TOPICS = {"balancer": "load_balancers", "database": "databases", None: "other_services"}
_METRIC_KEYS = {"disk_space": "storage"}
OF_SERVICES = {"latency", "errors", "load_balancers", "databases"}
"""ocimon sees these in a fleet where it finds such services."""
SYMPTOMS = ("latency", "errors", "restarts")
"""What ocimon does see may explain these."""
LOOSELY_MEANT = ("inside", "what_if")
"""Words for these, such as "patch", often only give the reason for a question."""
ACTING = "acting"
"""This stands among the topics for a request to start, stop or change something."""


def cannot(topics: Iterable[str]) -> str:
    """These sentences say what ocimon cannot see or do."""
    topics = list(dict.fromkeys(topics))
    titles = [_(TOPICS[topic]) for topic in topics if topic != ACTING]
    return sentences(
        _("ocimon cannot see {topics}.", topics=_either(titles)) if titles else "",
        _("ocimon only reads. It cannot start, stop or change anything.") if ACTING in topics else "",
    )


def true_of(topics: Iterable[str], fleet: Fleet) -> list[str]:
    """In a fleet that has some load balancer or database, what cannot be seen is only some other one."""
    roles = {RESOURCE_KINDS[service.kind].role for service in fleet.services.values()}
    present = {ROLE_TOPICS[role] for role in roles}
    return [ROLE_TOPICS[None] if topic in present else topic for topic in topics]


def seen_elsewhere(topics: Iterable[str], fleet: Fleet) -> str:
    """These sentences say which of the fleet's services do have what could not be seen."""
    present, said = {service.kind for service in fleet.services.values()}, []
    for key in dict.fromkeys(_METRIC_KEYS.get(topic, topic) for topic in topics):
        if metrics := [metric for metric in METRICS_BY_KEY.get(key, ()) if metric.kind in present]:
            kinds = all_of(RESOURCE_KINDS[metric.kind].plural_title for metric in metrics)
            said.append(_("It does read {metric} from {kinds}.", metric=metrics[0].title, kinds=kinds))
    return sentences(*said)


def _either(titles: list[str]) -> str:
    *others, last = titles
    return pgettext("topics", "{others} or {last}", others=listed(others), last=last) if others else last
