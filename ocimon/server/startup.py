"""This module starts and stops the dashboard, and keeps it safe however it is launched."""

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

from ocimon.catalog.kinds import check_catalog
from ocimon.core.allocator import use_one_heap
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences
from ocimon.server.access import is_loopback
from ocimon.server.auth_middleware import AuthMiddleware
from ocimon.server.health import health
from ocimon.server.internals import (
    deliver_finished_runs,
    force_options,
    guard_against_late_messages,
    load_app,
)
from ocimon.server.logs import start_logging
from ocimon.server.services import close_services, is_demo, services
from ocimon.server.sign_in import PROXY_USER, SignIn, base_path, local_url, sign_in
from ocimon.server.sign_out import SignOutMiddleware

log = logging.getLogger(__name__)

_SAFE_OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "server.enableAgentApi": False,
    "server.enableCORS": True,
    "server.enableXsrfProtection": True,
}


def serve(demo: bool = False, host: str = "127.0.0.1", port: int = 8501) -> None:
    """This is `streamlit run app.py`, from a checkout or a wheel, but it refuses before it listens."""
    check_catalog()
    package = Path(__file__).parents[1]
    in_checkout, in_wheel = package.parent / "app.py", package / "dashboard" / "app.py"
    script = str(in_wheel if in_wheel.exists() else in_checkout)
    options = {"server.address": host, "server.port": port, "server.headless": True}
    listen = load_app(script, ["--demo"] if demo else [], options)
    _refuse_exposure(sign_in())
    # Uvicorn shuts down, then raises the signal again. By then all is saved, and no thread that still waits
    # for OCI or the model is worth waiting for.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *ignored: os._exit(0))
    try:
        listen()
    except (OSError, OverflowError) as error:
        cause = _("Cannot listen on {host}, port {port}: {error}.", host=host, port=port, error=str(error))
        raise OcimonError(cause, _("Check --host and --port.")) from None


def app_options() -> dict[str, Any]:
    """This returns the rest of `st.App`'s arguments, or exits with the reason rather than start unsafely."""
    try:
        method = sign_in()
        _refuse_exposure(method)
    except OcimonError as error:
        sys.exit(sentences(_("ocimon did not start."), str(error)))
    start_logging()
    use_one_heap()
    guard_against_late_messages()
    deliver_finished_runs()
    if method.required and not method.settings.allow:
        log.warning("OCIMON_ALLOW is empty, so nobody can get in.")
    if method.settings.allow and not method.required:
        log.warning("OCIMON_ALLOW has no effect, as no sign-in is set up.")
    header = method.settings.user_header
    trusted = {
        "server.trustedUserHeaders": {header: PROXY_USER} if header else {},
        "server.corsAllowedOrigins": [method.public_url] if method.public_url else [],
    }
    force_options(_SAFE_OPTIONS | trusted)
    middleware = [Middleware(AuthMiddleware, method, _local_only(method))]
    if method.auth:
        middleware.insert(0, Middleware(SignOutMiddleware))
    return {
        "secrets": {"auth": method.auth} if method.auth else None,
        "middleware": middleware,
        "routes": [Route(base_path() + path, health) for path in ("/healthz", "/healthz/data")],
        "lifespan": _lifespan,
    }


def _local_only(method: SignIn) -> bool:
    return not method.required and not is_demo()


def _refuse_exposure(method: SignIn) -> None:
    address = st.get_option("server.address") or "0.0.0.0"
    public_host = urlsplit(method.public_url).hostname or "localhost"
    if not _local_only(method) or (is_loopback(address) and is_loopback(public_host)):
        return
    host = public_host if is_loopback(address) else address
    remedy = _(
        "Set sign-in up with OCIMON_OIDC_ISSUER or OCIMON_USER_HEADER, and OCIMON_ALLOW: see "
        "docs/run-for-a-team.md. Or keep to loopback and use an SSH tunnel: "
        "ssh -L {port}:127.0.0.1:{port} <this machine>",
        port=st.get_option("server.port"),
    )
    cause = _("Without sign-in, anyone who reaches {host} could read the whole tenancy.", host=host)
    raise OcimonError(cause, remedy)


@asynccontextmanager
async def _lifespan(app: st.App) -> AsyncIterator[None]:
    fleet = "the demo fleet" if is_demo() else "your OCI fleet"
    log.info("ocimon shows %s at %s", fleet, sign_in().public_url or local_url())
    threading.Thread(target=_open_early, name="start-up", daemon=True).start()
    yield
    close_services()
    log.info("Stopped.")


def _open_early() -> None:
    try:
        services()
    except OcimonError as error:
        log.error("%s", error)
