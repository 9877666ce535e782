"""Which merge requests `review.skip` keeps from the model."""

import re
from contextlib import suppress

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_span


def why_spared(context: Context) -> str:
    """Empty for one that the model is to read."""
    mr_session, skip = context.mr_session, context.settings.review.skip
    if mr_session is None:
        return ""
    title, badges = mr_session.request.title, mr_session.request.badges
    # A job that is retried has the variables of its first try, and a label may have gone since.
    with suppress(ToolError):
        if mr_session.token:
            title, badges = mr_session.details().title, mr_session.details().badges
    reasons = ["drafts"] if skip.drafts and badges.is_draft else []
    reasons += [f"the author {code_span(each)}" for each in skip.authors if _fits(f"^{each}$", badges.author)]
    for label in badges.labels:
        reasons += [f"the label {code_span(each)}" for each in skip.labels if _fits(f"^{each}$", label)]
    reasons += [f"titles with {code_span(each)}" for each in skip.titles if each and _fits(each, title)]
    return f"review.skip leaves out {reasons[0]}" if reasons else ""


def _fits(pattern: str, text: str) -> bool:
    """Only `*`, a first `^` and a last `$` are special, so that `renovate[bot]` and `chore(deps)` mean themselves."""
    first, *later = map(re.escape, pattern.removeprefix("^").removesuffix("$").split("*"))
    pieces = [first if pattern.startswith("^") else f".*?{first}", *(f".*?{piece}" for piece in later)]
    pieces[-1] += "$" * pattern.endswith("$")
    return bool(re.match("".join(f"(?>{piece})" for piece in pieces), text, re.IGNORECASE))
