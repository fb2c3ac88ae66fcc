"""This module words the declines and the summary of an answer."""

import re
from collections.abc import Sequence

from ocimon.catalog.metric import METRICS
from ocimon.core.i18n import N_, _, listed, sentences
from ocimon.tools.kit.result import Result

DECLINED = {
    "not_compute": N_("ocimon covers compute instances only, not managed databases, pods or other services."),
    "not_measured": N_("ocimon does not measure that. It has {metrics}."),
    "wants_change": N_("ocimon only reads. It cannot start, stop or change anything."),
}
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=。)\s*|\n+")


def declined(reason: str) -> str:
    """The reason is a key of DECLINED."""
    return _(DECLINED[reason], metrics=listed(metric.title for metric in METRICS.values()))


def split_sentences(text: str) -> list[str]:
    return [part for part in _SENTENCE_END.split(text) if part]


def summary_of(results: Sequence[Result]) -> str:
    """Each result has a line, except that a result and those that narrow it read as one answer."""
    chains: list[list[Result]] = []
    for result in results:
        if chains and result.arguments.get("within") == "previous":
            chains[-1].append(result)
        else:
            chains.append([result])
    return "\n".join(_chain(chain) for chain in chains)


def _chain(results: Sequence[Result]) -> str:
    wider, *narrower = results
    if not (narrower and wider.rows):
        return wider.summary
    headline, *rest = split_sentences(wider.summary)
    # The instances that only the first condition picked are not the answer; its caveats still hold.
    leader = wider.rows[0].get("label", "")
    caveats = [sentence for sentence in rest if not (leader and f" {leader} " in sentence)]
    redundant = _("Scope: {scope}.", scope=_("the previous result"))
    narrowed = re.sub(f" ?{re.escape(redundant)}", "", _chain(narrower))
    return sentences(headline, _("Of those: {answer}", answer=narrowed), *caveats)
