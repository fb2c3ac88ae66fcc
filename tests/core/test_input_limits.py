"""Input that is huge, or is not text, is refused in a few words by every way in."""

import asyncio
import sys

import pytest
from mcp import Client

from ocimon.chat.assistant import Assistant
from ocimon.core.errors import InputError
from ocimon.integrations import langchain, mcp
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.registry import TOOLS, run
from tests.conftest import FakeClock

CPU = {"metric_type": "cpu"}
SHORT = 700


@pytest.fixture(scope="module")
def layer():
    clock = FakeClock()
    return MetricsLayer(DemoSource(clock), clock)


def refusal(tool, arguments, layer):
    with pytest.raises(InputError) as caught:
        run(tool, arguments, layer)
    assert len(str(caught.value).encode()) < SHORT
    return str(caught.value)


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"instances": [f"*{n}*" for n in range(20_000)]}, "20,000 items, and the limit is 10,000"),
        ({"exclude": tuple("web-＊" + "*" * n for n in range(201))}, "201 globs, and the limit is 200"),
        ({"instances": ["web-01", "x" * 5000]}, "5,000 characters"),
        ({"instances": ["web-\udcff"]}, "instances: holds bytes that are not UTF-8"),
        ({"tag": "env=\x00"}, "tag: holds bytes that are not UTF-8"),
        ({"limit": 10**5000}, "limit: is too large"),
        ({"limit": "9" * 500}, "limit: is too large"),
        ({"filter": "gt", "threshold": 1e300}, "threshold: is too large"),
        ({"instances": nested(5000)}, "instances"),
        ({"x" * 100_000: 1}, "no argument xxx"),
        ({f"key{n}": 1 for n in range(20_000)}, "no argument key0"),
        ({"\udcff": 1}, "invalid"),
    ],
)
def test_an_argument_past_a_limit_is_refused_briefly(layer, arguments, cause):
    assert cause in refusal("get_metrics", CPU | arguments, layer)


@pytest.mark.parametrize("tool", TOOLS)
def test_no_argument_of_any_tool_takes_a_huge_text(layer, tool):
    for name in TOOLS[tool].schema()["properties"]:
        assert f"{name}: " in refusal(tool, {name: "9" * 100_000}, layer)


@pytest.mark.parametrize("name", ["x" * 100_000, "get_\udcff"], ids=["huge", "undecodable"])
def test_a_tools_name_is_not_echoed_whole(layer, name):
    assert "There is no tool" in refusal(name, {}, layer)


def test_thousands_of_exact_names_and_a_limit_that_means_all_still_work(layer):
    ids = [row["id"] for row in run("get_metrics", CPU, layer).rows]
    arguments = {"instances": (ids * 5000)[:5000], "limit": sys.maxsize}
    assert [row["id"] for row in run("get_metrics", CPU | arguments, layer).rows] == ids


@pytest.mark.parametrize("question", ["CPU of \udc83\udc65", "C\x00P\x00U\x00", "CPU of \ufffd\ufffd"])
def test_a_question_with_lost_characters_is_not_answered_for_the_whole_fleet(layer, question):
    with pytest.raises(InputError, match="not UTF-8"):
        Assistant(layer).ask(question)


def test_other_agents_get_the_same_refusal(layer):
    arguments = CPU | {"window": "9" * 100_000}

    async def over_mcp():
        async with Client(mcp.server(layer)) as client:
            return await client.call_tool("get_metrics", arguments)

    expected = refusal("get_metrics", arguments, layer)
    assert asyncio.run(over_mcp()).content[0].text == expected
    assert langchain.tools(layer)[0].invoke(arguments) == expected
