"""What silences a rule: a marker on the line, or `review.disable`."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache

from reach_ci.config.schema import ReviewSection
from reach_ci.core.text import suggest
from reach_ci.toolbox.review.checks import CHECKS
from reach_ci.toolbox.review.paths import matcher

_MARKER = r"reach-ci:\s*+ignore(?:\[([^\]]{0,500}+)\]|(?!\[))"
_SECRET_MARKERS = ("gitleaks:allow", "pragma: allowlist secret")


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


def disabled_rules(settings: ReviewSection) -> Callable[[str], list[str]]:
    """Gives the rules that are switched off for a path."""
    silencers = [(matcher([pattern]), rules) for pattern, rules in _disabled(settings).items()]
    return cache(lambda path: [rule for matches, rules in silencers if matches(path) for rule in rules])


def marked_rules(line: str) -> list[str]:
    rules = ["secret"] if any(marker in line for marker in _SECRET_MARKERS) else []
    if marker := re.search(_MARKER, line):
        rules += ["*"] if marker[1] is None else marker[1].split(",")
    return rules


def is_covered(rule: str, patterns: Iterable[str]) -> bool:
    """`secret` covers `secret/token`."""
    rule, patterns = rule.lower(), (pattern.strip().lower() for pattern in patterns)
    return any(fnmatchcase(rule, pattern) or rule.startswith(f"{pattern}/") for pattern in patterns)
