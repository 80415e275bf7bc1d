"""The routes and the page's files, put together."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from whybox import WhyboxError
from whybox_workbench.job_kinds import resume_jobs
from whybox_workbench.jobs import JobState
from whybox_workbench.replies import AlreadyThere, Failure, Json, as_failure, file_within
from whybox_workbench.session import Session

_STATIC = Path(__file__).with_name("static")
ROUTERS = {
    "routes.shell": None,
    "routes.overview": None,
    "routes.frames": None,
    "routes.maps": None,
    "routes.project": None,
    "routes.events": None,
    "routes.items": None,
    "routes.explore": None,
    "routes.runs": None,
    "routes.results": None,
    "routes.reports": None,
    "routes.regions": "study",
    "routes.statistics": "study",
    "routes.figures": "study",
    "routes.verdicts": "study",
    "routes.boxes": "study",
    "routes.checks": "saliency",
    "evaluation.folders": "evaluation",
    "evaluation.frames": "evaluation",
    "evaluation.labels": "evaluation",
    "evaluation.evaluations": "evaluation",
    "evaluation.findings": "evaluation",
    "routes.kept": None,
    "routes.questions": None,
    "routes.robustness": "evaluation",
    "behaviour.ethogram": "behaviour",
    "behaviour.marks": "behaviour",
    "behaviour.read_outs": "behaviour",
}
"""Each module with a `router`, and the plugin that it needs."""


def create_app(session: Session) -> FastAPI:
    """The workbench for one session, with the routes that its plugins allow."""

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        resume_jobs(session)
        yield
        session.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.session = session
    for kind in (WhyboxError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _refuse)
    for module, plugin in ROUTERS.items():
        if plugin is None or session.has(plugin):
            for route in importlib.import_module(f"whybox_workbench.{module}").router.routes:
                endpoint = _answering(app, route.endpoint, may_change="GET" not in route.methods)
                app.add_api_route(route.path, endpoint, methods=list(route.methods), response_model=None)

    @app.get("/")
    def page() -> Response:
        return file_within(_STATIC, "index.html")

    @app.get("/static/{name:path}")
    def static(name: str) -> Response:
        return file_within(_STATIC, name)

    return app


def _answering(app: FastAPI, endpoint: Callable[..., Any], *, may_change: bool) -> Callable[..., Response]:
    """The endpoint with its value sent as `Json`, and with its change announced. A job announces its own."""

    @functools.wraps(endpoint)
    def answer(**arguments: Any) -> Response:
        value = None
        try:
            value = endpoint(**arguments)
        finally:
            if may_change and not isinstance(value, JobState):
                app.state.session.changes.announce()
        return value if isinstance(value, Response) else Json(value)

    answer.__signature__ = inspect.signature(endpoint, eval_str=True)  # type: ignore[attr-defined]
    return answer


def _refuse(_: Request, error: Exception) -> Json:
    """Every failure reaches the page as a `code` and a `message`."""
    if isinstance(error, HTTPException):
        return Json(Failure(code="invalid_config", message=error.detail), error.status_code)
    if isinstance(error, AlreadyThere):
        return Json(Failure(code="already_there", message=error.message), 409)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        error = WhyboxError("invalid_config", f"Bad value for {problem['loc'][-1]}: {problem['msg']}.")
    return Json(as_failure(error), 400 if isinstance(error, WhyboxError) else 500)
