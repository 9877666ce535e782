"""Ask the model, run its calls, and repeat until it answers or a guard stops it."""

import time
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from reach_ci.agent.caller import Caller, Done, parsed_arguments
from reach_ci.agent.conversation import Conversation
from reach_ci.agent.guards import IN_A_ROW, Repeats
from reach_ci.agent.streaming import RedactedStream
from reach_ci.agent.task import AgentTask, TaskResult
from reach_ci.agent.tool import Tool
from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_block, one_line
from reach_ci.core.records import EntryKind, TaskStatus, Trace, TraceEntry, Usage
from reach_ci.core.text import clip, count
from reach_ci.core.values import to_text
from reach_ci.llm.failures import ContextOverflow, EmptyAnswer, wrong_form
from reach_ci.llm.schemas import complaint, parse_answer
from reach_ci.llm.wire import Reply

_USUAL_CONTEXT_TOKENS = 32_000
_TRACED_LENGTH = 2000
_REPLAN = (
    f"Not run: you have made nearly this same call {IN_A_ROW} times in a row. Stop and replan: take another approach, "
    "or answer with what you have. Repeating it will end the task."
)
_ANSWER_NOW = "No more calls can be made. Give your answer now, from what you have."


class _Stopped(Exception):
    def __init__(self, status: TaskStatus, why: str, *, overflowed: bool = False) -> None:
        super().__init__(why)
        self.overflowed = overflowed
        self.status = status


def run_task(task: AgentTask, context: Context) -> TaskResult:
    """A guard or a failing model gives a result that says so. Its trace is added to the context's."""
    deadline = context.deadline.well_within(task.settings.deadline)
    return _Loop(task, context.within(deadline)).run()


def _context_limit(task: AgentTask) -> int:
    endpoint, wanted = task.endpoints[0], task.settings.max_task_context_tokens
    return min(filter(None, (endpoint.prompt_room, wanted)), default=_USUAL_CONTEXT_TOKENS)


def _traced(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value if len(text := to_text(value)) <= _TRACED_LENGTH else clip(text, _TRACED_LENGTH)
        for name, value in arguments.items()
    }


class _Loop:
    def __init__(self, task: AgentTask, context: Context) -> None:
        self._task = task
        self._settings = task.settings
        self._context = context
        system = "\n\n".join(filter(None, (task.system, task.shape.description)))
        has_own_tools = not task.tools_are_optional and bool(task.tools())
        self._conversation = Conversation(
            system, task.text, _context_limit(task), context.redactor, has_own_tools=has_own_tools
        )
        self._caller = Caller(task, self._tools, structs.replace(context, has_fallback=False))
        self._repeats = Repeats()
        self._entries: list[TraceEntry] = []
        self._usage = Usage()
        self._tokens = 0
        self._iteration = 0
        self._has_complained = False
        self._calls_are_over = False
        self._started = time.monotonic()

    def _tools(self) -> list[Tool]:
        return [*self._task.tools(), *self._conversation.own_tools]

    def run(self) -> TaskResult:
        redactor = self._context.redactor
        status: TaskStatus = "ok"
        overflowed = False
        try:
            (text, data), problem = self._iterate(), ""
        except _Stopped as stop:
            status, problem, data, overflowed = stop.status, redactor.text(str(stop)), None, stop.overflowed
            self._record("note", problem)
            had = self._conversation.so_far()
            text = f"The task is not finished: {problem}." + (had and f"\n\nWhat was done:\n\n{code_block(had)}")
        about = clip(redactor.text(self._task.text), _TRACED_LENGTH)
        trace = Trace(
            request_id=self._task.request_id,
            task=about,
            status=status,
            iterations=self._iteration,
            usage=self._usage,
            entries=self._entries,
        )
        self._context.traces.append(trace)
        if not self._task.stays_in_the_run:
            text, data = redactor.text(text), redactor.data(data)
        result = TaskResult.of(text, trace, data, problem)
        result.overflowed = overflowed
        if self._task.hooks.on_task_end:
            self._task.hooks.on_task_end(self._facts() | {"status": status, "result": result})
        return result

    def _facts(self) -> dict[str, Any]:
        seconds = round(time.monotonic() - self._started, 3)
        return {
            "request_id": self._task.request_id,
            "iteration": self._iteration,
            "tokens_used": self._tokens,
            "seconds": seconds,
        }

    def _iterate(self) -> tuple[str, Any]:
        while self._iteration < self._settings.max_iterations or self._task.tools_are_optional:
            reply = self._ask()
            try:
                if reply.calls and self._calls_are_over:
                    self._turn_down(reply)
                elif reply.calls:
                    self._call(reply)
                elif answer := self._answer(reply):
                    return answer
            finally:
                if self._task.hooks.on_iteration_end:
                    self._task.hooks.on_iteration_end(self._facts() | {"tools": [call.name for call in reply.calls]})
        turns = count(self._iteration, "turn")
        raise _Stopped(
            "max_iterations", f"the model had no answer after {turns}; raise max_iterations, or narrow the task"
        )

    def _make_room(self) -> None:
        conversation = self._conversation
        if not self._task.tools_are_optional:
            conversation.offer(self._tools())
            if conversation.is_filling and (folded := conversation.fold()):
                self._record("note", f"Folded {count(folded, 'older turn')} into the summary")
            return
        is_last_turn = self._iteration + 1 >= self._settings.max_iterations
        # A turn that makes calls needs another after it, which is longer still.
        is_last_paid = self._tokens + conversation.tokens * 2 >= self._settings.max_tokens_per_task
        if is_last_turn or is_last_paid or conversation.is_filling or not self._tools():
            self._end_calls()
        if not self._calls_are_over:
            conversation.offer(self._tools())

    def _end_calls(self) -> None:
        if self._iteration and not self._calls_are_over:
            self._conversation.tell(_ANSWER_NOW)
            self._record("note", "The calls are over, and the answer is asked for")
        self._calls_are_over = True

    def _ask(self) -> Reply:
        conversation, context, started = self._conversation, self._context, time.monotonic()
        self._make_room()
        spent, is_nudged = self._tokens, False
        while True:
            try:
                reply = self._complete()
                break
            except ToolError as error:
                overflowed = isinstance(error, ContextOverflow)
                if not context.deadline.remaining:
                    raise _Stopped("deadline", "its time ran out; raise the deadline, or narrow the task") from None
                if isinstance(error, EmptyAnswer) and self._iteration and not is_nudged:
                    is_nudged = True
                    nudge = _ANSWER_NOW if self._calls_are_over else "Go on: make a call, or give your answer."
                    conversation.add(Reply("(no answer)"), [], nudge)
                elif overflowed and conversation.shrink():
                    self._record("note", "The prompt was too long for the model, and was shortened")
                else:
                    raise _Stopped("model_failed", str(error), overflowed=overflowed) from None
        conversation.calibrate(reply.usage.input_tokens)
        self._iteration += 1
        seconds = round(time.monotonic() - started, 4)
        self._record("model", context.redactor.text(reply.text), tokens=self._tokens - spent, seconds=seconds)
        return reply

    def _complete(self) -> Reply:
        task, context, budget = self._task, self._context, self._settings.max_tokens_per_task
        if self._iteration and not task.tools_are_optional and self._tokens + self._conversation.tokens > budget:
            raise _Stopped(
                "max_tokens", f"its {budget:,} tokens ran out; raise max_tokens_per_task, or narrow the task"
            )
        prompt = structs.replace(
            self._conversation.prompt(),
            schema=task.shape.schema,
            calls_are_over=self._calls_are_over,
            needs_tools=not task.tools_are_optional,
        )
        with RedactedStream(task.hooks.on_text, context.redactor) as on_text:
            return context.models.complete(
                task.endpoints,
                prompt,
                context.deadline,
                has_fallback=context.has_fallback,
                on_text=on_text,
                on_usage=self._spend,
            )

    def _spend(self, usage: Usage) -> None:
        self._usage += usage
        # A server that reports no use must not escape the budget.
        self._tokens += (usage.input_tokens or self._conversation.tokens) + usage.output_tokens

    def _answer(self, reply: Reply) -> tuple[str, Any] | None:
        shape = self._task.shape
        try:
            return reply.text.strip(), shape.schema and parse_answer(reply.text, shape)
        except ValueError as problem:
            if self._has_complained:
                raise _Stopped("model_failed", str(wrong_form(self._task.endpoints[0], problem))) from None
            self._has_complained = True
            self._conversation.add(reply, [], self._context.redactor.text(complaint(problem)))
            self._calls_are_over = self._task.tools_are_optional
            return None

    def _turn_down(self, reply: Reply) -> None:
        """Not every server can be told that the calls are over."""
        if self._has_complained:
            raise _Stopped("max_iterations", "the model went on calling tools when asked to answer; use another model")
        self._has_complained = True
        self._conversation.add(
            reply, [Done(call, {}, "Not run.", succeeded=False) for call in reply.calls], _ANSWER_NOW
        )

    def _call(self, reply: Reply) -> None:
        harmless = {each.name for each in self._tools() if each.read_only}
        verdict = self._repeats.judge([(call.name, parsed_arguments(call)) for call in reply.calls], harmless)
        if verdict == "stop" and not self._task.tools_are_optional:
            raise _Stopped(
                "loop",
                f"the model kept calling {reply.calls[0].name} in the same way; reword the task, or use another model",
            )
        done: Sequence[Done]
        if verdict != "go":
            self._record("note", f"{reply.calls[0].name} was called {IN_A_ROW} times alike, so the model must replan")
            done = [Done(call, {}, _REPLAN, succeeded=False) for call in reply.calls]
        else:
            done = self._caller.run_all(reply.calls)
            for each in done:
                self._record_call(each)
        self._conversation.add(reply, done)
        if verdict == "stop":
            self._end_calls()
        failed = next((each for each in done if each.failure and not each.succeeded), None)
        if failed and not self._settings.requery_on_failure:
            raise _Stopped("tool_failed", f"{failed.call.name} failed, and requery_on_failure is off")

    def _record_call(self, done: Done) -> None:
        for number, each in enumerate(done.attempts, 1):
            given, outcome = _traced(each.arguments), each.failure or "ok"
            facts = {"tool": each.tool, "arguments": given, "failure": each.failure, "seconds": each.seconds}
            self._record("tool_call_attempt", each.problem, **facts)
            self._say(f"tool_call_attempt {number}: {each.tool} {clip(to_text(given), 500)} {outcome}")
        arguments = _traced(done.arguments)
        name = self._context.redactor.text(done.call.name)
        self._record("call", done.text, tool=name, arguments=arguments, failure=done.failure, seconds=done.seconds)
        self._say(f"{name} {clip(to_text(arguments), 500)} -> {clip(done.text, 500)}")

    def _record(self, kind: EntryKind, text: str, **more: Any) -> None:
        self._entries.append(TraceEntry(iteration=self._iteration, kind=kind, text=clip(text, _TRACED_LENGTH), **more))
        if kind == "note":
            self._say(text)

    def _say(self, text: str) -> None:
        self._context.say("INFO" if self._settings.verbose else "DEBUG", one_line(f"Turn {self._iteration}: {text}"))
