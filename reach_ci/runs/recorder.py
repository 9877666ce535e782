"""One run's dealings with the store. If that cannot be used, the run goes on with one in memory."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from typing import TypeVar

from msgspec import structs

from reach_ci.alerts.failures import CHECKPOINT, ToldFailures, has_news, still_without
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, TimedOut
from reach_ci.core.records import Receipt, RunResult, fingerprint
from reach_ci.core.stored_json import to_json
from reach_ci.delivery.target import Target
from reach_ci.forges.table import ci_forge
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.job import job_of, place_of
from reach_ci.runs.prepare import Prepared
from reach_ci.runs.request import RunRequest
from reach_ci.runs.resume import EarlierAttempt
from reach_ci.runs.resume_plan import Plan
from reach_ci.runs.saved_progress import SavedProgress
from reach_ci.store import history, metrics, outbox, queued_runs
from reach_ci.store.database import Store
from reach_ci.store.errors import LockLost, StoreError
from reach_ci.store.opening import has_store, lasting_store

T = TypeVar("T")

_WAIT_FOR_TURN_SECONDS = 600
_LAST_WORDS_SECONDS = 4  # A scheduled run is killed 5 s after its timeout.


class Recorder:
    """`problem` says why the store is not the real one, where the run depends on that.

    With `earlier`, the caller holds the run's lock. `committed` is an earlier attempt's result, if only its delivery
    is left to do.
    """

    def __init__(
        self,
        request: RunRequest,
        prepared: Prepared,
        store: Store | None,
        earlier: EarlierAttempt | None,
        cleanup: ExitStack,
    ) -> None:
        self.problem = ""
        self.committed: RunResult | None = None
        self._request = request
        self._run_id = request.run_id
        self._prepared = prepared
        self._context = context = prepared.context
        self._earlier = earlier
        self._cleanup = cleanup
        self._remembers = prepared.recipe.traits.remembers
        self._is_job = self._remembers or bool(prepared.targets)
        self._job = ""
        self._held: list[str] = []
        self._failures = ToldFailures(context.checkpoints)
        self._is_open = False
        before = earlier.plan if earlier else None
        today = before.today if before else time.strftime("%Y-%m-%d")
        plan = Plan.of(request, prepared.recipe, today, context.redactor)
        if before and earlier:
            plan = structs.replace(plan, basis=before.basis)
            if earlier.result and before.committed is not None and not (before.committed and request.retry):
                self.committed = structs.replace(
                    earlier.result,
                    status="failed" if before.committed else "ok",
                    errors=before.committed,
                    deliveries=[],
                )
                plan = structs.replace(plan, committed=before.committed)
        self.progress = SavedProgress(self._run_id, plan, prepared, self._write)
        try:
            self._open(store)
        except StoreError as error:
            self._fall_back(error)
        if not context.dry_run:
            context.redactor.on_learning.append(self._erase_secrets)
            cleanup.callback(context.redactor.on_learning.remove, self._erase_secrets)

    def _open(self, store: Store | None) -> None:
        context, prepared = self._context, self._prepared
        environment = context.settings.environment
        if store is None and context.dry_run and not has_store(environment):
            store = self._cleanup.enter_context(closing(Store(None)))
        store = self._store = store or lasting_store(environment)
        self._is_open = True
        with store.explaining():
            queued_run = queued_runs.find(store, self._run_id) if store.is_shared and self._earlier else None
            place = (
                place_of(prepared.recipe, environment, queued_run.queue if queued_run else None)
                if store.is_shared
                else ""
            )
            # Also without state: one host's success says nothing of another's failure.
            self._job = place and fingerprint(prepared.recipe.name, place)
            if self._is_job:
                self._job = job_of(prepared.recipe, prepared.values, prepared.targets, place)
                if self._remembers and not context.dry_run:
                    self._wait_for_turn()
                context.checkpoints.saved.update(history.checkpoints(store, self._job))
            if not (context.dry_run or self._earlier):
                lock = store.locks.hold(
                    history.lock_name(self._run_id), context.deadline, tidy=True, guards=context.deadline
                )
                self._cleanup.enter_context(lock)
            self._held.append(history.lock_name(self._run_id))
            self._begin()

    def _begin(self) -> None:
        saved = self._context.checkpoints.saved
        basis = fingerprint(self._job, *(saved[name] for name in sorted(saved) if name != f"/{CHECKPOINT}"))
        goes_on = self._earlier and self._earlier.plan and not self.committed
        outdated = self.progress.restore(self._store, basis) if goes_on else []
        if self._context.dry_run:
            return
        plan = self.progress.amend(basis=self.progress.plan.basis if self.committed else basis)
        host = self._context.settings.environment.host
        with self._store.transaction(alone=False):
            history.begin(self._store, self._run_id, self._prepared.recipe.name, self._job, plan, host)
            for number in outdated:
                history.drop_step(self._store, self._run_id, number)

    def _wait_for_turn(self) -> None:
        def announce() -> None:
            self._context.say("INFO", "Waiting for another run of this job to end")

        name, deadline = f"job-{self._job}", self._context.deadline
        try:
            turn = self._store.locks.hold(name, deadline.within(_WAIT_FOR_TURN_SECONDS), announce, guards=deadline)
            self._cleanup.enter_context(turn)
        except TimedOut:
            cure = "`agent-reach history list` shows it; end it, or run the job less often"
            raise ReachError(
                f"another run of this job is still going after {_WAIT_FOR_TURN_SECONDS} s; {cure}"
            ) from None
        self._held.append(name)

    def _fall_back(self, error: StoreError) -> None:
        """A full disk is just when a report is needed most. But what another worker will resume must not be sent."""
        if isinstance(error, LockLost) or (self._earlier and self._store.is_shared):
            self._context.deadline.cancel("the store's failure")
            raise error
        if self._is_job:
            self.problem = f"{error}. Until then nothing is remembered, and a message that fails is not kept"
        else:
            self._context.say("WARNING", f"This run is not in the history: {error}")
        # The saved state may say that a finding was told, while its message still waits.
        waiting = []
        with suppress(StoreError):
            waiting = outbox.waiting(self._store) if self._is_open and not self._store.is_shared else []
        self._store = self._cleanup.enter_context(closing(Store(None)))
        history.begin(self._store, self._run_id, self._prepared.recipe.name, self._job)
        ours = {target.address for target in self._prepared.targets}
        for message in (each for each in waiting if each.address in ours):
            outbox.add(self._store, self._run_id, message.address, message.label, message.target, message.parts)

    def _with_a_store(self, work: Callable[[], T]) -> T:
        try:
            return work()
        except StoreError as error:
            self._fall_back(error)
            return work()

    def _under_our_locks(self, work: Callable[[Store], None]) -> None:
        with self._store.transaction(alone=False):
            for name in self._held:
                self._store.locks.confirm(name)
            work(self._store)

    def _write(self, work: Callable[[Store], None]) -> None:
        if not self._context.dry_run:
            self._with_a_store(lambda: self._under_our_locks(work))

    def _erase_secrets(self, new: Redactor | None = None) -> None:
        self.progress.erase_secrets(self._store, new)

    @property
    def is_kept(self) -> bool:
        return not (self._store.is_in_memory or self._context.dry_run)

    def audience(self, result: RunResult) -> list[Target]:
        """The destinations that should hear of this run. A report that they have, or will get, is not news."""
        before = self._earlier and self._earlier.result
        if before and (self.committed or (result.report and before.report == result.report and result.errors)):
            messages = outbox.of_run(self._store, self._run_id) if self._request.retry else []
            return still_without(self._prepared.targets, {message.address: message.status for message in messages})
        may_tell_failures = self._is_job and not self._context.deadline.cancelled_by
        is_news = has_news(result) or (may_tell_failures and self._failures.lack_one_of(result))
        return self._prepared.targets if is_news else []

    def commit(self, result: RunResult, messages: Sequence[tuple[Target, list[str]]]) -> None:
        """The report, what it covers and its messages, in one transaction."""
        staged = self._context.checkpoints.staged
        if result.report is None and result.errors:
            staged.clear()  # No report covers them.
        if self._is_job and not (self._context.deadline.cancelled_by or self.committed):
            self._failures.remember(result)
        if not (staged or messages):
            return
        plan = self.progress.amend(committed=result.errors)

        def write(store: Store) -> None:
            history.save_result(store, result, finished=False, plan=plan)
            for name, value in dict(staged).items():
                history.save_checkpoint(store, self._job, name, value)
            for target, parts in messages:
                # A CI job's store goes into a cache that others can read, so only that job can send it later.
                secrets = "" if ci_forge(os.environ) else to_json(target)
                outbox.add(store, self._run_id, target.address, target.label, secrets, parts)

        self._write(write)

    def deliver(self) -> list[Receipt]:
        context, targets = self._context, self._prepared.targets
        # Somebody is waiting for a review; other runs also clear what other jobs left.
        others_too = context.change_range is None

        def send() -> list[Receipt]:
            if not (targets or (others_too and outbox.waiting_addresses(self._store))):
                return []
            from reach_ci.delivery.courier import Courier

            # A run that ran out of time must still be able to say so.
            is_late = not (context.deadline.remaining or context.deadline.cancelled_by)
            deadline = Deadline(_LAST_WORDS_SECONDS) if is_late else context.deadline
            courier = Courier(self._store, context.redactor, deadline, context.say)
            with self._store.explaining():
                return courier.deliver(self._run_id, targets, others_too=others_too)

        return self._with_a_store(send)

    def finish(self, result: RunResult) -> None:
        is_over = result.status == "ok"
        if not is_over:
            self._erase_secrets()
        plan = None if is_over else self.progress.amend()

        def write(store: Store) -> None:
            history.save_result(store, result, finished=True, plan=plan)
            if is_over:
                history.erase_saved(store, self._run_id)
            metrics.count_run(store, self._not_yet_counted(result))

        try:
            self._under_our_locks(write)
            history.tidy(self._store, self._context.settings.history.keep_days)
        except LockLost:
            raise
        except StoreError as error:
            self._context.say("WARNING", f"The history is not up to date: {error}")

    def _not_yet_counted(self, result: RunResult) -> RunResult:
        if not self._request.retry:
            return result
        fresh = [step for index, step in enumerate(result.steps) if index not in self.progress.finished]
        usage, traces = self._context.models.usage, self._context.traces
        return structs.replace(result, steps=[] if self.committed else fresh, usage=usage, traces=traces)
