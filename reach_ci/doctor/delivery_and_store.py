"""Try the destinations and the store."""

import os
import time
from contextlib import closing

from reach_ci.config.environment import Environment
from reach_ci.config.settings import Settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, ToolError
from reach_ci.core.records import Report, RunResult
from reach_ci.core.text import count
from reach_ci.delivery.channels import channel_of
from reach_ci.delivery.courier import SEND_SECONDS
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.resolve import resolve_targets
from reach_ci.redaction.redactor import Redactor
from reach_ci.store import outbox
from reach_ci.store.opening import has_store, open_store

# Correcting a URL makes another destination, so the old one never takes a later message that would clear its refusal.
_REFUSAL_SECONDS = 7 * 86_400


def try_destination(name: str, settings: Settings, redactor: Redactor, *, send: bool) -> str:
    [target] = resolve_targets([name], settings, redactor)
    if not send:
        return f"{target.label} is set up; --send tries it"
    report = Report(title="Test message from reach-ci", body="Reports sent to this destination will arrive here.")
    letter = Letter.of(
        RunResult(run_id=os.urandom(8).hex(), recipe="doctor", status="ok", steps=[], report=report),
        settings.environment.host,
    )
    try:
        for part in channel_of(target).compose(letter, target):
            channel_of(target).send(part, target, Deadline(SEND_SECONDS))
    except ToolError as error:
        raise ReachError(f"{target.label}: {error}") from None
    return f"{target.label} took a test message"


def try_store(environment: Environment) -> str:
    with closing(open_store(environment, patience=0)) as store:
        store.check()
        return f"{store.label}, schema version {store.version}"


def outbox_problems(environment: Environment) -> list[str]:
    """A line for each destination that has messages waiting, or that refused its last within a week."""
    if not has_store(environment):
        return []
    with closing(open_store(environment, patience=0)) as store:
        groups = outbox.in_trouble(store, time.time() - _REFUSAL_SECONDS)
    problems = []
    for group in groups:
        status = group[0].status
        number = count(len(group), "message")
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(group[0].created))
        told = group[0] if status == "queued" else group[-1]
        what = f"has {number} waiting" if status == "queued" else f"refused {number}"
        problems.append(f"{told.label} {what} since {since}: {told.detail or 'not tried yet'} (run {told.run})")
    return problems
