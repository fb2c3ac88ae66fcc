"""This module words the summary of an answer."""

import re
from collections.abc import Sequence

from ocimon.chat.answer import Call
from ocimon.core.i18n import _, sentences
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import find_tool

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)\s+|(?<=。)\s*|\n+")


def split_sentences(text: str) -> list[str]:
    return [part for part in _SENTENCE_END.split(text) if part]


def leads_on(queries: Sequence[Call | Result]) -> bool:
    """A further "of those" narrows the last result, unless all are views of one earlier list."""
    is_of_earlier = all(query.narrows for query in queries)
    return not is_of_earlier or find_tool(queries[-1].tool).role == "values"


def summary_of(results: Sequence[Result]) -> str:
    """Each result has a line, except that a result and those that narrow it read as one answer."""
    chains: list[list[Result]] = []
    for place, result in enumerate(results):
        if chains and result.narrows and leads_on(results[:place]):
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
