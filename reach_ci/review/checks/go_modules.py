"""A Go module that is replaced by a folder which only its author has."""

import posixpath
import re
from collections.abc import Iterator

from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import written_files

_BODY = "The build fails wherever that folder is missing. Require a released version, and keep the folder in `go.work`."


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file in written_files(subject):
        for line in file.lines():
            if line.sign == "+" and (target := re.match(r'[^=]*+=>\s*+"?([./][^\s"]*)', line.text.partition("//")[0])):
                folder = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), target[1]))
                if folder.partition("/")[0] in ("", ".."):
                    title = "Module replaced by a folder outside the repository"
                    yield Hit("go-mod", "major", file.path, line.new, title, _BODY)
