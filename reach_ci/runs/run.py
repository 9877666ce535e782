"""From a request to a redacted result."""

import math
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Literal

import msgspec

from reach_ci.alerts.headings import without_all_clear
from reach_ci.calls.context import Context
from reach_ci.config.environment import Environment
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import Cancelled, ReachError, UsageError
from reach_ci.core.events import Listener, Preview
from reach_ci.core.records import Receipt, RunResult, Usage
from reach_ci.engine.execution import Execution, execute
from reach_ci.engine.recipe.load import current_recipe
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.merge_requests.dispatch import deliver_to_mr
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.speaker import speaker
from reach_ci.runs.prepare import Prepared, prepare
from reach_ci.runs.request import RunRequest, new_run_id

if TYPE_CHECKING:
    from reach_ci.runs.recorder import Recorder
    from reach_ci.runs.watch import Watch
    from reach_ci.store.database import Store


def run(
    request: RunRequest,
    redactor: Redactor,
    deadline: Deadline,
    listener: Listener,
    store: "Store | None" = None,
    watch: "Watch | None" = None,
) -> RunResult:
    """Raises only before the first step, or where it leaves the run for another process to resume.

    The caller keeps `redactor`, to pass such an error through it. `store` is used and left open.
    """
    redactor.add_named(request.vars)
    say = speaker(redactor, listener)
    say("INFO", f"Running workflow {request.recipe}")
    request = msgspec.structs.replace(request, run_id=request.run_id or new_run_id())

    def carry_out() -> RunResult:
        try:
            return _carry_out(request, redactor, deadline, listener, store, watch)
        except Exception as error:
            from reach_ci.runs.notice import tell_of_no_start

            if not deadline.cancelled_by:
                tell_of_no_start(request, error, redactor, say, store)
            raise

    if not request.ping or request.dry_run:
        return carry_out()
    from reach_ci.runs.monitor import Monitor, monitor_url
    from reach_ci.store.errors import StoreError

    try:
        monitor = Monitor(monitor_url(request), redactor, say, request.run_id)
    except UsageError as error:
        if not watch:
            raise
        say("ERROR", str(error))
        return carry_out()
    monitor.ping("/start")
    try:
        result = carry_out()
    except BaseException as error:
        if not (_is_queued(request) and (deadline.cancelled_by or isinstance(error, StoreError))):
            monitor.ping("/fail", redactor.text(str(error)))
        raise
    monitor.ping("/fail" if result.errors else "", "\n".join(result.errors))
    return result


def _carry_out(
    request: RunRequest,
    redactor: Redactor,
    deadline: Deadline,
    listener: Listener,
    store: "Store | None",
    watch: "Watch | None",
) -> RunResult:
    deadline = deadline.within(math.inf)  # Losing a lock cancels this run, and not the caller's others.
    with ExitStack() as cleanup:
        earlier = plan = None
        if request.resume:
            from reach_ci.runs.resume import take_up
            from reach_ci.store.opening import lasting_store

            store = store or lasting_store(Environment.of())
            earlier = take_up(store, request, deadline, speaker(redactor, listener), cleanup)
            if earlier.has_ended and earlier.result:
                return earlier.result
            plan = earlier.plan
        recipe = plan.load_recipe(request.python_path) if plan else current_recipe(request.recipe, request.python_path)
        if watch:
            from reach_ci.runs.watch import note_start, prepare_regardless

            prepared, problem = prepare_regardless(recipe, request, redactor, deadline, listener, cleanup)
        else:
            prepared, problem = prepare(recipe, request, redactor, deadline, listener, cleanup), ""
        added = {"foreground": watch and watch.foreground, "step_timeout": request.step_timeout}
        prepared = msgspec.structs.replace(prepared, context=msgspec.structs.replace(prepared.context, **added))
        if not (_needs_recorder(prepared) or earlier or request.name):
            execution = execute(recipe, prepared.values, prepared.context, listener)
            return _deliver(_result(request.run_id, recipe, execution, prepared.context), prepared, None)
        from reach_ci.runs.recorder import Recorder

        recorder = Recorder(request, prepared, store, earlier, cleanup)
        if watch:
            note_start(watch, recorder.job_store, prepared, problem)
        result = recorder.committed
        if not result:
            progress = recorder.progress
            values = {"today_date": progress.plan.today} | prepared.values
            execution = execute(recipe, values, recorder.context, listener, progress)
            result = _result(request.run_id, recipe, execution, prepared.context)
            result = _with_earlier(result, earlier.result if earlier else None, progress.spent)
        is_whole = not result.errors
        if prepared.context.transcripts and not request.dry_run:
            from reach_ci.runs.kept_logs import keep_logs

            keep_logs(recipe, prepared.context, recorder.job_store, result.status)
        result = _deliver(result, prepared, recorder, problem)
        if watch and (news := recorder.herald.unaddressed):
            listener(Preview(news))
        if _is_queued(request) and is_whole and result.errors and deadline.cancelled_by:
            raise Cancelled(f"stopped by {deadline.cancelled_by}")  # Whoever resumes it finishes the delivery.
        if not request.dry_run:
            recorder.finish(result)
            _look_out(recorder)
        if result.errors and recorder.is_kept and request.attended and not watch:
            prepared.context.say("INFO", f"To continue this run: agent-reach history resume {request.run_id}")
    return result


def _look_out(recorder: "Recorder") -> None:
    """For jobs that did not run. Their trouble is not this run's, and nobody waits for it to review a change."""
    context, store = recorder.context, recorder.job_store.store
    if not recorder.is_kept or context.change_range or context.deadline.cancelled_by:
        return
    from reach_ci.store import due_times, history

    with suppress(ReachError):
        if context.foreground:  # A run that outlasted the next due time has kept that one waiting.
            due_times.make_up_for(store, recorder.job_store.job.id)
        if history.is_time_to(store, "look for late jobs") and due_times.is_anything_late(store):
            from reach_ci.runs.lookout import tell_of_overdue

            environment = context.settings.environment
            for problem in tell_of_overdue(store, environment, context.redactor, context.say, context.deadline):
                context.say("WARNING", problem)


def _is_queued(request: RunRequest) -> bool:
    """If it is left unfinished, another process will resume it."""
    return request.resume and not request.retry


def _needs_recorder(prepared: Prepared) -> bool:
    """A merge request's job leaves its record in the comment, and its runner's disk is thrown away."""
    mr_session = prepared.context.mr_session
    return (
        not (mr_session and mr_session.request.in_pipeline)
        or bool(prepared.targets)
        or prepared.recipe.traits.remembers
    )


def _with_earlier(result: RunResult, before: RunResult | None, spent: Usage) -> RunResult:
    """An attempt that crashed left no result, only what its steps had `spent`."""
    if before and before.usage.calls >= spent.calls:
        spent = before.usage
    traces = [*(before.traces if before else ()), *result.traces]
    return msgspec.structs.replace(result, usage=spent + result.usage, traces=traces)


def _deliver(result: RunResult, prepared: Prepared, recorder: "Recorder | None", problem: str = "") -> RunResult:
    context = prepared.context
    receipts = []
    if recorder:
        result = recorder.commit(result)
        receipts = _preview(recorder, prepared) if context.dry_run else recorder.deliver(result)
    receipts = context.redactor.data(receipts + deliver_to_mr(result, prepared.mr_destinations, context))
    errors = [*result.errors, *filter(None, [problem, recorder and recorder.problem])]
    for receipt in receipts:
        if receipt.status in ("failed", "queued"):
            errors.append(f"delivery to {receipt.to} failed: {receipt.detail}")
        else:
            context.say("INFO", receipt.detail)
    report = result.report and (without_all_clear(result.report, "the run failed") if errors else result.report)
    status: Literal["ok", "failed"] = "failed" if errors else "ok"
    return msgspec.structs.replace(result, status=status, deliveries=receipts, errors=errors, report=report)


def _preview(recorder: "Recorder", prepared: Prepared) -> list[Receipt]:
    parts_for = {target.address: contents.parts for target, contents in recorder.herald.messages}
    receipts = []
    for target in prepared.targets:
        from reach_ci.delivery.channels import channel_of

        parts = parts_for.get(target.address, [])
        for number, part in enumerate(parts, 1):
            heading = f"--- {target.label} would get ({number} of {len(parts)}) ---"
            prepared.context.show(Preview(f"{heading}\n{channel_of(target).preview(part).rstrip()}"))
        what = "the above" if parts else "nothing"
        receipts.append(Receipt(target.label, "unchanged", f"Dry run: {target.label} would get {what}"))
    return receipts


def _result(run_id: str, recipe: Recipe, execution: Execution, context: Context) -> RunResult:
    redactor = context.redactor
    outputs = {} if recipe.report else redactor.data(msgspec.to_builtins(execution.outputs))
    last = recipe.result_key
    return RunResult(
        run_id=run_id,
        recipe=recipe.name,
        status="failed" if execution.errors else "ok",
        steps=redactor.data(execution.steps),
        outputs=outputs,
        last_output={last: outputs.get(last)},
        usage=context.models.usage,
        report=redactor.data(execution.report),
        errors=redactor.data(execution.errors),
        worth_sending=execution.worth_sending,
        traces=redactor.data(context.traces),
    )
