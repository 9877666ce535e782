"""The dashboard's addresses."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from reach_ci.alerts.sweep import sweep
from reach_ci.core.errors import UsageError
from reach_ci.server.dashboard import attention, disks, notices, one_run, run_list
from reach_ci.server.dashboard.rendering import render
from reach_ci.server.own_work import OwnWork
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError

Reader = Callable[[Store, OwnWork | None], dict[str, Any]]


def router(
    open_store: Callable[[], AbstractContextManager[Store]],
    own_work: OwnWork | None = None,
    form_key: Callable[[Request], str] = lambda request: "",
) -> APIRouter:
    """A page has forms only if `form_key` gives it a key for them."""
    routes = APIRouter(include_in_schema=False)

    def page(request: Request, template: str, read: Reader) -> HTMLResponse:
        key, notice = form_key(request), notices.notice_of(request)
        try:
            with open_store() as store:
                sweep(store)
                values = _frame(request, key) | {"notice": notice} | read(store, own_work if key else None)
                response = render(template, values)
            if notice:
                notices.as_read(response)
            return response
        except one_run.NoSuchRun as error:
            status, heading, why = 404, "No such run", str(error)
        except UsageError as error:
            status, heading, why = 400, "This filter cannot be used", str(error)
        except StoreError as error:
            status, heading, why = 503, "The store cannot be read, so nothing is known", str(error)
        return error_page(request, status, heading, why, key)

    @routes.get("/")
    def overview(request: Request) -> HTMLResponse:
        return page(request, "overview.html", lambda store, own: attention.read(store, own, request.query_params))

    @routes.get("/runs")
    def runs(request: Request) -> HTMLResponse:
        return page(request, "runs.html", lambda store, own: run_list.read(store, own, request.query_params))

    @routes.get("/runs/{run_id}")
    def run(request: Request, run_id: str) -> HTMLResponse:
        return page(request, "run.html", lambda store, own: one_run.read(store, own, run_id))

    @routes.get("/disks")
    def disk_use(request: Request) -> HTMLResponse:
        return page(request, "disks.html", lambda store, _: disks.read(store, request.query_params.get("host")))

    @routes.get("/runs/")
    @routes.get("/disks/")
    def without_the_slash(request: Request) -> RedirectResponse:
        return RedirectResponse(_address(request).replace(request.url.path, request.url.path.rstrip("/"), 1))

    return routes


def _address(request: Request) -> str:
    return f"{request.url.path}?{request.url.query}".removesuffix("?")


def _frame(request: Request, form_key: str) -> dict[str, Any]:
    here = {"path": request.url.path, "address": _address(request), "refresh": 30 * ("refresh" in request.query_params)}
    return here | {"form_key": form_key, "notice": ""}


def error_page(request: Request, status: int, heading: str, why: str, form_key: str = "") -> HTMLResponse:
    return render("error.html", _frame(request, form_key) | {"heading": heading, "why": why}, status)


def sign_in_page(*, next_path: str = "/", refused: bool = False) -> HTMLResponse:
    """Its form posts `token` and `next` to /sign-in."""
    values = {"path": "", "refresh": 0, "notice": "", "next_path": next_path, "refused": refused}
    return render("sign_in.html", values, 401)
