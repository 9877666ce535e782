"""Large binary files."""

from collections.abc import Iterator

from reach_ci.core.process import MIB
from reach_ci.review.checks import CheckedChange, Hit

_BODY = "Every clone will carry it for good, even after it is deleted. Keep it in Git LFS or an artifact store."


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file in subject.files:
        size = file.diff.size or 0
        if file.diff.kind == "binary" and size >= MIB:
            title = f"Large binary file ({size / MIB:.1f} MiB)"
            yield Hit("large-binary", "major" if size >= 10 * MIB else "minor", file.path, None, title, _BODY)
