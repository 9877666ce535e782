"""What the dashboard's forms do. Each leads back to a page, which says what was done."""

import hmac
import logging
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from reach_ci.alerts import actions
from reach_ci.alerts.listing import where_alerts_are
from reach_ci.alerts.sweep import sweep
from reach_ci.config.environment import Environment
from reach_ci.core.durations import parse_duration
from reach_ci.core.errors import UsageError
from reach_ci.core.stored_json import to_json
from reach_ci.redaction.redactor import Redactor
from reach_ci.server import dashboard, detached
from reach_ci.server.doorkeeper import Doorkeeper
from reach_ci.server.own_work import OwnWork
from reach_ci.server.sessions import TOKEN_VARIABLE
from reach_ci.server.sign_in import local_path, read_form
from reach_ci.store import history, overview, schedules, ticks
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError

PATHS = tuple(f"/actions/{name}" for name in ("acknowledge", "snooze", "forget", "run", "resume"))

_TICKS_LOOKED_AT = 20

_log = logging.getLogger(__name__)


class FormDone(NamedTuple):
    """`page` is where to go, if not back."""

    words: str
    page: str = ""


class FormActions:
    """Each takes the id of what it acts on."""

    def __init__(
        self, environment: Environment, open_store: Callable[[], AbstractContextManager[Store]], own: OwnWork
    ) -> None:
        self._environment = environment
        self._open_store = open_store
        self._own = own

    def do(self, name: str, fields: Mapping[str, str]) -> FormDone:
        if not (which := fields.get("id", "")).isprintable() or not which:
            raise UsageError("the form does not say what to act on; load its page again")
        if name in ("run", "resume"):
            with self._open_store() as store:
                sweep(store)
                return self._run_now(store, which) if name == "run" else self._resume(store, which)
        on_alerts: dict[str, Callable[[Store], str]] = {
            "acknowledge": lambda store: actions.acknowledge(store, which),
            "snooze": lambda store: actions.snooze(store, which, parse_duration(fields.get("for", ""))),
            "forget": lambda store: actions.forget(store, which),
        }
        return FormDone(where_alerts_are(self._environment, on_alerts[name]), "/" if name == "forget" else "")

    def _run_now(self, store: Store, schedule_id: str) -> FormDone:
        if not (schedule := self._own.schedules().get(schedule_id)):
            raise UsageError("this server's settings have no such schedule; run it where its settings are")
        _refuse_an_overlap(store, schedule.id)

        def its_runs() -> set[str]:
            return {tick.run for tick in ticks.recent(store, _TICKS_LOOKED_AT, schedule.id) if tick.run}

        earlier = its_runs()

        def new_run() -> str | None:
            """In a shared store it is a worker that begins it, and there may be none."""
            return next((each for each in its_runs() - earlier if store.is_shared or history.has(store, each)), None)

        detached.start("reach_ci", self._own.firing(schedule), Path.cwd(), lambda: bool(new_run()))
        if (run_id := new_run()) and history.has(store, run_id):
            return FormDone(f"Started {schedule.name}", _following(run_id))
        return FormDone(f"{schedule.name} is queued, and starts as soon as it can")

    def _resume(self, store: Store, run_id: str) -> FormDone:
        if not (run := history.exactly(store, run_id)):
            raise UsageError("there is no such run; it may have been pruned from the history")
        if run["status"] in ("running", "ok"):
            raise UsageError(f"this run {'is still going' if run['status'] == 'running' else 'has succeeded'}")
        _refuse_an_overlap(store, schedules.of_run(store, run_id))
        resumption = self._own.resumption(store, run)

        def has_begun() -> bool:
            now = history.exactly(store, run_id) or run
            return (now["status"], now["finished"]) != (run["status"], run["finished"])

        began = detached.start("reach_ci.server.resumer", [], Path.cwd(), has_begun, to_json(resumption))
        return FormDone("Resumed" if began else "It is resumed as soon as its job is free", _following(run_id))


def _refuse_an_overlap(store: Store, schedule_id: str | None) -> None:
    for each in schedules.standings(store):
        if each.id == schedule_id and (
            each.running or (each.last_run and overview.shown_status(store, each.last_run) == "running")
        ):
            raise UsageError(f"{each.name} is running already; wait for that run to end")


def _following(run_id: str) -> str:
    return f"/runs/{quote(run_id)}?refresh"


def router(doorkeeper: Doorkeeper, form_actions: FormActions, redactor: Redactor) -> APIRouter:
    """These routes check their callers themselves, since they alone let a browser's session change something."""
    routes = APIRouter(include_in_schema=False)

    async def act(request: Request) -> Response:
        def refused(status: int, why: str) -> Response:
            return dashboard.error_page(request, status, "Nothing was done", redactor.text(why))

        if not (credentials := doorkeeper.token.current()):
            return refused(404, f"the dashboard only reads until the server has {TOKEN_VARIABLE} set")
        fields, name = await read_form(request), request.url.path.rpartition("/")[2]
        back = local_path(fields.get("next", "/"))
        if not await doorkeeper.knows(request, credentials):
            return dashboard.sign_in_page(next_path=back)
        if not hmac.compare_digest(fields.get("key", "").encode(), doorkeeper.form_key(request).encode()):
            return refused(403, "this form is not from a page of your session; load the page again")
        try:
            done = await run_in_threadpool(form_actions.do, name, fields)
        except (UsageError, StoreError) as error:
            return refused(503 if isinstance(error, StoreError) else 409, str(error))
        _log.info("%s", words := redactor.text(done.words))
        return dashboard.with_notice(done.page or back, words)

    for path in PATHS:
        routes.post(path)(act)
    return routes
