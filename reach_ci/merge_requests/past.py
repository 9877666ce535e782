"""Read our comments on a project's latest merge requests."""

import os
from collections import Counter
from typing import Any, NamedTuple

from msgspec import structs

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import UsageError
from reach_ci.core.events import Say
from reach_ci.core.parallel import parallel_map
from reach_ci.forges import marker
from reach_ci.forges.locate import known_project
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.merge_request_session import MergeRequestSession
from reach_ci.forges.platform import connect
from reach_ci.forges.protocol import ListedRequest
from reach_ci.forges.table import FORGES, TOKEN_VARIABLES, ci_forge
from reach_ci.merge_requests.opening import look_up, token_for
from reach_ci.merge_requests.outcomes import FindingOutcome, outcomes

_RECIPE = "mr-review"
_AT_ONCE = 6


class PastReview(NamedTuple):
    request: ListedRequest
    summary: str
    findings: list[FindingOutcome]

    @property
    def memory(self) -> dict[str, Any]:
        """Unpacked only when asked for, as a large review's takes a megabyte."""
        return (marker.read(_RECIPE, marker.SummaryState, self.summary) or marker.SummaryState()).memory


class PastReviews(NamedTuple):
    """`read` counts the merge requests that were looked at, reviewed or not."""

    bot: str
    read: int
    reviews: list[PastReview]


def project_meant(url: str, here: Project, environment: Environment, say: Say) -> MergeRequest:
    if url:
        return look_up(url, environment, Deadline(), say)
    forges = [own] if (own := ci_forge(os.environ)) else FORGES
    known = (known_project(forge, here.repository, os.environ) for forge in forges)
    if project := next((each for each in known if each and each.project), None):
        return project
    raise UsageError(
        "cannot tell which forge this project is on; add --mr with the address of any of its merge requests"
    )


def past_reviews(project: MergeRequest, environment: Environment, most: int, bot: str, say: Say) -> PastReviews:
    """With no `bot` named, it is the token's account or else the one that left most markers."""
    if not (token := token_for(project, environment)):
        raise UsageError(f"{TOKEN_VARIABLES[project.forge]} is not set; set it to a token that may read the project")
    deadline = Deadline()

    def session(listed: ListedRequest, bot: str = "") -> MergeRequestSession:
        request = structs.replace(project, number=listed.number, label=f"number {listed.number}", bot=bot)
        return MergeRequestSession(request, token, _RECIPE, frozenset(), deadline, say)

    forge = connect(project, token, deadline, say)
    latest = forge.latest(most)
    authors = parallel_map(lambda listed: session(listed).forge.marker_authors(), latest, _AT_ONCE)
    # An author can write a marker on their own change, and must not pass for the reviewer by that.
    tally = Counter(name for listed, names in zip(latest, authors, strict=True) for name in names - {listed.author})
    if not bot:
        own = forge.login()
        bot = own if any(own in names for names in authors) or not tally else tally.most_common(1)[0][0]

    def review(listed: ListedRequest) -> PastReview | None:
        said = session(listed, bot).earlier()
        return PastReview(listed, said.summary.body, outcomes(said, listed.author)) if said.summary else None

    marked = [listed for listed, names in zip(latest, authors, strict=True) if bot in names]
    reviews = [each for each in parallel_map(review, marked, _AT_ONCE) if each]
    return PastReviews(bot, len(latest), reviews)
