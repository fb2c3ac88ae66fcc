"""This module relates the team's decisions to the advice that is given today."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ocimon.catalog.decision import Decision, advice_key, subject_of, verdict_of
from ocimon.catalog.fleet import Fleet, Resource
from ocimon.catalog.realms import is_of_an_instance
from ocimon.core.i18n import N_, _
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Result, Row
from ocimon.tools.kit.scoping import Selection
from ocimon.tools.rightsize.working import VERDICTS

CHOICES = {"accepted": N_("Accepted"), "rejected": N_("Rejected")}


def subject_title(key: str, label: str) -> str:
    """A decision is stored with a bare name, so that each viewer reads it in their own language."""
    return label if is_of_an_instance(subject_of(key)) else _("Pool {name}", name=label)


def verdict_title(key: str) -> str:
    return next((_(title) for verdict, title in VERDICTS.items() if verdict == verdict_of(key)), "")


def title_of(key: str, label: str) -> str:
    return str(_("{name}: {value}", name=subject_title(key, label), value=verdict_title(key)))


def advice_labels(rows: Iterable[Row]) -> dict[str, str]:
    """Each piece of advice has a name of its own, under its key. A pool's members are one piece."""
    pieces = {row["key"]: row for row in rows if row["verdict"] != "keep"}
    uses = Counter((row["pool"], row["verdict"]) for row in pieces.values())
    # A pool may have members of two sizes, and two pools may have one name.
    return {
        key: f"{row['pool']} ({row['label']})"
        if row["pool"] and uses[row["pool"], row["verdict"]] > 1
        else row["pool"] or row["label"]
        for key, row in pieces.items()
    }


def subjects_in_scope(context: Context, excluded: Sequence[str]) -> frozenset[str] | None:
    return subjects_of(context.select(Scope(exclude=[*excluded] or None)))


def subjects_of(selection: Selection) -> frozenset[str] | None:
    """These are the instances and pools under review. None stands for all, even those that are gone."""
    return _subjects(selection.instances) if selection.words else None


def within(decisions: Iterable[Decision], subjects: Collection[str] | None) -> list[Decision]:
    return [one for one in decisions if subjects is None or subject_of(one.key) in subjects]


def lapsed(decisions: Iterable[Decision], advice: Result, fleet: Fleet) -> dict[str, str]:
    """The advice under these keys is no longer given. Each says if it was followed, or the load changed."""
    if advice.gaps:  # What could not be read may still have its advice.
        return {}
    given = {row["key"] for row in advice.rows}
    aside = _subjects(fleet.instances[one.id] for one in advice.left_out if one.id in fleet.instances)
    running = [instance for instance in fleet.instances.values() if instance.running]
    unchanged = {advice_key(instance, verdict) for instance in running for verdict in VERDICTS}
    return {
        one.key: _("Carried out")
        if one.choice == "accepted" and one.key not in unchanged
        else _("No longer advised")
        for one in decisions
        if one.key not in given and subject_of(one.key) not in aside
    }


def _subjects(instances: Iterable[Resource]) -> frozenset[str]:
    return frozenset(instance.sized_as for instance in instances)
