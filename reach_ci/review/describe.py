"""The builtin `review.describe`: a change's description and changelog entry."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_span, escape_prose, one_line
from reach_ci.core.model_markdown import harmless_markdown
from reach_ci.core.records import fingerprint
from reach_ci.core.text import clip, count
from reach_ci.llm.schemas import closed_object, typed_shape
from reach_ci.merge_requests.recall import Recall
from reach_ci.merge_requests.reviewer import chunk_limit, models_for, reviewer_name
from reach_ci.review import chunks
from reach_ci.review.edits import content_name
from reach_ci.review.machine_made import legible
from reach_ci.review.masked_hunks import masked
from reach_ci.review.step_outputs import Change

_FILES_LISTED = 30
_SMALLEST_SAMPLE = 400
_CUT = "\n(the rest is not shown)"
_CONVENTIONAL = r"(\w+)(?:\([^)]*\))?(!?): +(.+)"
_SECTIONS = {"feat": "Added", "fix": "Fixed", "perf": "Changed", "revert": "Changed"}
# What says nothing of the change: git's own subjects, and those made only of words about the branch's progress.
_GITS_OWN = r"(?i)Merged? (?:branch|remote|pull|tag|commit|origin|upstream|main|master|in\b|\S+ into )|\w+! |\W*wip\b"
_FILLER = re.compile(
    r"(?i)\b(?:(?:re)?(?:fix|format|lint|test|try|work|run|tweak|base)(?:e[sd]?|s|d|t?ing|ter|er|up)?|typos?|oops|whoops"
    r"|squash|amend|merge|te?mp|save|checkpoint|clean(?:up)?|up|updates?|changes?|stuff|nits?|minor|small|more|again|some"
    r"|address(?:e[sd]|ing)?|appl(?:y|ied)|review|code|comments?|feedback|suggestions?|pr|mr|ci|build|pipeline|fmt|style"
    r"|whitespace|spelling|progress|chore|from|the|in|a|an|and|another)\b|[\W\d_]"
)


class Description(Struct, frozen=True):
    summary: str
    changes: list[str] = []
    changelog: list[str] = []


_TEXTS = {"type": "array", "items": {"type": "string"}}
_ANSWER = typed_shape(
    Description,
    closed_object(summary={"type": "string"}, changes=_TEXTS, changelog=_TEXTS),
    'Answer with JSON alone: {"summary": "...", "changes": ["..."], "changelog": ["..."]}',
)


def describe(context: Context, *, change: Change, prompt: str, recall: Recall) -> dict[str, Any]:
    endpoints, absent = models_for(context, may_skip=not recall.afresh)
    plain = _from_commits(change)
    if absent or not change.files:
        return _report(change, plain, "Written from the commit messages; no model took part.", {})
    subject = fingerprint(reviewer_name(context, prompt), content_name([file.diff for file in change.files]))
    written = recall.answer("description", Description, {"subject": subject})
    try:
        if written is None:
            written = _ask(change, prompt, chunk_limit(endpoints[0], len(prompt) + 4000), context)
    except ToolError as error:
        note = "Written from the commit messages, because the model failed."
        raise ToolError(str(error), partial=_report(change, plain, note, {})) from None
    note = f"Written by {code_span(endpoints[0].label)} from the diff and the commits."
    return _report(change, written, note, {"subject": subject, "description": written})


def _ask(change: Change, prompt: str, room: int, context: Context) -> Description:
    from reach_ci.llm.shrinking import ask_shrinking

    source = [legible(masked(file, context.redactor)) for file in change.files if file.treatment == "source"]
    texts = sorted(map(chunks.render, source), key=len)
    files = ", ".join(one_line(file.path) for file in change.files)
    commits = context.redactor.text("\n\n".join(change.commits))
    language = context.settings.review.language
    system = prompt + (f"\nWrite in {language}." if language else "")

    def write(room: int) -> str:
        about = [f"Title: {change.title}", f"Commits:\n{clip(commits, room // 8)}", f"Files: {clip(files, room // 8)}"]
        return "\n\n".join([*about, *_samples(texts, room)])

    def ask(question: str) -> Description:
        return context.models.ask(context.settings.endpoints(), system, question, _ANSWER, context.deadline)

    return ask_shrinking(ask, write, room)


def _samples(texts: list[str], room: int) -> Iterator[str]:
    """Each file gets its share of the room, so that a large change is seen in breadth. The shortest come first."""
    # A share of a few characters would show no code at all, so of very many files only the largest are sampled.
    texts = texts[-max(room // _SMALLEST_SAMPLE, 1) :] if sum(map(len, texts)) > room else texts
    for index, text in enumerate(texts):
        share = room // (len(texts) - index)
        sample = text if len(text) <= share else text[: share - len(_CUT)].rpartition("\n")[0] + _CUT
        room -= len(sample)
        yield sample


def _says_something(subject: str) -> bool:
    return not re.match(_GITS_OWN, subject) and len(_FILLER.sub("", subject)) > 1


def _from_commits(change: Change) -> Description:
    subjects = list(filter(_says_something, (message.partition("\n")[0] for message in change.commits)))
    changelog = []
    for subject in subjects:
        found = re.fullmatch(_CONVENTIONAL, subject)
        if not found:
            changelog.append(subject)
        elif section := "Breaking" if found[2] else _SECTIONS.get(found[1].lower()):
            changelog.append(f"{section}: {found[3]}")
    if len(change.commits) == 1:
        return Description(change.commits[0], [], changelog)
    return Description(change.title, list(dict.fromkeys(subjects)), list(dict.fromkeys(changelog)))


def _report(change: Change, written: Description, note: str, memory: dict[str, Any]) -> dict[str, Any]:
    def bullets(items: list[str]) -> str:
        return "\n".join(f"- {escape_prose(' '.join(item.split()))}" for item in items)

    diffs = sorted((file.diff for file in change.files), key=lambda file: -file.added - file.removed)
    files = [f"- {code_span(file.path)} +{file.added} -{file.removed}" for file in diffs[:_FILES_LISTED]]
    files += [f"- and {count(len(diffs) - _FILES_LISTED, 'smaller one')}"] if len(diffs) > _FILES_LISTED else []
    parts = [
        harmless_markdown(written.summary.strip()),
        bullets(written.changes),
        f"### Changelog\n\n{bullets(written.changelog) or 'Nothing that users will notice.'}",
        f"### {count(len(diffs), 'file')} changed\n\n" + "\n".join(files),
    ]
    data = msgspec.to_builtins(written)
    return {"body": "\n\n".join(filter(None, parts)), "footer": note, "data": data, "mr": {"memory": memory}}
