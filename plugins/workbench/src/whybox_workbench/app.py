"""The routes and the page's files, put together."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import AsyncIterator
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from whybox import WhyboxError
from whybox_workbench.replies import Json, as_failure, file_within
from whybox_workbench.session import Session

_STATIC = Path(__file__).with_name("static")
_ROUTES = {
    "routes.shell": None,
    "routes.frames": None,
    "routes.maps": None,
    "routes.project": None,
    "routes.explore": None,
    "routes.runs": None,
    "routes.results": None,
    "routes.regions": "study",
    "routes.statistics": "study",
    "routes.checks": "saliency",
    "evaluation.folders": "evaluation",
    "evaluation.frames": "evaluation",
    "evaluation.labels": "evaluation",
    "evaluation.scores": "evaluation",
}
"""Each module with a `router`, and the plugin that it needs."""


def create_app(session: Session) -> FastAPI:
    """The workbench for one session, with the routes that its plugins allow."""

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        session.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan, default_response_class=Json)
    app.state.session = session
    for kind in (WhyboxError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _refuse)
    for module, plugin in _ROUTES.items():
        if plugin is None or session.has(plugin):
            _add_routes(app, importlib.import_module(f"whybox_workbench.{module}").router)

    @app.get("/")
    def page() -> FileResponse:
        return file_within(_STATIC, "index.html")

    @app.get("/static/{name:path}")
    def static(name: str) -> FileResponse:
        return file_within(_STATIC, name)

    return app


def _add_routes(app: FastAPI, router: APIRouter) -> None:
    """Add them without response models, which would turn a `Message` into a plain string before `Json` words it."""
    for route in router.routes:
        assert isinstance(route, APIRoute)
        app.add_api_route(route.path, route.endpoint, methods=list(route.methods or ()), response_model=None)


def _refuse(_: Request, error: Exception) -> Json:
    """Every failure reaches the page as a `code` and a `message`."""
    if isinstance(error, HTTPException):
        return Json({"code": "invalid_config", "message": error.detail}, error.status_code)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        error = WhyboxError("invalid_config", f"Bad value for {problem['loc'][-1]}: {problem['msg']}.")
    return Json(as_failure(error), 400 if isinstance(error, WhyboxError) else 500)
