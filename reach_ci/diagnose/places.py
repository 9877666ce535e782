"""The project's own files that a line points at."""

import re

from reach_ci.diagnose.signals import unlabelled

_PATH = r"(?<![\w@./\\:+~-])(?:file://)?((?:[A-Z]:)?[\w@./\\+~-]++(?<=[A-Za-z]))"
_PLACE = re.compile(
    _PATH
    + r'(?::\[?(\d+)|\((\d+)(?:,\d+\)|\) ?: )|", line (\d+)|(?: on|,)? line (\d+)|: ?\((\d+), \d+\)'
    + r"|'?:? ?line:? (\d+)|: (\d+): )"
)
_ALONE = re.compile(
    r"(?:\[warn\] |[Ww]ould reformat:? |modified: +|FAIL +|(?:FAILED|ERROR) )?" + _PATH + r"(?:$|::| - )"
)
_FILE_NAME = re.compile(r"(?:[\w-]\.[a-z][a-z+]{0,6}|(?:Docker|Make)file|\b(?:BUILD|WORKSPACE))$")
_HOST = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|local|internal|example)$")
_SOMEONE_ELSES = re.compile(
    r"(?:site|dist)-packages|node_modules|node:|/rustc/|\.cargo/|\.rustup/|/pkg/mod/|/gems/|hostedtoolcache|/usr/"
    r"|(?:/go[\w.-]*|/libexec)/src/(?:runtime|testing|time|sync|reflect|syscall|os|net|internal/\w+)/(?:http/)?\w+\.go:\d+"
    r"|/lib/python\d|/_temp/|\.terraform/|\bat (?:java|jdk|sun|org\.(?:junit|apache|gradle|opentest4j|codehaus))\b"
    r"|/testlogs/|(?:^|/_bazel_\S+/)external/|\bat (?:scala|sbt|org\.scalatest)\."
    r"|\((?:elixir|ex_unit|stdlib|kernel) [\d.]+\)|\bat (?:System|Microsoft|Xunit|NUnit)\."
)
_WORKSPACE = re.compile(
    r"^.*\.runfiles/[^/]+/|^(?:/(?:home|Users)/runner/work|/__w|[A-Z]:/a|/builds)/[^/]+/[^/]+/|^(?:\.\.?/)+"
)


def place_in(line: str) -> tuple[str, int] | None:
    """A path and a line number, which is 0 where the file is named alone."""
    found = next((each for each in _PLACE.finditer(line) if _is_file(each[1])), None)
    if not found and (alone := _ALONE.match(unlabelled(line))) and _is_file(alone[1]):
        # With no folder, a dotted name is as likely to be a class or a module.
        found = alone if "/" in alone[1] or alone.start(1) else None
    if not found or _SOMEONE_ELSES.search(line[: found.end()].replace("\\", "/")):
        return None
    number = next(filter(None, found.groups()[1:]), 0)
    return _WORKSPACE.sub("", found[1].replace("\\", "/")), int(number)


def _is_file(path: str) -> bool:
    return bool(_FILE_NAME.search(path)) and not _HOST.fullmatch(path) and not path.endswith(".log")
