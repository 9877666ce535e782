"""Credentials that one commit of the change adds and a later one removes."""

from collections.abc import Iterable, Iterator
from functools import cache

from reach_ci.git.commits import commit_patches
from reach_ci.git.diff import FileDiff
from reach_ci.git.path_kinds import matcher
from reach_ci.redaction.credentials import find_blocking
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.secrets import Leak, leaks
from reach_ci.review.silencing import disabled_rules, is_covered, marked_rules
from reach_ci.review.step_outputs import ChangedFile

_MOST_REPORTED = 100
_ADVICE = "It is gone from the files, but anyone who can read the history has it. Revoke it, if you have not."


def check(subject: CheckedChange) -> Iterator[Hit]:
    found: dict[str, tuple[str, str, Leak]] = {}
    for commit, path, leak in _leaks_on_the_way(subject):
        # Of a private key, one row: git searches by lines.
        found[max(leak.written.split("\n"), key=len).strip()] = commit, path, leak
        if len(found) == _MOST_REPORTED:
            break
    for value in _gone(list(found), subject) if found else ():
        commit, path, leak = found[value]
        subject.context.redactor.add(value)  # The commit's message may repeat it.
        where = f"Commit {commit:.10}" if commit else "A patch of the series"
        title, body = f"{leak.what} in an earlier commit", f"{where} added it, at line {leak.line.new}. {_ADVICE}"
        # Not critical: no further commit could lift the block.
        yield Hit("secret/history", "major", path, None, title, body, salt=leak.salt)


def _patches(subject: CheckedChange) -> Iterable[tuple[str, FileDiff]]:
    change, repository = subject.change, subject.context.project.repository
    if change.origin == "diff" or change.is_one_commit or repository is None:
        return [("", patch) for patch in change.series]
    return commit_patches(change.base, change.head, repository, subject.context.say)


def _added(file: FileDiff) -> set[str]:
    return {row for hunk in file.hunks for row in hunk.rows if row[0] == "+"}


def _leaks_on_the_way(subject: CheckedChange) -> Iterator[tuple[str, str, Leak]]:
    settings = subject.context.settings.review
    is_ignored, disabled_for, marked = matcher(settings.ignore), disabled_rules(settings), cache(marked_rules)
    final = {file.path: file.diff for file in subject.files}
    lasting = cache(lambda path: _added(final[path]) if path in final else set())
    for commit, patch in _patches(subject):
        subject.context.deadline.check()
        if is_ignored(patch.path) or _added(patch) <= lasting(patch.path):
            continue
        credentials = find_blocking(patch.text(), patch.path)
        for leak in leaks(ChangedFile(patch, "source", credentials=credentials)):
            silenced = [*disabled_for(patch.path), *marked(leak.line.text)]
            is_silenced = is_covered(f"secret/{leak.credential.kind}", silenced)
            if leak.severity == "critical" and not is_silenced:
                yield commit, patch.path, leak


def _gone(values: list[str], subject: CheckedChange) -> list[str]:
    """One that is still there, or that the base had, is not this check's to report."""
    change, repository = subject.change, subject.context.project.repository
    seen = "\n".join(file.diff.text() for file in change.files)
    if repository and change.origin != "diff":
        # On standard input, so that they are on no command line.
        search = ("grep", "--no-color", "--no-textconv", "--text", "-F", "-o", "-h", "-f", "-", change.base, "--")
        seen += repository.attempt(*search, stdin="\n".join(values).encode()).output.decode(errors="replace")
    return [value for value in values if value not in seen]
