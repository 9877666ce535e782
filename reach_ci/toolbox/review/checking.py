"""The builtin `review.checks`: run the checks that need no model, and apply what silences them."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from importlib import import_module

from reach_ci.config.schema import ReviewSection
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
    for problem in unknown_rules(context.settings.review):
        context.say("WARNING", problem)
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
        notes=dict.fromkeys(subject.versions.unavailable, "it could not be parsed whole"),
        complete=not problems,
    )
    if problems:
        raise ToolError("; ".join(problems), partial=results)
    return results


def _disabled(settings: ReviewSection) -> dict[str, list[str]]:
    return (
        settings.disable if isinstance(settings.disable, dict) else {"**": settings.disable} if settings.disable else {}
    )


def unknown_rules(settings: ReviewSection) -> list[str]:
    problems = []
    for rule in sorted({rule for rules in _disabled(settings).values() for rule in rules}):
        if not any(fnmatchcase(name, rule.partition("/")[0].lower()) for name in (*CHECKS, "lint")):
            cure = f'did you mean "python/{rule}"?' if re.fullmatch(r"[A-Z]+\d+", rule) else suggest(rule, CHECKS)
            problems.append(f'review.disable: there is no rule "{rule}"; {cure}')
    return problems


def to_findings(hits: list[Hit], files: list[ChangedFile], context: Context) -> list[Finding]:
    """Quote and fingerprint each hit that nothing silences."""
    silencers = [(matcher([pattern]), rules) for pattern, rules in _disabled(context.settings.review).items()]
    hit_paths = {hit.path for hit in hits}
    lines: dict[tuple[str, bool, int], tuple[Line, str]] = {
        (file.path, line.sign == "-", line.old if line.sign == "-" else line.new): (line, raw.text)
        for file in files
        if file.path in hit_paths
        for line, raw in zip(masked(file, context.redactor).lines(), file.diff.lines(), strict=True)
    }
    seen: Counter[tuple[str, ...]] = Counter()
    findings = []
    for hit in sorted(hits, key=lambda hit: (hit.path, hit.line or 0)):
        line, raw = lines.get((hit.path, hit.removed, hit.line or 0), (None, ""))
        text = line.text if line else ""
        rules = [rule for matches, names in silencers if matches(hit.path) for rule in names] + _marked_rules(raw)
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
