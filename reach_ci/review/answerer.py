"""One comment against the code. The model writes the answer; code decides whether it may withdraw a finding."""

import re
from collections.abc import Sequence

from msgspec import Struct

from reach_ci.agent.loop import run_task
from reach_ci.agent.task import AgentTask
from reach_ci.calls.context import Context
from reach_ci.config.models import Endpoint
from reach_ci.config.schema import AgentSection
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_span, one_line
from reach_ci.core.model_markdown import MODEL_RULE
from reach_ci.core.records import CommentAnswer, Finding, Usage
from reach_ci.core.text import clip
from reach_ci.llm.schemas import closed_object, typed_shape
from reach_ci.merge_requests.inquiry import Inquiry
from reach_ci.merge_requests.proofs import line_name
from reach_ci.merge_requests.recall import OpenThread, Recall
from reach_ci.merge_requests.reviewer import chunk_limit
from reach_ci.review import chunks
from reach_ci.review.code_base import CodeBase
from reach_ci.review.guidelines import Guidelines
from reach_ci.review.look_ups import LookUps
from reach_ci.review.machine_made import legible
from reach_ci.review.masked_hunks import masked
from reach_ci.review.placement import squeezed
from reach_ci.review.prompt import PromptWriter
from reach_ci.review.step_outputs import Change
from reach_ci.review.whole_functions import widened

_TURNS = 4
_MOST_TOKENS = 60_000
_FOR_LOOK_UPS = 8000
_FOR_A_THREAD, _FOR_THE_CHANGE = 8000, 24_000
_FINDINGS_SHOWN = 30
_LONGEST_ANSWER = 3000
_SHORTEST_PROOF = 6
_IS_A_COMMENT = r"#(?!\w)|//|/\*|\* |--|<!--|\"\"\"|'''|;"
_NO_PROOF = "The finding stays for now, as no code shows this. A reviewer can dismiss it by resolving the thread."
_A_CHECK = "A check found this, so no reply withdraws it. A reviewer can dismiss it by resolving the thread."


class _Proof(Struct):
    path: str = ""
    quote: str = ""


class _Reply(Struct):
    reply: str
    withdraw: bool = False
    proof: _Proof | None = None


_TEXT = {"type": "string"}
_REPLY = typed_shape(
    _Reply,
    closed_object(reply=_TEXT, proof=closed_object(path=_TEXT, quote=_TEXT), withdraw={"type": "boolean"}),
    'Answer with JSON alone: {"reply": "...", "proof": {"path": "", "quote": ""}, "withdraw": false}',
)


class Answerer:
    def __init__(
        self,
        change: Change,
        findings: Sequence[Finding],
        recall: Recall,
        prompt: str,
        effort: str,
        endpoints: Sequence[Endpoint],
        context: Context,
    ) -> None:
        self._findings = {each.fingerprint: each for each in findings if each.fingerprint not in recall.dismissed}
        self._threads = {each.fingerprint: each for each in recall.threads}
        self._endpoints = endpoints
        self._spent: list[Usage] = []
        self._context = context
        self._code = CodeBase(change, context)
        self._looks_up = effort != "quick" and self._code.can_be_searched
        sources = (file for file in change.files if file.treatment == "source" and file.diff.hunks and not file.reason)
        self._files = [masked(file, context.redactor) for file in sources]
        self._writer = PromptWriter(prompt, "", change, context, Guidelines(change, context, endpoints[0]))

    @property
    def usage(self) -> Usage:
        return sum(self._spent, Usage())

    def answer(self, inquiry: Inquiry) -> CommentAnswer | ToolError:
        try:
            reply = self._ask(inquiry)
        except ToolError as error:
            return error
        text = clip(reply.reply.strip(), _LONGEST_ANSWER)
        if not text:
            return ToolError("the model's answer was empty")
        if not (reply.withdraw and (thread := self._threads.get(inquiry.finding))):
            return CommentAnswer(to=inquiry.ids, text=text)
        if thread.rule != MODEL_RULE:
            return CommentAnswer(to=inquiry.ids, text=f"{text}\n\n{_A_CHECK}")
        place = reply.proof and self._place_of(reply.proof, thread)
        if not (place or inquiry.from_a_reviewer):
            return CommentAnswer(to=inquiry.ids, text=f"{text}\n\n{_NO_PROOF}")
        proof = None
        if place:
            path, number = place
            text += f"\n\nSee {code_span(f'{path}:{number}')}."
            proof = (
                None if inquiry.from_a_reviewer else (path, line_name(self._code.text(path).split("\n")[number - 1]))
            )
        return CommentAnswer(to=inquiry.ids, text=f"**Withdrawn.** {text}", withdraws=thread.fingerprint, proof=proof)

    def _place_of(self, proof: _Proof, thread: OpenThread) -> tuple[str, int] | None:
        """Where the quote stands, if it is code: neither a comment, which is only a word, nor the faulted line."""
        finding = self._findings.get(thread.fingerprint)
        faulted = squeezed(finding.quote if finding else thread.quote)
        lines = [squeezed(line) for line in self._code.lines_if_any(proof.path)]
        for row in map(squeezed, proof.quote.split("\n")[:20]):
            for number, line in enumerate(lines if len(row) >= _SHORTEST_PROOF and row not in faulted else (), 1):
                code = "" if re.match(_IS_A_COMMENT, line) else re.split(r" (?:#|//|/\*)", line)[0]
                if code and (row in code or row == line) and not proof.path.endswith((".md", ".rst", ".txt")):
                    return self._code.name(proof.path), number
        return None

    def _ask(self, inquiry: Inquiry) -> _Reply:
        finding = self._findings.get(inquiry.finding)
        path, line = (finding.path or "", finding.line or 0) if finding else (inquiry.path, inquiry.line)
        talk = self._talk(inquiry)
        shown = self._shown(path, line, len(talk))
        tools = LookUps(self._code, shown, _FOR_LOOK_UPS).tools if self._looks_up else []
        settings, usage = self._context.settings, self._context.models.usage
        tokens = min(settings.review.token_budget - usage.input_tokens - usage.output_tokens, _MOST_TOKENS)
        if tokens <= 0:
            raise ToolError("the tokens ran out; raise review.token_budget")
        task = AgentTask(
            text=f"{self._writer.question(shown, [])}\n\n{talk}",
            system=self._writer.system(shown, investigates=False),
            request_id=self._context.run_id,
            endpoints=self._endpoints,
            tools=lambda: tools,
            tools_are_optional=True,
            settings=AgentSection(
                max_iterations=_TURNS if tools else 1,
                max_tokens_per_task=tokens,
                deadline=settings.review.deadline,
                verbose=settings.agent.verbose,
            ),
            shape=_REPLY,
        )
        result = run_task(task, self._context)
        self._spent.append(Usage(**result.usage))
        if result.status != "ok":
            raise ToolError(result.problem)
        reply: _Reply = result.data
        return reply

    def _shown(self, path: str, line: int, overhead: int) -> chunks.Chunk:
        """The part of the change around that line, or else as much of its start as fits."""
        own = [file for file in self._files if file.path == path]
        files = widened(own, self._files, self._code, _FOR_A_THREAD // 2) if own else self._files
        overhead += len(self._writer.system(files, investigates=False))
        room = min(_FOR_A_THREAD if own else _FOR_THE_CHANGE, chunk_limit(self._endpoints[0], overhead))
        pieces = chunks.plan_chunks(list(map(legible, files)), room) if files else [[]]

        def distance(piece: chunks.Chunk) -> int:
            return min((abs(each.new - line) for file in piece for each in file.lines()), default=0)

        return min(pieces, key=distance) if own else pieces[0]

    def _talk(self, inquiry: Inquiry) -> str:
        """Each line of a comment is quoted, so that none can pass for another speaker or for a file."""
        parts = []
        if not inquiry.finding:
            findings = list(self._findings.values())[:_FINDINGS_SHOWN]
            rows = "".join(f"\n- {one_line(each.place)} {one_line(each.title)} ({each.severity})" for each in findings)
            parts.append(self._context.redactor.text(f"The review's findings:{rows or ' none'}"))
        where = "your finding" if inquiry.finding else one_line(inquiry.path) or "the change"
        parts.append(f"The conversation about {where}:")
        for remark in inquiry.remarks:
            heading = f"{remark.speaker} wrote{', and waits for your answer' * remark.is_new}:"
            parts.append("\n> ".join([heading, *remark.text.splitlines()]))
        return "\n\n".join(parts)
