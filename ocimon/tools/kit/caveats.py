"""This module words what limits an answer. Every page, export and note takes that from the Result."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from ocimon.catalog.change import AUDIT_LAG
from ocimon.catalog.fleet import Gap, Subject
from ocimon.core.i18n import N_, _, sentences, translate
from ocimon.core.times import clock_time
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Caveat
from ocimon.tools.view import View

_MOST_PLACES = 10
_MOST_CAUSES = 3
_UNREAD: dict[Subject, str] = {
    "instances": N_("This is incomplete: {places} could not be read."),
    "services": N_("Load balancers and databases could not be listed in {places}, so some may be missing."),
    "alarms": N_("Alarms could not be read in {places}, so some may be missing."),
    "alarm_history": N_(
        "Alarm history could not be read in {places}, so alarms that cleared may be missing."
    ),
    "changes": N_("Audit could not be read in {places}, so only changes that the inventory shows are known."),
    "findings": N_("Metrics could not be read in {places}, so findings are missing."),
    "host_health": N_("Host health could not be read in {places}, so a host may be down unseen."),
    "hypervisor": N_(
        "The hypervisor could not be read in {places}, so CPU is unknown where the plugin is off."
    ),
    "delayed": N_("Places are read in turn, to stay within OCI's rate limit, so some lag: {places}."),
}


def unread(gaps: Iterable[Gap]) -> list[Caveat]:
    """There is one caveat for each subject that could not be read somewhere."""
    gaps = list(gaps)
    return [
        Caveat(
            kind="unread",
            text=sentences(_(message, places=_places(found)), *_causes(found)),
            remedy=sentences(*_once(gap.remedy for gap in found)),
        )
        for subject, message in _UNREAD.items()
        if (found := [gap for gap in gaps if gap.subject == subject])
    ]


def provisional() -> Caveat:
    text = _(
        "The full list of instances is not loaded yet, and OCI Search can lag: "
        "a changed tag, or a new instance that sends no metrics, may be missing."
    )
    return Caveat(kind="unseen", text=text)


def stale(view: View, as_of: datetime, outage: Gap, with_date: bool = False) -> Caveat:
    time = clock_time(as_of, view.zone, None if with_date else as_of)
    text = _("This is the last good data, from {time}, as nothing newer could be read.", time=time)
    return Caveat(kind="stale", text=sentences(text, outage.cause), remedy=translate(outage.remedy))


def untagged(count: int) -> Caveat:
    text = _(
        "Left out because OCI no longer lists them and their tags are unknown: {count:,} that ran then.",
        count=count,
    )
    return Caveat(kind="left_out", text=text, remedy=_("Filter by compartment to include them."))


def cleared_alarms() -> Caveat:
    return Caveat(kind="unseen", text=_("Alarms that have since cleared are not seen."))


def audit_denied(denials: Sequence[Gap], everywhere: bool) -> Caveat:
    """The permission is optional, so an answer without it is not called incomplete."""
    denied = _("ocimon has no permission to read Audit in {places}.", places=_places(denials))
    instead = _(
        "Changes are taken from the inventory instead, which shows launches, terminations and resizes, "
        "but no reboots or deployments, nor who acted."
    )
    text = sentences(_("ocimon has no permission to read Audit.") if everywhere else denied, instead)
    return Caveat(kind="unseen", text=text, remedy=sentences(*_once(gap.remedy for gap in denials)))


def audit_lags() -> Caveat:
    text = _("A change can take {length} to appear in Audit.", length=format_duration(AUDIT_LAG))
    return Caveat(kind="unseen", text=text)


def too_many_changes(time: str) -> Caveat:
    text = _("Audit has too many events to read, so changes before {time} are missing.", time=time)
    return Caveat(kind="left_out", text=text, remedy=_("Choose a shorter window, or one compartment."))


def too_many_alarms(read: int, count: int) -> Caveat:
    text = _(
        "History was read for only the {read:,} most severe of {count:,} alarms that may have changed.",
        read=read,
        count=count,
    )
    return Caveat(kind="left_out", text=text, remedy=_("Choose a shorter window, or one compartment."))


def too_many_transitions(time: str) -> Caveat:
    text = _("An alarm changed too often to read, so its history before {time} is missing.", time=time)
    return Caveat(kind="left_out", text=text, remedy=_("Choose a shorter window."))


def estimate(step: timedelta) -> Caveat:
    text = _("This is an estimate, from means per {step}.", step=format_duration(step))
    return Caveat(kind="estimate", text=text)


def _places(gaps: Sequence[Gap]) -> str:
    places, more = "; ".join(map(_place, gaps[:_MOST_PLACES])), len(gaps) - _MOST_PLACES
    return _("{places} and {count:,} more", places=places, count=more) if more > 0 else places


def _place(gap: Gap) -> str:
    """A delayed place is followed by its age, which is its cause."""
    return (
        f"{translate(gap.place)} ({translate(gap.cause)})"
        if gap.subject == "delayed"
        else translate(gap.place)
    )


def _causes(gaps: Iterable[Gap]) -> list[str]:
    return _once(gap.cause for gap in gaps if gap.subject != "delayed")[:_MOST_CAUSES]


def _once(texts: Iterable[str]) -> list[str]:
    """The texts are translated first, since one text may have been made in two languages."""
    return list(dict.fromkeys(map(translate, texts)))
