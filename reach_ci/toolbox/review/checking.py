"""The builtin `review.checks`: run the checks that need no model, and apply what silences them."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from importlib import import_module

from reach_ci.core.errors import ToolError
from reach_ci.core.records import Finding, fingerprint
from reach_ci.core.text import clip, suggest
from reach_ci.forges.diff import Line
from reach_ci.toolbox.review.checks import CHECKS, Hit, Subject
from reach_ci.toolbox.review.masking import masked
from reach_ci.toolbox.review.paths import matcher
from reach_ci.toolbox.review.records import Change, ChangedFile, CheckResults
from reach_ci.toolbox.review.versions import VersionReader
from reach_ci.tools.context import Context

_MARKER = r"reach-ci:\s*ignore(?:\[([^\]]*)\])?"
_SECRET_MARKERS = ("gitleaks:allow", "pragma: allowlist secret")
QUOTE_LENGTH = 300


def run_checks(context: Context, *, change: Change) -> CheckResults:
    files = [file for file in change.files if file.treatment != "skip"]
    subject = Subject(files, VersionReader(change, context.project), context.deadline)
    hits: list[Hit] = []
    problems = []
    for module in CHECKS.values():
        try:
            hits += import_module(module).check(subject)
        except ToolError as error:
            problems.append(str(error))
    findings = to_findings(hits, files, context)
    results = CheckResults(
        findings=findings,
        silenced=len(hits) - len(findings),
        notes=dict.fromkeys(subject.versions.unavailable, "the whole file is not at hand, so it was not parsed"),
        complete=not problems,
    )
    if problems:
        raise ToolError("; ".join(problems), partial=results)
    return results


def to_findings(hits: list[Hit], files: list[ChangedFile], context: Context) -> list[Finding]:
    """Quote and fingerprint each hit that nothing silences."""
    disabled = context.settings.review.disable
    by_pattern = disabled if isinstance(disabled, dict) else {"**": disabled} if disabled else {}
    for rule in {rule for rules in by_pattern.values() for rule in rules}:
        if not any(fnmatchcase(name, rule.partition("/")[0].lower()) for name in (*CHECKS, "lint")):
            context.say("WARNING", f'review.disable: there is no rule "{rule}"; {suggest(rule, CHECKS)}')
    silencers = [(matcher([pattern]), rules) for pattern, rules in by_pattern.items()]
    hit_paths = {hit.path for hit in hits}
    lines: dict[tuple[str, bool, int], Line] = {
        (file.path, line.sign == "-", line.old if line.sign == "-" else line.new): line
        for file in files
        if file.path in hit_paths
        for line in masked(file, context.redactor).lines()
    }
    seen: Counter[tuple[str, ...]] = Counter()
    findings = []
    for hit in sorted(hits, key=lambda hit: (hit.path, hit.line or 0)):
        line = lines.get((hit.path, hit.removed, hit.line or 0))
        text = line.text if line else ""
        rules = [rule for matches, names in silencers if matches(hit.path) for rule in names] + _marked_rules(text)
        if any(_covers(rule, hit.rule) for rule in rules):
            continue
        key = (hit.rule, hit.path, " ".join(text.split()), hit.salt)
        findings.append(
            Finding(
                rule=hit.rule,
                severity=hit.severity,
                title=hit.title,
                body=hit.body,
                path=hit.path,
                line=line.new if line else hit.line,
                old_line=hit.line if hit.removed else None,
                quote=clip(text.strip(), QUOTE_LENGTH),
                fingerprint=fingerprint(*key, seen[key]),
            )
        )
        seen[key] += 1
    return findings


def _marked_rules(text: str) -> list[str]:
    rules = ["secret"] if any(marker in text for marker in _SECRET_MARKERS) else []
    if marker := re.search(_MARKER, text):
        rules += ["*"] if marker[1] is None else marker[1].split(",")
    return rules


def _covers(pattern: str, rule: str) -> bool:
    """`secret` covers `secret/token`."""
    pattern, rule = pattern.strip().lower(), rule.lower()
    return fnmatchcase(rule, pattern) or rule.startswith(f"{pattern}/")
