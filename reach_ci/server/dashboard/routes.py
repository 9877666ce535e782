"""The dashboard's addresses."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from reach_ci.alerts.sweep import sweep
from reach_ci.core.errors import UsageError
from reach_ci.server.dashboard import attention, disks, one_run, run_list
from reach_ci.server.dashboard.rendering import render
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError


def router(
    open_store: Callable[[], AbstractContextManager[Store]], *, can_sign_out: Callable[[], bool] = lambda: False
) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    def page(request: Request, template: str, read: Callable[[Store], dict[str, Any]]) -> HTMLResponse:
        frame = {"path": request.url.path, "can_sign_out": can_sign_out(), "refresh": "refresh" in request.query_params}
        try:
            with open_store() as store:
                sweep(store)
                return render(template, frame | read(store))
        except one_run.NoSuchRun as error:
            status, heading, why = 404, "No such run", str(error)
        except UsageError as error:
            status, heading, why = 400, "This filter cannot be used", str(error)
        except StoreError as error:
            status, heading, why = 503, "The store cannot be read, so nothing is known", str(error)
        return render("error.html", frame | {"heading": heading, "why": why}, status)

    @routes.get("/")
    def overview(request: Request) -> HTMLResponse:
        return page(request, "overview.html", attention.read)

    @routes.get("/runs")
    def runs(request: Request) -> HTMLResponse:
        return page(request, "runs.html", lambda store: run_list.read(store, request.query_params))

    @routes.get("/runs/{run_id}")
    def run(request: Request, run_id: str) -> HTMLResponse:
        return page(request, "run.html", lambda store: one_run.read(store, run_id))

    @routes.get("/disks")
    def disk_use(request: Request) -> HTMLResponse:
        return page(request, "disks.html", lambda store: disks.read(store, request.query_params.get("host")))

    return routes


def sign_in_page(*, next_path: str = "/", refused: bool = False) -> HTMLResponse:
    """Its form posts `token` and `next` to /sign-in."""
    return render("sign_in.html", {"path": "", "refresh": False, "next_path": next_path, "refused": refused}, 401)
