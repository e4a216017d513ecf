"""Lets in only the user who started the server: by a token in its address, and then by a cookie."""

import hashlib
import hmac
import os
import secrets
from contextlib import suppress
from tempfile import NamedTemporaryFile

from platformdirs import user_state_path
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from reports import ReportError

ADDRESS = "127.0.0.1"
LOCAL_NAMES = (ADDRESS, "localhost")
COOKIE_SECONDS = 30 * 24 * 3600
NOT_LOCAL = f"The reports answer only at {ADDRESS} and localhost."
NO_TOKEN = (
    "These reports are private. Open the whole address that `depthlens report` printed, "
    "with its token. After that, this link works too."
)


def own_token() -> str:
    """It is made once for each user. It is not in the cache folder, which a group may share."""
    path = user_state_path("depthlens") / "report-token"
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile("w", dir=path.parent) as new, suppress(FileExistsError):
                print(secrets.token_hex(24), file=new, flush=True)
                os.link(new.name, path)  # It appears whole, and only its owner can read it.
        token = path.read_text().strip()
    except OSError as error:
        raise ReportError(
            f"Cannot keep the reports' token in {path}: {error.strerror}. "
            "Set XDG_STATE_HOME to a folder of your own."
        ) from None
    if not token:
        raise ReportError(f"{path} is empty. Delete it, and the reports make a new token.")
    return token


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else _intercept(HTTPConnection(scope), token)
        await (answer or app)(scope, receive, send)

    return guard


def _intercept(request: HTTPConnection, token: str) -> Response | None:
    """None if the request may reach the app."""
    if not _is_local(request):
        return PlainTextResponse(NOT_LOCAL, 403)
    # Ports share their cookies, and two of them may be forwarded from different machines.
    cookie = f"depthlens-{hashlib.sha256(token.encode()).hexdigest()[:8]}"
    if _matches(request.query_params.get("token", ""), token):
        # The token leaves the address, so that a copied link does not hold it.
        query = request.url.remove_query_params("token").query
        onward = RedirectResponse(f"/{request.url.path.lstrip('/')}?{query}".removesuffix("?"))
        onward.set_cookie(cookie, token, COOKIE_SECONDS, httponly=True)
        return onward
    if _matches(request.cookies.get(cookie, ""), token):
        return None
    return PlainTextResponse(NO_TOKEN, 403)


def _matches(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(), token.encode())


def _is_local(request: HTTPConnection) -> bool:
    """Other sites' pages are not, even under a name that they point at this machine.

    Streamlit's own checks cover only WebSockets, and look up the machine's public address.
    """
    host = request.headers.get("host", "")
    own_origin = f"http://{host}"
    is_own_page = request.headers.get("origin", own_origin) == own_origin
    return host.partition(":")[0] in LOCAL_NAMES and is_own_page
