"""Try the destinations and the store."""

import os
from contextlib import closing

from reach_ci.config.environment import Environment
from reach_ci.config.settings import Settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, ToolError
from reach_ci.core.records import Report, RunResult
from reach_ci.delivery.channels import Copy, channel_of
from reach_ci.delivery.letter import Letter, now
from reach_ci.delivery.resolve import resolve_targets
from reach_ci.delivery.sending import SEND_SECONDS
from reach_ci.redaction.redactor import Redactor
from reach_ci.store.opening import open_store


def try_destination(name: str, settings: Settings, redactor: Redactor, *, send: bool) -> str:
    [target] = resolve_targets([name], settings, redactor)
    if not send:
        return f"{target.label} is set up; --send tries it"
    report = Report(title="Test message from reach-ci", body="Reports sent to this destination will arrive here.")
    result = RunResult(run_id=os.urandom(8).hex(), recipe="doctor", status="ok", steps=[], report=report)
    letter = Letter(title=report.title, result=result, job="doctor", host=settings.environment.host, time=now())
    try:
        for part in channel_of(target).compose(letter, target):
            channel_of(target).send(part, target, Deadline(SEND_SECONDS), Copy())
    except ToolError as error:
        raise ReachError(f"{target.label}: {error}") from None
    return f"{target.label} took a test message"


def try_store(environment: Environment) -> str:
    with closing(open_store(environment, patience=0)) as store:
        store.check()
        return f"{store.label}, schema version {store.version}"
