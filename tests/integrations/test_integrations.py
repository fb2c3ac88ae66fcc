import asyncio
import importlib
import json
import os
import re
import sys
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from mcp import Client, StdioServerParameters

from ocimon.core.errors import OcimonError
from ocimon.integrations import RESULT_BYTES
from ocimon.integrations.langchain import tools
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View
from tests.stand_ins.model import ModelStandIn, calls, says

MANUAL = (Path(__file__).parents[2] / "docs/use-from-code.md").read_text(encoding="utf-8")
PLAIN_PYTHON, LANGCHAIN = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
[MCP_CONFIG] = re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)
BUSY = {"metric_type": "cpu", "filter": "gt", "threshold": 80}


def names(result):
    return [row["name"] for row in result["rows"]]


def test_an_agent_recovers_from_a_wrong_call_and_gets_a_bounded_result(clock):
    layer = MetricsLayer(DemoSource(clock, size=1000), clock)
    script = (
        calls("get_metrics", metric_type="cpu", instances=["rendr-01"]),
        calls("get_metrics", **BUSY) + calls("get_metrics", metric_type="memory"),
        says("Done."),
    )
    with ModelStandIn(*script) as model:
        agent = create_agent(ChatOpenAI(model="stand-in", base_url=model.url, api_key="none"), tools(layer))
        reply = agent.invoke({"messages": "Which are over 80% CPU?"})
    offered = {tool["function"]["name"]: tool["function"] for tool in model.requests[0].body["tools"]}
    mistake, busy, everything = model.requests[-1].outputs
    assert offered.keys() == TOOLS.keys()
    assert offered["get_metrics"]["parameters"]["properties"] == TOOLS["get_metrics"].schema()["properties"]
    assert "Did you mean render-01" in mistake
    assert "render-01" in names(json.loads(busy))
    assert len(everything.encode()) <= RESULT_BYTES
    assert json.loads(everything)["left_out"]["rows"] > 900
    assert reply["messages"][-1].content == "Done."


def test_without_oci_the_tools_say_so_and_do_not_answer_from_the_demo():
    get_metrics = next(tool for tool in tools() if tool.name == "get_metrics")
    reply = get_metrics.invoke({"type": "tool_call", "id": "1", "name": "get_metrics", "args": BUSY})
    assert reply.status == "error"
    assert "OCI" in reply.content


def test_the_manuals_mcp_server_answers_over_stdio():
    configured = json.loads(MCP_CONFIG)["mcpServers"]["ocimon"]
    command = str(Path(sys.executable).with_name(configured["command"]))
    server = StdioServerParameters(
        command=command, args=[*configured["args"], "--demo"], env=os.environ | {"LANGUAGE": "ja"}
    )

    async def talk():
        async with Client(server) as client:
            return (
                await client.list_tools(),
                await client.call_tool("get_metrics", BUSY),
                await client.call_tool("get_metrics", {"metric_type": "disk_space"}),
                await client.call_tool("delete_instance"),
            )

    listed, busy, invalid, unknown = asyncio.run(talk())
    assert {t.name: t.input_schema for t in listed.tools} == {t.name: t.schema() for t in TOOLS.values()}
    assert all(tool.annotations.read_only_hint for tool in listed.tools)
    assert json.loads(busy.content[0].text) == busy.structured_content
    assert "render-01" in names(busy.structured_content)
    assert (busy.is_error, invalid.is_error, unknown.is_error) == (False, True, True)
    assert "metric_type" in invalid.content[0].text
    # A model reads these, so the locale does not change them.
    assert busy.structured_content["summary"].isascii()
    assert "There is no tool" in unknown.content[0].text


def test_langchain_s_errors_follow_the_view_and_its_descriptions_stay_english(clock):
    offered = tools(MetricsLayer(DemoSource(clock), clock), view=View(language="ja"))
    get_metrics = next(tool for tool in offered if tool.name == "get_metrics")
    assert "読み取れませんでした" in get_metrics.invoke(BUSY | {"window": "whenever"})
    assert get_metrics.description == TOOLS["get_metrics"].description


@pytest.mark.parametrize(("library", "extra"), [("mcp", "mcp"), ("langchain_core", "langchain")])
def test_a_missing_extra_is_named_with_its_remedy(monkeypatch, library, extra):
    for name in [name for name in sys.modules if name.partition(".")[0] == library]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"ocimon.integrations.{extra}", raising=False)
    with pytest.raises(OcimonError, match=re.escape(f"pip install 'ocimon[{extra}]'")):
        importlib.import_module(f"ocimon.integrations.{extra}")


def test_the_manuals_python_example_runs(capsys):
    exec(PLAIN_PYTHON, {})
    assert "render-01" in capsys.readouterr().out


def test_the_manuals_agent_runs(capsys, monkeypatch):
    with ModelStandIn(calls("get_metrics", **BUSY), lambda request: says(request.outputs[0])) as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        exec(LANGCHAIN, {})
    assert "render-01" in capsys.readouterr().out
