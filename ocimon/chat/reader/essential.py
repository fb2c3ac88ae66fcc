"""This module tells which terms a candidate may not drop, since it would then answer another question."""

from ocimon.chat.reader.ambiguous import unread_times
from ocimon.chat.reader.intents import AS_SAID, INTENTS, TALK, is_familiar, is_meant, is_usual
from ocimon.chat.reader.parts import COMPARISON
from ocimon.chat.reader.sentence import Sentence, Terms
from ocimon.chat.reader.vocabulary import NAME_KINDS, Term, may_be_a_name
from ocimon.chat.unseen import SYMPTOMS
from ocimon.tools.registry import TOOLS

_WEIGHTY = ("number", "time", "metric", "not", "except", "excepted", "statistic", "ordinal", "state")
_ANSWERABLE = [name for name, intent in INTENTS.items() if not intent.unseen]
_FIGURES_OF_SPEECH = (0, 1, 100)
"""These are no level or count in "just one host" and "stuck at 100%". A word has the number 0."""


def essential(found: Terms, intent: str) -> list[Term]:
    """These terms would change the answer, and the intent's examples do not show that it implies them."""
    sentence = Sentence(found)
    phrases = sentence.find("before name | by field | field by")
    placed = [term for words in phrases for term in words if term.kind in ("before", "field")]
    placed += [word for word, _ in sentence.find("refer resource") if word.value != "those"]
    placed += [word for word, _ in sentence.find("sort resource") if word.text.isascii()]
    placed += [*_qualifiers(sentence, intent), *unread_times(found)]
    weighty = (term for term in found if term in placed or _is_weighty(term, found))
    return [term for term in weighty if not _is_implied(term, sentence, intent)]


def _is_weighty(term: Term, found: Terms) -> bool:
    if term.kind == "not" and not term.text.isascii():
        # 「リークしてない？」 asks whether there is a leak, but 「リークしてないのは？」 negates.
        rest = "".join(one.text for one in found if one.start > term.start and one.clause == term.clause)
        return bool(rest) and not rest.startswith(("か", "です", "でしょう", "よね"))
    if term.kind == "intent" and TOOLS[term.value.split()[0]].explains:
        return True  # An answer to "what" is none to "why".
    if term.kind in ("rank", "sort", "intent"):
        return term.value.startswith("asc") or "=" in term.value
    if term.kind in ("unsupported", "elsewhere"):
        return bool(term.value)
    if term.kind == "unknown":
        return may_be_a_name(term) and not is_familiar(term.text)
    return term.kind in _WEIGHTY and term.value not in ("latest", "running") and term.text != "last"


def _qualifiers(sentence: Sentence, intent: str) -> list[Term]:
    """These unknown words may pick the instances ("Windows machines"), an order or a metric."""
    found, unknown = sentence.all, sentence.all.of("unknown")
    phrases = sentence.find("unknown (resource|count|by) | (by|with|count|statistic) unknown")
    is_directed = any(word.value for word in (*found.of("rank"), *found.of("sort")))
    if not (is_directed and found.of("metric")):
        phrases += sentence.find("(rank|sort) unknown | unknown (rank|sort)")
    words = [phrase.of("unknown")[0] for phrase in phrases if phrase.unbroken]
    if INTENTS[intent].metrics and not found.of("metric"):
        words += [word for word in unknown if not is_familiar(word.text, *_ANSWERABLE)]
    # Beside a figure any word may matter, but for a verb, as in "hovering under 10%".
    if intent == AS_SAID and sentence.find("number|not|count|state"):
        words += [word for word in unknown if not word.text.endswith("ing")]
    return words


def _is_implied(term: Term, sentence: Sentence, intent: str) -> bool:
    explains, is_named = INTENTS[intent].explains, bool(sentence.find("name"))
    if any(term in words for words in sentence.find(COMPARISON)) and term.kind != "metric":
        return False
    if term.kind == "elsewhere" and intent == AS_SAID:
        # "CPU and latency" asks for both, so the CPU does not stand in for the latency.
        return bool(sentence.find("metric and elsewhere | elsewhere and metric"))
    if term.kind == "elsewhere" and explains:
        return is_named or term.value.removeprefix("perhaps ") in SYMPTOMS
    # Whatever is "not working" or "at 91%", its findings are the answer.
    if explains and (term.kind in ("not", "sort") or (term.value == "%" and is_named)):
        return True
    # Words such as "doubled" and "exactly" only describe what a tool is asked to explain.
    tool = TOOLS.get(intent.partition(".")[0])
    if tool and tool.explains and term.value == "decisive" and term not in unread_times(sentence.all):
        return True
    if term.kind in ("not", "number", "before", "sort") or term in unread_times(sentence.all):
        return term.number in _FIGURES_OF_SPEECH and _is_in_a_usual_pair(term, sentence.all, intent)
    return is_familiar(term.text, intent, AS_SAID, TALK) if term.kind == "unknown" else is_meant(term, intent)


def _is_in_a_usual_pair(term: Term, found: Terms, intent: str) -> bool:
    """The examples of idle instances have "not used", but not "not idle". A whole cue needs no pair."""
    others = [one for one in found if one.text != "the"]
    words = ["$", "$", *("@" if one.kind in NAME_KINDS else one.text for one in others), "$"]
    earlier, before, word, after = words[others.index(term) :][:4]
    # A Japanese negation is an ending, whose neighbour may be no more than 「て」.
    is_ending = term.kind == "not" and not word.isascii()
    pairs = [f"{earlier} {before} {word}"] if is_ending else [f"{before} {word}", f"{word} {after}"]
    return any(is_usual(pair, intent) for pair in (*(one for one in pairs if "$" not in one), f"$ {word} $"))
