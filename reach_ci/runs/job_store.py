"""The store that one run of a job works with: the real one or, once that fails, the spare."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from typing import TypeVar

from reach_ci.alerts.crashes import note_crashes
from reach_ci.alerts.store_trouble import STORE_JOB, hand_back, note_unwritable
from reach_ci.config.environment import Environment
from reach_ci.core.alert_records import AlertBook, Audience
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, TimedOut
from reach_ci.core.events import Say
from reach_ci.runs.job import JobIdentity
from reach_ci.store import alerts, history, jobs, spare
from reach_ci.store.database import Store
from reach_ci.store.errors import LockLost, StoreError
from reach_ci.store.opening import has_store, label_of, lasting_store, readable_store

T = TypeVar("T")

_WAIT_FOR_TURN_SECONDS = 600


class JobBusy(ReachError):
    """Another run of the job did not end in time."""


class JobStore:
    """`problem` says why `store` is not the real one, where the job depends on that.

    With `takes_turns`, no other run of the job goes on meanwhile. With `must_be_real`, another worker will resume
    the run, so nothing may be sent that the real store does not know of.
    """

    store: Store

    def __init__(
        self,
        identity: JobIdentity,
        run_id: str,
        audiences: Sequence[Audience],
        environment: Environment,
        deadline: Deadline,
        say: Say,
        cleanup: ExitStack,
        *,
        takes_turns: bool = False,
        must_be_real: bool = False,
    ) -> None:
        self.job = identity.job
        self.problem = ""
        self.is_real = False
        self._identity = identity
        self._owners = list(dict.fromkeys([identity.job.id, *identity.also, STORE_JOB.id]))
        self._run_id = run_id
        self._audiences = list(audiences)
        self._environment = environment
        self._deadline = deadline
        self._say = say
        self._cleanup = cleanup
        self._takes_turns = takes_turns
        self._must_be_real = must_be_real
        self._real: Store | None = None
        self._held: list[str] = []
        self._first_error: StoreError | None = None
        self._carry_on: Callable[[Store], None] = lambda store: None

    def open(
        self,
        store: Store | None,
        begin: Callable[[Store], None],
        carry_on: Callable[[Store], None],
        *,
        has_lock: bool = False,
    ) -> None:
        """`begin` runs in the transaction that enters the job, and `carry_on` in any that later enters the spare."""
        try:
            self.store = self._real = store or lasting_store(self._environment)
            self._lock(has_run_lock=has_lock)
            if not hand_back(self.store) and self._is_in_the_spare():
                self._fall_back(StoreError("an earlier run of this job is still working without the store"), begin)
                return
            if history.is_time_to(self.store, "look for crashes"):
                note_crashes(self.store)
            with self.store.transaction(alone=False):
                self._enter()
                begin(self.store)
            self.is_real = True
        except StoreError as error:
            self._fall_back(error, begin)
        self._carry_on = carry_on

    def open_a_copy(self, store: Store | None) -> Store | None:
        """For a dry run, which writes only to memory. Gives the real store, if there is one."""
        from reach_ci.store import moving

        with suppress(StoreError):
            self._real = store or (lasting_store(self._environment) if has_store(self._environment) else None)
        self.store = self._cleanup.enter_context(closing(Store(None)))
        if other := spare.existing(label_of(self._environment)):
            self._cleanup.callback(other.close)
        for source in filter(None, (other, self._real)):
            moving.bring_over(self.store, source, [*self._owners, *self._identity.formerly])
        self._enter()
        return self._real

    def _is_in_the_spare(self) -> bool:
        if not (self.job.is_watched and (other := spare.existing(self.store.label))):
            return False
        with closing(other):
            return bool(jobs.find(other, self.job.id))

    def _lock(self, *, has_run_lock: bool) -> None:
        def announce() -> None:
            self._say("INFO", "Waiting for another run of this job to end")

        locks, deadline = self.store.locks, self._deadline
        self._held = [history.lock_name(self._run_id)]
        with self.store.explaining():
            if self._takes_turns:
                self._held.append(name := f"job-{self.job.id}")
                try:
                    self._cleanup.enter_context(
                        locks.hold(name, deadline.within(_WAIT_FOR_TURN_SECONDS), announce, guards=deadline)
                    )
                except TimedOut:
                    cure = "`agent-reach history list` shows it; end it, or run the job less often"
                    raise JobBusy(
                        f"another run of this job is still going after {_WAIT_FOR_TURN_SECONDS} s; {cure}"
                    ) from None
            if not has_run_lock:
                self._cleanup.enter_context(locks.hold(self._held[0], deadline, tidy=True, guards=deadline))

    def _enter(self) -> list[str]:
        """Gives the other jobs that it has taken over."""
        store, job = self.store, self._identity.job
        keys = [each.key for each in self._audiences] or [""]
        unclaimed = jobs.unclaimed(store, [job.id, *self._identity.formerly]) if self._identity.formerly else []
        for former in unclaimed:
            jobs.take_over(store, job.id, former, keys)
        self.job = jobs.enter(store, job)
        return [each for each in unclaimed if each != job.id]

    def _fall_back(self, error: StoreError, begin: Callable[[Store], None]) -> None:
        """To the spare and, if that fails too or nobody relies on the job, to this process's memory."""
        if isinstance(error, LockLost) or self._must_be_real:
            self._deadline.cancel("the store's failure")
            raise error
        first, self.is_real = self._first_error, False
        self._first_error = first or error
        if not self.job.is_watched:
            self._say("WARNING", f"This run is not in the history: {error}")
            self._move_to(Store(None), None, begin)
            return
        earlier = self.store if first else self._what_can_be_read()
        if not first and (other := spare.opened(label_of(self._environment))):
            self.problem = f"{error}. Until then, state and alerts are kept in memory"
            try:
                self._move_to(other, earlier, begin)
                return
            except StoreError:
                earlier = other
        self.problem = f"{first or error}. Until then nothing is remembered, and a message that fails is not kept"
        self._move_to(Store(None), earlier, begin)

    def _what_can_be_read(self) -> Store | None:
        if self._real:  # A shared store that has just failed would keep each query waiting.
            return None if self._real.is_shared else self._real
        store = readable_store(self._environment)
        return store and self._cleanup.enter_context(closing(store))

    def _move_to(self, store: Store, earlier: Store | None, begin: Callable[[Store], None]) -> None:
        from reach_ci.store import moving

        self.store = self._cleanup.enter_context(closing(store))
        self._lock(has_run_lock=False)
        job = self._identity.job
        with store.transaction():
            is_read = earlier and moving.bring_over(store, earlier, [*self._owners, *self._identity.formerly])
            if not (is_read or jobs.find(store, job.id)):
                moving.note_blind(store, job.id)
            note_crashes(store)
            for former in self._enter():
                moving.note_taken_over(store, job.id, former)
            begin(store)
            if job.is_watched and self._first_error:
                note_unwritable(store, job.host, self._first_error)
            moving.make_room(store)

    def use(self, work: Callable[[Store], T]) -> T:
        """`work` is done again if the store fails under it."""
        while True:
            try:
                return work(self.store)
            except StoreError as error:
                if self.store.is_in_memory:
                    raise
                self._fall_back(error, self._carry_on)

    def under_our_locks(self, work: Callable[[Store], T]) -> T:
        with self.store.transaction(alone=False):
            for name in self._held:
                self.store.locks.confirm(name)
            return work(self.store)

    def write(self, work: Callable[[Store], T]) -> T:
        return self.use(lambda _: self.under_our_locks(work))

    def book(self) -> AlertBook:
        return AlertBook(self.job.id, alerts.live(self.store, self._owners), self._audiences, self.job.snooze)

    def book_to_change(self) -> AlertBook:
        """In a transaction, which from here on keeps others off these alerts."""
        self.job = jobs.enter(self.store, self._identity.job)
        return self.book()
