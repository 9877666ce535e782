"""From a request to a redacted result."""

import os
from contextlib import ExitStack

import msgspec

from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Listener
from reach_ci.core.records import RunResult
from reach_ci.core.redaction import Redactor
from reach_ci.delivery.dispatch import deliver_all
from reach_ci.engine.execution import Execution, execute
from reach_ci.recipe.plan import Recipe
from reach_ci.runs.prepare import prepare, speaker
from reach_ci.runs.request import RunRequest
from reach_ci.tools.context import Context


def run(request: RunRequest, redactor: Redactor, deadline: Deadline, listener: Listener) -> RunResult:
    """Raises only before the first step. The caller keeps `redactor`, to pass such an error through it."""
    redactor.add_named(request.vars)
    speaker(redactor, listener)("INFO", f"Running workflow {request.recipe}")
    with ExitStack() as cleanup:
        recipe, values, destinations, context = prepare(request, redactor, deadline, listener, cleanup)
        result = _result(recipe, execute(recipe, values, context, listener), context)
        receipts = redactor.data(deliver_all(result, destinations, context))
    errors = result.errors + [
        f"delivery to {each.to} failed: {each.detail}" for each in receipts if each.status == "failed"
    ]
    return msgspec.structs.replace(result, status="failed" if errors else "ok", deliveries=receipts, errors=errors)


def _result(recipe: Recipe, execution: Execution, context: Context) -> RunResult:
    redactor = context.redactor
    outputs = {} if recipe.report else redactor.data(msgspec.to_builtins(execution.outputs))
    last = recipe.steps[-1].output_key or recipe.steps[-1].name
    return RunResult(
        run_id=os.urandom(8).hex(),
        recipe=recipe.name,
        status="failed" if execution.errors else "ok",
        steps=redactor.data(execution.steps),
        outputs=outputs,
        last_output={last: outputs.get(last)},
        usage=context.models.usage,
        report=redactor.data(execution.report),
        errors=redactor.data(execution.errors),
        worth_sending=execution.worth_sending,
    )
