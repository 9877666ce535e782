"""What the model is shown besides the recipe's own instructions, and the form of its answer."""

from collections.abc import Callable, Sequence

from reach_ci.calls.context import Context
from reach_ci.config.schema import ReviewSection
from reach_ci.core.markup import one_line
from reach_ci.core.records import Finding
from reach_ci.core.text import clip
from reach_ci.git.path_kinds import matcher
from reach_ci.llm.schemas import Shape, closed_object
from reach_ci.merge_requests.recall import Recall
from reach_ci.review import chunks, dismissals
from reach_ci.review.guidelines import Guidelines
from reach_ci.review.model_answer import ModelAnswer, read_answer
from reach_ci.review.step_outputs import Change

_DESCRIPTION_LENGTH = 2000
_OTHER_FILES_LENGTH = 600

_TEXT = {"type": "string"}
_TEXT_OR_NULL = {"type": ["string", "null"]}


def _shape(further: str = "", **properties: object) -> Shape[ModelAnswer]:
    claim = closed_object(
        path=_TEXT,
        line={"type": "integer"},
        quote=_TEXT,
        scenario=_TEXT,
        title=_TEXT,
        severity={"type": "string", "enum": ["major", "minor"]},
        replacement=_TEXT_OR_NULL,
        **properties,
    )
    # Claude may refuse a schema that asks for its reasoning.
    return Shape(
        closed_object(summary=_TEXT, findings={"type": "array", "items": claim}),
        read_answer,
        'Answer with JSON alone: {"summary": "what the change does", "findings": [{"path": "a.py", "line": 1, '
        '"quote": "...", "scenario": "...", "title": "...", "severity": "major|minor", "replacement": null'
        f"{further}}}]}}",
    )


ANSWER = _shape()
_CITING_ANSWER = _shape(', "guideline": "the rule that it rests on, copied exactly, or null"', guideline=_TEXT_OR_NULL)


def instructions_by_path(settings: ReviewSection) -> list[tuple[str, str]]:
    given = settings.instructions
    if isinstance(given, str):
        return [("**", given)] if given else []
    return list(given.items()) if isinstance(given, dict) else [(entry.path, entry.instructions) for entry in given]


class PromptWriter:
    def __init__(
        self,
        brief: str,
        investigation: str,
        change: Change,
        context: Context,
        guidelines: Guidelines,
        doubtful: Sequence[Finding] = (),
        recall: Recall | None = None,
    ) -> None:
        settings, redactor = context.settings.review, context.redactor
        self._investigation = investigation.strip()
        self._guidelines = guidelines
        self._recall = recall or Recall()
        self._doubtful = [each for each in doubtful if not dismissals.is_dismissed(each, self._recall)]
        self.shape = _CITING_ANSWER if guidelines else ANSWER
        self._brief = brief.strip() + (
            f"\nWrite titles and scenarios in {settings.language}." if settings.language else ""
        )
        self._paths = [file.path for file in change.files]
        self._instructions: list[tuple[Callable[[str], bool], str]] = [
            (lambda _: True, text) if pattern == "**" else (matcher([pattern]), f"For {pattern}: {text}")
            for pattern, text in instructions_by_path(settings)
        ]
        description = clip(redactor.text(change.description), _DESCRIPTION_LENGTH)
        # Quoted, so that the author's text cannot pass for a file of the change.
        self._about = [f"Title: {one_line(change.title)}"] if change.title else []
        self._about += ["Description:\n> " + description.replace("\n", "\n> ")] if description else []

    def system(self, chunk: chunks.Chunk, investigates: bool) -> str:
        notes = [text for matches, text in self._instructions if any(matches(file.path) for file in chunk)]
        brief = f"{self._brief}\n\n{self._investigation}".strip() if investigates else self._brief
        if rules := self._guidelines.text(file.path for file in chunk):
            brief += f"\n\n{rules}"
        return "\n".join([brief, *(["\nThe team's instructions:", *notes] if notes else [])])

    def question(self, chunk: chunks.Chunk, notes: Sequence[str]) -> str:
        shown = {file.path for file in chunk}
        others = ", ".join(one_line(path) for path in self._paths if path not in shown)
        elsewhere = [f"Also changed, not shown here: {clip(others, _OTHER_FILES_LENGTH)}"] if others else []
        doubtful = (each for each in self._doubtful if each.path in shown or each.path not in self._paths)
        earlier = "".join(f"\n- {one_line(each.place)} {each.title}" for each in doubtful)
        again = [f"Reported before the code was edited; report again what still holds:{earlier}"] if earlier else []
        settled = dismissals.told(self._recall, shown)
        return "\n\n".join([*self._about, *elsewhere, *again, *settled, *notes, *map(chunks.render, chunk)])
