"""One step: condition, render, invoke, filter, recover."""

import time
from collections import ChainMap
from collections.abc import Callable
from typing import Any

from msgspec import Struct, structs

from reach_ci.calls.context import Context
from reach_ci.calls.invoke import Callee, invoke
from reach_ci.core.errors import ToolError, explain, is_bug
from reach_ci.core.parallel import parallel_map
from reach_ci.core.records import StepResult, StepStatus, fingerprint
from reach_ci.core.text import clip
from reach_ci.core.values import MISSING, TemplateError, is_true
from reach_ci.engine.recipe.plan import Call, PlannedStep
from reach_ci.engine.step_log import StepLog
from reach_ci.engine.templates.protocol import Scope

ITEM_LIMIT = 100_000
DEPTH_LIMIT = 100
_DETAIL_LENGTH = 2000


class _Done(Struct, frozen=True):
    status: StepStatus
    output: Any = MISSING
    attempts: int = 0
    detail: str = ""


_SKIPPED = _Done("skipped", detail="its condition is false")


def run_step(step: PlannedStep, scope: Scope, context: Context) -> tuple[StepResult, Any]:
    """Never raises. The output is MISSING if the step gave none; a failed step may still give part of it."""
    started = time.monotonic()
    context = _under(step.name, context)
    log = StepLog(step, context)
    try:
        if not step.when_reads_item and not is_true(step.when.render(scope)):
            done = _SKIPPED
        else:
            done = (_fan_out if step.for_each else _once)(step, scope, context, log)
    except Exception as error:  # Other steps may be running, and must still be waited for and reported.
        if is_bug(error):
            import traceback

            context.say("DEBUG", traceback.format_exc())
        done = _Done("failed", attempts=1, detail=explain(error))
    seconds = round(time.monotonic() - started, 4)
    detail = clip(context.redactor.text(done.detail), _DETAIL_LENGTH)
    result = StepResult(step.name, done.status, done.attempts, seconds, detail)
    log.completed(result, done.output)
    return result, done.output


def _under(name: str, context: Context) -> Context:
    return structs.replace(context, checkpoints=context.checkpoints.under(name))


def _tool(call: Call, scope: Scope, log: StepLog) -> Callee:
    def function(arguments: dict[str, Any], context: Context) -> Any:
        log.calling(call, arguments)
        output = call.action.run(arguments, ChainMap(arguments, scope), context)  # type: ignore[arg-type]
        log.returned(output)
        return output

    return Callee(call.tool, function, call.timeout, call.retries)


def _once(step: PlannedStep, scope: Scope, context: Context, log: StepLog) -> _Done:
    arguments = step.input.render(scope)
    context.redactor.add_named(arguments)
    log.executing(arguments)
    outcome = invoke([_tool(call, scope, log) for call in step.calls], arguments, context)
    problems = [str(error) for error in outcome.errors]
    if outcome.succeeded:
        try:
            output = outcome.output
            for key, transform in step.filters.items():
                output = _apply(key, transform, output)
            _refuse_depth(output)
            context.checkpoints.adopt(outcome.checkpoints)
            return _Done("recovered" if problems else "ok", output, outcome.attempts, "; ".join(problems))
        except TemplateError as error:
            problems.append(str(error))
    detail = "; then its fallback: ".join(problems)
    if step.error_handler:
        try:
            output = _apply("error_handler", step.error_handler, context.redactor.text(detail))
            return _Done("recovered", output, outcome.attempts, detail)
        except TemplateError as error:
            detail += f"; then {error}"
    if outcome.succeeded or outcome.errors[-1].partial is None:
        return _Done("failed", MISSING, outcome.attempts, detail)
    context.checkpoints.adopt(outcome.checkpoints)
    return _Done("failed", outcome.errors[-1].partial, outcome.attempts, detail)


def _refuse_depth(output: Any) -> None:
    """A server chooses how deep its JSON is, and redacting and saving it recurse."""
    level = [output]
    for _ in range(DEPTH_LIMIT):
        holders = [each.values() if type(each) is dict else each for each in level if type(each) in (dict, list)]
        if not (level := [part for holder in holders for part in holder]):
            return
    raise TemplateError(f"the output is nested past the limit of {DEPTH_LIMIT} levels; take less with output_filter")


def _apply(key: str, transform: Callable[[Any], Any], value: Any) -> Any:
    try:
        return transform(value)
    except TemplateError as error:
        raise TemplateError(f"{key}: {error}") from None


def _fan_out(step: PlannedStep, scope: Scope, context: Context, log: StepLog) -> _Done:
    assert step.for_each
    items = step.for_each.render(scope)
    if not isinstance(items, list):
        kind = (
            "text; split it first, as in {{ output.splitlines() }}"
            if isinstance(items, str)
            else f"a {type(items).__name__}"
        )
        raise ToolError(f"for_each needs a list, but its template gave {kind}")
    if len(items) > ITEM_LIMIT:
        raise ToolError(f"for_each has {len(items):,} items, past the limit of {ITEM_LIMIT:,}; batch them")
    log.executing({"items": len(items)})  # An item may be a secret that only its input gives away.
    failed = False

    def run_item(index: int) -> _Done:
        nonlocal failed
        inner: Scope = ChainMap({"item": items[index], "index": index}, scope)  # type: ignore[arg-type]
        try:
            skip = failed or (step.when_reads_item and not is_true(step.when.render(inner)))
            done = _SKIPPED if skip else _once(step, inner, _under(fingerprint(items[index]), context), log)
        except ToolError as error:
            done = _Done("failed", detail=str(error))
        failed = failed or done.status == "failed"
        if done.status in ("ok", "skipped"):
            return done
        return structs.replace(done, detail=f"item {index + 1} of {len(items)}: {done.detail}")

    results = parallel_map(run_item, range(len(items)), step.concurrency)
    attempts = sum(done.attempts for done in results)
    if trouble := next((done for done in results if done.status == "failed"), None):
        return _Done("failed", MISSING, attempts, trouble.detail)
    outputs = [done.output for done in results if done.status != "skipped"]
    trouble = next((done for done in results if done.status == "recovered"), None)
    return _Done("recovered", outputs, attempts, trouble.detail) if trouble else _Done("ok", outputs, attempts)
