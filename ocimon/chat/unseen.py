"""This module names what people ask about and ocimon cannot see or do."""

from collections.abc import Iterable

from ocimon.core.i18n import N_, _, one_of, sentences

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
}
SYMPTOMS = ("latency", "errors", "restarts", "deploys")
"""What ocimon does see may explain these."""
ACTING = "acting"
"""This stands among the topics for a request to start, stop or change something."""


def cannot(topics: Iterable[str]) -> str:
    """These sentences say what ocimon cannot see or do. They are empty without a topic."""
    topics = list(dict.fromkeys(topics))
    titles = [_(TOPICS[topic]) for topic in topics if topic in TOPICS]
    return sentences(
        _("ocimon cannot see {topics}.", topics=one_of(titles)) if titles else "",
        _("ocimon only reads. It cannot start, stop or change anything.") if ACTING in topics else "",
    )
