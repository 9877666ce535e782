"""`type: python`: call a function in a child process, where a timeout can really stop it."""

import json
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from reach_ci.calls.context import Context
from reach_ci.calls.traits import Traits
from reach_ci.core.errors import RequireConfirmation, ToolError, reported_error
from reach_ci.core.process import Finished, child_environment, run_process
from reach_ci.core.values import to_json, to_text
from reach_ci.engine.recipe.plan import Action
from reach_ci.engine.recipe.schema import PythonTool
from reach_ci.engine.recipe.site import Site
from reach_ci.engine.steps.arguments import text_mapping
from reach_ci.engine.templates.protocol import Scope

_CHILD = Path(__file__).with_name("python_child.py")


class PythonAction(Action):
    default_timeout: float = 30
    traits = Traits(runs_programs=True)

    def __init__(self, tool: PythonTool, site: Site) -> None:
        site.at("module").require(tool.module, "tools.text")
        site.at("function").require(tool.function, "shorten")
        self._tool = tool
        folders = (site.origin.folder, Path.cwd(), *site.origin.python_path)
        self._search_path = [*(str(folder.absolute()) for folder in folders), *sys.path]
        if tool.module and not _can_find(tool.module, self._search_path):
            cure = "write a dotted name such as tools.text, for a file beside the recipe, here or on --python-path"
            site.at("module").fault(f'there is no module "{tool.module}"; {cure}')

    def check_input(self, given: dict[str, Any], site: Site) -> dict[str, Any]:
        return given

    def run(self, arguments: dict[str, Any], scope: Scope, context: Context) -> Any:
        label = f"{self._tool.module}.{self._tool.function}"
        order = [self._search_path, self._tool.module, self._tool.function, arguments]
        extra = text_mapping(arguments, "env") if isinstance(arguments.get("env"), dict) else {}
        command = [sys.executable, "-P", str(_CHILD)]
        finished = run_process(command, context.deadline, env=child_environment(extra), stdin=to_json(order))
        if context.debug and finished.error_tail:
            context.say("DEBUG", f"{label} {Finished(finished.code, b'', finished.error_tail).last_words}")
        if finished.code or not finished.output:
            raise ToolError(f"{label} ended without a result: it {finished.last_words}", retryable=True)
        reply = json.loads(finished.output)
        if "question" in reply:
            raise RequireConfirmation(reply["question"])
        if "problem" in reply:
            raise ToolError(f"{label} {reply['problem']}", retryable=reply["retryable"])
        result = reply["result"]
        if reason := reported_error(result):
            raise ToolError(f"{label} reported an error: {to_text(reason)}", retryable=True)
        return result


def _can_find(module: str, search_path: list[str]) -> bool:
    """Look without importing: checking a recipe must run none of its code."""
    first, *rest = module.split(".")
    if not first.isidentifier():
        return False
    found = PathFinder.find_spec(first, search_path)
    if found is None:
        return any(finder.find_spec(first, None) for finder in sys.meta_path)
    for name in rest:
        found = found and PathFinder.find_spec(name, list(found.submodule_search_locations or ()))
    return found is not None or first in sys.stdlib_module_names
