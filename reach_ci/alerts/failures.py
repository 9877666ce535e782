"""Who should hear of a run. The same failure is told once, and so is a report that a resumed run has again."""

from collections.abc import Mapping, Sequence

from reach_ci.core.checkpoints import Checkpoints
from reach_ci.core.records import RunResult
from reach_ci.delivery.target import Target

CHECKPOINT = "failed steps"


class ToldFailures:
    """The steps whose failure the job's destinations know of."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints.under(CHECKPOINT)

    def _told(self) -> set[str]:
        return set(self._checkpoints.recall(list[str]) or ())

    def lack_one_of(self, result: RunResult) -> bool:
        return not _failed_steps(result) <= self._told()

    def remember(self, result: RunResult) -> None:
        told = self._told()
        # A step that another's failure kept from running has not worked yet.
        untried = {step.name for step in result.steps if step.status == "skipped" and result.errors}
        if told or result.errors:
            self._checkpoints.keep(sorted(_failed_steps(result) | (told & untried)))


def _failed_steps(result: RunResult) -> set[str]:
    failed = {step.name for step in result.steps if step.status == "failed"}
    return failed or ({"report"} if result.errors else set())


def has_news(result: RunResult) -> bool:
    return result.worth_sending if result.report else not result.errors


def still_without(targets: Sequence[Target], latest: Mapping[str, str]) -> list[Target]:
    """`latest` has, by address, what became of the run's message. One that refused gets it again, also if corrected."""
    if "failed" not in latest.values():
        return []
    return [target for target in targets if latest.get(target.address, "failed") == "failed"]
