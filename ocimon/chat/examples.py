"""Questions to offer in an empty chat: ones that fit the fleet, and that need no model."""

from collections import Counter

from ocimon.catalog.fleet import Fleet
from ocimon.core.i18n import Language

_QUESTIONS = {
    "en": (
        "What needs attention?",
        "Which instances are over 80% CPU?",
        "Top 5 by memory{scope}",
        "Show the CPU of {instance} over the last 24 hours",
        "What can shrink?",
    ),
    "ja": (
        "対応が必要なものは？",
        "CPU使用率が80%を超えているインスタンスは？",
        "{scope}メモリー使用率の上位5台",
        "{instance} の過去24時間のCPUを見せて",
        "縮小できるインスタンスは？",
    ),
}


def examples(fleet: Fleet, language: Language) -> list[str]:
    running = [instance for instance in fleet.instances.values() if instance.running and instance.monitoring]
    # A name with a digit cannot be taken for an ordinary word.
    names = (
        i.name for i in running if fleet.labels[i.id] == i.name and i.name[-1:].isdigit() and len(i.name) < 40
    )
    instance = min((name for name in names if name[0].isalpha()), default=None)
    places = Counter(i.compartment.partition("/")[0] for i in running).most_common()
    scope = ""
    if len(places) > 1:
        scope = (
            f"コンパートメント {places[0][0]} の" if language == "ja" else f" in compartment {places[0][0]}"
        )
    questions = (question for question in _QUESTIONS[language] if instance or "{instance}" not in question)
    return [question.format(instance=instance, scope=scope) for question in questions]
