"""Tell a job's destinations of trouble that no run of it can tell: it could not start, was killed or was missed."""

from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress

from msgspec import structs

from reach_ci.alerts import raising, sources
from reach_ci.alerts.keeping import raise_alert
from reach_ci.alerts.telling import Occasion
from reach_ci.config.environment import Environment
from reach_ci.config.settings import Settings, default_settings, load_settings
from reach_ci.core.alert_records import Alert
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import Cancelled, ReachError, UsageError, explain
from reach_ci.core.events import Say, say_nothing
from reach_ci.core.records import Receipt, RunResult
from reach_ci.delivery import MR_DESTINATIONS
from reach_ci.delivery.resolve import resolve_targets
from reach_ci.delivery.target import Target
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.herald import Herald
from reach_ci.runs.job import JobIdentity, audiences_of, before_loading, by_audience, placement
from reach_ci.runs.job_store import JobStore
from reach_ci.runs.request import RunRequest, new_run_id
from reach_ci.runs.trusted_settings import folder_of, trusted_settings
from reach_ci.store import history, jobs, metrics, queued_runs, spare
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError
from reach_ci.store.opening import has_store, label_of, lasting_store, readable_store

_SECONDS = 120


def tell_of_no_start(request: RunRequest, error: Exception, redactor: Redactor, say: Say, store: Store | None) -> None:
    """A slip at a terminal, or in a command that nobody relies on, is no alert. Nor is a run that will be resumed."""
    if (
        request.dry_run
        or request.attended
        or request.mr_url
        or request.retry
        or isinstance(error, StoreError | Cancelled)
    ):
        return
    is_relied_on = bool(request.name or store or set(request.to) - set(MR_DESTINATIONS))
    alert = structs.replace(raising.broken_off("cannot-start", redactor.text(explain(error))), run=request.run_id)
    with suppress(ReachError, OSError):  # The caller has the first error to report.
        queued_run = queued_runs.find(store, request.run_id) if store and store.is_shared else None
        queue = queued_run.queue if queued_run else None
        receipts = tell(request, alert, redactor, say, store=store, queue=queue, only_if_known=not is_relied_on)
        warn_of_the_untold(receipts, say)


def warn_of_the_untold(receipts: list[Receipt], say: Say) -> None:
    for receipt in (each for each in receipts if each.status in ("failed", "queued")):
        say("WARNING", f"{receipt.to} was not told of this: {receipt.detail}")


def tell(
    request: RunRequest,
    alert: Alert | None,
    redactor: Redactor,
    say: Say,
    *,
    store: Store | None = None,
    queue: str | None = None,
    only_if_known: bool = False,
    deadline: Deadline | None = None,
) -> list[Receipt]:
    """With no `alert`, whatever is still untold. Telling the same again does nothing."""
    settings, targets = what_can_be_read(request, redactor)
    environment, deadline = settings.environment, deadline or Deadline(_SECONDS)
    identity = before_loading(request, placement(environment, queue))
    known = _known(identity.job, store, environment)
    if only_if_known and not known:
        return []
    alert = redactor.data(alert)  # The settings have only now told it of their secrets.
    return tell_job(known or identity.job, alert, by_audience(targets), settings, redactor, say, store, deadline)


def tell_job(
    job: jobs.Job,
    alert: Alert | None,
    by_key: Mapping[str, Target],
    settings: Settings,
    redactor: Redactor,
    say: Say,
    store: Store | None,
    deadline: Deadline,
    *,
    is_ours: bool = True,
) -> list[Receipt]:
    """A job that `is_ours` runs on this host, and its caller prints its trouble. Another's is said here, if need be."""
    identity, environment = JobIdentity(job), settings.environment
    # A message belongs to a run, and ticks that were missed have none.
    has_run = bool(alert and alert.source == sources.RUN)
    run_id = alert.run if alert and has_run else ""
    errors = [alert.detail] if alert and has_run else []

    with ExitStack() as cleanup:
        job_store = JobStore(identity, new_run_id(), audiences_of(by_key), environment, deadline, say, cleanup)

        def begin(store: Store) -> None:
            nonlocal run_id
            run_id = (run_id if has_run else history.latest_of(store, job.id)) or new_run_id()
            if not history.has(store, run_id):
                said = errors or [alert.detail if alert else "it was not run"]
                history.begin(store, run_id, job.recipe, job.id, host=job.host)
                failed = RunResult(run_id=run_id, recipe=job.recipe, status="failed", steps=[], errors=said)
                history.save_result(store, failed, finished=True)
                if has_run and not queued_runs.find(store, run_id):  # Its worker counts a queued run.
                    metrics.count_failure(store)
            if alert:
                raise_alert(store, job, alert)

        job_store.open(store, begin, begin)
        herald = Herald(job_store, by_key, settings, redactor, say, "" if is_ours else job.host)
        result = RunResult(run_id=run_id, recipe=job.recipe, status="failed", steps=[], errors=errors)
        if by_key or not is_ours:
            herald.commit(result, Occasion(run_id, tells_of_itself=has_run), lambda store, result: None)
        if herald.unaddressed:
            say("ERROR", herald.unaddressed)
        return herald.deliver(result, deadline, others_too=False)


def _known(job: jobs.Job, store: Store | None, environment: Environment) -> jobs.Job | None:
    """The job that this command line has run before, also if that was, or this is, on a full disk."""

    def look_in(store: Store) -> jobs.Job | None:
        return jobs.asked_so(store, job.asked) if job.asked else jobs.find(store, job.id)

    def look_and_close(store: Store | None) -> jobs.Job | None:
        if store:
            with closing(store), suppress(StoreError):
                return look_in(store)
        return None

    try:
        return look_and_close(spare.existing(label_of(environment))) or (
            look_in(store or lasting_store(environment)) if store or has_store(environment) else None
        )
    except StoreError:
        return look_and_close(readable_store(environment))
    except UsageError:
        return None


def what_can_be_read(request: RunRequest, redactor: Redactor) -> tuple[Settings, list[Target]]:
    """The settings, or one destination, may be the very trouble. The others are told all the same."""
    project, environment = trusted_settings(say_nothing, folder_of(request.recipe))
    redactor.add_named(request.vars)
    try:
        settings = load_settings(project, environment, request.settings_file, redactor, say_nothing)
    except ReachError:
        settings = default_settings(environment)
    targets: dict[str, Target] = {}
    for name in (each for each in request.to if each not in MR_DESTINATIONS):
        with suppress(ReachError):
            targets |= {each.address: each for each in resolve_targets([name], settings, redactor)}
    return settings, list(targets.values())
