"""This module holds every private or undocumented name of Streamlit and Uvicorn that ocimon uses.

Any release may change them, so check each one before raising Streamlit's cap in pyproject.toml.
The selectors in ui/style.css need the same check.
"""

import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any
from uuid import uuid4
from weakref import WeakSet

import pandas as pd
from streamlit import Page, config, dataframe_util
from streamlit.auth_util import get_cookie_with_chunks, get_secrets_auth_section
from streamlit.delta_generator_singletons import context_dg_stack
from streamlit.error_util import handle_uncaught_app_exception as handle_uncaught_app_exception
from streamlit.errors import StreamlitAPIException
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.forward_msg_queue import ForwardMsgQueue
from streamlit.runtime.fragment import _fragment
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.scriptrunner.script_runner import ScriptRunner, ScriptRunnerEvent
from streamlit.runtime.scriptrunner_utils.script_requests import RerunData, ScriptRequests
from streamlit.runtime.state.session_state import SessionState
from streamlit.web import bootstrap
from streamlit.web.server import server_util
from streamlit.web.server.starlette.starlette_app_utils import decode_signed_value

AUTH_COOKIE = server_util.AUTH_COOKIE_NAME
LOGIN_PATH, LOGOUT_PATH = "/auth/login", "/auth/logout"
DATA_PATHS = re.compile(r"/(media/|component/|_stcore/(?!(health|host-config|stream)$))")
"""These paths can serve data. The rest are the empty shell, sign-in, and the stream that app.py guards."""

_HIDDEN_OPTIONS = {
    # The browser can drop a message just after saying that it has it. A reference to it then ends the page.
    "global.minCachedMessageSize": float(sys.maxsize),
    "logger.enableRich": False,
    # A full collection after every fragment's tick would keep the process busy at a few dozen viewers.
    "runner.postScriptGC": False,
    "server.scriptHealthCheckEnabled": False,
}


def load_app(script: str, arguments: list[str], options: Mapping[str, object]) -> Callable[[], None]:
    """This reads the configuration as `streamlit run` does, and returns a function that starts to listen."""
    flags = {**options, "logger.hideWelcomeMessage": True}
    config._main_script_path, sys.argv = script, [script, *arguments]
    bootstrap.load_config_options(flags)
    return lambda: bootstrap.run_asgi_app(script, "app:app", arguments, flags)


def force_options(options: Mapping[str, object]) -> None:
    """The options are set now, and again whenever Streamlit rereads a config.toml that has changed."""

    def apply() -> None:
        for name, value in {**_HIDDEN_OPTIONS, **options}.items():
            config.set_option(name, value)

    apply()
    config.on_config_parsed(apply, force_connect=True)


@cache
def guard_against_late_messages() -> None:
    """This patches Streamlit so that a message about an earlier screen cannot change the present one.

    Each message from the browser, even a fragment's tick, carries the page and every widget's value as they
    were when it was sent. Streamlit takes them all for the user's latest wish.
    """
    request_rerun, run_script = ScriptRequests.request_rerun, ScriptRunner._run_script
    widget_changed, clear_queue = SessionState._widget_changed, ForwardMsgQueue.clear

    def request_without_a_ticks_values(self: ScriptRequests, new_data: RerunData) -> bool:
        # A tick that overtook a click would run its callback, and leave the click itself nothing to do.
        is_tick = new_data.is_auto_rerun
        return request_rerun(self, replace(new_data, widget_states=None) if is_tick else new_data)

    def run_fragments_on_the_present_page(self: ScriptRunner, rerun_data: RerunData) -> None:
        # The browser clears the screen for any run that names another page.
        if rerun_data.fragment_id_queue:
            rerun_data = replace(rerun_data, page_script_hash=self._pages_manager.current_page_script_hash)
        run_script(self, rerun_data)

    def changed_by_the_user(self: SessionState, widget_id: str) -> bool:
        # A widget that is gone keeps its callback but not its value, so even its default would be a change.
        widgets = self._new_widget_state
        if widget_id not in self._old_state and (metadata := widgets.widget_metadata.get(widget_id)):
            return bool(widgets.get(widget_id) != metadata.deserializer(None))
        return widget_changed(self, widget_id)

    def keep_unsent_parts(
        self: ForwardMsgQueue,
        retain_lifecycle_msgs: bool = False,
        fragment_ids_this_run: list[str] | None = None,
    ) -> None:
        # A fragment's rerun would drop its own unsent parts but not those of the fragments inside it.
        # The browser has no place for these, and goes blank.
        clear_queue(self, retain_lifecycle_msgs, None if fragment_ids_this_run is None else [])

    ForwardMsgQueue.clear = keep_unsent_parts  # type: ignore[method-assign]
    ScriptRequests.request_rerun = request_without_a_ticks_values  # type: ignore[method-assign]
    ScriptRunner._run_script = run_fragments_on_the_present_page  # type: ignore[method-assign]
    SessionState._widget_changed = changed_by_the_user  # type: ignore[method-assign]


@cache
def deliver_finished_runs() -> None:
    """This patches Streamlit so that a run that has ended reaches the browser whole.

    A fragment's request that comes just then starts a new runner. Streamlit would discard whatever a busy
    server had yet to take from the old one, and nothing would draw it again.
    """
    create_runner, handle = (
        AppSession._create_scriptrunner,
        AppSession._handle_scriptrunner_event_on_event_loop,
    )
    finished = WeakSet[ScriptRunner]()

    def create_next_runner(self: AppSession, initial_rerun_data: RerunData) -> None:
        # One that was stopped for a rerun of the whole page has been let go already.
        if self._scriptrunner:
            finished.add(self._scriptrunner)
        create_runner(self, initial_rerun_data)

    def handle_as_current(self: AppSession, sender: Any, event: ScriptRunnerEvent, *details: Any) -> None:
        if sender not in finished or event == ScriptRunnerEvent.SHUTDOWN:
            return handle(self, sender, event, *details)
        current, self._scriptrunner = self._scriptrunner, sender
        try:
            return handle(self, sender, event, *details)
        finally:
            self._scriptrunner = current

    AppSession._create_scriptrunner = create_next_runner  # type: ignore[method-assign]
    AppSession._handle_scriptrunner_event_on_event_loop = handle_as_current  # type: ignore[assignment]


def on_each_tick(function: Callable[[], None], seconds: float) -> None:
    """This starts a timer, which ends when the page or the fragment that started it is drawn again.

    No earlier run's timer can reach the function, so its ticks have seen this run's URL.
    """
    started = False

    def tick() -> None:
        if started:
            function()

    fragment: Any = _fragment(tick, run_every=seconds, additional_hash_info=uuid4().hex)
    fragment()
    started = True


def draw_small_fragment(draw: Callable[[], None], key: str) -> None:
    """This is for a line deep in the page, outside any form.

    Streamlit copies each open container, with all its ancestors, for a fragment. This shows it only two.
    """
    stack = context_dg_stack.get()
    context_dg_stack.set((stack[0], stack[-1]))
    try:
        fragment: Any = _fragment(draw, key=key)
        fragment()
    finally:
        context_dg_stack.set(stack)


def rerun_fragments(keys: Sequence[str]) -> None:
    """The fragments that have these keys, if any, run next. Only a callback may name them to `st.rerun`."""
    context, fragments = get_script_run_ctx(), []
    assert context and context.script_requests
    for key in keys:
        with suppress(StreamlitAPIException):
            fragments += context.fragment_storage.resolve_target(key)
    if fragments:
        # This does not cut the present run short, which may also have a click to show.
        context.script_requests.request_rerun(
            RerunData(
                query_string=context.query_string,
                page_script_hash=context.page_script_hash,
                fragment_id_queue=fragments,
                context_info=context.context_info,
            )
        )


def run_page(page: Page) -> None:
    """Streamlit lets each Page object run once, but a fragment runs its page again and again."""
    copy(page).run()


def arrow_bytes(frame: pd.DataFrame) -> bytes:
    """A chart's spec may hold these bytes in the place of the dataset."""
    return dataframe_util.convert_anything_to_arrow_bytes(frame)


def auth_secrets() -> dict[str, Any]:
    """This returns the `[auth]` section of secrets.toml, which is empty if there is no such file."""
    return get_secrets_auth_section().to_dict()


def cookie_claims(cookies: Mapping[str, str]) -> dict[str, object]:
    """This returns the claims in the sign-in cookie, or none unless its signature holds."""

    def verified(name: str) -> bytes | None:
        return decode_signed_value(server_util.get_cookie_secret(), name, cookies.get(name, ""))

    return dict(json.loads(get_cookie_with_chunks(verified, AUTH_COOKIE) or "{}"))


def tcp_peer(receive: Any) -> str:
    """This returns the client's address. Under any server but Uvicorn it is empty, and so not trusted."""
    # Uvicorn overwrites scope["client"] from X-Forwarded-For, and `streamlit run` has configured it before
    # app.py is imported. Only the connection itself still knows who is at its other end.
    transport = getattr(getattr(receive, "__self__", None), "transport", None)
    address = transport and transport.get_extra_info("peername")
    return str(address[0]) if address else ""
