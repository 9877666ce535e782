"""Take up a stored run: its lock, its plan, and the request that continues it."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut, UsageError
from reach_ci.core.events import Say
from reach_ci.core.records import RunResult
from reach_ci.core.stored_json import from_json
from reach_ci.redaction.secret_names import is_secret_name
from reach_ci.runs.request import RunRequest
from reach_ci.runs.resume_plan import Plan, kind_of
from reach_ci.store import history, queued_runs
from reach_ci.store.database import Store
from reach_ci.store.errors import LockLost


class EarlierAttempt(Struct, frozen=True):
    """What the store has of a run. With no `plan`, it starts afresh; if it `has_ended`, `result` is the answer."""

    plan: Plan | None = None
    result: RunResult | None = None
    has_ended: bool = False


def take_up(store: Store, request: RunRequest, deadline: Deadline, say: Say, cleanup: ExitStack) -> EarlierAttempt:
    """The run's lock is held until `cleanup`."""

    def announce() -> None:
        say("INFO", "Waiting for the process that has this run")

    patience = deadline.within(store.locks.outlives_holder + 1) if request.retry else deadline
    with store.explaining():
        try:
            lock = store.locks.hold(history.lock_name(request.run_id), patience, announce, tidy=True, guards=deadline)
            cleanup.enter_context(lock)
        except TimedOut:
            # A queued run is tried again after a `LockLost`.
            kind = UsageError if request.retry else LockLost
            raise kind(f"run {request.run_id} is still going; wait for it, or end it") from None
    if not (row := history.exactly(store, request.run_id)):
        return EarlierAttempt()
    if request.retry:
        refuse_another_host(store, row)
    has_ended = row["status"] == "ok" or (row["status"] == "failed" and not request.retry)
    result = history.result_of(store, row) if row["result"] else None
    return EarlierAttempt(from_json(row["plan"], Plan) if row["plan"] else None, result, has_ended)


def refuse_another_host(store: Store, row: Mapping[str, Any]) -> None:
    """Only a run that any worker could have taken may go on anywhere. Another's steps may be about its machine."""
    queued_run = queued_runs.find(store, row["id"])
    if store.is_shared and row["host"] != Environment.of().host and not (queued_run and not queued_run.queue):
        cure = f"resume it there or, if this is that machine, set AGENT_REACH_HOST={row['host']}"
        raise UsageError(f"run {row['id']} was made on {row['host']}; {cure}")


def _looked_up(plan: Plan) -> dict[str, str]:
    """The secrets that were given to the run, as its folder's `.env` or the environment has them now."""
    environment = Environment.of(Project.at(Path(plan.folder)), beside=Path(plan.file).parent)
    names = (name for name in plan.withheld_vars if name in plan.secret_vars or is_secret_name(name))
    return {name: value for name in names if (value := environment.get(name) or environment.get(name.upper()))}


def ask_again(row: Mapping[str, Any], given: RunRequest) -> tuple[RunRequest, Path]:
    """The request that continues a stored run, with the secrets in `given`, and the folder to make it in."""
    label = f"run {row['id']}"
    if row["status"] == "ok":
        raise UsageError(f"{label} succeeded, so there is nothing to resume; `agent-reach history show` prints it")
    if not row["plan"] and row["result"] and not from_json(row["result"], RunResult).steps:
        cure = f"mend the cause, which `agent-reach history show {row['id']}` prints, and run it afresh"
        raise UsageError(f"{label} did not get to its first step, so there is nothing to resume; {cure}")
    if not row["plan"]:
        raise UsageError(f"{label} is from a release that kept nothing to resume with; run it afresh")
    plan = from_json(row["plan"], Plan)
    if not os.path.isdir(plan.folder):
        raise UsageError(f"{label} was made in {plan.folder} on {row['host']}; resume it where that folder exists")

    if plan.recipe == "exec":
        raise UsageError(f"{label} ran a command, and no command line is stored; run it again as it was started")

    kept = plan.given_vars
    for name, value in given.vars.items():
        if not (kept.get(name) == value or name in (*plan.withheld_vars, *plan.secret_vars) or is_secret_name(name)):
            raise UsageError(f"{label} keeps its vars; leave out --var {name}, or run the recipe afresh")
    added = [each for each in dict.fromkeys(given.to) if each not in plan.to]
    wanted, offered = Counter(plan.withheld_to), Counter(map(kind_of, added))
    if offered - wanted or (plan.mr_url is not None and given.mr_url not in ("", plan.mr_url)):
        raise UsageError(f"{label} keeps its destinations; add none with --to or --mr, or run the recipe afresh")
    values = kept | _looked_up(plan) | given.vars
    missing = [f"--var {name}=VALUE" for name in plan.withheld_vars if name not in values]
    missing += [f"--to {kind}=URL" for kind in (wanted - offered).elements()]
    missing += ["--ping URL"] if plan.ping is None and not given.ping else []
    missing += ["--mr URL"] if plan.mr_url is None and not given.mr_url else []
    if missing:
        raise UsageError(f"{label} was given secrets, which are never stored; give them again: {' '.join(missing)}")

    settings_file = given.settings_file or plan.settings_file
    request = structs.replace(
        given,
        recipe=plan.recipe,
        vars=values,
        to=(*plan.to, *added),
        to_if_mr=plan.to_if_mr,
        ping=given.ping or plan.ping or "",
        mr_url=given.mr_url or plan.mr_url or "",
        hosted=plan.hosted,
        settings_file=Path(settings_file).absolute() if settings_file else None,
        python_path=tuple(Path(folder).absolute() for folder in given.python_path or plan.python_path),
        allow=tuple(plan.allow),
        name=plan.name,
        step_timeout=plan.step_timeout,
        run_id=row["id"],
        resume=True,
        retry=True,
    )
    return request, Path(plan.folder)
