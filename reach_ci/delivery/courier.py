"""Send what waits in the outbox: oldest first for each destination, and all destinations at once.

A message leaves the outbox when it is accepted. A refusal keeps it too, since most mean a wrong URL or password.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import Cancelled, ReachError, TimedOut, ToolError
from reach_ci.core.events import Say
from reach_ci.core.parallel import parallel_map
from reach_ci.core.records import Receipt
from reach_ci.core.stored_json import from_json
from reach_ci.core.text import clip, count
from reach_ci.delivery.channels import Refused, Unconfirmed
from reach_ci.delivery.sending import MOST_COPIES, Sender
from reach_ci.delivery.target import Target
from reach_ci.redaction.redactor import Redactor
from reach_ci.store import outbox
from reach_ci.store.backlog import due_addresses
from reach_ci.store.database import Store
from reach_ci.store.outbox import OutboxMessage

EXPIRY_DAYS = 30

_QUICK_RETRIES = 3
_WAIT_FOR_TURN_SECONDS = 600
# Another job's backlog is tried at every run at first, and then hourly, so that a dead address slows few runs.
# Nor is a message given up before this many tries, whatever the clock says.
_EAGER_ATTEMPTS = 5
_LAZY_SECONDS = 3600


@dataclass
class Visit:
    """What one visit to a destination came to. The `unconfirmed` messages have had all their copies."""

    sent: list[OutboxMessage] = field(default_factory=list)
    unconfirmed: list[OutboxMessage] = field(default_factory=list)
    given_up: list[OutboxMessage] = field(default_factory=list)
    obstacle: str = ""
    was_refused: bool = False


class Courier:
    """`visits` has, by address, what it has done."""

    def __init__(self, store: Store, redactor: Redactor, deadline: Deadline, say: Say) -> None:
        self._store = store
        self._redactor = redactor
        self._deadline = deadline
        self._say = say
        self.visits: dict[str, Visit] = {}

    def deliver(self, run_id: str, job: str, own: Mapping[str, Target], *, others_too: bool) -> list[Receipt]:
        """A receipt for each of the job's `own` targets, which go by audience. No other changes a run's outcome."""
        targets = {target.address: target for target in own.values()}
        waiting = dict.fromkeys(message.address for message in outbox.waiting(self._store))
        addresses = [each for each in waiting if others_too or each in targets]
        visits = parallel_map(lambda address: self._visit(address, targets.get(address)), addresses, 16)
        self.visits = dict(zip(addresses, visits, strict=True))
        left = []
        if addresses:
            self._store.forget_erased()
            left = [message for message in outbox.waiting(self._store) if message.job == job]
        # Another process may have been the one to send this run's message.
        ours = {message.address: message for message in outbox.of_run(self._store, run_id)} if own else {}
        return [self._receipt(each, job, ours.get(each.address), left) for each in own.values()]

    def drain(self) -> None:
        """Try the backlog of each destination whose pause is over."""
        addresses = due_addresses(self._store)
        visits = parallel_map(lambda address: self._visit(address, None, is_due=True), addresses, 16)
        self.visits = dict(zip(addresses, visits, strict=True))
        self._store.forget_erased()
        for visit in (each for each in visits if each.sent):
            self._say("INFO", f"Sent {count(len(visit.sent), 'message')} that had been waiting")

    def _visit(self, address: str, own: Target | None, *, is_due: bool = False) -> Visit:
        visit, after = Visit(), 0
        patience = self._deadline.within(_WAIT_FOR_TURN_SECONDS if own else 0)
        try:
            with self._store.locks.hold(f"outbox-{address}", patience):
                while message := outbox.next_for(self._store, address, after):
                    after = message.id
                    is_resting = (
                        message.attempts >= _EAGER_ATTEMPTS and 0 <= time.time() - message.tried < _LAZY_SECONDS
                    )
                    if not own and ((is_resting and not is_due) or not message.target):
                        break
                    if not (visit.was_refused and message.refusals):
                        self._send(message, own, visit)
        except (ToolError, Cancelled) as error:
            visit.obstacle, visit.was_refused = self._words(error), isinstance(error, Refused)
            if not own and not isinstance(error, TimedOut):
                whose = "A" if is_due else "Another job's"
                self._say("WARNING", f"{whose} message is still waiting: {error}")
        return visit

    def _words(self, error: ReachError) -> str:
        return clip(" ".join(self._redactor.text(str(error)).split()), 500)

    def _send(self, message: OutboxMessage, own: Target | None, visit: Visit) -> None:
        """Raises if later messages must wait behind this one."""
        store = self._store

        def find_target() -> Target:
            # The run's own settings are newer than the stored ones, in which a password may have been wrong.
            target = own or from_json(message.target, Target)
            target.hide_from(self._redactor)
            return target

        sender = Sender(store, message, find_target, self._deadline, _QUICK_RETRIES if own else 0)
        if sender.doubts >= MOST_COPIES and not self._give_up_part(sender, message, "it was cut off", visit):
            return
        is_in_the_way = bool(outbox.next_for(store, message.address, message.id))
        try:
            remark = sender.send(may_shorten=bool(message.refusals) or is_in_the_way)
        except ToolError as error:
            words = self._words(error)
            if isinstance(error, Unconfirmed) and sender.doubts >= MOST_COPIES:
                if not self._give_up_part(sender, message, words, visit):
                    return
            elif message.attempts >= _EAGER_ATTEMPTS and time.time() - message.created > EXPIRY_DAYS * 86_400:
                detail = f"given up after {EXPIRY_DAYS} days: {words}"
                outbox.end(store, message, "failed", detail, has_told=False)
                visit.given_up.append(message._replace(detail=detail))
                return
            outbox.note_failure(store, message, words, was_refused=isinstance(error, Refused))
            if not (isinstance(error, Refused) and error.partial):
                raise
            # One dead mailbox must not keep later mail from the other recipients.
            visit.obstacle, visit.was_refused = words, True
        else:
            outbox.end(store, message, "sent", remark and self._words(ReachError(remark)))
            visit.sent.append(message)

    def _give_up_part(self, sender: Sender, message: OutboxMessage, why: str, visit: Visit) -> bool:
        detail = f"it was sent twice and never confirmed, so it may not have arrived: {why}"
        visit.unconfirmed.append(message._replace(detail=detail))
        if not (has_more := sender.give_up_part()):
            outbox.end(self._store, message, "failed", detail)
        return has_more

    def _receipt(self, target: Target, job: str, message: OutboxMessage | None, left: list[OutboxMessage]) -> Receipt:
        visit = self.visits.get(target.address, Visit())
        if stuck := next((each for each in left if each.address == target.address), None):
            why = (visit.obstacle or stuck.detail or "another run is sending it").rstrip(".")
            if self._store.is_in_memory:
                return Receipt(target.label, "failed", why)
            if visit.was_refused:
                return Receipt(target.label, "failed", f"{why}. It is kept, and each run tries it again")
            return Receipt(target.label, "queued", f"{why}. It is kept, and the next run sends it")
        lost = [each for each in (*visit.unconfirmed, *visit.given_up) if each.job == job]
        if lost or (message and message.status == "failed" and not visit.sent):
            return Receipt(target.label, "failed", (lost[0] if lost else message).detail)  # type: ignore[union-attr]
        if visit.sent:
            return Receipt(target.label, "sent", f"Sent {count(len(visit.sent), 'message')} to {target.label}")
        if message:  # By an earlier attempt at this run, or by another process.
            return Receipt(target.label, "sent", f"Already sent to {target.label}")
        return Receipt(target.label, "unchanged", f"Nothing to send to {target.label}")
