"""One run's dealings with the store. If that cannot be used, the run goes on with one in memory."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from reach_ci.core.errors import ReachError, TimedOut
from reach_ci.core.events import Event, StepEvent
from reach_ci.core.packaged import packaged
from reach_ci.core.records import Receipt, RunResult, fingerprint
from reach_ci.delivery.targets import Target
from reach_ci.forges.merge_request import job_forge
from reach_ci.recipe.plan import Recipe
from reach_ci.runs.prepare import Prepared
from reach_ci.runs.survey import remembers
from reach_ci.store import history, outbox
from reach_ci.store.database import FILE_NAME, Store, StoreError

T = TypeVar("T")

_WAIT_FOR_TURN_SECONDS = 600
_FAILED_STEPS = "failed steps"


def job_of(recipe: Recipe, values: Mapping[str, Any], targets: Sequence[Target]) -> str:
    """Runs with the same job share their state: one recipe, watching the same things for the same readers."""
    # A runner's checkout is at another path each time.
    is_anywhere = recipe.file.parent == packaged("recipes") or job_forge(os.environ)
    watched = {
        name: sorted(value) if declaration and declaration.type == "paths" else value
        for name, value in values.items()
        if not ((declaration := recipe.vars.get(name)) and (declaration.tuning or value == declaration.default))
    }
    where = recipe.name if is_anywhere else recipe.file.resolve()
    return fingerprint(where, _as_json(watched), *sorted(each.address for each in targets))


def _as_json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value, str_keys=True), sort_keys=True)


def _failed_steps(result: RunResult) -> set[str]:
    failed = {step.name for step in result.steps if step.status == "failed"}
    return failed or ({"report"} if result.errors else set())


class Journal:
    """`problem` says why the store is not the real one, where the run depends on that."""

    def __init__(self, run_id: str, prepared: Prepared, cleanup: ExitStack) -> None:
        self.problem = ""
        self._run_id = run_id
        self._prepared = prepared
        self._context = context = prepared.context
        self._cleanup = cleanup
        self._remembers = remembers(prepared.recipe)
        self._is_job = self._remembers or bool(prepared.targets)
        self._job = job_of(prepared.recipe, prepared.values, prepared.targets) if self._is_job else ""
        self._failures = context.checkpoints.under(_FAILED_STEPS)
        self._home: Path = context.settings.environment.home
        self._is_open = False
        try:
            self._open()
        except StoreError as error:
            self._fall_back(error)

    def _open(self) -> None:
        context = self._context
        exists = os.path.exists(self._home / FILE_NAME)
        store = self._store = self._cleanup.enter_context(
            closing(Store(self._home if exists or not context.dry_run else None))
        )
        self._is_open = True
        with store.explaining():
            if self._remembers and not context.dry_run:
                self._wait_for_turn()
            context.checkpoints.saved.update(history.checkpoints(store, self._job))
            if not context.dry_run:
                self._cleanup.callback(store.locks.discard, history.lock_name(self._run_id))
                self._cleanup.enter_context(store.locks.hold(history.lock_name(self._run_id), context.deadline))
                history.begin(store, self._run_id, self._prepared.recipe.name, self._job)

    def _wait_for_turn(self) -> None:
        def announce() -> None:
            self._context.say("INFO", "Waiting for another run of this job to end")

        try:
            turn = self._store.locks.hold(
                f"job-{self._job}", self._context.deadline.within(_WAIT_FOR_TURN_SECONDS), announce
            )
            self._cleanup.enter_context(turn)
        except TimedOut:
            cure = "`agent-reach history list` shows it; end it, or run the job less often"
            raise ReachError(
                f"another run of this job is still going after {_WAIT_FOR_TURN_SECONDS} s; {cure}"
            ) from None

    def _fall_back(self, error: StoreError) -> None:
        """A full disk is just when a report is needed most."""
        if self._is_job:
            self.problem = f"{error}. Until then nothing is remembered, and a message that fails is not kept"
        else:
            self._context.say("WARNING", f"This run is not in the history: {error}")
        # The saved state may say that a finding was told, while its message still waits.
        waiting = []
        with suppress(StoreError):
            waiting = outbox.waiting(self._store) if self._is_open else []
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

    def observe(self, event: Event) -> None:
        if isinstance(event, StepEvent) and (step := event.result) and not self._context.dry_run:
            self._with_a_store(lambda: history.add_step(self._store, self._run_id, event.number, step))

    def is_news(self, result: RunResult) -> bool:
        """Whether the destinations should hear of this run. The same failure is told once."""
        has_news = result.worth_sending if result.report else not result.errors
        if self._context.deadline.cancelled_by or not self._is_job:
            return has_news
        told = set(self._failures.recall(list[str]) or ())
        return has_news or not _failed_steps(result) <= told

    def commit(self, result: RunResult, messages: Sequence[tuple[Target, list[str]]]) -> None:
        """The report, what it covers and its messages, in one transaction."""
        staged = self._context.checkpoints.staged
        if result.report is None and result.errors:
            staged.clear()  # No report covers them.
        if self._is_job and not self._context.deadline.cancelled_by:
            self._remember_failures(result)

        def write() -> None:
            with self._store.transaction():
                history.save_result(self._store, result, finished=False)
                for name, value in dict(staged).items():
                    history.save_checkpoint(self._store, self._job, name, value)
                for target, parts in messages:
                    # A CI job's store goes into a cache that others can read, so only that job can send it later.
                    secrets = "" if job_forge(os.environ) else _as_json(target)
                    outbox.add(self._store, self._run_id, target.address, target.label, secrets, parts)

        if staged or messages:
            self._with_a_store(write)

    def _remember_failures(self, result: RunResult) -> None:
        told = set(self._failures.recall(list[str]) or ())
        # A step that another's failure kept from running has not worked yet.
        untried = {step.name for step in result.steps if step.status == "skipped" and result.errors}
        if told or result.errors:
            self._failures.keep(sorted(_failed_steps(result) | (told & untried)))

    def deliver(self) -> list[Receipt]:
        context, targets = self._context, self._prepared.targets
        # Somebody is waiting for a review; other runs also clear what other jobs left.
        others_too = context.scope is None

        def send() -> list[Receipt]:
            if not (targets or (others_too and outbox.waiting_addresses(self._store))):
                return []
            from reach_ci.delivery.courier import Courier

            courier = Courier(self._store, context.redactor, context.deadline, context.say)
            with self._store.explaining():
                return courier.deliver(self._run_id, targets, others_too=others_too)

        return self._with_a_store(send)

    def finish(self, result: RunResult) -> None:
        try:
            history.save_result(self._store, result, finished=True)
            history.mark_crashed(self._store)
            history.prune(self._store, self._context.settings.history.keep_days)
        except StoreError as error:
            self._context.say("WARNING", f"The history is not up to date: {error}")
