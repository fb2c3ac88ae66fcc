"""Script a model's right and wrong calls for plain questions, and count those that the guard objects to."""

import sys
from pathlib import Path

from benchmarks.evaluation.speech import VIEW, load
from benchmarks.evaluation.truth import clock
from benchmarks.trace import print_table
from ocimon.chat.assistant import Assistant
from ocimon.chat.model.providers import Provider
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from tests.stand_ins.model import ModelStandIn, Reply


def is_stopped(question: str, calls: list[dict], layer: MetricsLayer) -> bool:
    """The model makes these calls once. They are stopped if it is asked again."""
    reply = Reply(calls=tuple((c["tool"], {key: c[key] for key in c if key != "tool"}) for c in calls))
    with ModelStandIn(reply) as model:
        provider = Provider("compatible", model.url, "scripted", "chat", lambda *_: {})
        Assistant(layer, provider=provider).ask(question, view=VIEW)
        return len(model.requests) > 1


def main() -> None:
    questions = load(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("mistakes.toml"))
    with MetricsLayer(DemoSource(clock), clock) as layer:
        missed = [one["ask"] for one in questions if not is_stopped(one["ask"], one["wrong"], layer)]
        doubted = [one["ask"] for one in questions if is_stopped(one["ask"], one["right"], layer)]
    print(
        *(f"missed   {ask}" for ask in missed),
        *(f"doubted  {ask}" for ask in doubted),
        sep="\n",
        file=sys.stderr,
    )
    titles = ["Questions", "Wrong calls that ran unchallenged", "Right calls that were challenged"]
    print_table(titles, [len(questions), len(missed), len(doubted)])


if __name__ == "__main__":
    main()
