"""This module compiles the word lists of `locales/prose.toml`, by which a model's sentences are sorted."""

import re
import tomllib
from importlib.resources import files

NAME = "\ufffc"
"""This stands where a name was, so that its digits and full stops are not read as anything else."""


def _any_of(words: str) -> re.Pattern[str]:
    """An English choice matches whole words only."""
    choices = re.split(r",\s+", words)
    whole = (rf"(?<![a-z]){word}(?![a-z])" if re.match(r"[(^]*[a-z]", word) else word for word in choices)
    return re.compile("|".join(whole))


_LISTS = tomllib.loads((files("ocimon.locales") / "prose.toml").read_text("utf-8"))
WORDS, MEASURED, CONDITIONS = (
    {key: _any_of(words) for key, words in _LISTS[table].items()}
    for table in ("words", "measured", "conditions")
)
