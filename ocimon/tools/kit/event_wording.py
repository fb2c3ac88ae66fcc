"""This module words what happened. A name that the fleet may lack is quoted, which hides it from a model."""

import re
from typing import Literal

from ocimon.catalog.change import ChangeType
from ocimon.core.i18n import N_, _

Sighting = Literal["appeared", "vanished", "found_terminated", "found_resized"]

# Each is worded with the name, and without it for where the name stands beside it.
_TITLES: dict[ChangeType, tuple[str, str]] = {
    "launch": (N_("Launch of {name}"), N_("Launch")),
    "termination": (N_("Termination of {name}"), N_("Termination")),
    "reboot": (N_("Reboot of {name}"), N_("Reboot")),
    "stop": (N_("Stop of {name}"), N_("Stop")),
    "start": (N_("Start of {name}"), N_("Start")),
    "instance_action": (N_("Power action on {name}"), N_("Power action")),
    "resize": (N_("Resize of {name}"), N_("Resize")),
    "update": (N_("Edit or resize of {name}"), N_("Edit or resize")),
    "maintenance_notice": (N_("Notice of maintenance on {name}"), N_("Notice of maintenance")),
    "maintenance": (N_("Maintenance on {name}"), N_("Maintenance")),
    "migration": (N_("Live migration of {name}"), N_("Live migration")),
    "pool_update": (N_("Edit or resize of pool {name}"), N_("Edit or resize of a pool")),
    "scale_out": (N_("Scale-out of {name}"), N_("Scale-out")),
    "scale_in": (N_("Scale-in of {name}"), N_("Scale-in")),
    "autoscaling": (N_("Autoscaling change to {name}"), N_("Autoscaling change")),
    "backends": (N_("Change to the backends of {name}"), N_("Change to the backends")),
    "database": (N_("Change to database {name}"), N_("Change to the database")),
    "deployment": (N_("Deployment {name}"), N_("Deployment")),
}
_SIGHTINGS: dict[Sighting, str] = {
    "appeared": N_("{name} sent its first metrics after this time."),
    "vanished": N_("{name} had sent its last metrics by this time, and is gone."),
    "found_terminated": N_("{name} was found terminated, which may have happened earlier."),
    "found_resized": N_("{name} was found resized, which may have happened earlier."),
}
_ALARM_TITLES = {
    "alarm_fired": N_("Alarm {alarm} fired"),
    "alarm_cleared": N_("Alarm {alarm} cleared"),
    "alarm_reset": N_("Alarm {alarm} was reset"),
}
_QUOTATION_MARKS = re.compile('["“”「」＂｢｣]')


def quoted(name: str) -> str:
    """A mark inside the name would end the quotation early."""
    return _('"{name}"', name=_QUOTATION_MARKS.sub("'", name))


def change_title(change: ChangeType, name: str = "") -> str:
    named, nameless = _TITLES[change]
    return _(named, name=name) if name else _(nameless)


def change_sentence(title: str, actor: str, failed: bool) -> str:
    """The chat knows a person by the words that stand before the name here."""
    if not actor:
        return _("{change}, which failed.", change=title) if failed else _("{change}.", change=title)
    message = N_("{change}, tried by {actor}, failed.") if failed else N_("{change}, done by {actor}.")
    return _(message, change=title, actor=quoted(actor))


def sighting_sentence(sighting: Sighting, name: str = "") -> str:
    return _(_SIGHTINGS[sighting], name=name or _("The instance"))


def alarm_title(transition: str, alarm: str) -> str:
    return _(_ALARM_TITLES[transition], alarm=quoted(alarm))


def alarm_sentence(title: str, severity: str, label: str, may_be_elsewhere: bool) -> str:
    if label:
        return _("{change} ({severity}), on {label}.", change=title, severity=severity, label=label)
    if may_be_elsewhere:
        message = N_("{change} ({severity}), perhaps for a resource outside this scope.")
        return _(message, change=title, severity=severity)
    return _("{change} ({severity}).", change=title, severity=severity)
