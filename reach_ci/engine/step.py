"""One step: condition, render, invoke, filter, recover."""

import time
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import Any

from msgspec import Struct, structs

from reach_ci.calls.context import Context
from reach_ci.calls.invoke import Callee, invoke
from reach_ci.calls.ledger import StepLedger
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


def run_step(step: PlannedStep, scope: Scope, context: Context, ledger: StepLedger | None) -> tuple[StepResult, Any]:
    """Never raises. The output is MISSING if the step gave none; a failed step may still give part of it."""
    started = time.monotonic()
    context = _under(step.name, context)
    log = StepLog(step, context)
    try:
        if not step.when_reads_item and not is_true(step.when.render(scope)):
            done = _SKIPPED
        else:
            done = (_fan_out if step.for_each else _alone)(step, scope, context, log, ledger)
    except Exception as error:  # Other steps may be running, and must still be waited for and reported.
        if is_bug(error):
            import traceback

            context.say("DEBUG", traceback.format_exc())
        done = _Done("failed", attempts=1, detail=explain(error))
    result = _result(step, done, started, context)
    log.completed(result, done.output)
    return result, done.output


def _result(step: PlannedStep, done: _Done, started: float, context: Context) -> StepResult:
    detail = done.detail and clip(context.redactor.text(done.detail), _DETAIL_LENGTH)
    return StepResult(step.name, done.status, done.attempts, round(time.monotonic() - started, 4), detail)


def _under(name: str, context: Context) -> Context:
    return structs.replace(context, checkpoints=context.checkpoints.under(name))


def _tool(call: Call, scope: Scope, log: StepLog, ledger: StepLedger | None) -> Callee:
    def function(arguments: dict[str, Any], context: Context) -> Any:
        log.calling(call, arguments)
        names: Scope = ChainMap(arguments, scope)  # type: ignore[arg-type]
        if ledger:
            output = call.action.run_in_parts(arguments, names, context, partial(ledger.of_recipe, call.tool))
        else:
            output = call.action.run(arguments, names, context)
        log.returned(output)
        return output

    return Callee(call.tool, function, call.timeout, call.retries)


def _input(step: PlannedStep, scope: Scope, context: Context) -> dict[str, Any]:
    arguments: dict[str, Any] = step.input.render(scope)
    context.redactor.add_named(arguments)
    return arguments


def _alone(step: PlannedStep, scope: Scope, context: Context, log: StepLog, ledger: StepLedger | None) -> _Done:
    log.executing(arguments := _input(step, scope, context))
    return _once(step, [_tool(call, scope, log, ledger) for call in step.calls], arguments, context)


def _once(step: PlannedStep, tools: list[Callee], arguments: dict[str, Any], context: Context) -> _Done:
    outcome = invoke(tools, arguments, context)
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
            output = _apply("error_handler", step.error_handler, detail)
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


def _item(
    step: PlannedStep, scope: Scope, context: Context, log: StepLog, ledger: StepLedger | None, repeat: int
) -> _Done:
    """An item is known by what it is, since a resumed run may get the list in another order, and by its `repeat`."""
    started = time.monotonic()
    arguments = _input(step, scope, context)
    if ledger:
        masked = context.redactor.data(scope["item"])
        ledger = ledger.of_item(masked, repeat if masked == scope["item"] else scope["index"])
        if earlier := ledger.recall(context):
            return _Done(earlier[0].status, earlier[1], earlier[0].attempts, earlier[0].detail)
    done = _once(step, [_tool(call, scope, log, ledger) for call in step.calls], arguments, context)
    if ledger and done.status != "failed":
        ledger.record(_result(step, done, started, context), done.output, context)
    return done


def _fan_out(step: PlannedStep, scope: Scope, context: Context, log: StepLog, ledger: StepLedger | None) -> _Done:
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
    names = [fingerprint(item) for item in items]
    counters: dict[str, Iterator[int]] = defaultdict(count)
    repeats = [next(counters[name]) for name in names]
    failed = False

    def run_item(index: int) -> _Done:
        nonlocal failed
        inner: Scope = ChainMap({"item": items[index], "index": index}, scope)  # type: ignore[arg-type]
        try:
            skip = failed or (step.when_reads_item and not is_true(step.when.render(inner)))
            done = _SKIPPED if skip else _item(step, inner, _under(names[index], context), log, ledger, repeats[index])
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
