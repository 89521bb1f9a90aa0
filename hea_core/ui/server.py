"""The web server's routes, middleware (host check and cookie) and start-up.

Heavy modules are imported on a background thread, so that the browser loads the page meanwhile.
"""

import contextlib
import gc
import sys
import threading
from collections.abc import AsyncIterator

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from hea_core.errors import HeaError
from hea_core.garbage_collection import set_gc_threshold
from hea_core.ui import cookie, streamlit_patches

LIVE_PATH = "api/live"
# With Python's default of 5 ms, a background job delays a live request at every GIL switch.
THREAD_SWITCH_INTERVAL_S = 0.0002

_import_lock = threading.Lock()


def build_routes() -> list[Route]:
    # Match any prefix, because Streamlit does not apply `server.baseUrlPath` to added routes.
    return [Route(f"/{{prefix:path}}{LIVE_PATH}", _handle_live_request, methods=["POST"])]


def build_middleware() -> list[Middleware]:
    return [Middleware(_add_trusted_host_middleware), Middleware(cookie.add_cookie_middleware)]


@contextlib.asynccontextmanager
async def manage_lifespan(app: object) -> AsyncIterator[None]:
    sys.setswitchinterval(THREAD_SWITCH_INTERVAL_S)
    set_gc_threshold()
    streamlit_patches.apply_patches()
    _import_lock.acquire()
    threading.Thread(target=_warm_up, daemon=True).start()
    yield


def wait_for_imports() -> None:
    """Wait for the imports of `_warm_up`: concurrent imports can yield incomplete modules."""
    with _import_lock:
        pass


def _warm_up() -> None:
    """Import the modules that the first page needs, then train the default study's model."""
    try:  # These imports are eager on purpose, and must run while `_import_lock` is held.
        import scipy.optimize  # noqa: F401
        from threadpoolctl import threadpool_limits

        from hea_core.ui.explore import live  # noqa: F401
        from hea_core.ui.sessions import open_default_study

        # Sessions and jobs already use every core, so BLAS threads would only add contention.
        threadpool_limits(1)
        # Exclude the imported modules from garbage collection, which would traverse them each time.
        gc.freeze()
    finally:
        _import_lock.release()
    with contextlib.suppress(HeaError):
        open_default_study().model  # noqa: B018


async def _handle_live_request(request: Request) -> Response:
    if _import_lock.locked():
        await run_in_threadpool(wait_for_imports)
    from hea_core.ui.explore import live

    return await live.handle_request(request)


def _add_trusted_host_middleware(app: ASGIApp) -> ASGIApp:
    """Check the Host header of every request. Streamlit checks it only for its WebSocket."""
    hosts = st.get_option("server.allowedHosts") or ["*"]
    return TrustedHostMiddleware(app, allowed_hosts=hosts, www_redirect=False)
