"""The builtin `review.checks`: run the checks that need no model, and apply what silences them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from importlib import import_module
from itertools import groupby
from typing import NamedTuple

from reach_ci.calls.context import Context
from reach_ci.config.schema import ReviewSection
from reach_ci.core.errors import ToolError
from reach_ci.core.records import Finding, fingerprint
from reach_ci.core.text import clip, suggest
from reach_ci.git.diff import DiffLine
from reach_ci.redaction.redactor import Redactor
from reach_ci.review.checks import CHECKS, CheckedChange, Hit
from reach_ci.review.checks.changed_lines import new_numbers
from reach_ci.review.checks.languages import unchecked_languages
from reach_ci.review.masked_hunks import masked
from reach_ci.review.silencing import disabled_rules, is_covered, marked_rules, rules_by_glob
from reach_ci.review.step_outputs import Change, ChangedFile, CheckResults
from reach_ci.review.versions import VersionReader

_QUOTE_LENGTH = 300
_LONGEST_NAMED = 4000


def run_checks(context: Context, *, change: Change) -> CheckResults:
    files = [file for file in change.files if file.treatment != "skip"]
    subject = CheckedChange(files, VersionReader(change, context.project), change, context)
    for problem in unknown_rules(context.settings.review):
        context.say("WARNING", problem)
    hits: list[Hit] = []
    problems = []
    for row in CHECKS.values():
        its_files = [file for file in files if row.is_for(file.path)] if row.is_for else files
        if row.is_for and not its_files:
            continue
        try:
            context.models.give_way(context.deadline)
            check = import_module(f"reach_ci.review.checks.{row.module}").check
            for hit in check(subject._replace(files=its_files)):  # One by one, to keep what came before a failure.
                hits.append(hit)
        except ToolError as error:
            problems.append(str(error))
    hits = _news(hits, files)
    findings = to_findings(hits, files, context)
    notes = unchecked_languages(files) | dict.fromkeys(subject.versions.unavailable, "it could not be parsed whole")
    results = CheckResults(
        findings=findings,
        silenced=len(hits) - len(findings),
        notes=notes,
        complete=not problems,
    )
    if problems:
        raise ToolError("; ".join(problems), partial=results)
    return results


def _news(hits: list[Hit], files: list[ChangedFile]) -> list[Hit]:
    """Without what stood there before, and without a linter's word on a line that a check of ours reports."""
    paths = {hit.path for hit in hits}
    new = {file.path: set(new_numbers(file.diff)) for file in files if file.path in paths}
    hits = [hit for hit in hits if hit.is_compared or hit.removed or not hit.line or hit.line in new[hit.path]]
    said = {(hit.path, hit.line) for hit in hits if hit.severity != "minor" and not hit.rule.startswith("linter/")}
    return [hit for hit in hits if not hit.rule.startswith("linter/") or (hit.path, hit.line) not in said]


def to_findings(hits: list[Hit], files: list[ChangedFile], context: Context) -> list[Finding]:
    """Quote and fingerprint each hit that nothing silences."""
    disabled_for = disabled_rules(context.settings.review)
    by_path = {file.path: file for file in files}
    findings: list[Finding] = []
    for path, group in groupby(sorted(hits, key=lambda hit: (hit.path, hit.line or 0)), lambda hit: hit.path):
        wanted = [hit for hit in group if not is_covered(hit.rule, disabled_for(path))]
        findings += _of_one_file(wanted, by_path.get(path), context.redactor)
    return findings


class _Quoted(NamedTuple):
    number: int | None = None
    quote: str = ""
    name: str = ""
    silenced: Sequence[str] = ()


def _quoted(line: DiffLine, raw: str) -> _Quoted:
    """Worked out once for a line, which may be a megabyte long and have thousands of hits."""
    name = " ".join(line.text.split())
    name = name if len(name) <= _LONGEST_NAMED else fingerprint(name)
    return _Quoted(line.new, clip(line.text.strip(), _QUOTE_LENGTH), name, marked_rules(raw))


def _of_one_file(hits: list[Hit], file: ChangedFile | None, redactor: Redactor) -> Iterator[Finding]:
    places = {(hit.removed, hit.line) for hit in hits if hit.line}
    pairs = zip(masked(file, redactor).lines(), file.diff.lines(), strict=True) if file and places else ()
    lines = {
        place: _quoted(line, raw.text)
        for line, raw in pairs
        if (place := (line.sign == "-", line.old if line.sign == "-" else line.new)) in places
    }
    seen: Counter[tuple[str, ...]] = Counter()
    for hit in hits:
        line = lines.get((hit.removed, hit.line or 0)) or _Quoted(hit.line)
        if is_covered(hit.rule, line.silenced):
            continue
        key = (hit.rule, hit.path, line.name, hit.salt)
        yield Finding(
            rule=hit.rule,
            severity=hit.severity,
            title=hit.title,
            body=hit.body,
            path=hit.path,
            line=line.number,
            old_line=hit.line if hit.removed else None,
            quote=line.quote,
            fingerprint=fingerprint(*key, seen[key]),
        )
        seen[key] += 1


def unknown_rules(settings: ReviewSection) -> list[str]:
    problems = []
    for rule in sorted({rule for rules in rules_by_glob(settings).values() for rule in rules}):
        if not any(fnmatchcase(name, rule.partition("/")[0].lower()) for name in (*CHECKS, "lint")):
            cure = f'did you mean "python/{rule}"?' if re.fullmatch(r"[A-Z]+\d+", rule) else suggest(rule, CHECKS)
            problems.append(f'review.disable: there is no rule "{rule}"; {cure}')
    return problems
