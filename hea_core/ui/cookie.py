"""The cookie that identifies a browser, and therefore its stored studies."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE_NAME = "hea_visitor"
MAX_AGE_S = 400 * 24 * 3600  # The maximum that browsers accept.

_TOKEN_PATTERN = re.compile(r"[0-9a-f]{32}")


def create_token() -> str:
    return secrets.token_hex(16)


def is_token(text: object) -> bool:
    return isinstance(text, str) and _TOKEN_PATTERN.fullmatch(text) is not None


def add_cookie_middleware(app: ASGIApp) -> ASGIApp:
    """Wrap `app` so that every HTML response sets or renews the cookie."""

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    request_token = HTTPConnection(scope).cookies.get(COOKIE_NAME)
                    token = request_token if is_token(request_token) else create_token()
                    headers["cache-control"] = "no-store"
                    attributes = f"Max-Age={MAX_AGE_S}; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("set-cookie", f"{COOKIE_NAME}={token}; {attributes}")
            await send(message)

        await app(scope, receive, send_with_cookie)

    return handle_request
