"""Errors in Python code, found by ruff's correctness rules."""

import re
from collections.abc import Iterator

from reach_ci.core.records import Severity
from reach_ci.git import path_kinds
from reach_ci.git.diff import DiffLine, FileDiff
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import nearest_change
from reach_ci.review.checks.ruff import Diagnostic, Source, diagnose

# Code that raises or cannot do what it says. Style, and rules that projects break on purpose, stay out.
_CERTAIN = (
    "F404,F407,F501,F502,F503,F505,F506,F507,F508,F509,F521,F524,F525,F621,F622,F631,F632,F633,F634,F701,F702,F704,"
    "F706,F707,F821,F823,F901,B002,B016,B030,PLE0100,PLE0115,PLE0117,PLE0118,PLE0241,PLE0302,PLE0604,"
    "PLE1132,PLE1142,PLE1300,PLE1307,PLE1700,PLE0101,PLE0643,PLE1507,PLW0245,PLW0711,RUF016"
)
_LIKELY = {"F601", "F602", "F811", "F822", "B025", "B029", "PLE1205", "PLE1206", "PLE1310", "PLE0704"}
_LIKELY |= {"B020", "B031", "B035", "PLW0129", "PLW0131", "RUF006", "RUF024", "RUF034", "S306"}
# Supplied by gettext, IPython, type checkers and Windows.
_AMBIENT_NAMES = ("_", "get_ipython", "get_config", "display", "reveal_type", "WindowsError")
_PYTHON_2_NAMES = ("unicode", "basestring", "long", "xrange", "unichr", "raw_input", "file", "buffer", "execfile")
_KNOWS_PYTHON_2 = r"\b(?:PY[23]|is_py[23]|version_info)\b"
_LITERAL_TEXT = r"""Literal\[\s*+(["'][^\[\]]*+)"""
_MAKES_NAMES = r"(?:globals|locals|vars)\(\)(?:\.update\(|\[[^\]\n]{1,80}\] = )|(?m:^exec\()"
_SYNTAX = "invalid-syntax"
_RULES = ",".join([_CERTAIN, *sorted(_LIKELY)])
# ruff's time grows with the square of a line's length, where it finds much to say.
_LONGEST_LINE = 100_000


def check(subject: CheckedChange) -> Iterator[Hit]:
    versions = subject.versions.read([file.diff for file in subject.files if not path_kinds.is_fixture(file.path)])
    after = _diagnose([Source(each.diff.path, each.after) for each in versions], subject)
    # Most changes are clean, so old versions are read only to tell whether a problem is new.
    suspects = [(each, found) for each, found in zip(versions, after, strict=True) if found]
    before = _diagnose([Source(each.diff.path, each.before or "") for each, _ in suspects], subject)
    for (each, found), known in zip(suspects, before, strict=True):
        # A name that was undefined all along is supplied in a way that ruff cannot see.
        old_names = {diagnostic.message for diagnostic in known if diagnostic.code == "F821"}
        if not (found := [diagnostic for diagnostic in found if diagnostic.message not in old_names]):
            continue
        if any(diagnostic.code == _SYNTAX for diagnostic in known):
            continue  # Python 2, or a template.
        if syntax := next((diagnostic for diagnostic in found if diagnostic.code == _SYNTAX), None):
            yield from _syntax_error(each.diff, syntax, each.after)
        else:
            old_titles = {diagnostic.message for diagnostic in known}
            for hit in _new_problems(each.diff, _without_hidden_names(found, each.after)):
                yield hit._replace(is_compared=hit.title not in old_titles)


def _diagnose(sources: list[Source], subject: CheckedChange) -> list[list[Diagnostic]]:
    """The report says which files could not be parsed."""
    fit = [each for each in sources if max(map(len, each.text.split("\n"))) < _LONGEST_LINE]
    found = dict(zip(fit, diagnose(fit, _RULES, subject.context.deadline), strict=True))
    subject.versions.unavailable |= {each.path for each in sources if found.get(each) is None}
    return [found.get(each) or [] for each in sources]


def _hit(file: FileDiff, line: DiffLine, diagnostic: Diagnostic, body: str) -> Hit:
    # Tests do wrong things to see them fail, and stubs never run.
    may_be_meant = path_kinds.is_sample(file.path) or (
        path_kinds.is_test(file.path) and diagnostic.code not in (_SYNTAX, "F821")
    )
    # `__init__` may return a call that gives None, such as that of its parent.
    is_likely = diagnostic.code in _LIKELY or (diagnostic.code == "PLE0101" and "(" in line.text)
    certain = not (is_likely or may_be_meant or file.path.endswith(".pyi"))
    severity: Severity = "major" if certain else "minor"
    rule = "python/syntax" if diagnostic.code == _SYNTAX else f"python/{diagnostic.code}"
    title = f"Syntax error: {diagnostic.message}" if diagnostic.code == _SYNTAX else diagnostic.message
    removed = line.sign == "-"
    return Hit(rule, severity, file.path, line.old if removed else line.new, title, body, removed)


def _syntax_error(file: FileDiff, diagnostic: Diagnostic, text: str) -> Iterator[Hit]:
    has_own_finding = "\n<<<<<<< " in f"\n{text}"
    is_template = "{{" in file.path or re.search(r"(?m)^[ \t]*\{%", text)
    is_meant = "# noqa" in "".join(text.split("\n")[diagnostic.location.row - 1 :][:1]).lower()
    if not (has_own_finding or is_template or is_meant):
        body = f"Python stops at line {diagnostic.location.row}, so the file cannot be imported."
        yield _hit(file, nearest_change(file, diagnostic.location.row), diagnostic, body)._replace(is_compared=True)


def _without_hidden_names(found: list[Diagnostic], text: str) -> list[Diagnostic]:
    """Leave out undefined names that may well be defined when the code runs."""
    if all(diagnostic.code != "F821" for diagnostic in found):
        return found
    if re.search(_MAKES_NAMES, text):
        return [diagnostic for diagnostic in found if diagnostic.code != "F821"]
    names = {*_AMBIENT_NAMES, *(_PYTHON_2_NAMES if re.search(_KNOWS_PYTHON_2, text) else ())}
    # ruff reads Literal["a"] as a type named `a` when Literal comes through a module of the project's own.
    names.update(re.findall(r"\w+", " ".join(re.findall(_LITERAL_TEXT, text))))
    return [each for each in found if each.code != "F821" or each.message.split("`")[1] not in names]


def _new_problems(file: FileDiff, found: list[Diagnostic]) -> Iterator[Hit]:
    added = {line.new: line for line in file.lines() if line.sign == "+"}
    removed = [line for line in file.lines() if line.sign == "-"]
    removals = {word: line for line in reversed(removed) for word in re.findall(r"\w+", line.text)}
    told = set()
    for diagnostic in found:
        row, is_name = diagnostic.location.row, diagnostic.code == "F821"
        if is_name and diagnostic.message in told:
            continue
        # Names are redefined on purpose, but a second test of the same name switches the first off.
        if diagnostic.code == "F811" and "`test" not in diagnostic.message.lower():
            continue
        if row in added:
            yield _hit(file, added[row], diagnostic, "Evaluating it raises NameError." if is_name else "")
        elif is_name and (removal := removals.get(diagnostic.message.split("`")[1])):
            yield _hit(file, removal, diagnostic, f"This was removed, but line {row} still uses the name.")
        else:
            continue
        told.add(diagnostic.message)
