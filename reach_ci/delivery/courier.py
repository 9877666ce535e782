"""Send what waits in the outbox: oldest first for each destination, and all destinations at once."""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import Cancelled, ReachError, TimedOut, ToolError
from reach_ci.core.events import Say
from reach_ci.core.parallel import parallel_map
from reach_ci.core.records import Receipt
from reach_ci.core.retry import OUTAGE_PATIENCE, retry
from reach_ci.core.text import clip, count
from reach_ci.delivery.channels import Refused, channel_of
from reach_ci.delivery.target import Target
from reach_ci.redaction.redactor import Redactor
from reach_ci.store import history, outbox
from reach_ci.store.backlog import due_addresses
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError

SEND_SECONDS = 15
EXPIRY_DAYS = 30

_QUICK_RETRIES = 3
_WAIT_FOR_TURN_SECONDS = 600
# Another job's backlog is tried at every run at first, and then hourly, so that a dead address slows few runs.
_EAGER_ATTEMPTS = 5
_LAZY_SECONDS = 3600


class _Round(NamedTuple):
    """What one visit to a destination came to."""

    sent: int = 0
    refusal: str = ""
    obstacle: str = ""


class Courier:
    def __init__(self, store: Store, redactor: Redactor, deadline: Deadline, say: Say) -> None:
        self._store = store
        self._redactor = redactor
        self._deadline = deadline
        self._say = say

    def deliver(self, run_id: str, own: Sequence[Target], *, others_too: bool) -> list[Receipt]:
        """A receipt for each of the run's `own` targets. Other destinations never change a run's outcome."""
        targets = {target.address: target for target in own}
        addresses = [each for each in outbox.waiting_addresses(self._store) if others_too or each in targets]
        rounds = parallel_map(lambda address: self._visit(address, targets.get(address)), addresses, 16)
        if addresses:
            self._store.forget_erased()
        visits = dict(zip(addresses, rounds, strict=True))
        # Another process may have been the one to send this run's message.
        ours = {message.address: message for message in outbox.of_run(self._store, run_id)}
        return [self._receipt(each, ours.get(each.address), visits.get(each.address, _Round())) for each in own]

    def drain(self) -> None:
        """Try the backlog of each destination whose pause is over."""
        addresses = due_addresses(self._store)
        rounds = parallel_map(lambda address: self._visit(address, None, is_due=True), addresses, 16)
        self._store.forget_erased()
        for visit in rounds:
            if visit.sent:
                self._say("INFO", f"Sent {count(visit.sent, 'message')} that had been waiting")
            if visit.refusal:
                self._say("ERROR", f"A message that had been waiting was refused: {visit.refusal}")

    def _visit(self, address: str, own: Target | None, *, is_due: bool = False) -> _Round:
        sent, refusal = 0, ""
        patience = self._deadline.within(_WAIT_FOR_TURN_SECONDS if own else 0)
        try:
            with self._store.locks.hold(f"outbox-{address}", patience):
                while message := outbox.oldest(self._store, address):
                    is_resting = message.attempts >= _EAGER_ATTEMPTS and time.time() - message.tried < _LAZY_SECONDS
                    if not own and ((is_resting and not is_due) or not message.target):
                        break
                    try:
                        self._send(message, own)
                    except Refused as error:
                        refusal = self._words(error)
                        outbox.end(self._store, message, "failed", refusal)
                    else:
                        sent += 1
        except (ToolError, Cancelled) as error:
            if not own and not isinstance(error, TimedOut):
                whose = "A" if is_due else "Another job's"
                self._say("WARNING", f"{whose} message is still waiting: {error}")
            return _Round(sent, refusal, self._words(error))
        return _Round(sent, refusal)

    def _words(self, error: ReachError) -> str:
        return clip(" ".join(self._redactor.text(str(error)).split()), 500)

    def _send(self, message: outbox.OutboxMessage, own: Target | None) -> None:
        parts = list(message.parts)

        def attempt() -> None:
            try:
                # The run's own settings are newer than the stored ones, in which a password may have been wrong.
                target = own or msgspec.convert(json.loads(message.target), Target)
                target.hide_from(self._redactor)
                self._keep_pace(target)
                channel_of(target).send(parts[0], target, self._deadline.within(SEND_SECONDS))
            except ToolError as error:
                if error.partial:
                    parts[0] = error.partial
                    outbox.note_progress(self._store, message, parts)
                raise
            except (StoreError, Cancelled):
                raise
            except Exception as error:  # Every run tries this message, so it must not be able to end them all.
                raise ToolError(f"it could not be sent ({type(error).__name__}: {error})") from None

        while parts:
            try:
                retry(attempt, self._deadline, retries=_QUICK_RETRIES if own else 0, patience=OUTAGE_PATIENCE)
            except Refused:
                raise
            except ToolError as error:
                if time.time() - message.created > EXPIRY_DAYS * 86_400:
                    raise Refused(f"given up after {EXPIRY_DAYS} days: {error}") from None
                outbox.note_failure(self._store, message, self._words(error))
                raise
            if parts := parts[1:]:
                outbox.note_progress(self._store, message, parts)
        outbox.end(self._store, message, "sent")

    def _keep_pace(self, target: Target) -> None:
        """Recent sends are kept in the store, since a service counts those of all our runs together."""
        if not (rates := channel_of(target).rates):
            return
        job = f"pace-{target.address}"
        recent = json.loads(history.checkpoints(self._store, job).get("sent", "[]"))
        waits = [min(recent[-most] + seconds - time.time(), seconds) for most, seconds in rates if len(recent) >= most]
        self._deadline.sleep(max(waits, default=0))
        recent = [*recent, time.time()][-max(most for most, _ in rates) :]
        history.save_checkpoint(self._store, job, "sent", json.dumps(recent))

    def _receipt(self, target: Target, message: outbox.OutboxMessage | None, visit: _Round) -> Receipt:
        if visit.refusal or (message and message.status == "failed"):
            return Receipt(target.label, "failed", visit.refusal or (message.detail if message else ""))
        if visit.obstacle and (message is None or message.status == "queued"):
            if self._store.is_in_memory:
                return Receipt(target.label, "failed", visit.obstacle)
            return Receipt(
                target.label, "queued", f"{visit.obstacle.rstrip('.')}. It is kept, and the next run sends it"
            )
        if visit.sent:
            return Receipt(target.label, "sent", f"Sent {count(visit.sent, 'message')} to {target.label}")
        if message:  # By an earlier attempt at this run, or by another process.
            return Receipt(target.label, "sent", f"Already sent to {target.label}")
        return Receipt(target.label, "unchanged", f"Nothing to send to {target.label}")
