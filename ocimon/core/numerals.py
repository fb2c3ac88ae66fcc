"""This module reads numbers as people write them: 80, 1,000, 99.5, "five", "twenty-first" or 「八十」."""

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_UNITS.split())} | {
    word: 10 * tens for tens, word in enumerate(_TENS.split(), start=2)
}
_IRREGULAR = {"first": 1, "second": 2, "third": 3, "fifth": 5, "eighth": 8, "ninth": 9, "twelfth": 12}
_ORDINALS = _IRREGULAR | {
    f"{word[:-1]}ieth" if word.endswith("y") else f"{word}th": value
    for word, value in NUMBER_WORDS.items()
    if value and value not in _IRREGULAR.values()
}
KANJI_DIGITS = "〇一二三四五六七八九"
_NONZERO = KANJI_DIGITS[1:]

KANJI_NUMBER = rf"(?:[{_NONZERO[1:]}]?十[{_NONZERO}]?|[{_NONZERO}][{KANJI_DIGITS}]|[{KANJI_DIGITS}零])"
"""This pattern matches the numbers up to 99, written as 「二十八」 or 「二八」."""
NUMBER = (
    r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?|\.[0-9]+"
    rf"|(?:{'|'.join(_TENS.split())})(?:[ -](?:{'|'.join(_UNITS.split()[1:10])}))?"
    rf"|{'|'.join(reversed(_UNITS.split()))}|{KANJI_NUMBER})"
)
"""This pattern matches a number in folded text."""
ORDINAL = rf"(?:[0-9][0-9]?(?:st|nd|rd|th)|(?:(?:twenty|thirty)[ -])?(?:{'|'.join(_ORDINALS)}))"
"""This pattern matches the ordinals that a day of the month can have."""


def number(text: str) -> float:
    """This returns the value of a match of NUMBER."""
    if text[-1].isdigit():
        return float(text.replace(",", ""))
    if text.isascii():
        return sum(NUMBER_WORDS[word] for word in text.replace("-", " ").split())
    tens, ten, units = text.replace("零", "〇").rpartition("十")
    digits = "".join(str(KANJI_DIGITS.index(digit)) for digit in units or "〇")
    return (10 * KANJI_DIGITS.index(tens or "一") if ten else 0) + int(digits)


def ordinal(text: str) -> int:
    """This returns the value of a match of ORDINAL."""
    if text[0].isdigit():
        return int(text[:-2])
    *tens, last = text.replace("-", " ").split()
    return sum(NUMBER_WORDS[word] for word in tens) + _ORDINALS[last]
