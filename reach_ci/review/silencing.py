"""What silences a rule: a marker on the line, or `review.disable`."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache

from reach_ci.config.schema import ReviewSection
from reach_ci.git.path_kinds import matcher

_MARKER = r"reach-ci:\s*+ignore(?:\[([^\]]{0,500}+)\]|(?!\[))"
_SECRET_MARKERS = ("gitleaks:allow", "pragma: allowlist secret")


def rules_by_glob(settings: ReviewSection) -> dict[str, list[str]]:
    return (
        settings.disable if isinstance(settings.disable, dict) else {"**": settings.disable} if settings.disable else {}
    )


def disabled_rules(settings: ReviewSection) -> Callable[[str], list[str]]:
    """Gives the rules that are switched off for a path."""
    silencers = [(matcher([pattern]), rules) for pattern, rules in rules_by_glob(settings).items()]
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
