"""`type: agent`: let a model choose the calls, among built-in tools and the recipe's own."""

from collections import ChainMap
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import structs

from reach_ci.agent.task import AgentTask, Hooks
from reach_ci.agent.tool import Tool
from reach_ci.agent.tool_schema import Schema
from reach_ci.agent.tools.grants import parse_grants
from reach_ci.calls.context import Context
from reach_ci.calls.traits import Traits
from reach_ci.config.schema import AgentSection
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.core.events import AnswerDraft, Question
from reach_ci.core.records import fingerprint
from reach_ci.core.values import to_text
from reach_ci.engine.recipe.plan import Call, Transform
from reach_ci.engine.recipe.schema import AgentTool, McpTool
from reach_ci.engine.recipe.site import Site
from reach_ci.engine.recipe.step_planner import OfferedTool
from reach_ci.engine.steps.agent_setup import start_task
from reach_ci.engine.steps.llm import LlmAction
from reach_ci.engine.steps.tool_groups import groups_with, tool_names
from reach_ci.engine.templates.protocol import Scope
from reach_ci.llm.wire import given as set_values

_NO_PARAMETERS = Schema({"type": "object", "properties": {}}, lambda _: {})


class AgentAction(LlmAction):
    default_timeout: float = 3600
    model_gives_input = True

    def __init__(self, tool: AgentTool, site: Site) -> None:
        super().__init__(tool, site)
        self._definition = tool
        self._site = site
        self._offers: dict[str, OfferedTool] = {}
        self._built_in: list[str] = []
        own = [name for name in tool.tools if name not in site.document.data["agents"]]
        with suppress(UsageError):  # `link` reports it.
            self.traits = self.traits.union(*(group.traits for group in groups_with(tool_names(own))))
        try:
            self.traits = self.traits.union(Traits(runs_programs=bool(parse_grants(tool.allow).shell)))
        except UsageError as error:
            site.at("allow").fault(str(error))

    def link(self, defined: list[str], offer: Callable[[str], OfferedTool], reached: list[Traits]) -> None:
        """Called once all the recipe's tools are built. `reached` has the traits of each that the model may get to."""
        self.traits = self.traits.union(*(traits.if_optional() for traits in reached))
        try:
            self._built_in = tool_names([name for name in self._definition.tools if name not in defined], defined)
            self._offers = {name: offer(name) for name in self._definition.tools if name in defined}
            for name in self._offers:
                self._tool(name, {})
        except UsageError as error:
            self._site.at("tools").fault(str(error))

    def _tool(self, name: str, scope: Scope, context: Context | None = None) -> Tool:
        """The model gives only the declared parameters, or else the names that nothing in the recipe supplies."""
        offer = self._offers[name]
        parameters = offer.definition.parameters
        if parameters is None:
            parameters = {need: "string" for need in offer.needs if need not in scope or need == "prompt"}
        schema, tool = Schema.from_parameters(parameters) if parameters else _NO_PARAMETERS, None
        description = offer.definition.description
        if context and isinstance(offer.definition, McpTool):
            from reach_ci.engine.steps.mcp_agent_tools import described

            remote, theirs = described(offer.definition.server, offer.definition.tool, context)
            description = description or remote.description
            schema = theirs if offer.definition.parameters is None else schema
        for call in reversed(offer.calls):
            tool = Tool(
                call.tool,
                description,
                _function(call, offer.filters, scope),
                args_schema=schema,
                keywords=offer.definition.keywords,
                read_only=offer.definition.read_only,
                timeout=call.timeout,
                retry=call.retries or None,
                fallback=tool,
            )
        assert tool
        return tool

    def run(self, arguments: dict[str, Any], scope: Scope, context: Context) -> Any:
        endpoints, system, prompt = self.question(arguments, scope, context)
        own = set_values(**{key: getattr(self._definition, key, None) for key in AgentSection.__struct_fields__})
        tools = [self._tool(name, scope, context) for name in self._offers]
        task = AgentTask(
            stays_in_the_run=True,
            text=prompt,
            system=system,
            request_id=context.run_id,
            endpoints=endpoints,
            tools=lambda: tools,
            settings=structs.replace(context.settings.agent, **own),
            shape=self.shape,
            hooks=_terminal_hooks(context) if context.attended else Hooks(),
        )
        result = start_task(task, self._built_in, [*self._definition.allow, *context.allow], context)
        if result.status != "ok":
            context.checkpoints.staged.clear()  # No answer covers what its tools read.
            # Later steps would read the keys of an answer that is not there.
            raise ToolError(
                f"the agent stopped ({result.status}): {result.problem}",
                partial=None if self.shape.schema else str(result),
            )
        return result.data if self.shape.schema else str(result)


def _function(call: Call, filters: list[Transform], scope: Scope) -> Callable[..., Any]:
    def function(_given: dict[str, Any], context: Context, confirmed: bool) -> Any:
        arguments = dict(_given)  # They come as one mapping, since one of them may be called "context".
        # Each question to a tool has a memory of its own, as each item of a `for_each` has.
        asked = fingerprint(to_text(sorted(arguments.items())))
        context = structs.replace(context, checkpoints=context.checkpoints.under(call.tool).under(asked))
        arguments |= {"confirmed": True} if confirmed else {}
        output = call.action.run(arguments, ChainMap(arguments, scope), context)  # type: ignore[arg-type]
        for transform in filters:
            output = transform(output)
        return output

    return function


def _terminal_hooks(context: Context) -> Hooks:
    def confirm(text: str) -> bool:
        context.show(question := Question(text, [], context.deadline))
        return any(question.answers)

    return Hooks(confirm=confirm, on_text=lambda text: context.show(AnswerDraft(text)))
