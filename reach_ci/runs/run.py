"""From a request to a redacted result."""

import os

import msgspec

from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Level, Listener, Message
from reach_ci.core.records import RunResult
from reach_ci.core.redaction import Redactor
from reach_ci.core.text import clip
from reach_ci.engine.execution import execute
from reach_ci.runs.prepare import prepare
from reach_ci.runs.request import RunRequest


def run(request: RunRequest, redactor: Redactor, deadline: Deadline, listener: Listener) -> RunResult:
    """Raises only before the first step. The caller keeps `redactor`, to pass such an error through it."""

    def say(level: Level, text: str) -> None:
        listener(Message(level, clip(redactor.text(text), 4000)))

    redactor.add_named(request.vars)
    say("INFO", f"Running workflow {request.recipe}")
    recipe, values, context = prepare(request, redactor, deadline, say)
    execution = execute(recipe, values, context, listener)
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
