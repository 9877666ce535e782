"""Which model works on a change, and how much it is shown at once."""

from collections.abc import Sequence

from reach_ci.calls.context import Context
from reach_ci.config.models import HOW_TO_SET_A_MODEL, Endpoint
from reach_ci.core.records import fingerprint
from reach_ci.merge_requests.spared import why_spared

SMALLEST_CHUNK = 500
# Models miss more as prompts grow, while each extra chunk repeats the instructions.
USUAL_CHUNK = 48_000
_LARGEST_CHUNK = 96_000
_CHARACTERS_PER_TOKEN = 3


def models_for(context: Context, *, may_skip: bool = False) -> tuple[list[Endpoint], str]:
    """The models to ask, or else why there is none. With `may_skip`, `review.skip` has a say."""
    endpoints = context.settings.endpoints()
    if reason := context.settings.no_model_because or (endpoints and may_skip and why_spared(context)):
        return [], reason
    if context.mr_session and context.mr_session.request.is_strangers:
        return [], "on a fork's change, only a comment from someone who may write has the model paid"
    is_outsiders = context.mr_session and context.mr_session.request.is_outsiders
    if is_outsiders and not any(each.api_key or each.provider == "ollama" for each in endpoints):
        return [], "a fork's or a bot's run gets no key"
    return endpoints, "" if endpoints else f"none is configured ({HOW_TO_SET_A_MODEL})"


def calls_at_once(context: Context, endpoints: Sequence[Endpoint]) -> int:
    # Ollama answers one request at a time, and the wait would count against each one's timeout.
    return min(context.settings.review.concurrency, 2 if endpoints[0].provider == "ollama" else 64)


def reviewer_name(context: Context, prompt: str) -> str:
    """Changes with all that would make the model answer differently."""
    review = context.settings.review
    return fingerprint(context.settings.endpoints()[0].label, prompt, review.instructions, review.language)


def chunk_limit(endpoint: Endpoint, overhead: int, wanted: int = 0) -> int:
    """Characters of diff for one prompt that has `overhead` characters of other text. More may be `wanted`."""
    limit = min(max(wanted, USUAL_CHUNK), _LARGEST_CHUNK)
    if endpoint.prompt_room is None:
        return limit
    room = endpoint.prompt_room * _CHARACTERS_PER_TOKEN - overhead
    return max(min(room, limit), SMALLEST_CHUNK)
