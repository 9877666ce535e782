"""The builtin `review.verify`: for each major finding of the model, a short agent task that tries to refute it."""

from msgspec import UNSET, structs

from reach_ci.calls.context import Context
from reach_ci.core.parallel import parallel_map
from reach_ci.core.records import Finding
from reach_ci.merge_requests.reviewer import calls_at_once, models_for
from reach_ci.review.step_outputs import Change, ModelResults

UNVERIFIED = "Not verified: the second pass could not check this finding."

_MOST_TOKENS = 40_000
_FEWEST_TOKENS = 8_000


def verify(
    context: Context, *, change: Change, model: ModelResults, prompt: str, enabled: bool = True, effort: str = "deep"
) -> ModelResults:
    """It has what the first pass left of the review's tokens and time. Earlier runs' findings are not checked again."""
    doubted = [each for each in model.findings if each.severity == "major" and each.fingerprint in model.fresh]
    if not (enabled and effort == "deep" and doubted):
        return model
    from reach_ci.review.increment import latest_cleared
    from reach_ci.review.refutations import with_evidence
    from reach_ci.review.verify_finding import Refuter

    settings, before = context.settings.review, context.models.usage
    left = max(settings.token_budget - before.input_tokens - before.output_tokens, 0)
    share = min(max(left // len(doubted), _FEWEST_TOKENS), _MOST_TOKENS)
    deadline = context.deadline.well_within(settings.deadline - model.seconds)
    endpoints = models_for(context)[0]
    refuter = Refuter(change, prompt, endpoints, share, context.within(deadline))
    affordable = doubted[: left // share]
    if len(affordable) < len(doubted):
        context.say("WARNING", "Not every finding was verified, because the tokens ran out; raise review.token_budget")
    found = parallel_map(refuter.check, affordable, calls_at_once(context, endpoints))
    verdicts = dict.fromkeys(doubted) | dict(zip(affordable, found, strict=True))

    def after(finding: Finding) -> Finding | None:
        if finding not in verdicts:
            return finding
        if verdict := verdicts[finding]:
            return None if verdict.verdict == "refuted" else finding
        return structs.replace(finding, body=f"{UNVERIFIED} {refuter.why_unchecked(finding)}\n\n{finding.body}".strip())

    settled = list(map(after, model.findings))
    if memory := model.memory:
        # It is empty where nothing is posted, and else in the order of the findings.
        judged = list(zip(model.findings, memory.findings, settled, strict=False))
        refuted = {finding: kept for finding, kept, left_of_it in judged if not left_of_it}
        cleared = with_evidence(refuted, refuter.sights, change, context) if refuted else ()
        memory = structs.replace(
            memory,
            findings=[
                structs.replace(kept, claim=structs.replace(kept.claim, scenario=finding.body))
                for _, kept, finding in judged
                if finding
            ],
            cleared=latest_cleared([*(memory.cleared or ()), *cleared]) or UNSET,
            usage=memory.usage + refuter.usage,
        )
    return structs.replace(model, findings=list(filter(None, settled)), refuted=settled.count(None), memory=memory)
