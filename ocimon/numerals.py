"""Numbers as people write them: 80, 1,000, 99.5, "five" or 「八十」."""

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_UNITS.split())} | {
    word: 10 * tens for tens, word in enumerate(_TENS.split(), start=2)
}
_KANJI = "〇一二三四五六七八九"

NUMBER = (
    r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]*\.?[0-9]+"
    rf"|(?:{'|'.join(_TENS.split())})(?:[ -](?:{'|'.join(_UNITS.split()[1:10])}))?"
    rf"|{'|'.join(reversed(_UNITS.split()))}|[{_KANJI[2:]}]?十[{_KANJI[1:]}]?|[{_KANJI}])"
)
"""A pattern for folded text."""


def number(text: str) -> float:
    """The value of a match of NUMBER."""
    if text[-1].isdigit():
        return float(text.replace(",", ""))
    if text.isascii():
        return sum(_WORDS[word] for word in text.replace("-", " ").split())
    tens, ten, units = text.rpartition("十")
    return (10 * _KANJI.index(tens or "一") if ten else 0) + _KANJI.index(units or "〇")
