"""This module is the one place where a page or the chat draws what limits a Result."""

from collections.abc import Iterable, Sequence

import streamlit as st

from ocimon.catalog.fleet import Gap
from ocimon.core.i18n import sentences
from ocimon.tools.kit.result import Caveat, Result
from ocimon.ui import plain
from ocimon.ui.widgets.story import lines_of

_LEVELS: dict[str, plain.Level] = {
    "unread": "warning",
    "stale": "warning",
    "left_out": "warning",
    "unseen": "info",
}
"""These kinds stand out. The others stay in the answer's sentence."""


def prominent(results: Iterable[Result]) -> list[Caveat]:
    caveats = (caveat for result in results for caveat in result.caveats if caveat.kind in _LEVELS)
    return list(dict.fromkeys(caveats))


def page_caveats(results: Iterable[Result]) -> list[Caveat]:
    """These are a page's caveats, less the age that it shows anyway and gaps that it has named already."""
    caveats: list[Caveat] = []
    said: set[Gap] = set()
    for result in results:
        skipped = ("stale", "unread") if said.issuperset(result.gaps) else ("stale",)
        caveats += (caveat for caveat in prominent([result]) if caveat.kind not in skipped)
        said.update(result.gaps if result.incomplete else ())
    return list(dict.fromkeys(caveats))


def draw_caveats(caveats: Iterable[Caveat]) -> None:
    """Each warning has a box. What only informs shares one, so that it does not push the page down."""
    asides = []
    for caveat in caveats:
        if _LEVELS[caveat.kind] == "info":
            asides.append(sentences(caveat.text, caveat.remedy))
        else:
            plain.alert(_LEVELS[caveat.kind], f"{caveat.text} {caveat.remedy}")
    if asides:
        plain.alert("info", sentences(*asides))


def without_prominent(text: str, results: Sequence[Result]) -> str:
    for caveat in prominent(results):
        text = text.replace(caveat.text, "")
    return text


def draw_headline(result: Result) -> None:
    """This is for a page that lists the rows, and so need not quote them."""
    draw_sentence(sentences(result.facts[0].text, *(caveat.text for caveat in result.caveats)), [result])


def draw_sentence(text: str, results: Sequence[Result]) -> None:
    """The sentence is drawn without the caveats that `draw_caveats` sets apart."""
    for result in (one for one in results if one.tool == "investigate"):
        text = text.replace(result.summary, "\n".join(map(str, lines_of(result.summary, result))))
    text = without_prominent(text, results)
    # A gap tells where a fact that has wrapped ends.
    with st.container(gap="xsmall"):
        for line in filter(None, map(str.strip, text.splitlines())):
            st.text(line)
