"""The work of reading a question grows in proportion to its length, whatever it repeats."""

import importlib
import pkgutil
import random
import re
import time
import timeit

import pytest

from ocimon.chat import reader
from ocimon.chat.reader.read import understood
from ocimon.chat.reader.reading import interpret
from ocimon.core import periods
from ocimon.tools.view import View

PIECES = [*"1a-.*,:/= _十時あ", "1 ", "cpu ", "not ", "web-01 ", "to ", "ocid1.", "vm.", "utc+", "what does "]
GROWTH = 8
SLACK = 2
"""Quadratic work would grow by GROWTH times as much as linear work does."""


def pumps(count):
    choose = random.Random(6)
    drawn = ("".join(choose.choices(PIECES, k=choose.randint(1, 3))) for _ in range(count))
    return list(dict.fromkeys(["1-", "1", "a", "a.", "*", *drawn]))


def is_linear(work, pump, length):
    """A busy machine can spoil one measurement, but not all of them."""

    def seconds(size):
        text = pump * (size // len(pump)) + "1x"
        return timeit.timeit(lambda: work(text), number=1, timer=time.process_time)

    return any(seconds(GROWTH * length) <= SLACK * GROWTH * seconds(length) for _ in range(5))


def patterns_in(value):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from patterns_in(item)


@pytest.mark.parametrize("pump", pumps(10))
def test_a_question_is_split_into_terms_in_linear_time(fleet, pump):
    assert is_linear(lambda question: understood(question, fleet), pump, 500)


def test_the_grammar_is_given_no_more_than_a_bounded_number_of_terms(fleet):
    reading = interpret("not cpu " * 240, fleet, View())
    assert "too long" in reading.text and reading.choices and not reading.calls


def test_every_pattern_matches_in_linear_time():
    packages = (pkgutil.iter_modules(one.__path__, f"{one.__name__}.") for one in (reader, periods))
    modules = [importlib.import_module(found.name) for package in packages for found in package]
    patterns = {p for module in modules for p in patterns_in(vars(module))}
    assert len(patterns) > 100
    slow = [(p.pattern, pump) for p in patterns for pump in pumps(40) if not is_linear(p.match, pump, 1000)]
    assert slow == []


def test_the_measure_catches_a_quadratic_pattern():
    assert not is_linear(re.compile(r"\d*\d*y").match, "1", 300)
