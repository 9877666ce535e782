"""The builtin `review.model`: show the model every changed source line, within a budget and a deadline."""

import threading
import time
from collections.abc import Sequence

from reach_ci.calls.context import Context
from reach_ci.config.models import Endpoint
from reach_ci.core.errors import ToolError
from reach_ci.core.parallel import parallel_map
from reach_ci.core.records import Usage
from reach_ci.core.text import clip, count
from reach_ci.git.diff import FileDiff
from reach_ci.merge_requests.recall import Recall
from reach_ci.merge_requests.reviewer import SMALLEST_CHUNK, calls_at_once, chunk_limit, models_for, reviewer_name
from reach_ci.review import chunks
from reach_ci.review.callers import remaining_uses
from reach_ci.review.increment import Increment
from reach_ci.review.masked_hunks import masked
from reach_ci.review.placement import merged, place
from reach_ci.review.prompt import ANSWER, PromptWriter
from reach_ci.review.step_outputs import Change, Claim, ModelResults

_ANSWER_TOKENS = 500


def ask_model(context: Context, *, change: Change, prompt: str, recall: Recall | None = None) -> ModelResults:
    endpoints, absent = models_for(context)
    source = [file for file in change.files if file.treatment == "source"]
    failures = {file.path: file.reason for file in source if file.reason}
    recall = recall or Recall()
    is_needed = endpoints or recall.memory.get("model")
    files = [masked(file, context.redactor) for file in source if not file.reason] if is_needed else []
    increment = Increment(files, recall, reviewer_name(context, prompt) if endpoints else None)
    if not endpoints:
        unread = {file.path for file in files}
        findings = merged(increment.standing(unread))
        memory = increment.memory(findings, unread, Usage()) if is_needed else None
        results = ModelResults(findings=findings, absent=absent, failures=failures, memory=memory)
    else:
        started, uses = time.monotonic(), remaining_uses(increment.unread, change, context)
        writer = PromptWriter(prompt, change, context.settings.review, context.redactor, increment.doubtful, uses)
        reading = _Reading(endpoints, writer, context)
        placed = [place(context.redactor.data(claim), files) for claim in reading.read_all(increment.unread)]
        failures |= reading.failures
        standing = increment.standing(failures)
        findings = merged([*standing, *filter(None, placed)])
        results = ModelResults(
            findings=findings,
            failures=failures,
            dropped=placed.count(None),
            unchanged=frozenset({file.path for file in files} - {file.path for file in increment.unread}),
            doubted=[finding for finding in increment.doubtful if finding.path not in failures],
            memory=increment.memory(findings, failures, context.models.usage),
            fresh=frozenset({each.fingerprint for each in findings} - {each.fingerprint for each in standing}),
            seconds=time.monotonic() - started,
        )
    if failures:
        reasons = "; ".join(list(dict.fromkeys(failures.values()))[:3])
        raise ToolError(f"{count(len(failures), 'file')} not reviewed: {reasons}", partial=results)
    return results


class _Reading:
    def __init__(self, endpoints: Sequence[Endpoint], writer: PromptWriter, context: Context) -> None:
        self.failures: dict[str, str] = {}
        self._endpoints = endpoints
        self._writer = writer
        self._context = context
        self._settings = context.settings.review
        self._deadline = context.deadline.well_within(self._settings.deadline)
        self._lock = threading.Lock()
        self._spent_before = context.models.usage
        self._estimated = 0
        self._overflows = 0

    def read_all(self, files: Sequence[FileDiff]) -> list[Claim]:
        concurrency = calls_at_once(self._context, self._endpoints)
        overhead = len(self._writer.system(list(files)) + self._writer.question([]) + ANSWER.description)
        # Chunks grow a little rather than need a second round of calls. They are packed about two thirds full.
        for_one_round = chunks.size(files) * 3 // (2 * concurrency)
        planned = chunks.plan_chunks(files, chunk_limit(self._endpoints[0], overhead, for_one_round))
        return [claim for claims in parallel_map(self._read, planned, concurrency) for claim in claims]

    def _read(self, chunk: chunks.Chunk) -> list[Claim]:
        from reach_ci.llm.failures import ContextOverflow

        try:
            return self._ask(chunk)
        except ContextOverflow as error:
            halves = chunks.plan_chunks(chunk, max(chunks.size(chunk) * 6 // 10, SMALLEST_CHUNK))
            # Where even the smallest prompts overflow, splitting the rest would only multiply the calls.
            self._overflows += len(halves) == 1 and chunks.size(chunk) <= SMALLEST_CHUNK
            if len(halves) > 1 and self._overflows < 3:
                return [claim for half in halves for claim in self._read(half)]
            reason = str(error)
        except ToolError as error:
            late = f"the deadline of {self._settings.deadline:g} s passed. Raise review.deadline, or use a faster model"
            reason = str(error) if self._deadline.remaining else late
        self.failures |= dict.fromkeys((file.path for file in chunk), clip(self._context.redactor.text(reason), 600))
        return []

    def _ask(self, chunk: chunks.Chunk) -> list[Claim]:
        from reach_ci.llm.failures import ContextOverflow

        system, question = self._writer.system(chunk), self._writer.question(chunk)
        estimate = len(system + question) // 4 + _ANSWER_TOKENS
        self._reserve(estimate)
        try:
            return self._context.models.ask(self._endpoints, system, question, ANSWER, self._deadline).findings
        except ContextOverflow:
            with self._lock:
                self._estimated -= estimate
            raise

    def _reserve(self, estimate: int) -> None:
        """Estimates cover calls in flight and servers that report no use; reports cover low estimates."""
        with self._lock:
            usage, before = self._context.models.usage, self._spent_before
            reported = usage.input_tokens + usage.output_tokens - before.input_tokens - before.output_tokens
            if max(self._estimated, reported) + estimate > self._settings.token_budget:
                budget = f"{self._settings.token_budget:,}"
                raise ToolError(
                    f"the budget of {budget} tokens ran out. Raise review.token_budget, or split the change"
                )
            self._estimated += estimate
