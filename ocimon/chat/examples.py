"""An empty chat offers these questions, which fit the fleet and need no model."""

from collections import Counter

from ocimon.catalog.fleet import Fleet
from ocimon.core.i18n import Language, _, using_language


def examples(fleet: Fleet, language: Language) -> list[str]:
    running = [instance for instance in fleet.instances.values() if instance.running and instance.monitoring]
    # A name with a digit cannot be taken for an ordinary word.
    names = (
        i.name for i in running if fleet.labels[i.id] == i.name and i.name[-1:].isdigit() and len(i.name) < 40
    )
    instance = min((name for name in names if name[0].isalpha()), default=None)
    places = Counter(i.compartment.partition("/")[0] for i in running).most_common()
    with using_language(language):
        top = _("Top 5 by memory")
        if len(places) > 1:
            top = _("Top 5 by memory in compartment {name}", name=places[0][0])
        history = [_("Show the CPU of {name} over the last 24 hours", name=instance)] if instance else []
        attention, busy = _("What needs attention?"), _("Which instances are over 80% CPU?")
        return [attention, busy, top, *history, _("What can shrink?")]
