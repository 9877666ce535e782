"""Have the model read a change: chunks in parallel, each a short conversation, within a budget and a deadline."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

from reach_ci.agent.loop import run_task
from reach_ci.agent.task import AgentTask, Hooks
from reach_ci.calls.context import Context
from reach_ci.config.models import Endpoint
from reach_ci.config.schema import AgentSection
from reach_ci.core.errors import ToolError
from reach_ci.core.parallel import parallel_map
from reach_ci.core.text import clip
from reach_ci.git.diff import FileDiff
from reach_ci.llm.failures import ContextOverflow
from reach_ci.merge_requests.reviewer import SMALLEST_CHUNK, USUAL_CHUNK, calls_at_once, chunk_limit
from reach_ci.review import chunks
from reach_ci.review.briefing import Briefing
from reach_ci.review.code_base import CodeBase
from reach_ci.review.grounds import Sight
from reach_ci.review.look_ups import LookUps
from reach_ci.review.machine_made import legible
from reach_ci.review.model_answer import ModelAnswer
from reach_ci.review.prompt import PromptWriter
from reach_ci.review.step_outputs import Claim
from reach_ci.review.whole_functions import widened

_ANSWER_TOKENS = 500
_CHARACTERS_PER_TOKEN = 4
_ROUNDS = 3
_USUAL_WINDOW = 64_000
# In characters: the least, and the share of the diff's own size.
_FOR_FUNCTIONS = (7000, 0.25)
_FOR_NOTES = (1800, 0.08)
_FOR_LOOK_UPS = (11_000, 0.3)


class HeardClaim(NamedTuple):
    """A claim, with what its reader looked up and what it was shown unasked."""

    claim: Claim
    looked_up: list[Sight]
    briefed: list[Sight]


def _room(rule: tuple[int, float], size: int) -> int:
    return max(rule[0], int(size * rule[1]))


def _affordable(tokens: int) -> int:
    """The characters of the longest prompt that leaves room for its answer."""
    return (tokens - _ANSWER_TOKENS) * _CHARACTERS_PER_TOKEN


class ModelReading:
    """Every changed line comes first in the budget. Whole functions and look-ups get only what is left."""

    def __init__(self, endpoints: Sequence[Endpoint], writer: PromptWriter, code: CodeBase, context: Context) -> None:
        self.failures: dict[str, str] = {}
        self.summaries: list[tuple[chunks.Chunk, str]] = []
        self._endpoints = endpoints
        self._writer = writer
        self._code = code
        self._context = context
        self._settings = context.settings.review
        self._deadline = context.deadline.well_within(self._settings.deadline)
        self._seconds = self._deadline.remaining
        self._lock = threading.Lock()
        self._spent_before = context.models.usage
        self._estimated = 0
        self._overflows = 0
        self._room_in_a_call = 0
        self._tokens_per_character = 0.0

    def read_all(
        self, unread: Sequence[FileDiff], files: Sequence[FileDiff], *, investigates: bool
    ) -> list[HeardClaim]:
        """`unread` are the parts of `files` that the model has yet to see."""
        if not unread:
            return []
        shown, budget = list(map(legible, unread)), self._settings.token_budget
        size = chunks.size(shown)
        # Half of the budget stays free for prompts, answers and text that is dense in tokens.
        spare = min(budget * _CHARACTERS_PER_TOKEN // 2, _affordable(budget) - self._overhead(shown, True)) - size
        investigates = investigates and spare > 0
        self._briefing = Briefing(shown, files, self._code, investigates=investigates)
        if investigates:
            shown = list(map(legible, widened(unread, files, self._code, min(_room(_FOR_FUNCTIONS, size), spare))))
        concurrency = calls_at_once(self._context, self._endpoints)
        overhead = self._overhead(shown, investigates)
        # Chunks grow a little rather than need a second round of calls. They are packed about two thirds full.
        # Nor do whole functions make for more chunks than the diff alone.
        wanted = max(chunks.size(shown) * 3 // (2 * concurrency), USUAL_CHUNK * chunks.size(shown) // size)
        limit = chunk_limit(self._endpoints[0], overhead + _FOR_NOTES[0], wanted)

        def plan(part: Sequence[FileDiff]) -> list[chunks.Chunk]:
            self._room_in_a_call = _affordable(budget - self._spent) - overhead
            return chunks.plan_chunks(part, min(limit, max(self._room_in_a_call, SMALLEST_CHUNK)))

        def read(planned: list[chunks.Chunk]) -> list[HeardClaim]:
            return [heard for each in parallel_map(self._read, planned, concurrency) for heard in each]

        # A file that the whole budget cannot finish must not starve those that it can.
        too_large = {file.path: file for file in shown if chunks.size([file]) > _affordable(budget) - overhead}
        planned = plan([file for file in shown if file.path not in too_large])
        if investigates:
            self._tokens_per_character = budget / (chunks.size(shown) + len(planned) * (overhead + _FOR_NOTES[0]))
        return read(planned) + read(plan(list(too_large.values())))

    def _overhead(self, shown: chunks.Chunk, investigates: bool) -> int:
        writer = self._writer
        return len(writer.system(shown, investigates) + writer.question([], []) + writer.shape.description)

    def _read(self, chunk: chunks.Chunk) -> list[HeardClaim]:
        try:
            return self._ask(chunk)
        except ContextOverflow as error:
            halves = chunks.plan_chunks(chunk, max(chunks.size(chunk) * 6 // 10, SMALLEST_CHUNK))
            # Where even the smallest prompts overflow, splitting the rest would only multiply the calls.
            self._overflows += len(halves) == 1 and chunks.size(chunk) <= SMALLEST_CHUNK
            if len(halves) > 1 and self._overflows < 3:
                return [heard for half in halves for heard in self._read(half)]
            reason = str(error)
        except ToolError as error:
            late = f"the deadline of {self._settings.deadline:g} s passed. Raise review.deadline, or use a faster model"
            reason = str(error) if self._deadline.remaining else late
        self.failures |= dict.fromkeys((file.path for file in chunk), clip(self._context.redactor.text(reason), 600))
        return []

    def _ask(self, chunk: chunks.Chunk) -> list[HeardClaim]:
        size = chunks.size(chunk)
        notes = self._briefing.notes(chunk, min(_room(_FOR_NOTES, size), self._room_in_a_call - size))
        system = self._writer.system(chunk, bool(self._tokens_per_character))
        question = self._writer.question(chunk, [note.text for note in notes])
        estimate = len(system + question) // _CHARACTERS_PER_TOKEN + _ANSWER_TOKENS
        self._reserve(estimate)
        try:
            answer, looked_up = self._investigate(chunk, system, question)
            if answer is None:
                answer = self._context.models.ask(self._endpoints, system, question, self._writer.shape, self._deadline)
        except ContextOverflow:
            with self._lock:
                self._estimated -= estimate
            raise
        if answer.summary.strip():
            self.summaries.append((chunk, self._context.redactor.text(answer.summary.strip())))
        briefed = [sight for note in notes for sight in note.sights]
        return [HeardClaim(claim, looked_up, briefed) for claim in answer.findings]

    def _investigate(self, chunk: chunks.Chunk, system: str, question: str) -> tuple[ModelAnswer | None, list[Sight]]:
        """No answer where look-ups cannot be afforded, or led to none. One plain call is then to be made."""
        allowance = _room(_FOR_LOOK_UPS, chunks.size(chunk))
        # The chunk's share of the budget, less the results of a last round, which the loop cannot foresee.
        tokens = int(len(system + question) * self._tokens_per_character) - allowance
        if tokens < len(system + question) or not (self._has_time and self._code.can_be_searched):
            return None, []
        look_ups = LookUps(self._code, chunk, allowance)
        offered = list(look_ups.tools)

        def after_a_round(_: object) -> None:
            if look_ups.are_spent or not self._has_time:
                offered.clear()

        limits = AgentSection(
            max_iterations=_ROUNDS + 1,
            max_tokens_per_task=tokens,
            max_task_context_tokens=None if self._endpoints[0].prompt_room else _USUAL_WINDOW,
            deadline=self._settings.deadline,
            verbose=self._context.settings.agent.verbose,
        )
        task = AgentTask(
            text=question,
            system=system,
            request_id=self._context.run_id,
            endpoints=self._endpoints,
            tools=lambda: offered,
            tools_are_optional=True,
            settings=limits,
            shape=self._writer.shape,
            hooks=Hooks(on_iteration_end=after_a_round),
        )
        result = run_task(task, self._context.within(self._deadline))
        if result.status == "ok":
            return result.data, look_ups.sights
        if result.overflowed:
            raise ContextOverflow(result.problem)
        if result.status in ("model_failed", "deadline"):
            raise ToolError(result.problem)
        return None, []

    @property
    def _has_time(self) -> bool:
        return self._deadline.remaining > self._seconds / 2

    @property
    def _spent(self) -> int:
        """Estimates cover calls in flight and servers that report no use; reports cover low estimates."""
        usage, before = self._context.models.usage, self._spent_before
        reported = usage.input_tokens + usage.output_tokens - before.input_tokens - before.output_tokens
        return max(self._estimated, reported)

    def _reserve(self, estimate: int) -> None:
        budget = self._settings.token_budget
        with self._lock:
            if estimate > budget and not self._spent:
                needed = math.ceil(estimate / _ANSWER_TOKENS) * _ANSWER_TOKENS  # Rounded, so files share one reason.
                raise ToolError(
                    f"the budget of {budget:,} tokens is too small: one call needs about {needed:,}. "
                    "Raise review.token_budget"
                )
            if self._spent + estimate > budget:
                raise ToolError(
                    f"the budget of {budget:,} tokens ran out. Raise review.token_budget, or split the change"
                )
            self._estimated += estimate
