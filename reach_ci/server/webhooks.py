"""The routes that forges call. Each call is checked and queued; the forge is not asked until the review runs."""

import logging
import re

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from reach_ci.config.environment import Environment
from reach_ci.core.errors import UsageError
from reach_ci.core.records import fingerprint
from reach_ci.forges.platform import platform_of
from reach_ci.forges.table import FORGES, TOKEN_VARIABLES, URL_VARIABLES
from reach_ci.forges.webhook import NamedMergeRequest, WebhookCall
from reach_ci.runs.request import HostedReview, RunRequest
from reach_ci.server.access import read_body
from reach_ci.server.answers import RequestRefused, as_json
from reach_ci.server.lifecycle import ServerLifecycle
from reach_ci.server.server_token import read_token

SECRET_VARIABLE = "AGENT_REACH_WEBHOOK_SECRET"

_BODY_LIMIT = 8 * 1024 * 1024
# It goes into addresses, so it must not be able to leave its place in them.
_PROJECT = r"(?!.*(?:^|/)(?:\.\.?|-)(?:/|$))[\w.+-]{1,255}(?:/[\w.+-]{1,255}){1,21}"
# All are given, so that a stray BASE or DIFF in the server's environment decides nothing.
_VARS = {"base": "", "head": "", "diff": "", "lint_reports": [], "full_review": False}

_log = logging.getLogger(__name__)


class Webhooks:
    """Without a secret there are none. `servers` has the address of each forge that the settings name."""

    def __init__(self, environment: Environment) -> None:
        self.secret = read_token(environment, SECRET_VARIABLE)
        self.paths = [f"/hooks/{forge}" for forge in FORGES if self.secret]
        self.servers = {forge: url for forge in FORGES if self.secret and (url := _address(environment, forge))}
        self._environment = environment

    def announce(self, *, runs_here: bool) -> None:
        if self.secret and not self.servers:
            _log.warning("Every webhook is refused until one of %s is set", ", ".join(URL_VARIABLES.values()))
        for forge, url in self.servers.items():
            if runs_here and not self._environment.get(TOKEN_VARIABLES[forge]):
                raise UsageError(f"{URL_VARIABLES[forge]} is set and {TOKEN_VARIABLES[forge]} is not; set it to post")
            _log.info("Reviewing for %s, whose webhooks go to /hooks/%s", url, forge)

    def router(self, service: ServerLifecycle) -> APIRouter:
        routes = APIRouter(include_in_schema=False)

        async def receive(request: Request) -> Response:
            call = WebhookCall(request.headers, await read_body(request, _BODY_LIMIT))
            return await run_in_threadpool(self._answer, request.scope["path"].rpartition("/")[2], call, service)

        for path in self.paths:
            routes.post(path)(receive)
        return routes

    def _answer(self, forge: str, call: WebhookCall, service: ServerLifecycle) -> Response:
        webhooks = platform_of(forge).webhooks()
        if not webhooks.is_signed(call, self.secret.encode()):
            raise RequestRefused(401, f"the signature is wrong or missing; give the hook {SECRET_VARIABLE}")
        if forge not in self.servers:
            raise RequestRefused(503, f"this server knows no such forge; start it with {URL_VARIABLES[forge]} set")
        try:
            named = webhooks.to_review(call)
        except (ValueError, RecursionError):
            raise RequestRefused(400, "the body is not an event of this forge; check the hook's address") from None
        if not named:
            return as_json({"detail": "nothing to review"})
        delivery = call.first_of(webhooks.id_headers) or call.body
        request = self._request(forge, named, fingerprint(forge, *named, delivery), service)
        return as_json({"task_id": service.queue(request, lane=request.mr_url.lower())}, 202)

    def _request(self, forge: str, named: NamedMergeRequest, run_id: str, service: ServerLifecycle) -> RunRequest:
        server, platform = self.servers[forge], platform_of(forge)
        is_too_deep = named.project.count("/") > 1 and not platform.has_subgroups
        if not re.fullmatch(_PROJECT, named.project, re.ASCII) or is_too_deep or not 0 < named.number < 2**63:
            raise RequestRefused(400, "the event names no project and merge request that the forge could have")
        return RunRequest(
            recipe="mr-review",
            vars=_VARS,
            to_if_mr="mr",
            mr_url=f"{server}/{named.project}/{platform.url_tail}/{named.number}",
            hosted=HostedReview(forge, server, *named),
            settings_file=service.options.settings_file,
            run_id=run_id,
        )


def _address(environment: Environment, forge: str) -> str:
    name = URL_VARIABLES[forge]
    url = (environment.get(name) or "").strip().rstrip("/")
    if url and environment.is_from_a_tracked_file(name):
        raise UsageError(f"{name} is in a .env that git tracks; set it in the environment")
    if url and not re.fullmatch(r"https?://[^\s/@?#]+(?:/[^\s?#]*)?", url):
        raise UsageError(f"{name} must be the forge's plain address, as in https://git.example.com")
    return url
