"""What a tool may use during a call."""

from msgspec import Struct, structs

from reach_ci.config.project import Project
from reach_ci.config.settings import Settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Say
from reach_ci.core.redaction import Redactor
from reach_ci.forges.scope import Scope
from reach_ci.llm.pool import ModelPool


class Context(Struct, frozen=True, kw_only=True):
    """`say` redacts. `scope` is the change that the run is about, where that was known before it started."""

    settings: Settings
    project: Project
    redactor: Redactor
    models: ModelPool
    deadline: Deadline
    say: Say
    scope: Scope | None = None
    debug: bool = False

    def within(self, seconds: float) -> "Context":
        return structs.replace(self, deadline=self.deadline.within(seconds))
