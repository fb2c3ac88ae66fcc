import ast
import re
from pathlib import Path

import pytest
import streamlit
from streamlit import config
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue

from ocimon.server.internals import guard_against_late_messages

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
