"""A checked recipe, ready to run."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from reach_ci.calls.context import Context
from reach_ci.calls.ledger import OpenLedger
from reach_ci.calls.traits import Traits
from reach_ci.config.settings import Settings
from reach_ci.core.document import Document
from reach_ci.core.packaged import packaged
from reach_ci.engine.recipe.schema import Var
from reach_ci.engine.recipe.site import Reference, Site
from reach_ci.engine.recipe.sources import Sources
from reach_ci.engine.templates.protocol import Scope
from reach_ci.engine.templates.template import TemplateTree

ITEM_NAMES = ("item", "index")

Transform = Callable[[Any], Any]


class Action(ABC):
    """A kind of tool. It is built as `Kind(definition, site)`, which reports the definition's faults to the site.

    `recipe` is the one that it runs, if it does. With `model_gives_input`, a step's input says nothing of its calls.
    """

    default_timeout: float
    traits = Traits()
    recipe: "Recipe | None" = None
    model_gives_input = False

    @abstractmethod
    def check_input(self, given: dict[str, Any], site: Site) -> dict[str, Any]:
        """Report the faults in a step's unrendered input, and return it in the form to render."""

    def check_settings(self, settings: Settings) -> None:  # noqa: B027 - most kinds need nothing
        """Raise a `UsageError` if no call could work with these."""

    @abstractmethod
    def run(self, arguments: dict[str, Any], scope: Scope, context: Context) -> Any:
        """`scope` is what the tool's own templates see: the arguments, then vars and outputs."""

    def run_in_parts(self, arguments: dict[str, Any], scope: Scope, context: Context, open_ledger: OpenLedger) -> Any:
        """For a kind whose work has parts that a resumed run need not repeat."""
        return self.run(arguments, scope, context)


class Call(Struct, frozen=True):
    """`label` names it in the log, as in "python tool tools.text.shorten". The `timeout` may be its kind's."""

    tool: str
    action: Action
    timeout: float
    retries: int
    label: str
    has_own_timeout: bool


class PlannedStep(Struct, frozen=True, kw_only=True):
    """`calls` are the step's tool and its fallbacks. `after` holds the indexes of the steps that it waits for.

    It `is_essential` if it always runs and nothing stands in for its tool.
    """

    name: str
    calls: list[Call]
    input: TemplateTree
    input_keys: frozenset[str]
    output_key: str
    when: TemplateTree
    when_reads_item: bool
    for_each: TemplateTree | None
    concurrency: int
    filters: dict[str, Transform]
    error_handler: Transform | None
    references: list[Reference]
    traits: Traits
    is_essential: bool
    after: set[int] = set()

    def with_timeout(self, seconds: float) -> "PlannedStep":
        """For the calls that have none of their own."""
        calls = [call if call.has_own_timeout else structs.replace(call, timeout=seconds) for call in self.calls]
        return structs.replace(self, calls=calls)

    @property
    def sub_recipes(self) -> list["Recipe"]:
        return [call.action.recipe for call in self.calls if call.action.recipe]


class Recipe(Struct, frozen=True, kw_only=True):
    """`wanted` are the references that no step's output meets, so that a var must.

    `size` counts its steps and those of each recipe that they call.
    """

    name: str
    description: str
    file: Path
    document: Document
    sources: Sources
    vars: dict[str, Var]
    steps: list[PlannedStep]
    concurrency: int
    report: TemplateTree | None
    reports_despite_failure: bool
    wanted: list[Reference]
    size: int
    traits: Traits

    @property
    def var_names(self) -> set[str]:
        """Those that it declares, and the other names that its templates want."""
        return {*self.vars, *(found.name for found in self.wanted)}

    @property
    def is_packaged(self) -> bool:
        return self.file.parent == packaged("recipes")

    @property
    def result_key(self) -> str:
        """Where the last step's output is kept."""
        return self.steps[-1].output_key or self.steps[-1].name
