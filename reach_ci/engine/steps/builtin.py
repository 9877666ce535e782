"""`type: builtin`: call a packaged tool."""

import inspect
import math
from collections.abc import Callable
from typing import Any

import msgspec

from reach_ci.calls.context import Context
from reach_ci.calls.traits import Traits
from reach_ci.core.errors import ToolError
from reach_ci.core.spelt_number import unspelt
from reach_ci.core.text import suggest
from reach_ci.engine.recipe.action import imported
from reach_ci.engine.recipe.plan import Action
from reach_ci.engine.recipe.schema import BuiltinTool
from reach_ci.engine.recipe.site import Site
from reach_ci.engine.steps.packaged_tools import BUILTINS
from reach_ci.engine.templates.protocol import Scope

_CLEAN_UP_SECONDS = 1.0


class BuiltinAction(Action):
    default_timeout: float = 3600

    def __init__(self, tool: BuiltinTool, site: Site) -> None:
        self.name = tool.name
        row = BUILTINS.get(tool.name)
        self._function: Callable[..., Any] | None = None
        self._parameters: dict[str, inspect.Parameter] = {}
        self._is_patient = bool(row and row.is_patient)
        if self._is_patient:
            self.default_timeout = math.inf
        if row:
            self.traits = row.traits.union(Traits(reads_afresh=True))
            self._function = function = imported(f"reach_ci.{row.home}")
            self._parameters = dict(list(inspect.signature(function).parameters.items())[1:])
        else:
            site.at("name").fault(f'there is no packaged tool "{tool.name}"; {suggest(tool.name, BUILTINS)}')

    def check_input(self, given: dict[str, Any], site: Site) -> dict[str, Any]:
        for key in given.keys() - self._parameters if self._function else ():
            site.at(key).fault(f"unknown key; {suggest(key, self._parameters)}")
        for key, parameter in self._parameters.items():
            if key not in given and parameter.default is parameter.empty:
                site.fault(f'{self.name} needs "{key}"; add it to the input')
        return given

    def run(self, arguments: dict[str, Any], scope: Scope, context: Context) -> Any:
        function = self._function
        assert function
        typed = {}
        for key, value in arguments.items():
            try:
                typed[key] = msgspec.convert(unspelt(value), self._parameters[key].annotation, strict=False)
            except msgspec.ValidationError as error:
                raise ToolError(f"input.{key} does not suit {self.name}: {error}") from None
        if self._is_patient:
            return function(context, **typed)
        return context.deadline.wait_for(lambda: function(context, **typed), _CLEAN_UP_SECONDS)
