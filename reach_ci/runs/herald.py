"""Tell a job's destinations what its alerts and its run have to say."""

import os
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from msgspec import structs

from reach_ci.alerts import sources
from reach_ci.alerts.headings import message_title, without_all_clear
from reach_ci.alerts.telling import Occasion, Telling, Word, decide
from reach_ci.config.settings import Settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Say
from reach_ci.core.records import Receipt, RunResult
from reach_ci.core.stored_json import to_json
from reach_ci.delivery.target import Target
from reach_ci.forges.table import ci_forge
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.job_store import JobStore
from reach_ci.store import alerts, outbox
from reach_ci.store.database import Store

if TYPE_CHECKING:
    from reach_ci.delivery.courier import Courier

_LAST_WORDS_SECONDS = 4  # A scheduled run is killed 5 s after its timeout.


class Herald:
    """`targets` go by audience. After `commit`, `messages` has what each of them is to get.

    With none, `unaddressed` has the news for whoever reads the output. `host` is the job's, if it is not this one.
    """

    def __init__(
        self,
        job_store: JobStore,
        targets: Mapping[str, Target],
        settings: Settings,
        redactor: Redactor,
        say: Say,
        host: str = "",
    ) -> None:
        self._job_store = job_store
        self._targets = targets
        self._settings = settings
        self._redactor = redactor
        self._say = say
        self._host = host or settings.environment.host
        self.unaddressed = ""
        self.messages: list[tuple[Target, outbox.Contents]] = []

    def commit(
        self,
        result: RunResult,
        occasion: Occasion,
        along_with: Callable[[Store, RunResult], None],
        again_to: frozenset[str] = frozenset(),
    ) -> RunResult:
        """The alerts, their messages and what goes `along_with` them, in one transaction.

        Composing may take seconds, so it is done outside, and the transaction checks that the decision still holds.
        The audiences `again_to` get the result whatever else there is to say.
        """
        now = time.time()
        composed: dict[str, tuple[tuple[Word, RunResult], outbox.Contents]] = {}

        def attempt(store: Store) -> tuple[RunResult, dict[str, Word]]:
            book = self._job_store.book_to_change()
            telling = decide(book, occasion, now)
            honest = _with_an_honest_title(result, telling)
            words = {key: Word([], for_the_report=True) for key in again_to} | telling.words
            words = {key: word for key, word in words.items() if key in self._targets}
            if missing := {key: word for key, word in words.items() if composed.get(key, (None,))[0] != (word, honest)}:
                return honest, missing
            alerts.save(store, telling.changed, book.alerts)
            along_with(store, honest)
            self.messages = [(self._targets[key], composed[key][1]) for key in words]
            for key, (target, contents) in zip(words, self.messages, strict=True):
                # A CI job's store goes into a cache that others can read, so only that job can send it later.
                secrets = "" if ci_forge(os.environ) else to_json(target)
                outbox.add(store, occasion.run, book.job, key, target.address, target.label, secrets, contents)
            self.unaddressed = self._in_plain_words(honest, telling.words[""]) if "" in telling.words else ""
            for note in telling.words[""].notes if "" in telling.words else ():
                if note.news == "past":
                    self._say("WARNING", f"Since the last run, {note.title}: {note.detail}")
            return honest, {}

        while True:
            honest, missing = self._job_store.write(attempt)
            if not missing:
                return honest
            for key, word in missing.items():
                composed[key] = (word, honest), self._compose(honest, word, self._targets[key])

    def _title(self, result: RunResult, word: Word) -> str:
        job, notes = self._job_store.job, self._redactor.data(word.notes)
        name = job.name if job.is_named else result.recipe
        return message_title(result, notes, name, self._host, leads_with_report=word.for_the_report)

    def _in_plain_words(self, result: RunResult, word: Word) -> str:
        news = (each for each in word.notes if each.news not in ("cleared", "standing") and not each.is_reported)
        return "\n".join(filter(None, [self._title(result, word), *(each.detail for each in news), *result.errors]))

    def _compose(self, result: RunResult, word: Word, target: Target) -> outbox.Contents:
        from reach_ci.delivery import letter
        from reach_ci.delivery.packing import packed

        job, host = self._job_store.job, self._host
        title, notes = self._title(result, word), self._redactor.data(word.notes)
        return packed(
            letter.Letter(title=title, result=result, job=job.name, host=host, time=letter.now(), notes=notes), target
        )

    def deliver(self, result: RunResult, deadline: Deadline, *, others_too: bool) -> list[Receipt]:
        """Send what waits, and then tell the destinations that work of any that does not."""
        run_id = result.run_id
        receipts = self._send(run_id, self._targets, deadline, others_too=others_too)
        if self._targets and not deadline.cancelled_by and self._job_store.use(lambda _: self._has_delivery_alerts()):
            bare = RunResult(
                run_id=run_id,
                recipe=result.recipe,
                status="failed" if any(each.status in ("failed", "queued") for each in receipts.values()) else "ok",
                steps=[],
            )
            self.commit(
                bare, Occasion(run_id, tells_of_itself=False, follows_delivery=True), lambda store, result: None
            )
            told = [target for target, _ in self.messages]
            # One that has just failed is not tried twice.
            working = {
                key: each
                for key, each in self._targets.items()
                if each in told and receipts[key].status in ("sent", "unchanged")
            }
            receipts |= self._send(run_id, working, deadline, others_too=False)
        return list(receipts.values())

    def _has_delivery_alerts(self) -> bool:
        return any(alert.source == sources.DELIVERY for alert in self._job_store.book().alerts)

    def _send(
        self, run_id: str, targets: Mapping[str, Target], deadline: Deadline, *, others_too: bool
    ) -> dict[str, Receipt]:
        def send(store: Store) -> list[Receipt]:
            from reach_ci.delivery.courier import Courier

            # A run that ran out of time must still be able to say so.
            is_late = not (deadline.remaining or deadline.cancelled_by)
            courier = Courier(store, self._redactor, Deadline(_LAST_WORDS_SECONDS) if is_late else deadline, self._say)
            job = self._job_store.job.id
            with store.explaining():
                if outbox.has_waiting(store):
                    from reach_ci.delivery.readdressing import readdress

                    readdress(store, job, self._targets, self._settings, self._redactor)
                receipts = courier.deliver(run_id, job, targets, others_too=others_too)
                note_visits(store, courier)
            return receipts

        if not (targets or others_too):
            return {}
        return dict(zip(targets, self._job_store.use(send), strict=True))


def note_visits(store: Store, courier: "Courier") -> None:
    if visits := courier.visits.values():
        from reach_ci.alerts.deliveries import note_deliveries

        sent = [message for visit in visits for message in visit.sent]
        note_deliveries(store, sent, [message for visit in visits for message in visit.unconfirmed])


def _with_an_honest_title(result: RunResult, telling: Telling) -> RunResult:
    if not (result.report and any(alert.severity != "info" for alert in telling.standing)):
        return result
    return structs.replace(result, report=without_all_clear(result.report, "nothing found here"))
