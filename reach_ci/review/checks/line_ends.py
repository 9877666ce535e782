"""Shell scripts that gain Windows line ends."""

from collections.abc import Iterator

from reach_ci.git.contents import new_contents
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import breakage, written_files
from reach_ci.review.checks.languages import grammar_for

_BODY = "The shell takes each carriage return for part of the command, so the script fails. Save it with LF line ends."


def _has_crlf(content: bytes | None) -> bool:
    return bool(content and content.partition(b"\n")[0].endswith(b"\r"))


def check(subject: CheckedChange) -> Iterator[Hit]:
    if not (scripts := written_files(subject, lambda file: file.hunks and grammar_for(file) == "bash")):
        return
    project = subject.context.project
    contents = new_contents(scripts, project.repository, None if subject.change.origin == "commits" else project.root)
    for file, content in zip(scripts, contents, strict=True):
        if _has_crlf(content) and (first := next(iter(file.added_numbers()), 0)) == 1:
            [old] = project.repository.blobs([file.old_id]) if project.repository else [None]
            if file.status == "added" or (old is not None and not _has_crlf(old)):
                yield breakage(file, first, "line-ends", "major", "Shell script with CRLF line ends", _BODY)
