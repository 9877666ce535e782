"""Read what can be read of the model's answer: one malformed finding must not cost the others."""

import re
from typing import Any

from msgspec import Struct

from reach_ci.review.guidelines import CitingClaim
from reach_ci.review.step_outputs import Claim

# What models call a scenario when no schema holds them to ours.
_SCENARIO_KEYS = ("scenario", "description", "message", "explanation", "body", "comment", "issue", "problem")


class ModelAnswer(Struct):
    findings: list[Claim]
    summary: str = ""


def read_answer(answer: Any) -> ModelAnswer:
    """A finding that says nothing is kept, to be counted. Raises ValueError rather than pass for a clean review."""
    whole = answer if isinstance(answer, dict) else {"findings": answer or None}
    if not isinstance(entries := whole.get("findings"), list):
        raise ValueError("it is no object with an array `findings`")
    claims = [_claim(entry if isinstance(entry, dict) else {}) for entry in entries]
    if claims and not any((claim.title + claim.scenario).strip() for claim in claims):
        raise ValueError("none of its findings is an object with a `title` or a `scenario`")
    return ModelAnswer(claims, _text(whole, "summary"))


def _claim(entry: dict[str, Any]) -> Claim:
    line = re.search(r"\d{1,9}", str(entry.get("line")))
    replacement = entry.get("replacement")
    return CitingClaim(
        path=_text(entry, "path", "file"),
        line=int(line[0]) if line else None,
        quote=_text(entry, "quote"),
        scenario=_text(entry, *_SCENARIO_KEYS),
        title=_text(entry, "title"),
        severity=_text(entry, "severity"),
        replacement=replacement if isinstance(replacement, str) else None,
        guideline=_text(entry, "guideline") or None,
    )


def _text(entry: dict[str, Any], *keys: str) -> str:
    """Of the first key that has any. Several lines may come as an array."""
    for value in filter(None, map(entry.get, keys)):
        rows = value if isinstance(value, list) else [value]
        if all(isinstance(row, str) for row in rows):
            return "\n".join(rows)
    return ""
