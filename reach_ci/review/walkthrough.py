"""What a change does, in the words of the calls that reviewed it."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from reach_ci.core.model_markdown import harmless_markdown
from reach_ci.core.text import clip
from reach_ci.git.diff import FileDiff
from reach_ci.review.edits import Edit, edit_at, edits_of
from reach_ci.review.step_outputs import Passage

Summaries = Sequence[tuple[Sequence[FileDiff], str]]

_PASSAGE_LENGTH = 800
_WHOLE_LENGTH = 6000
_NAMES_KEPT = 12


def carried_on(earlier: Sequence[Passage], summaries: Summaries, edits: Mapping[str, list[Edit]]) -> list[Passage]:
    """A push adds to it. A passage goes once all that it told of has been edited away, or told anew."""
    # Calls end in any order, and the text must not depend on that.
    ordered = sorted(summaries, key=lambda each: ([file.path for file in each[0]], each[1]))
    new = [Passage(clip(text, _PASSAGE_LENGTH), _names(chunk, edits)) for chunk, text in ordered]
    present = {edit.name for each in edits.values() for edit in each} - {name for each in new for name in each.edits}
    passages = [*(each for each in earlier if present.intersection(each.edits)), *new]
    lengths = accumulate(len(each.text) for each in passages)
    return [each for each, length in zip(passages, lengths, strict=True) if length <= _WHOLE_LENGTH]


def _names(chunk: Sequence[FileDiff], edits: Mapping[str, list[Edit]]) -> list[str]:
    shown = [(edits[file.path], part) for file in chunk if edits.get(file.path) for part in edits_of(file)]
    spread = shown[:: len(shown) // _NAMES_KEPT + 1]
    return [edit_at(of_file, part.line).name for of_file, part in spread]


def walkthrough_text(passages: Sequence[Passage]) -> str:
    return "\n\n".join(map(harmless_markdown, dict.fromkeys(each.text for each in passages)))
