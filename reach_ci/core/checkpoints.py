"""What steps remember from one run of a job to the next."""

from typing import TypeVar

from reach_ci.core.stored_json import from_json, to_json

T = TypeVar("T")


class Checkpoints:
    """One step's view. What it keeps is only staged: the store saves it together with the report that covers it."""

    def __init__(
        self, name: str = "", saved: dict[str, str] | None = None, staged: dict[str, str] | None = None
    ) -> None:
        self.name = name
        self.saved = {} if saved is None else saved
        self.staged = {} if staged is None else staged

    def under(self, name: str) -> "Checkpoints":
        return Checkpoints(f"{self.name}/{name}", self.saved, self.staged)

    def on_trial(self) -> "Checkpoints":
        """A view for one attempt, whose staging counts only if it is adopted."""
        return Checkpoints(self.name, self.saved)

    def adopt(self, trial: "Checkpoints") -> None:
        self.staged.update(trial.staged)

    def staged_here(self) -> dict[str, str]:
        """What was staged through this view and those under it."""
        return {name: value for name, value in dict(self.staged).items() if f"{name}/".startswith(f"{self.name}/")}

    def recall(self, kind: type[T]) -> T | None:
        """None on a first run, or if the step now calls another tool."""
        try:
            return from_json(self.saved.get(self.name, ""), kind)
        except ValueError:
            return None

    def keep(self, value: object) -> None:
        self.staged[self.name] = to_json(value)
