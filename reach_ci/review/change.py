"""The builtin `review.change`: read the change, and decide what each file gets."""

import re
from collections.abc import Iterator

from reach_ci.calls.context import Context
from reach_ci.git import path_kinds
from reach_ci.git.change_range import RangeRequest, resolve_range
from reach_ci.git.commits import commit_messages
from reach_ci.git.contents import FILE_LIMIT, changed_files
from reach_ci.git.diff import FileDiff
from reach_ci.git.file_types import language_of
from reach_ci.redaction.credentials import find_credentials
from reach_ci.redaction.secret_names import names_the_secret_itself
from reach_ci.redaction.values import is_placeholder, is_words, looks_random
from reach_ci.review.attributes import marked_files
from reach_ci.review.machine_made import is_lfs_pointer
from reach_ci.review.moved_secrets import former_paths
from reach_ci.review.step_outputs import Change, ChangedFile, Treatment

_MOST_LEARNT = 200  # Each costs a search of every text. All are masked where they stand.
_DOCUMENT_SUFFIXES = (".md", ".markdown", ".rst", ".adoc")
_GENERATED_NOTICE = r"\W{1,6}(?:@generated\b|(?i:(?:\w+ ){0,4}(?:auto-?)?generated\b.{0,200}\bdo not (?:edit|modify)))"


def read_change(context: Context, *, base: str = "", head: str = "", diff: str = "", commits: bool = False) -> Change:
    """`commits` asks for all of them, with their messages, even where the clone is shallow."""
    request = RangeRequest(base, head, diff)
    repository = context.project.repository
    change_range = (
        context.change_range
        if context.change_range and context.change_range.request == request
        else resolve_range(request, repository)
    )
    mr_session = context.mr_session if change_range is context.change_range else None
    diffs = mr_session.files(change_range, repository) if mr_session else changed_files(change_range, repository)
    if change_range.patch == []:
        cure = "if you expected a change, check the command that wrote it"
        context.say("WARNING", f"The diff from {change_range.label} is empty, so nothing is reviewed; {cure}")
    is_ignored = path_kinds.matcher(context.settings.review.ignore)
    marks = marked_files([file.path for file in diffs], context.project)
    former = former_paths(diffs)
    files = [
        ChangedFile(file, "skip", "ignored by review.ignore", former_path=former.get(file.path, ""))
        # Moving a file into an ignored folder must not hide what is done to it on the way.
        if is_ignored(file.path) and is_ignored(file.old_path)
        else _scanned(file, *_treatment(file, marks.get(file.path)), former.get(file.path, ""), context)
        for file in diffs
    ]
    for secret in list(dict.fromkeys(_shapeless_secrets(files)))[:_MOST_LEARNT]:
        context.redactor.add_unless_common(secret)
    of_each_commit = commit_messages(change_range, repository) if commits or not mr_session else []
    messages = list(filter(None, of_each_commit))
    if mr_session:
        from reach_ci.forges.marker import authors_text

        title, description = mr_session.request.title, authors_text(mr_session.request.description)
    else:
        title, description = _about(messages)
    return Change(
        label=change_range.label,
        title=title,
        description=description,
        commits=messages,
        base=change_range.base,
        head=change_range.head,
        origin="diff" if change_range.patch is not None else "commits" if change_range.head else "work tree",
        files=files,
        series=change_range.series,
        is_one_commit=bool(change_range.head) and len(of_each_commit) == 1,
    )


def _about(messages: list[str]) -> tuple[str, str]:
    if len(messages) == 1:
        subject, _, body = messages[0].partition("\n")
        return subject, body.strip()
    return "", "\n".join("- " + message.partition("\n")[0] for message in messages)


def _treatment(file: FileDiff, mark: str | None) -> tuple[Treatment, str]:
    if file.kind == "submodule":
        return "skip", "submodule"
    if file.kind == "binary":
        too_large = (file.size or 0) > FILE_LIMIT
        if too_large and language_of(file.path) not in ("", "json", "prose"):
            return "source", f"it is larger than the limit of {FILE_LIMIT // 2**20} MiB; add it to review.ignore"
        return "checks", "too large to read" if too_large else "binary"
    if is_lfs_pointer(file):
        return "skip", "Git LFS pointer"
    if not file.hunks:
        return "checks", {"renamed": "renamed, no edits", "modified": "no lines changed"}.get(file.status, "empty")
    if file.status == "deleted" and file.path.lower().endswith(_DOCUMENT_SUFFIXES):
        return "checks", "deleted document"
    if mark is None:
        by_path = path_kinds.not_written_by_hand(file.old_path) and path_kinds.not_written_by_hand(file.path)
        mark = by_path or ("generated" if _says_it_is_generated(file) else "")
    return ("checks", mark) if mark else ("source", "")


def _says_it_is_generated(file: FileDiff) -> bool:
    """A notice that the change itself adds to an existing file does not count."""
    hunk = file.hunks[0]
    top = hunk.rows[:8] if min(hunk.old_start, hunk.new_start) == 1 else []
    notices = [row for row in top if "enerated" in row.lower() and re.match(_GENERATED_NOTICE, row[1:])]
    return any(row[0] == " " or file.status in ("added", "deleted") for row in notices)


def _scanned(file: FileDiff, treatment: Treatment, reason: str, former_path: str, context: Context) -> ChangedFile:
    context.deadline.check()
    return ChangedFile(file, treatment, reason, find_credentials(file.text(), file.path, former_path), former_path)


def _shapeless_secrets(files: list[ChangedFile]) -> Iterator[str]:
    """A password is known only by where it stands, but must stay hidden wherever else it turns up."""
    for found in (credential for file in files for credential in file.credentials):
        value = found.value
        if found.kind in ("env", "url", "assignment") and not found.is_doubtful:
            is_a_name = value.replace("_", "").replace("-", "").isalpha() and not looks_random(value)
            is_plain = is_words(value) and not names_the_secret_itself(found.name)
            is_secret = not (is_plain if found.kind == "env" else is_a_name)
        else:
            is_secret = found.kind in ("argument", "encoded", "file") and not found.is_doubtful and looks_random(value)
        if is_secret and len(value) >= 8 and not is_placeholder(value):
            yield value
