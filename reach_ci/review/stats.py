"""What became of past findings, by rule and severity, and what the model cost."""

from collections import Counter, defaultdict
from typing import Any

import msgspec

from reach_ci.core.markup import one_line
from reach_ci.core.records import SEVERITIES, Usage
from reach_ci.core.text import columns, count
from reach_ci.merge_requests.outcomes import Fate
from reach_ci.merge_requests.past import PastReview, PastReviews
from reach_ci.review.increment import model_memory

ENDS = ("fixed", "dismissed", "withdrawn", "ignored", "open")

_END_OF: dict[Fate, str] = {
    "fixed": "fixed",
    "dismissed": "dismissed",
    "withdrawn": "withdrawn",
    "unreported": "withdrawn",
}


def end_of(fate: Fate, review: PastReview) -> str:
    """One that still counted when its merge request was merged or closed was ignored."""
    return _END_OF.get(fate) or ("open" if review.request.is_open else "ignored")


def stats(past: PastReviews) -> dict[str, Any]:
    tallies: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for review in past.reviews:
        for finding in review.findings:
            tallies[finding.rule, finding.severity][end_of(finding.fate, review)] += 1

    def numbers(tally: Counter[str]) -> dict[str, int]:
        return {"findings": tally.total()} | {end: tally[end] for end in ENDS}

    order = {severity: -index for index, severity in enumerate(SEVERITIES)}
    keys = sorted(tallies, key=lambda key: (order.get(key[1], 1), -tallies[key].total(), key[0]))  # type: ignore[call-overload]
    usage = sum((model_memory(review.memory).usage for review in past.reviews), Usage())
    return {
        "bot": past.bot,
        "merge_requests": past.read,
        "reviewed": len(past.reviews),
        "rules": [{"rule": rule, "severity": severity} | numbers(tallies[rule, severity]) for rule, severity in keys],
        "total": numbers(sum(tallies.values(), Counter())),
        "usage": msgspec.to_builtins(usage),
    }


def stats_text(data: dict[str, Any]) -> str:
    lines = [
        f"{data['bot']} reviewed {data['reviewed']:,} of the latest {count(data['merge_requests'], 'merge request')}."
    ]
    if data["rules"]:
        rows = [*data["rules"], {"rule": "all", "severity": ""} | data["total"]]
        lines += ["", *columns([[key.upper() for key in rows[0]], *(list(map(str, row.values())) for row in rows)])]
    if calls := (usage := data["usage"])["calls"]:
        tokens = usage["input_tokens"] + usage["output_tokens"]
        fixed = sum(row["fixed"] for row in data["rules"] if row["rule"] == "model")
        each = f"{tokens // data['reviewed']:,} a review" + (f", {tokens // fixed:,} a fixed finding" if fixed else "")
        spent = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
        lines += ["", f"The model: {count(calls, 'call')}, {spent}. That is {each}."]
    return "".join(f"{one_line(line)}\n" for line in lines)
