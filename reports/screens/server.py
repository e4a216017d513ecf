"""Serves the app to this machine only."""

import socket
from collections.abc import Callable

import streamlit as st
import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.web.bootstrap import load_config_options

from reports import ReportError

ADDRESS = "127.0.0.1"
LOCAL_NAMES = (ADDRESS, "localhost")
CONFIG = {
    "server.address": ADDRESS,
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.enableAgentApi": False,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "logger.level": "warning",
    "theme.baseFontSize": 15,
    "theme.light.primaryColor": "#2a66c4",
    "theme.dark.primaryColor": "#6ea4f2",
}


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        return socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = error.strerror.partition(" (")[0].lower() if error.strerror else error
        raise ReportError(f"Cannot use port {port}: {cause}. Name another with --port N.") from None


def serve(main: Callable[[], None], listener: socket.socket) -> None:
    """Calls `main` for every page view, until the process is interrupted."""
    app = st.App(main)
    load_config_options({**CONFIG, "server.port": listener.getsockname()[1]})
    config = uvicorn.Config(_local_only(app), log_level="warning", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])


def _local_only(app: ASGIApp) -> ASGIApp:
    """Refuses other sites' pages, also under a name that they point at this machine.

    Streamlit's own checks cover only WebSockets, and look up the machine's public address.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        allowed = scope["type"] == "lifespan" or _is_local(Headers(scope=scope))
        refusal = PlainTextResponse(f"The reports answer only at {ADDRESS} and localhost.", 403)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded


def _is_local(headers: Headers) -> bool:
    host = headers.get("host", "")
    own_origin = f"http://{host}"
    return host.partition(":")[0] in LOCAL_NAMES and headers.get("origin", own_origin) == own_origin
