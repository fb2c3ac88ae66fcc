"""This module sorts what a question says by the arguments that it will become."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.chat.reader.kinds import Kinds, having, metric_of
from ocimon.chat.reader.scopes import compares, names_one, referred_to, scopes_in
from ocimon.chat.reader.sentence import CannotRead, Sentence, Terms
from ocimon.chat.reader.vocabulary import Term
from ocimon.chat.reader.words import ASIDES, OPPOSITE, SIDES
from ocimon.core.errors import InputError
from ocimon.core.periods.sentences import is_moment, length_of
from ocimon.core.periods.windows import resolve
from ocimon.core.times import DAY, clock_time
from ocimon.tools.kit.numbers import SEVERAL
from ocimon.tools.kit.result import Result, iso
from ocimon.tools.kit.tool import ArgumentValues, Tool, names_instances
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

COMPARISON = (
    "(not (metric|span|statistic|place)*)? (before|reach) number after?"
    "| number metric? time? (after|reach) (span|place)* not?"
)
RANGE = "before number (and|to) number | number to number"
_LEVEL = ("before", "reach", "number", "after")


@dataclass(frozen=True)
class Condition:
    arguments: ArgumentValues
    unit: str
    upward: bool | None
    """This is true for "over" and false for "under", before any negation. It is None for a range."""


@dataclass(frozen=True)
class Parts:
    terms: Terms
    tool: Tool | None
    """This is the tool that a word asks for."""
    options: ArgumentValues
    period: ArgumentValues
    scopes: list[ArgumentValues]
    grouping: ArgumentValues
    metrics: list[str]
    conditions: list[Condition]
    ranking: ArgumentValues
    statistic: str | None
    span: str | None
    state: str | None
    counts: bool
    kinds: Kinds

    @property
    def measures(self) -> bool:
        return bool(self.conditions or self.ranking or self.statistic not in (None, "latest"))

    @property
    def asks_for_inventory(self) -> bool:
        kinds = {name.kind for name in self.terms.of("name")}
        attribute = names_one(self.scopes) and any(word.value not in kinds for word in self.terms.of("field"))
        return (self.counts or bool(self.state) or attribute) and not (self.metrics or self.measures)

    @property
    def asks_after_health(self) -> bool:
        """The question is "How is prod?" or "Look at prod", or is no more than an instance's name."""
        asks_more = self.tool or self.metrics or self.measures or self.period or self.grouping
        if asks_more or self.asks_for_inventory or compares(self.terms):
            return False
        fillers = {term.value for term in self.terms.of("filler")}
        if self.terms.of("resource"):
            return names_instances(self.scopes[0]) or "how" in fillers
        return names_instances(self.scopes[0]) or bool(self.scopes[0] and fillers & {"how", "look"})


def parts_of(terms: Terms, fleet: Fleet, view: View, previous: Result | None) -> Parts:
    """This raises CannotRead if a term is left over."""
    sentence = Sentence(terms)
    tool, options = _intent(sentence)
    # For "alert me if this happens again" the tool itself takes what it needs from the last result.
    if tool and tool.continues:
        options |= _continued(sentence, view, previous)
    if tool and tool.explains:
        _take_symptom(sentence, view, previous)
    bad = {metric_of(key).bad for term in terms.of("metric") for key in term.value.split()}
    worst = "asc" if bad == {"low"} else "desc"
    period, conditions, ranking = _period(sentence), _conditions(sentence, worst), _ranking(sentence, worst)
    scopes, grouping = scopes_in(sentence, view, previous)
    stated = [metric for [term] in sentence.take("metric") for metric in term.value.split()]
    said = kinds_said(terms)
    implied = [key for term in terms if term.kind in ("rank", "sort") for key in term.value.split()[1:]]
    if implied == ["cpu"] and said and said[0] not in having("cpu"):
        implied = list(RESOURCE_KINDS[said[0]].metrics)[:1]  # The busiest balancer has the most requests.
    metrics = list(dict.fromkeys(stated or implied))
    statistic, span, state = map(sentence.take_one, ("statistic", "span", "state"))
    counts = bool(sentence.take("count"))
    sentence.finish()
    is_timed = tool.takes("window") if tool else bool(metrics or conditions or ranking)
    if is_timed and not period and statistic != "latest" and terms.value("refer") in ("here", "then"):
        period = dragged_period(view)
    return Parts(
        terms,
        tool,
        options,
        period,
        scopes,
        grouping,
        metrics,
        conditions,
        ranking,
        statistic,
        span,
        state,
        counts,
        Kinds(fleet, said, previous, next((dict(t.namesakes) for t in terms if t.namesakes), {})),
    )


def dragged_period(view: View) -> ArgumentValues:
    """The times are written out, so that the answer keeps them after another range is dragged."""
    if not (view.dragged and view.window):
        return {}
    start, end, zone = view.window.start, view.window.end, view.zone
    words = f"{clock_time(start, zone)} to {clock_time(end, zone, start)}"
    # Not every zone's abbreviation can be read back.
    with suppress(InputError):
        if resolve(words, None, None, now=end + DAY, zone=UTC, default=DAY) == view.window:
            return {"window": words}
    return {"window": f"{iso(start)} to {iso(end)}"}


def _continued(sentence: Sentence, view: View, previous: Result | None) -> ArgumentValues:
    """This is the scope of "alert me if this happens again", and of a level alone: "alert at 85%"."""
    terms = sentence.all
    refers = sentence.take("refer (?!resource)") or terms.of("aside")
    if terms.of("name") or terms.value("refer") == "fleet":
        return {}
    is_bare = terms.of("number") and not Sentence(terms).find("metric|resource|refer")
    is_here = terms.value("refer") == "here" and not terms.of("aside")
    if view.instance_id and (is_bare or (refers and (is_here or not previous))):
        return {"instances": [view.instance_id]}
    rows = previous.rows if previous else []
    is_short_list = 0 < len(rows) <= SEVERAL and all(row.get("id") for row in rows)
    return {"within": "previous"} if previous and (refers or (is_bare and is_short_list)) else {}


def kinds_said(terms: Terms) -> list[str]:
    return list(dict.fromkeys(kind for word in terms.of("resource") for kind in word.kinds))


def comparison_in(phrase: Terms) -> str:
    """This is the filter that a match of COMPARISON asks for."""
    return OPPOSITE.get(_worded(phrase), "") if phrase.of("not") else _worded(phrase)


def _worded(phrase: Terms) -> str:
    return phrase.value("after") or phrase.value("before") or "ge"


def _intent(sentence: Sentence) -> tuple[Tool | None, ArgumentValues]:
    limit = _limit_of_a_sorted_list(sentence)
    words = [word for [word] in sentence.take("intent")]
    asked = {word.value.split()[0] for word in words}
    # "Since when" asks for a tool of its own, but not in "since when has it been firing?".
    meanings = [word.value.partition(" ") for word in words if not any(word.text in ASIDES[t] for t in asked)]
    tools = {tool for tool, _, _ in meanings}
    tools -= {outranked for tool in tools for outranked in TOOLS[tool].outranks}
    options = {option for tool, _, option in meanings if option and tool in tools}
    stray = any(tools.isdisjoint(word.value.split()) for [word] in sentence.take("aside"))
    # "Do all hosts have alarms?" asks for those that have none.
    said = {term.text for term in sentence.all}
    asks_of_all = bool(tools and not options and said & {"all", "every"} and said & {"have", "has"})
    settled = dict(option.split("=") for option in options)
    if len(tools) > 1 or len(settled) < len(options) or stray or asks_of_all:
        raise CannotRead
    return next(map(TOOLS.get, tools), None), settled | limit


def _take_symptom(sentence: Sentence, view: View, previous: Result | None) -> None:
    """In "why is it so high?" and "why is web-01 at 99%?" nothing ranks or filters."""
    terms = sentence.all
    if not terms.of("rank"):
        sentence.take("sort")
    sentence.discard([word for word in terms.of("statistic") if word.value == "max"])
    sentence.take("span")
    if terms.of("name") or terms.of("refer"):
        sentence.discard(
            [word for words in sentence.find(COMPARISON) for word in words if word.kind in _LEVEL]
        )
        sentence.discard([word for word in terms.of("number") if word.value])
    try:
        referred_to(Sentence(terms), view, previous)
    except CannotRead:
        sentence.take("refer")  # "It" is then whatever was last asked about.


def _limit_of_a_sorted_list(sentence: Sentence) -> ArgumentValues:
    """In "the 5 newest" and "top 3 largest instances", the word that asks for the tool also ranks."""
    if not any(" sort=" in word.value for word in sentence.all.of("intent")):
        return {}
    phrases = sentence.take("rank? number (?=intent) | (?<=intent) place? rank? number", keep=("place",))
    words = Terms(word for phrase in phrases for word in phrase if word.kind != "place")
    if len(phrases) > 1 or any(word.value not in ("", "desc") for word in words):
        raise CannotRead
    return {"limit": words.of("number")[0].number} if phrases else {}


def _period(sentence: Sentence) -> ArgumentValues:
    # "Over the weekend" is a time, but "over 3/4" is a share.
    for word, time in sentence.take("before time", keep=("time",)):
        if word.text != "over" or re.fullmatch(r"\d/\d", time.text):
            raise CannotRead
    # "Compare it to 3pm" needs two times.
    if compares(sentence.all) and sentence.find("(to|with|and) place? time | time and"):
        raise CannotRead
    # "To Dec 20" has no start, which the tool will say.
    for word, time in sentence.find("to time"):
        if word.text == "to" and not length_of(time.value):
            return {"window": f"to {sentence.take_one('time')}"}
    said = sentence.take_one("time")
    return {} if said is None else {"end" if is_moment(said) else "window": said}


def _conditions(sentence: Sentence, worst: str) -> list[Condition]:
    if any(not count.value for _, count, _ in sentence.find("before number resource")):
        raise CannotRead
    for phrase in sentence.find(RANGE):
        if phrase.value("before") in (None, "between"):
            low, high = phrase.of("number")
            # The unit in "1 to 5 MB/s" is that of both ends.
            written = re.match(r"[\d.]+", high.text.replace(",", ""))
            scale = high.number / (float(written[0]) or 1) if written and not low.value else 1
            several = len(sentence.take(RANGE)) > 1
            if several or (sentence.find("number (?!rank|resource)") and sentence.find("before|after")):
                raise CannotRead
            return [_between(low.number * scale, high.number, high.value or low.value)]
    found = []
    for phrase in sentence.take(COMPARISON, keep=("metric", "span", "statistic")):
        [level] = phrase.of("number")
        if worst == "asc" and phrase.of("reach"):  # Such a metric reaches a level by falling.
            phrase = Terms([*phrase, Term("before", "le")])
        arguments = {"filter": comparison_in(phrase), "threshold": level.number}
        found.append(Condition(arguments, level.value, SIDES.get(_worded(phrase)) == "above"))
    if [one.arguments["filter"] for one in found] == ["ge", "le"] and len(sentence.all.of("metric")) < 2:
        low_end, high_end = (one.arguments["threshold"] for one in found)
        if low_end <= high_end:
            return [_between(low_end, high_end, found[1].unit)]
    return found


def _between(one: float, other: float, unit: str) -> Condition:
    return Condition(
        {"filter": "between", "threshold": min(one, other), "upper": max(one, other)}, unit, None
    )


def _ranking(sentence: Sentence, worst: str) -> ArgumentValues:
    found = sentence.take("(?<=rank|sort) place? number | number (?=rank|sort|resource|field|name resource)")
    sizes = [phrase[-1] for phrase in found]
    # "The memory of the busiest" ranks by one metric and asks for another.
    crossed = any(
        p[0].value != "cpu" and p[-1].value.endswith("cpu")
        for p in sentence.find("metric place number? (rank|sort)")
    )
    words = Terms(word for [word] in sentence.take("rank|sort"))
    orders = {word.value.split()[0] for word in words if word.value} or {"desc"}
    orders = orders - {"worst"} or {worst}
    if crossed or len(orders) > 1 or len(sizes) > bool(words) or any(size.value for size in sizes):
        raise CannotRead
    if not words:
        return {}
    terms = sentence.all
    plurals = [
        term for term in terms if term.value == "many" or (term.kind == "field" and term.text[-1] == "s")
    ]
    among = [phrase[-1] for phrase in Sentence(terms).find("place name? resource") if phrase[0].text != "の"]
    several = any(term not in among for term in plurals) or not words.of("rank")
    several |= any(word.text in ("上位", "下位", "hogs") for word in words)
    limit = {"limit": sizes[0].number} if sizes else {} if several else {"limit": 1}
    return {"order": orders.pop()} | limit
