"""Send one message, part by part, and keep the outbox true whenever the process may die."""

import json
import time
from collections.abc import Callable
from datetime import datetime

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import Cancelled, ToolError
from reach_ci.core.retry import OUTAGE_PATIENCE, retry
from reach_ci.core.stored_json import from_json
from reach_ci.delivery.channels import Copy, Refused, Unconfirmed, channel_of
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.packing import form_of
from reach_ci.delivery.target import Target
from reach_ci.store import history, outbox
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError

SEND_SECONDS = 15
MOST_COPIES = 2


class Sender:
    """`find_target` may fail, as for a stored target of a kind that no longer exists."""

    def __init__(
        self,
        store: Store,
        message: outbox.OutboxMessage,
        find_target: Callable[[], Target],
        deadline: Deadline,
        retries: int,
    ) -> None:
        self._store = store
        self._message = message
        self._find_target = find_target
        self._deadline = deadline
        self._retries = retries
        self._parts, self._letter, self._form = outbox.contents(store, message)
        self.doubts = message.doubts
        self._last_answer = 0.0

    def send(self, *, may_shorten: bool) -> str:
        """Raises `ToolError` unless it was accepted. Gives a remark if it was not the whole of it that went."""
        try:
            target = self._find_target()
            if self._letter and self._form != form_of(target):
                self._keep(channel_of(target).compose(from_json(self._letter, Letter), target), form_of(target))
            try:
                self._send_all(target)
            except Refused as refusal:
                if refusal.partial or not may_shorten:
                    raise
                return self._send_stand_in(target, refusal)
        except (ToolError, StoreError, Cancelled):
            raise
        except Exception as error:  # Every run tries this message, so it must not be able to end them all.
            raise ToolError(f"it could not be sent ({type(error).__name__}: {error})") from None
        return ""

    def _keep(self, parts: list[str], form: str) -> None:
        self._parts, self._form, self.doubts = parts, form, 0
        outbox.note_progress(self._store, self._message, parts, form)

    def _send_all(self, target: Target) -> None:
        def attempt() -> None:
            try:
                self._send_part(self._parts[0], target)
            except ToolError as error:
                if error.partial:
                    self._keep([error.partial, *self._parts[1:]], self._form)
                raise

        while self._parts:
            retry(attempt, self._deadline, retries=self._retries, patience=OUTAGE_PATIENCE)
            if not self._parts[1:]:
                return
            self._keep(self._parts[1:], self._form)

    def _send_stand_in(self, target: Target, refusal: Refused) -> str:
        """Only a plainer message can tell a destination that refuses everything from one that refuses this."""
        for letter in self._whole_letter().stand_ins():
            try:
                self._send_part(channel_of(target).compose(letter, target)[0], target)
            except Refused:
                continue
            self._keep(self._parts, self._form)
            try:
                self._send_all(target)  # The destination may have been mended between the two.
            except ToolError:
                return f"only a short notice was taken; of the whole message, {refusal}"
            return ""
        raise refusal

    def _whole_letter(self) -> Letter:
        if self._letter:
            return from_json(self._letter, Letter)
        # Schema 2 kept only the parts.
        run = history.exactly(self._store, self._message.run)
        assert run
        written = datetime.fromtimestamp(int(self._message.created)).astimezone()
        result = history.result_of(self._store, run)
        return Letter(
            title=run["title"] or run["recipe"], result=result, job=run["recipe"], host=run["host"], time=written
        )

    def _send_part(self, part: str, target: Target) -> None:
        """The doubt is written first and taken back after a clear no, so a kill in between counts as one too."""
        self._keep_pace(target)
        self._deadline.check()
        earlier = self.doubts
        copy = Copy(is_repeat=bool(earlier), going_out=lambda: self._note_doubts(earlier + 1))
        try:
            channel_of(target).send(part, target, self._deadline.within(SEND_SECONDS), copy)
        except (Unconfirmed, Cancelled):
            raise
        except Exception:
            self._note_doubts(earlier)
            raise
        self._last_answer = time.time()

    def _note_doubts(self, doubts: int) -> None:
        if doubts != self.doubts:
            outbox.note_doubts(self._store, self._message, doubts)
            self.doubts = doubts

    def give_up_part(self) -> bool:
        """Leave a part that has had all its copies. Whether others are left."""
        if has_more := bool(self._parts[1:]):
            self._keep(self._parts[1:], self._form)
        return has_more

    def _keep_pace(self, target: Target) -> None:
        """Recent sends are kept in the store, since a service counts those of all our runs together."""
        if not (rates := channel_of(target).rates):
            return
        owner = f"pace-{target.address}"
        recent = json.loads(history.checkpoints(self._store, owner).get("sent", "[]"))
        # On a slow connection, the service got the last part well after it was noted here.
        recent[-1:] = [max(at, self._last_answer) for at in recent[-1:]]
        waits = [min(recent[-most] + seconds - time.time(), seconds) for most, seconds in rates if len(recent) >= most]
        self._deadline.sleep(max(waits, default=0))
        recent = [*recent, time.time()][-max(most for most, _ in rates) :]
        history.save_checkpoint(self._store, owner, "sent", json.dumps(recent))
