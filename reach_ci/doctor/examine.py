"""Try each thing that a run depends on."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from reach_ci.alerts import sources
from reach_ci.alerts.listing import ListedAlert, listed_here
from reach_ci.config.environment import Environment
from reach_ci.config.mcp_servers import NamedServers
from reach_ci.config.models import HOW_TO_SET_A_MODEL, Endpoint
from reach_ci.config.project import Project
from reach_ci.config.settings import load_settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, TimedOut
from reach_ci.core.events import say_nothing
from reach_ci.core.text import clip, count
from reach_ci.doctor.delivery_and_store import try_destination, try_store
from reach_ci.forges.locate import from_pipeline, known_project
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.platform import connect
from reach_ci.forges.table import TOKEN_VARIABLES
from reach_ci.git.repository import Repository
from reach_ci.llm.pool import ModelPool
from reach_ci.llm.schemas import closed_object, typed_shape
from reach_ci.merge_requests.opening import look_up, target_branch_project, token_for
from reach_ci.redaction.redactor import Redactor
from reach_ci.review.run_checks import unknown_rules

_SECONDS = 90


class Check(NamedTuple):
    verdict: Literal["OK", "NOTE", "FAIL"]
    topic: str
    text: str


class _Pong(Struct):
    ok: bool = True


def examine(
    settings_file: Path | None, mr_url: str, to: Sequence[str], send: bool, redactor: Redactor
) -> Iterator[Check]:
    def attempt(topic: str, probe: Callable[[], str]) -> Check:
        try:
            return Check("OK", topic, probe())
        except ReachError as error:
            cure = "; check the address and the network" if isinstance(error, TimedOut) else ""
            return Check("FAIL", topic, clip(redactor.text(f"{error}{cure}"), 2000))

    project = Project.at()
    git = attempt("git", lambda: Repository(project.folder).run("version").decode().strip())
    yield git
    if git.verdict == "FAIL" and project.repository:
        return  # Whose settings count is for git to say.
    notes: list[Check] = []

    def note(level: str, text: str) -> None:
        notes.append(Check("OK" if level == "INFO" else "NOTE", "settings", text))

    try:
        pipeline = None if mr_url else from_pipeline(os.environ)
        project = target_branch_project(pipeline, project, note) if pipeline else project
        environment = Environment.of(project, note)
        settings = load_settings(project, environment, settings_file, redactor, note)
        endpoints = settings.endpoints()
    except ReachError as error:
        yield Check("FAIL", "settings", str(error))
        return
    yield from notes or [Check("OK", "settings", "no settings file; the defaults apply")]

    yield from (Check("NOTE", "settings", problem) for problem in unknown_rules(settings.review))

    if not endpoints:
        yield Check("NOTE", "model", f"none, so reviews run the checks only; to add one, {HOW_TO_SET_A_MODEL}")
    for endpoint in endpoints:
        yield attempt("model", partial(_try_model, endpoint, redactor))

    servers = settings.mcp_servers
    yield from (Check("NOTE", "mcp", servers.why_ignored(name)) for name in servers.ignored)
    yield from (attempt("mcp", partial(_try_mcp_server, name, servers, redactor)) for name in servers.entries)

    for name in to or settings.destinations:
        yield attempt("destination", partial(try_destination, name, settings, redactor, send=send))
    if send and not (to or settings.destinations):
        yield Check("FAIL", "destination", "there is none to send to; add one to the settings, or pass --to")
    yield attempt("store", partial(try_store, environment))
    with suppress(ReachError):  # A store that cannot be read has just been reported.
        yield from _of_alerts(listed_here(environment))

    if mr_url:
        yield attempt(
            "token", lambda: _try_token(look_up(mr_url, environment, Deadline(_SECONDS), say_nothing), environment)
        )
        return
    present = [forge for forge, name in TOKEN_VARIABLES.items() if environment.get(name)]
    for forge in [pipeline.forge] if pipeline else present:
        request = pipeline or known_project(forge, project.repository, os.environ)
        if request is None:
            yield Check("NOTE", "token", f"{TOKEN_VARIABLES[forge]} is set; add --mr URL to try it on its server")
        elif pipeline and (pipeline.is_outsiders or forge not in present):
            yield Check("NOTE", "token", f"no {TOKEN_VARIABLES[forge]} that may comment, so findings show on the job")
        else:
            yield attempt("token", partial(_try_token, request, environment))
    if not (pipeline or present):
        names = " or ".join(TOKEN_VARIABLES.values())
        yield Check("NOTE", "token", f"none, so reviews are printed only; to post them, set {names}")


def _of_alerts(standing: Sequence[ListedAlert]) -> Iterator[Check]:
    """Only a message that does not arrive is a fault of the set-up. The other alerts show that it works."""
    undelivered = [each for each in standing if each.alert.source == sources.DELIVERY and each.state == "open"]
    for alert, job in undelivered:
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(alert.first_seen))
        yield Check("FAIL", "outbox", f"{alert.title} since {since}: {alert.detail} (job {job.name}, run {alert.run})")
    if others := len(standing) - len(undelivered):
        yield Check("NOTE", "alerts", f"{count(others, 'alert')} open; `agent-reach alerts list` shows which")


def _try_model(endpoint: Endpoint, redactor: Redactor) -> str:
    shape = typed_shape(_Pong, closed_object(ok={"type": "boolean"}), 'Answer with JSON alone: {"ok": true}')
    ModelPool(redactor, say_nothing).ask([endpoint], "", "Is this working?", shape, Deadline(_SECONDS))
    return f"{endpoint.label} answers in JSON"


def _try_mcp_server(name: str, named: NamedServers, redactor: Redactor) -> str:
    from reach_ci.mcp.servers import McpServers

    with closing(McpServers(named, redactor)) as servers:
        found = [servers.tool(name, tool, Deadline(_SECONDS)).name for tool in named.read(name).tools]
    return f"{name} offers {', '.join(found)}"


def _try_token(request: MergeRequest, environment: Environment) -> str:
    name = TOKEN_VARIABLES[request.forge]
    if not (token := token_for(request, environment)):
        raise ReachError(f"{name} is not set; set it to post on {request.label}")
    forge = connect(request, token, Deadline(_SECONDS), say_nothing)
    login = forge.login()
    forge.check_write_access()
    reach = (
        f"may comment on {request.label}" if request.number else "is accepted; add --mr URL to try commenting rights"
    )
    return f"{name} belongs to {login}, and {reach}"
