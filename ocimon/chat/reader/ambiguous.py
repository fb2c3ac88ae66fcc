"""Some figures can be a level or a time. The rest of the question settles which, or the asker is told."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ocimon.chat.reader.kinds import metric_of
from ocimon.chat.reader.parts import COMPARISON, RANGE
from ocimon.chat.reader.sentence import Sentence, Terms
from ocimon.chat.reader.vocabulary import Term
from ocimon.core.i18n import N_, _
from ocimon.core.input_limits import excerpt
from ocimon.core.numerals import KANJI_NUMBER, NUMBER, number
from ocimon.core.periods.point import LAST_HOUR
from ocimon.core.periods.sentences import has_bare_hours, has_part_of_day, is_time, is_time_word
from ocimon.core.periods.tokens import fold_time

_AMBIGUITIES = {
    "level or time": N_(
        'The numbers in "{text}" could be levels or a time, and I will not guess. Write levels with their '
        'unit, as in "10% to 20%" or "100 MB/s", and a time as "10:00 to 20:00", "Dec 30" or "30 minutes".'
    ),
    "date or length": N_(
        'The time "{text}" could be a date or a length, and I will not guess. Write "Dec 7" or "7 days".'
    ),
}
_MONTH_AND_DAY = re.compile(r"(?!10-\d[05])(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])")
"""Round numbers, as in `10-20`, are left to be levels."""
_FOUR_FIGURES = re.compile(r"\d{4}")
_PAIR_FIRST = re.compile(r"(?:between |from )?(\d\d?) ?(?:-|–|~|〜|to|and|から) ?(\d\d?) ?(\D.*|(?<= ).+)")
_MEGA_OR_MINUTES = re.compile(rf"({NUMBER}) ?m\b")
_MEGA = 1e6
_DAYS = re.compile(rf"(\d\d?|{KANJI_NUMBER}) ?日")
_USUAL_LENGTHS = (2, 3, 7, 14, 30)
"""Statistics are so often taken over this many days that 「7日の平均」 need not be about the 7th."""
_CLOCK_LIKE = re.compile(r"\d\d?\.\d\d|[012]\d[0-5]\d")
_ZONE_LIKE = re.compile("[a-z]{1,3}[sd]t|[a-z]{1,2}t|wib|wita|msk")
"""The abbreviations of time zones end in T, but for Indonesia's and Moscow's."""
_BESIDE_A_TIME = ("before", "after", "earlier", "around", "前後", "より")

Reading = tuple[Sequence[Term], Sequence[Term]]
"""A Reading replaces the run of terms that its first part spans with its second part."""


def with_figures_read(found: Sequence[Term], question: str) -> list[Term]:
    """This settles such figures. What stays ambiguous becomes a term that no query can take."""
    found = list(found)
    for readings in (_mega_or_minutes, _bare_hours, _pairs, _days):
        for old, new in list(readings(Sentence(found), question)):
            found[found.index(old[0]) : found.index(old[-1]) + 1] = new
    return found


def time_fault(found: Sequence[Term], question: str) -> str:
    """These sentences name the time that is ambiguous or cannot be read. They are empty if there is none."""
    for term in Terms(found).of("unsupported"):
        if term.value in _AMBIGUITIES:
            return _(_AMBIGUITIES[term.value], text=excerpt(question[term.start : term.end]))
    if stray := unread_times(found):
        parts = [*stray, *Terms(found).of("time")]
        time = question[min(part.start for part in parts) : max(part.end for part in parts)]
        return _(
            'I could not read the time in "{time}", and will not guess. Name one stretch, such as '
            '"the last 3 hours", "yesterday 15:00" or "Dec 14 to 18".',
            time=excerpt(time),
        )
    return ""


def _mega_or_minutes(sentence: Sentence, _question: str) -> Iterator[Reading]:
    """Beside a comparison, `100M` is a rate. `Over 30m` may be half an hour, and for CPU it must be."""
    compared = "(before|reach) (number (and|to))? time ((and|to) time)? | (number|time) to time | time after"
    unit = _rate_unit(sentence)
    for phrase in sentence.find(compared):
        for time in phrase.of("time"):
            if not (match := _MEGA_OR_MINUTES.match(time.text)):
                continue
            is_capital, is_all = "M" in time.value, match[0] == time.text
            may_be_time = phrase[0].text == "over" and len(sentence.all.of("time")) == 1
            if not unit:
                if is_capital and "memory" in (sentence.all.value("metric") or ""):
                    yield [time], [_ambiguous(time)]
            elif is_all and (is_capital or not may_be_time):
                yield [time], [replace(time, kind="number", value=unit, number=number(match[1]) * _MEGA)]
            elif is_capital or _may_want_levels(sentence):
                yield [time], [_ambiguous(time)]


def _bare_hours(sentence: Sentence, question: str) -> Iterator[Reading]:
    """`CPU between 10 and 20 yesterday` may be about levels or hours. Only levels can say "which" had it."""
    for [time] in sentence.find("time"):
        if not has_bare_hours(time.value):
            continue
        pair = _PAIR_FIRST.fullmatch(time.text)
        rivals = (words[-1] for words in sentence.find("time (before|place)? number (to|and) number"))
        if pair and any(rival.text.isdigit() and rival.number <= LAST_HOUR for rival in rivals):
            yield [time], [_ambiguous(time)]  # The day has a pair on each side.
        elif not _may_want_levels(sentence):
            continue
        elif pair and sentence.all[0].text in ("which", "how many"):
            low, high = (
                replace(time, kind="number", value="", text=n, number=int(n)) for n in pair.group(1, 2)
            )
            yield [time], [low, Term("to", ""), high, replace(time, value=pair[3], text=pair[3])]
        elif question[: time.start].endswith("が") or not _is_how_hours_are_said(time, sentence):
            yield [time], [_ambiguous(time)]


def _is_how_hours_are_said(time: Term, sentence: Sentence) -> bool:
    """Hours are said as "2 to 3 last night", "from 9 to 17 today", "today 9-17" or "peak CPU 9-17 today"."""
    if has_part_of_day(time.value) or (sentence.find("statistic") and not sentence.find("resource")):
        return True
    return "between" not in time.text and (time.text.startswith("from") or not _PAIR_FIRST.match(time.text))


def _pairs(sentence: Sentence, question: str) -> Iterator[Reading]:
    """Two numbers without a unit are a time in `12-30` and `yesterday 1300-1700`."""
    if not sentence.find("metric|intent|name|time"):
        return  # They are new levels for the question before.
    for phrase in sentence.find("time? (before|place)? number (to|and) number (place? time (?!number))?"):
        figures, is_compared = phrase.of("number"), bool(phrase.of("before"))
        date, hours = _joined(figures, question), _joined(phrase, question)
        if _MONTH_AND_DAY.fullmatch(date.text) and not (is_compared or sentence.find("time")):
            yield figures, [_ambiguous(date) if _may_want_levels(sentence, ranges=1) else date]
        elif all(_FOUR_FIGURES.fullmatch(figure.text) for figure in figures) and is_time(hours.value):
            # Only a rate runs into the thousands.
            if not _rate_unit(sentence):
                yield phrase, [hours]
            elif phrase[0].kind == "time" and not (is_compared or hours.text.startswith("since")):
                yield phrase, [_ambiguous(hours) if _may_want_levels(sentence, ranges=1) else hours]


def _days(sentence: Sentence, _question: str) -> Iterator[Reading]:
    """「20日」 is a date, but 「20日平均」 is a mean over that many days."""
    for phrase in sentence.find("time place? statistic"):
        time, statistic = phrase[0], phrase[-1]
        if not (match := _DAYS.fullmatch(time.text)) or not phrase.unbroken:
            continue
        if statistic.start == time.end and statistic.value == "mean":
            yield [time], [replace(time, value=f"{time.value}間")]
        elif number(match[1]) in _USUAL_LENGTHS:
            yield [time], [_ambiguous(time, "date or length")]


def _may_want_levels(sentence: Sentence, ranges: int = 0) -> bool:
    """A question may want levels if it names a metric, and not yet what it wants to know about it.

    `ranges` counts those in doubt, which do not say so either.
    """
    texts = [term.text for term in sentence.all]
    asks_for_a_value = texts[:3] in (["what", "was", "the"], ["how", "was", "the"])
    is_named = any(name.kind == "instance" and "*" not in name.value for name in sentence.all.of("name"))
    statistic = sentence.all.value("statistic")
    is_the_extreme = sentence.all.value("resource") == "one" and statistic in ("max", "min")
    asks = sentence.find(f"intent|rank|sort|{COMPARISON}") or len(sentence.find(RANGE)) > ranges
    return bool(sentence.find("metric")) and not (asks or asks_for_a_value or is_named or is_the_extreme)


def _rate_unit(sentence: Sentence) -> str:
    """This is the unit of the rate or latency that a question names, or empty."""
    units = (metric_of(key).unit for metric in sentence.all.of("metric") for key in metric.value.split())
    return next((unit for unit in units if unit.endswith("/s") or unit == "ms"), "")


def _joined(terms: Sequence[Term], question: str) -> Term:
    start, end = terms[0].start, terms[-1].end
    text = fold_time(question[start:end])
    return Term("time", text, text, start, end)


def _ambiguous(term: Term, reason: str = "level or time") -> Term:
    return replace(term, kind="unsupported", value=reason)


def time_words(found: Sequence[Term]) -> list[Term]:
    """These words about time are part of no phrase that was read."""
    unknown = (term for term in found if term.kind in ("unknown", "unsupported"))
    return [term for term in unknown if is_time_word(term.text)]


def unread_times(found: Sequence[Term]) -> list[Term]:
    """These terms are about time, and the one time that a query takes does not account for them."""
    sentence = Sentence(found)
    times, stray = sentence.all.of("time"), time_words(found)
    qualified = sentence.find("unsupported time") + sentence.find("time unsupported")
    stray += [word for pair in qualified for word in pair if word.text in _BESIDE_A_TIME]
    zones = (words[1] for words in sentence.find("time unknown"))
    stray += [word for word in zones if _ZONE_LIKE.fullmatch(word.text)]
    # The second day of "Dec 20 and 21" is left over as a number.
    listed = sentence.find("time (and|to)? number (?!rank|resource|after|reach|metric)")
    stray += [words[-1] for words in listed if not words[-1].value]
    figures = (words[1] for words in sentence.find("place number") if words[0].text in ("on", "at"))
    stray += [figure for figure in figures if _CLOCK_LIKE.fullmatch(figure.text)]
    return stray + [time for time in times if time.value != times[0].value]
