import ast
import re
import sys
from pathlib import Path

import pytest
import streamlit
from streamlit import config
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue

from ocimon.server.internals import guard_against_late_messages
from tests.browser.driving import free_port, running_server
from tests.stand_ins.viewer import Viewer

ROOT = Path(__file__).parents[2]
SOURCE = {ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("ocimon/**/*.py")}
INTERNALS = ROOT / "ocimon" / "server" / "internals.py"
HIDDEN_OPTIONS = {key for key, o in config._config_options_template.items() if o.visibility == "hidden"}
PUBLIC_MODULES = {"column_config", "components"}


def is_private(name):
    """Importing a submodule makes it an attribute, so `st.runtime` is as private as its import."""
    package, *parts = name.split(".")
    if package not in ("st", "streamlit") or not parts:
        return package == "uvicorn"
    is_module = isinstance(getattr(streamlit, parts[0], streamlit), type(streamlit))
    return (is_module and parts[0] not in PUBLIC_MODULES) or any(part.startswith("_") for part in parts)


def private_names(source):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import():
                yield from filter(is_private, (alias.name for alias in node.names))
            case ast.ImportFrom() if (node.module or "").startswith("streamlit."):
                yield node.module
            case ast.ImportFrom():
                yield from filter(is_private, (f"{node.module}.{alias.name}" for alias in node.names))
            case ast.Attribute() if re.fullmatch(r"[\w.]+", ast.unparse(node)) and is_private(
                ast.unparse(node)
            ):
                yield ast.unparse(node)
            case ast.Constant(str(text)) if text in HIDDEN_OPTIONS or "_stcore" in text:
                yield text


def test_only_one_file_uses_private_names():
    used = [(path, name) for path in SOURCE - {INTERNALS} for name in private_names(path.read_text("utf-8"))]
    assert not used, "Move these to ocimon/server/internals.py."


@pytest.mark.parametrize(
    "source",
    [
        "from streamlit.navigation.page import Page",
        "from streamlit import config",
        "import streamlit.web.bootstrap",
        "from uvicorn.config import Config",
        "st.runtime.exists()",
        "st.context._request",
        "st.get_option('runner.postScriptGC')",
    ],
)
def test_each_kind_of_private_name_is_found(source):
    assert list(private_names(source))


def test_a_fragment_s_rerun_leaves_no_unsent_part_without_its_parent():
    guard_against_late_messages()
    queue = ForwardMsgQueue()
    for fragment, path in {"chat": [0, 1], "progress": [0, 1, 0]}.items():
        queue.enqueue(
            ForwardMsg(delta={"fragment_id": fragment, "add_block": {}}, metadata={"delta_path": path})
        )
    queue.clear(retain_lifecycle_msgs=True, fragment_ids_this_run=["chat"])
    assert [message.delta.fragment_id for message in queue.flush()] == ["chat", "progress"]


TOO_BUSY_TO_SEND = """
from streamlit.runtime.app_session import AppSession
from ocimon.cli import main

request = AppSession.request_rerun

def request_and_take_a_tick_before_sending(session, state):
    request(session, state)
    if state.fragment_id and not state.is_auto_rerun:
        session._scriptrunner._script_thread.join()
        [state.fragment_id], state.is_auto_rerun = session._fragment_storage.resolve_target("content"), True
        request(session, state)

AppSession.request_rerun = request_and_take_a_tick_before_sending
main()
"""


def test_a_tick_just_after_a_run_does_not_cost_what_that_run_drew(tmp_path):
    def shows_answers(count):
        return viewer.wait(
            lambda: sum("Answered by" in m.body for m in viewer.elements("markdown")) == count, 60
        )

    port = free_port()
    command = [sys.executable, "-c", TOO_BUSY_TO_SEND, "serve", "--demo", "--port", str(port)]
    with (
        running_server(tmp_path, command=command, port=port) as server,
        Viewer(f"{server.url}/shared") as viewer,
    ):
        for count in (1, 2):
            viewer.ask("Which instances are over 80% CPU?")
            assert shows_answers(count)
    assert "Traceback" not in server.log.read_text()
