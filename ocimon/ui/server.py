"""Starting and stopping the dashboard, safely however it is launched."""

import logging
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Route
from streamlit import config
from streamlit.web import cli

from ocimon.access import is_loopback
from ocimon.errors import OcimonError
from ocimon.ui.door import Door
from ocimon.ui.gate import PROXY_USER, SignIn, sign_in
from ocimon.ui.health import health
from ocimon.ui.logs import start_logging
from ocimon.ui.services import close_services, is_demo, services

log = logging.getLogger(__name__)

_SAFE = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "logger.enableRich": False,
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableXsrfProtection": True,
    "server.scriptHealthCheckEnabled": False,
}


def serve(demo: bool = False, host: str = "127.0.0.1", port: int = 8501) -> None:
    package = Path(__file__).parents[1]
    in_checkout, in_wheel = package.parent / "app.py", package / "dashboard" / "app.py"
    options = [f"--server.address={host}", f"--server.port={port}", "--server.headless=true"]
    arguments = [
        "run",
        str(in_wheel if in_wheel.exists() else in_checkout),
        *options,
        "--",
        *["--demo"] * demo,
    ]
    # Uvicorn shuts down, then raises the signal again. By then all is saved, and no thread that still waits
    # for OCI or the model is worth waiting for.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    cli.main(arguments, prog_name="streamlit")


def app_options() -> dict[str, Any]:
    """The rest of `st.App`'s arguments. Exits, with the reason, rather than start unsafely."""
    try:
        way = sign_in()
        local_only = not way.required and not is_demo()
        if local_only:
            _refuse_exposure(st.get_option("server.address") or "0.0.0.0", way.public_url)
    except OcimonError as error:
        sys.exit(f"ocimon did not start. {error}")
    start_logging()
    if way.required and not way.settings.allow:
        log.warning("OCIMON_ALLOW is empty, so nobody can get in.")
    if way.settings.allow and not way.required:
        log.warning("OCIMON_ALLOW has no effect, as no sign-in is set up.")
    _harden(way)
    # Streamlit reads its settings afresh whenever a config.toml changes.
    config.on_config_parsed(lambda: _harden(way), force_connect=True)
    base_path = f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
    return {
        "secrets": {"auth": way.auth} if way.auth else None,
        "middleware": [Middleware(Door, way, local_only, base_path)],
        "routes": [Route(base_path + path, health) for path in ("/healthz", "/healthz/data")],
        "lifespan": _lifespan,
    }


def _refuse_exposure(address: str, public_url: str) -> None:
    public_host = urlsplit(public_url).hostname or "localhost"
    if is_loopback(address) and is_loopback(public_host):
        return
    port = st.get_option("server.port")
    raise OcimonError(
        f"Without sign-in, anyone who reaches {public_host if is_loopback(address) else address} "
        "could read the whole tenancy.",
        "Set sign-in up with OCIMON_OIDC_ISSUER or OCIMON_USER_HEADER, and OCIMON_ALLOW (see docs/sharing.md). "
        f"Or keep to 127.0.0.1 and use an SSH tunnel: ssh -L {port}:127.0.0.1:{port} <this machine>",
    )


def _harden(way: SignIn) -> None:
    header = way.settings.user_header
    options = _SAFE | {
        "server.trustedUserHeaders": {header: PROXY_USER} if header else {},
        "server.corsAllowedOrigins": [way.public_url] if way.public_url else [],
    }
    for name, value in options.items():
        config.set_option(name, value)


@asynccontextmanager
async def _lifespan(app: st.App) -> AsyncIterator[None]:
    threading.Thread(target=_open_early, name="start-up", daemon=True).start()
    yield
    close_services()
    log.info("Stopped.")


def _open_early() -> None:
    try:
        log.info("Serving %s.", "the demo fleet" if services().demo else "OCI")
    except OcimonError as error:
        log.error("%s", error)
