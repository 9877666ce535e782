"""A checked recipe, ready to run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from reach_ci.core.document import Document
from reach_ci.core.packaged import packaged
from reach_ci.engine.recipe.action import Action
from reach_ci.engine.recipe.schema import Var
from reach_ci.engine.recipe.site import Reference
from reach_ci.engine.recipe.sources import Sources
from reach_ci.engine.templates.template import TemplateTree

ITEM_NAMES = ("item", "index")

Transform = Callable[[Any], Any]


class Call(Struct, frozen=True):
    tool: str
    action: Action
    timeout: float
    retries: int


class PlannedStep(Struct, frozen=True, kw_only=True):
    """`calls` are the step's tool and its fallbacks. `after` holds the indexes of the steps that it waits for.

    A step `is_essential` if it always runs and nothing stands in for its tool.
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
    is_essential: bool
    after: set[int] = set()

    @property
    def sub_recipes(self) -> list["Recipe"]:
        return [called for call in self.calls if (called := getattr(call.action, "recipe", None))]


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
    wanted: list[Reference]
    size: int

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
