"""The table of the kinds of tool, and what their checks share."""

from collections.abc import Collection
from importlib import import_module
from typing import Any

from reach_ci.core.text import closest
from reach_ci.engine.recipe.plan import Action
from reach_ci.engine.recipe.schema import AnyTool
from reach_ci.engine.recipe.site import Site

KINDS = {
    "shell": "reach_ci.engine.steps.shell:ShellAction",
    "http": "reach_ci.engine.steps.http:HttpAction",
    "python": "reach_ci.engine.steps.python:PythonAction",
    "llm": "reach_ci.engine.steps.llm:LlmAction",
    "agent": "reach_ci.engine.steps.agent:AgentAction",
    "mcp": "reach_ci.engine.steps.mcp:McpAction",
    "recipe": "reach_ci.engine.steps.sub_recipe:SubRecipeAction",
    "builtin": "reach_ci.engine.steps.builtin:BuiltinAction",
}


def imported(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return getattr(import_module(module), name)


def build_action(tool: AnyTool, site: Site) -> Action:
    action: Action = imported(KINDS[str(tool.__struct_config__.tag)])(tool, site)
    return action


def check_keys(given: dict[str, Any], kinds: dict[str, type], used: Collection[str], site: Site) -> None:
    """Any key may feed the tool's templates, so only a near miss of a known one is a fault."""
    examples = {list: "a list, as in [a, b]", dict: "a mapping, as in {NAME: value}"}
    for key, value in given.items():
        kind = kinds.get(key)
        if kind in examples and value is not None and not isinstance(value, kind):
            template = site.at(key).template(value) if isinstance(value, str) else None
            if not (template and template.is_lone):
                site.at(key).fault(f"must be {examples[kind]}")
        elif kind is None and key not in used and (meant := closest(key, kinds, 0.7)):
            site.at(key).fault(f'unknown key; did you mean "{meant}"?')
        elif kind is None and key not in used:
            site.at(key).warn(f"has no effect; the tool takes {', '.join(kinds)}, and its templates may use other keys")
