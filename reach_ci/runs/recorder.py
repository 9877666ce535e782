"""Record one run: its steps as they end, and then its report, state, alerts and messages together."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from reach_ci.alerts import sources
from reach_ci.core.records import Receipt, RunResult, fingerprint
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.job import audiences_of, by_audience, identity_of, placement
from reach_ci.runs.job_store import JobStore
from reach_ci.runs.prepare import Prepared
from reach_ci.runs.request import RunRequest
from reach_ci.runs.resume_plan import Plan
from reach_ci.runs.saved_progress import SavedProgress
from reach_ci.store import history, kept_outputs, metrics, outbox, queued_runs, step_parts
from reach_ci.store.database import Store
from reach_ci.store.errors import LockLost, StoreError

if TYPE_CHECKING:
    from reach_ci.runs.herald import Herald
    from reach_ci.runs.resume import EarlierAttempt


class Recorder:
    """With `earlier`, the caller holds the run's lock.

    `committed` is an earlier attempt's result, if only its delivery is left to do. `context` is the one to run in.
    """

    def __init__(
        self,
        request: RunRequest,
        prepared: Prepared,
        store: Store | None,
        earlier: "EarlierAttempt | None",
        cleanup: ExitStack,
    ) -> None:
        self.committed: RunResult | None = None
        self._request = request
        self._run_id = request.run_id
        self._recipe = recipe = prepared.recipe
        self.context = context = prepared.context
        self._earlier = earlier
        self._targets = by_audience(prepared.targets)
        before = earlier.plan if earlier else None
        today = before.today if before else time.strftime("%Y-%m-%d")
        plan = Plan.of(request, recipe, today, context.redactor, prepared.values)
        if before and earlier:
            plan = structs.replace(plan, basis=before.basis)
            if earlier.result and before.committed is not None and not (before.committed and request.retry):
                status = "failed" if before.committed else "ok"
                self.committed = structs.replace(earlier.result, status=status, errors=before.committed, deliveries=[])
                plan = structs.replace(plan, committed=before.committed)
        self.progress = SavedProgress(self._run_id, plan, prepared, self._write)

        is_shared = bool(store and store.is_shared)
        queued_run = queued_runs.find(store, self._run_id) if store and is_shared and earlier else None
        environment = context.settings.environment
        where = placement(environment, queued_run.queue if queued_run else None)
        self._job_store = JobStore(
            identity_of(request, recipe, prepared.values, prepared.targets, where),
            *(self._run_id, audiences_of(self._targets), environment, context.deadline, context.say, cleanup),
            takes_turns=recipe.traits.remembers,
            must_be_real=bool(earlier) and is_shared,
        )
        self._steps_are_in = store
        if context.dry_run:
            self._job_store.open_a_copy(store)
            self._begin(self._job_store.store)
        else:
            self._job_store.open(store, self._begin, self._add_to_history, has_lock=bool(earlier))
            context.redactor.on_learning.append(self._erase_secrets)
            cleanup.callback(context.redactor.on_learning.remove, self._erase_secrets)

    @cached_property
    def herald(self) -> "Herald":
        """Most runs have nothing to tell and nobody to tell it to, and are spared its imports."""
        from reach_ci.runs.herald import Herald

        context = self.context
        return Herald(self._job_store, self._targets, context.settings, context.redactor, context.say)

    def _begin(self, store: Store) -> None:
        job = self._job_store.job
        self.context = structs.replace(self.context, alerts=self._job_store.book())
        saved = self.context.checkpoints.saved
        saved.update(history.checkpoints(store, job.id) if self._recipe.traits.remembers else {})
        findings = [each.key for each in self.context.alerts.alerts if each.stands and sources.is_a_step(each.source)]
        basis = fingerprint(job.id, *(saved[name] for name in sorted(saved)), *sorted(findings))
        drop_outdated = None
        if self._steps_are_in and self._earlier and self._earlier.plan and not self.committed:
            drop_outdated = self.progress.restore(self._steps_are_in, basis)
        self.progress.amend(basis=self.progress.plan.basis if self.committed else basis)
        self._add_to_history(store)
        if drop_outdated:
            drop_outdated(store)

    def _add_to_history(self, store: Store) -> None:
        job = self._job_store.job
        history.begin(store, self._run_id, self._recipe.name, job.id, self.progress.amend(), job.host)

    def _write(self, work: Callable[[Store], None]) -> None:
        if not self.context.dry_run:
            self._job_store.write(work)

    def _erase_secrets(self, new: Redactor | None = None) -> None:
        self.progress.erase_secrets(self._job_store.store, new)

    @property
    def job_store(self) -> JobStore:
        return self._job_store

    @property
    def problem(self) -> str:
        return self._job_store.problem

    @property
    def is_kept(self) -> bool:
        return self._job_store.is_real

    def commit(self, result: RunResult) -> RunResult:
        """Gives the result with a title that is true of all that stands."""
        staged = dict(self.context.checkpoints.staged)
        if result.report is None and result.errors:
            staged.clear()  # No report covers them.
        has_trouble = self.context.alerts.alerts or result.errors or (result.report and result.report.findings)
        if not ((has_trouble and not self._is_one_off) or staged or self._targets or not self.is_kept):
            return result
        from reach_ci.runs.occasion import occasion_of, seen_by, take_sightings

        recipe, context = self._recipe, self.context
        judged = take_sightings(staged, context)
        seen = [] if self.committed else seen_by(result, judged, recipe, context, is_attended=self._request.attended)
        is_told, again_to = self._told_already(result)
        occasion = occasion_of(result, seen, recipe, context, is_told=is_told)
        is_eventful = context.alerts.alerts or any(each.found for each in seen) or not self.is_kept
        if not (is_eventful or staged or judged or (self._targets and (occasion.is_wanted or again_to))):
            return result
        plan = self.progress.amend(committed=result.errors)

        def write(store: Store, result: RunResult) -> None:
            history.save_result(store, result, finished=False, plan=plan)
            for name, value in staged.items():
                history.save_checkpoint(store, self._job_store.job.id, name, value)

        return self.herald.commit(result, occasion, write, again_to)

    @property
    def _is_one_off(self) -> bool:
        """Whoever started it sees how it ends, and no later run is likely to clear an alert of its job."""
        is_seen = self._request.attended or self._recipe.traits.reads_change
        return is_seen and not (self._job_store.job.is_watched or self.context.alerts.alerts)

    def _told_already(self, result: RunResult) -> tuple[bool, frozenset[str]]:
        """Whether an earlier attempt gave this report, and the audiences for whom its message was given up."""
        before = self._earlier and self._earlier.result
        if not (before and (self.committed or (result.report and before.report == result.report and result.errors))):
            return False, frozenset()
        messages = outbox.of_run(self._steps_are_in, self._run_id) if self._steps_are_in and self._request.retry else []
        latest = {message.label: message.status for message in messages}
        return True, frozenset(key for key, each in self._targets.items() if latest.get(each.label) == "failed")

    def deliver(self, result: RunResult) -> list[Receipt]:
        # Somebody is waiting for a review; other runs also clear what other jobs left.
        others_too = self.context.change_range is None
        if not (self._targets or (others_too and self._job_store.use(outbox.has_waiting))):
            return []
        return self.herald.deliver(result, self.context.deadline, others_too=others_too)

    def finish(self, result: RunResult) -> None:
        is_over = result.status == "ok"
        if not is_over:
            self._erase_secrets()
        plan = None if is_over else self.progress.amend()

        def write(store: Store) -> None:
            history.save_result(store, result, finished=True, plan=plan)
            if is_over:
                history.erase_saved(store, self._run_id)
                step_parts.drop_inside(store, self._run_id)
                kept_outputs.drop_before(store, self._job_store.job.id, self._run_id)
            if is_over and self._request.retry:
                from reach_ci.store import schedules

                schedules.note_resumed(store, self._run_id)
            metrics.count_run(store, self._not_yet_counted(result))

        try:
            self._job_store.under_our_locks(write)
            history.tidy(self._job_store.store, self.context.settings.history.keep_days)
        except LockLost:
            raise
        except StoreError as error:
            self.context.say("WARNING", f"The history is not up to date: {error}")

    def _not_yet_counted(self, result: RunResult) -> RunResult:
        if not self._request.retry:
            return result
        fresh = [step for index, step in enumerate(result.steps) if index not in self.progress.finished]
        usage, traces = self.context.models.usage, self.context.traces
        return structs.replace(result, steps=[] if self.committed else fresh, usage=usage, traces=traces)
