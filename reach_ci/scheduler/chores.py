"""What a forked process does for the scheduler beside runs: it sends what no run is left to send."""

import os
from pathlib import Path

from msgspec import structs

from reach_ci.config.settings import load_settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Say, say_nothing
from reach_ci.core.records import RunResult, fingerprint
from reach_ci.core.stored_json import to_json
from reach_ci.delivery.channels import channel_of
from reach_ci.delivery.courier import Courier
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.resolve import resolve_targets
from reach_ci.delivery.target import Target
from reach_ci.forges.table import ci_forge
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.monitor import Monitor
from reach_ci.runs.trusted_settings import trusted_settings
from reach_ci.scheduler.launcher_protocol import Alarm, Chore, Drain, Notice
from reach_ci.store import history, outbox, ticks
from reach_ci.store.database import Store
from reach_ci.store.opening import lasting_store


def do(chore: Chore, redactor: Redactor, deadline: Deadline, say: Say) -> list[str]:
    """What went wrong."""
    if isinstance(chore, Alarm):
        Monitor(chore.url, redactor, say, chore.ended.id).ping("/fail", chore.ended.detail)
        return []
    if isinstance(chore, Notice):
        os.chdir(chore.folder)
    project, environment = trusted_settings(say_nothing)
    store = lasting_store(environment)
    courier = Courier(store, redactor, deadline, say)
    if isinstance(chore, Drain):
        courier.drain()
        return []
    redactor.add_named(chore.request.vars)
    settings = load_settings(project, environment, chore.request.settings_file, redactor, say_nothing)
    targets = resolve_targets(chore.request.to, settings, redactor)
    if not _queue_once(store, chore, targets, redactor, environment.host):
        return []
    receipts = courier.deliver(chore.ended.id, targets, others_too=False)
    return [f"{each.to}: {each.detail}" for each in receipts if each.status in ("failed", "queued")]


def _queue_once(store: Store, notice: Notice, targets: list[Target], redactor: Redactor, host: str) -> bool:
    """As for a failed step, the same end is told again only after a run that worked."""
    ended = notice.ended
    job = fingerprint(notice.schedule, *sorted(each.address for each in targets))
    with store.transaction():
        row = history.exactly(store, ended.id)
        # A run that got as far as its result has put its own messages in the outbox.
        if (row and row["result"]) or history.checkpoints(store, job).get(ended.status) == str(notice.last_success):
            return False
        if row:
            result = history.result_of(store, row)
        else:
            result = RunResult(run_id=ended.id, recipe=Path(notice.request.recipe).stem, status="failed", steps=[])
        result = redactor.data(structs.replace(result, errors=[ended.detail]))
        if not row:  # A message belongs to a run.
            history.begin(store, ended.id, result.recipe, ticks.latest_job(store, notice.schedule), host=host)
            history.save_result(store, result, finished=True)
        letter = Letter.of(result, host)
        for target in targets:
            secrets = "" if ci_forge(os.environ) else to_json(target)  # As in a run's journal.
            outbox.add(
                store, ended.id, target.address, target.label, secrets, channel_of(target).compose(letter, target)
            )
        history.save_checkpoint(store, job, ended.status, str(notice.last_success))
    return True
