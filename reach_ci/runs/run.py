"""From a request to a redacted result."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

import msgspec

from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Event, Listener, Preview
from reach_ci.core.records import Receipt, RunResult
from reach_ci.core.redaction import Redactor
from reach_ci.delivery.mr.dispatch import deliver_to_mr
from reach_ci.engine.execution import Execution, execute
from reach_ci.recipe.plan import Recipe
from reach_ci.runs.prepare import Prepared, prepare, speaker
from reach_ci.runs.request import RunRequest, new_run_id
from reach_ci.runs.survey import remembers
from reach_ci.tools.context import Context

if TYPE_CHECKING:
    from reach_ci.runs.journal import Journal


def run(request: RunRequest, redactor: Redactor, deadline: Deadline, listener: Listener) -> RunResult:
    """Raises only before the first step. The caller keeps `redactor`, to pass such an error through it."""
    redactor.add_named(request.vars)
    say = speaker(redactor, listener)
    say("INFO", f"Running workflow {request.recipe}")
    if not request.ping or request.dry_run:
        return _run(request, redactor, deadline, listener)
    from reach_ci.runs.monitor import Monitor

    monitor = Monitor(request.ping, redactor, say)
    monitor.ping("/start")
    try:
        result = _run(request, redactor, deadline, listener)
    except BaseException as error:
        monitor.ping("/fail", redactor.text(str(error)))
        raise
    monitor.ping("/fail" if result.errors else "", "\n".join(result.errors))
    return result


def _run(request: RunRequest, redactor: Redactor, deadline: Deadline, listener: Listener) -> RunResult:
    run_id = request.run_id or new_run_id()
    with ExitStack() as cleanup:
        prepared = prepare(request, redactor, deadline, listener, cleanup)
        context = prepared.context
        journal = _journal(run_id, prepared, cleanup)

        def observe(event: Event) -> None:
            if journal:
                journal.observe(event)
            listener(event)

        execution = execute(prepared.recipe, prepared.values, context, observe)
        result = _result(run_id, prepared.recipe, execution, context)
        receipts = _send_to_channels(result, prepared, journal) if journal else []
        receipts = redactor.data(receipts + deliver_to_mr(result, prepared.mr_destinations, context))
        errors = result.errors + ([journal.problem] if journal and journal.problem else [])
        for receipt in receipts:
            if receipt.status in ("failed", "queued"):
                errors.append(f"delivery to {receipt.to} failed: {receipt.detail}")
            else:
                context.say("INFO", receipt.detail)
        result = msgspec.structs.replace(
            result, status="failed" if errors else "ok", deliveries=receipts, errors=errors
        )
        if journal and not request.dry_run:
            journal.finish(result)
    return result


def _journal(run_id: str, prepared: Prepared, cleanup: ExitStack) -> "Journal | None":
    """A merge request's job leaves its record in the comment, and its runner's disk is thrown away."""
    link = prepared.context.link
    if link and link.request.in_pipeline and not prepared.targets and not remembers(prepared.recipe):
        return None
    from reach_ci.runs.journal import Journal

    return Journal(run_id, prepared, cleanup)


def _send_to_channels(result: RunResult, prepared: Prepared, journal: "Journal") -> list[Receipt]:
    messages = []
    if journal.is_news(result) and prepared.targets:
        from reach_ci.delivery.letter import Letter

        letter = Letter.of(result)
        messages = [(target, target.channel.compose(letter, target)) for target in prepared.targets]
    if not prepared.context.dry_run:
        journal.commit(result, messages)
        return journal.deliver()
    for target, parts in messages:
        for number, part in enumerate(parts, 1):
            heading = f"--- {target.label} would get ({number} of {len(parts)}) ---"
            prepared.context.show(Preview(f"{heading}\n{target.channel.preview(part).rstrip()}"))
    what = "the above" if messages else "nothing"
    return [Receipt(each.label, "unchanged", f"Dry run: {each.label} would get {what}") for each in prepared.targets]


def _result(run_id: str, recipe: Recipe, execution: Execution, context: Context) -> RunResult:
    redactor = context.redactor
    outputs = {} if recipe.report else redactor.data(msgspec.to_builtins(execution.outputs))
    last = recipe.steps[-1].output_key or recipe.steps[-1].name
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
