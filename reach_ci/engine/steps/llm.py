"""`type: llm`: ask a model once."""

from typing import Any

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.calls.traits import Traits
from reach_ci.config.models import Endpoint
from reach_ci.core.values import to_text
from reach_ci.engine.recipe.action import check_keys
from reach_ci.engine.recipe.plan import Action
from reach_ci.engine.recipe.schema import Asking
from reach_ci.engine.recipe.site import Site
from reach_ci.engine.templates.protocol import Scope
from reach_ci.llm.schemas import PROSE, shape_of
from reach_ci.llm.wire import given as set_values

_INPUT: dict[str, type] = {"prompt": str, "system": str}


class LlmAction(Action):
    default_timeout: float = 600

    def __init__(self, tool: Asking, site: Site) -> None:
        self.tool = tool
        self.traits = Traits(needs_model=not tool.model)
        self._texts = site.compile({"prompt": tool.prompt, "system": tool.system, "model": tool.model})
        self._used = {found.name for found in site.references}
        self.shape = PROSE
        try:
            self.shape = shape_of(tool.output_schema) if tool.output_schema else PROSE
        except ValueError as error:
            site.at("output_schema").fault(f"is no JSON Schema; correct {error}")

    def check_input(self, given: dict[str, Any], site: Site) -> dict[str, Any]:
        check_keys(given, _INPUT, self._used, site)
        if not self.tool.prompt:
            site.at("prompt").require(given.get("prompt"), '"Summarise {{ text }}"')
        return given

    def question(self, arguments: dict[str, Any], scope: Scope, context: Context) -> tuple[list[Endpoint], str, str]:
        """Whom to ask, the system text and the prompt."""
        texts = self._texts.render(scope)
        # The input replaces the tool's text, unless that text is built from it.
        texts |= {key: arguments[key] for key in _INPUT if key in arguments and key not in self._used}
        sampling = set_values(max_tokens=self.tool.max_tokens, temperature=self.tool.temperature)
        endpoints = [structs.replace(each, **sampling) for each in context.settings.endpoints(to_text(texts["model"]))]
        system, prompt = (to_text(context.redactor.data(texts[key])) for key in ("system", "prompt"))
        return endpoints, system, prompt

    def run(self, arguments: dict[str, Any], scope: Scope, context: Context) -> Any:
        endpoints, system, prompt = self.question(arguments, scope, context)
        return context.models.ask(
            endpoints, system, prompt, self.shape, context.deadline, has_fallback=context.has_fallback
        )
