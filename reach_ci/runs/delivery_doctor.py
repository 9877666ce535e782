"""Try the destinations and the store."""

import os
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from reach_ci.config.settings import Settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, ToolError
from reach_ci.core.records import Report, RunResult
from reach_ci.core.redaction import Redactor
from reach_ci.core.text import count
from reach_ci.delivery.courier import SEND_SECONDS
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.targets import resolve_targets
from reach_ci.store import outbox
from reach_ci.store.database import FILE_NAME, Store


def try_destination(name: str, settings: Settings, redactor: Redactor, *, send: bool) -> str:
    [target] = resolve_targets([name], settings, redactor)
    if not send:
        return f"{target.label} is set up; --send tries it"
    report = Report(title="Test message from reach-ci", body="Reports sent to this destination will arrive here.")
    letter = Letter.of(RunResult(run_id=os.urandom(8).hex(), recipe="doctor", status="ok", steps=[], report=report))
    try:
        for part in target.channel.compose(letter, target):
            target.channel.send(part, target, Deadline(SEND_SECONDS))
    except ToolError as error:
        raise ReachError(f"{target.label}: {error}") from None
    return f"{target.label} took a test message"


def try_store(home: Path) -> str:
    with closing(Store(home)) as store:
        if (verdict := store.check()) != "ok":
            raise ReachError(f"{store.file} is damaged ({verdict}); move it away to start afresh")
        with store.writing():
            return f"{store.file}, schema version {store.version}"


def outbox_problems(home: Path) -> list[str]:
    """A line for each destination that has messages waiting, or that refused its last."""
    if not os.path.exists(home / FILE_NAME):
        return []
    with closing(Store(home)) as store:
        messages = outbox.undelivered(store)
    numbers = Counter((message.address, message.status) for message in messages)
    problems = []
    for (address, status), number in numbers.items():
        group = [message for message in messages if (message.address, message.status) == (address, status)]
        since = time.strftime("%Y-%m-%d %H:%M", time.localtime(group[0].created))
        told = group[0] if status == "queued" else group[-1]
        what = (
            f"has {count(number, 'message')} waiting" if status == "queued" else f"refused {count(number, 'message')}"
        )
        problems.append(f"{told.label} {what} since {since}: {told.detail or 'not tried yet'} (run {told.run})")
    return problems
