"""One finding against the code around it, which the model reads and searches for itself."""

from collections.abc import Sequence

from reach_ci.agent.loop import run_task
from reach_ci.agent.task import AgentTask
from reach_ci.agent.tools import files
from reach_ci.agent.tools.commit_tree import CommitTree
from reach_ci.agent.tools.disk_tree import DiskTree
from reach_ci.agent.tools.tree import Tree
from reach_ci.calls.context import Context
from reach_ci.config.models import Endpoint
from reach_ci.config.schema import AgentSection
from reach_ci.core.markup import one_line
from reach_ci.core.records import Finding, Usage
from reach_ci.git.path_kinds import matcher
from reach_ci.llm.schemas import closed_object, typed_shape
from reach_ci.review import chunks
from reach_ci.review.grounds import Sight
from reach_ci.review.machine_made import legible
from reach_ci.review.masked_hunks import masked
from reach_ci.review.moved_secrets import secret_paths
from reach_ci.review.refutations import watched
from reach_ci.review.step_outputs import Change, Verdict
from reach_ci.review.versions import VersionReader

_TURNS = 6
_EXCERPT_LENGTH = 4000
_VERDICT = typed_shape(
    Verdict,
    closed_object(reason={"type": "string"}, verdict={"type": "string", "enum": ["refuted", "stands"]}),
    f"You have {_TURNS} turns. In the last, answer with JSON alone: "
    '{"reason": "the code that decides it", "verdict": "refuted|stands"}',
)


class Refuter:
    def __init__(
        self, change: Change, prompt: str, endpoints: Sequence[Endpoint], tokens: int, context: Context
    ) -> None:
        self.sights: dict[Finding, list[Sight]] = {}
        self._files = {file.path: file for file in change.files}
        self._prompt = prompt.strip()
        self._endpoints = endpoints
        self._limits = AgentSection(
            max_iterations=_TURNS, max_tokens_per_task=tokens, verbose=context.settings.agent.verbose
        )
        self._context = context
        self._spent: list[Usage] = []
        self._absent: set[str] = set()
        self._obstacles: dict[Finding, str] = {}
        self._tools = files.tools(self._tree(change))

    @property
    def usage(self) -> Usage:
        return sum(self._spent, Usage())

    def _tree(self, change: Change) -> Tree:
        project, secret = self._context.project, secret_paths(change)
        if change.origin == "commits" and project.repository:
            return CommitTree(project.repository, change.head, matcher(self._context.settings.review.ignore), secret)
        overlay = {}
        if change.origin == "diff":  # It may not have been applied here, and the old code would refute true findings.
            reader = VersionReader(change, project)
            overlay = {each.diff.path: each.after for each in reader.read([file.diff for file in change.files])}
            self._absent = reader.unavailable
        return DiskTree(project.root, [], self._context, overlay, secret)

    def check(self, finding: Finding) -> Verdict | None:
        """None if there is no telling."""
        if finding.path in self._absent or (self._absent and not finding.path):
            self._give_up(finding, "the diff's files are not in this folder; run the review in their repository")
            return None
        tools = watched(self._tools, self.sights.setdefault(finding, []))
        task = AgentTask(
            text=self._question(finding),
            system=self._prompt,
            request_id=self._context.run_id,
            endpoints=self._endpoints,
            tools=lambda: tools,
            settings=self._limits,
            shape=_VERDICT,
        )
        result = run_task(task, self._context)
        self._spent.append(Usage(**result.usage))
        verdict: Verdict | None = result.data
        if verdict is None and result.status == "model_failed":
            self._give_up(finding, "the model failed", f": {result.problem}")
        elif verdict is None:
            self._give_up(finding, "the check ran out of turns, tokens or time")
        elif verdict.verdict == "refuted":
            if not verdict.reason.strip():
                self._give_up(finding, "the model disputed it, but gave no reason")
                return None
            self._context.say("INFO", one_line(f'Dropped "{finding.title}" at {finding.place}: {verdict.reason}'))
        return verdict

    def why_unchecked(self, finding: Finding) -> str:
        """A sentence for the report. One that `check` was never given was beyond the budget."""
        why = self._obstacles.get(finding, "the tokens ran out; raise `review.token_budget`")
        return f"{why[0].upper()}{why[1:]}."

    def _give_up(self, finding: Finding, why: str, for_the_log: str = "") -> None:
        self._obstacles[finding] = why
        self._context.say("WARNING", f"{finding.place or finding.title} was not verified: {why}{for_the_log}")

    def _question(self, finding: Finding) -> str:
        claim = f"{finding.title}\n{finding.body}".strip().replace("\n", "\n> ")
        question = f"The finding, at {one_line(finding.place) or 'no known place'}:\n> {claim}"
        if not ((file := self._files.get(finding.path or "")) and file.treatment == "source" and file.diff.hunks):
            return question
        pieces = chunks.plan_chunks([legible(masked(file, self._context.redactor))], _EXCERPT_LENGTH)
        parts = (part for chunk in pieces for part in chunk)
        piece = min(parts, key=lambda part: min(abs(line.new - (finding.line or 0)) for line in part.lines()))
        return f"{question}\n\nThe change there:\n{chunks.render(piece)}"
