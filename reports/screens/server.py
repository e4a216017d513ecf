"""Serves the app to this machine only."""

import socket
from collections.abc import Callable

import streamlit as st
import uvicorn
from streamlit.web.bootstrap import load_config_options

from reports import ReportError
from reports.screens.access import ADDRESS, guarded

LONGEST_REQUEST = 1 << 20  # An address may hold a snippet or a query.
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


def serve(main: Callable[[], None], listener: socket.socket, token: str) -> None:
    """Calls `main` for every page view, until the process is interrupted."""
    app = st.App(main)
    load_config_options({**CONFIG, "server.port": listener.getsockname()[1]})
    config = uvicorn.Config(
        guarded(app, token),
        log_level="warning",
        timeout_graceful_shutdown=2,
        h11_max_incomplete_event_size=LONGEST_REQUEST,
    )
    uvicorn.Server(config).run([listener])
