"""This module words the fixed values that rows hold. The rows themselves keep them for programs to read."""

from ocimon.core.i18n import N_, _

_TERMS = {
    "state": {
        *(N_("PROVISIONING"), N_("STARTING"), N_("RUNNING"), N_("MOVING"), N_("CREATING_IMAGE")),
        *(N_("STOPPING"), N_("STOPPED"), N_("TERMINATING"), N_("TERMINATED"), N_("UNLISTED")),
        *(N_("UPDATING"), N_("RESTARTING"), N_("STANDBY"), N_("UNAVAILABLE"), N_("FAILED")),
        *(N_("SCALE_IN_PROGRESS"), N_("BACKUP_IN_PROGRESS"), N_("MAINTENANCE_IN_PROGRESS")),
    },
    "severity": {N_("CRITICAL"), N_("ERROR"), N_("WARNING"), N_("INFO")},
    "source": {N_("agent"), N_("hypervisor"), N_("service")},
}
"""These are listed by row key, so that an instance that is named `agent` keeps its name."""


def term(key: str, value: str) -> str:
    """This gives a row's value as a person reads it. A value that is not listed stays as it is."""
    return _(value) if value in _TERMS.get(key, ()) else value
