"""Put the application together."""

from contextlib import AbstractContextManager, closing
from typing import NamedTuple

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.redaction.redactor import Redactor
from reach_ci.server import api_routes, dashboard, forms, reference, sign_in
from reach_ci.server.access import Guard
from reach_ci.server.answers import as_json
from reach_ci.server.doorkeeper import Doorkeeper
from reach_ci.server.exposed import Exposed
from reach_ci.server.lifecycle import ServerLifecycle
from reach_ci.server.openapi import describe
from reach_ci.server.own_work import OwnWork
from reach_ci.server.serve_options import Options
from reach_ci.server.server_token import ServerToken, read_token
from reach_ci.server.webhooks import Webhooks
from reach_ci.store.database import Store
from reach_ci.store.opening import lasting_store, open_store


class Surroundings(NamedTuple):
    environment: Environment
    token: str
    exposed: Exposed
    webhooks: Webhooks


def look_around(options: Options, redactor: Redactor) -> Surroundings:
    project = Project.at()
    environment = Environment.of(project)
    token = read_token(environment)
    redactor.add(token)
    redactor.add_named(options.vars)
    webhooks = Webhooks(environment)
    redactor.add(webhooks.secret)
    return Surroundings(environment, token, Exposed(options, project, redactor), webhooks)


def build(options: Options, surroundings: Surroundings, redactor: Redactor) -> ASGIApp:
    environment, _, exposed, webhooks = surroundings
    token = ServerToken(environment, redactor, is_required=options.had_token)
    service = ServerLifecycle(options, exposed, lasting_store(environment))

    def store_for_a_page() -> AbstractContextManager[Store]:
        """Its own: a slow page must not hold up the runs, nor wait out an outage as they do."""
        return closing(open_store(environment, patience=2))

    doorkeeper = Doorkeeper(token, store_for_a_page)
    own_work = OwnWork(options, exposed, redactor)
    # FastAPI's own pages load their scripts from another site.
    app = FastAPI(lifespan=service.lifespan, openapi_url=None, redirect_slashes=False)
    app.add_middleware(
        Guard, options=options, doorkeeper=doorkeeper, redactor=redactor, signed_paths=(*webhooks.paths, *forms.PATHS)
    )
    app.include_router(api_routes.router(service))
    app.include_router(dashboard.router(store_for_a_page, own_work, doorkeeper.form_key))
    app.include_router(forms.router(doorkeeper, forms.FormActions(environment, store_for_a_page, own_work), redactor))
    app.include_router(webhooks.router(service))
    app.include_router(sign_in.router(doorkeeper))

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        if "text/html" not in request.headers.get("accept", ""):
            return await http_exception_handler(request, error)
        return dashboard.error_page(request, error.status_code, "No such page", "There is no page at this address.")

    @app.get("/openapi.json", include_in_schema=False)
    def description() -> Response:
        return as_json(describe(app, exposed, redactor, has_token=token.is_required))

    @app.get("/docs", include_in_schema=False)
    def reference_page() -> Response:
        return reference.page(describe(app, exposed, redactor, has_token=token.is_required))

    return app
