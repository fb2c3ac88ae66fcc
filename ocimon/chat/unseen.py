"""This module names what people ask about and ocimon cannot see or do."""

from collections.abc import Iterable

from ocimon.core.i18n import N_, _, listed, pgettext, sentences

OTHER = "other"
TOPICS = {
    "latency": N_("latency"),
    "errors": N_("error rates"),
    "disk_space": N_("disk space"),
    "processes": N_("processes"),
    "logs": N_("logs"),
    "deploys": N_("deployments and who changed what"),
    "billing": N_("the bill"),
    "load_balancers": N_("load balancers"),
    "databases": N_("managed databases"),
    "kubernetes": N_("pods and clusters"),
    "restarts": N_("restarts and uptime"),
    "inside": N_("the software and users on an instance"),
    "what_if": N_("what a failure or more load would do"),
    "other_metrics": N_("that metric"),
    "other_services": N_("services other than compute"),
    "dependencies": N_("what depends on an instance"),
    "notifications": N_("who an alarm notifies"),
    OTHER: N_("some of what this question needs"),
}
SYMPTOMS = ("latency", "errors", "restarts", "deploys")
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


def _either(titles: list[str]) -> str:
    *others, last = titles
    return pgettext("topics", "{others} or {last}", others=listed(others), last=last) if others else last
