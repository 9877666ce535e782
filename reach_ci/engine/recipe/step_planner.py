"""Check each tool once, and each step against the tools that it calls."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from reach_ci.calls.traits import Traits
from reach_ci.core.text import suggest
from reach_ci.core.values import TemplateError
from reach_ci.engine.recipe import schema
from reach_ci.engine.recipe.action import KINDS, build_action
from reach_ci.engine.recipe.plan import ITEM_NAMES, Call, PlannedStep, Transform
from reach_ci.engine.recipe.site import Reference, Site

_EXPRESSIONS = {"preprocess": "x", "output_filter": "x", "error_handler": "e"}
_FILTERS = ("preprocess", "output_filter")


class OfferedTool(Struct, frozen=True):
    """A tool as an agent gets it. `calls` are it and its fallbacks, and `needs` the names that their templates read."""

    definition: schema.AnyTool
    calls: list[Call]
    filters: list[Transform]
    needs: list[str]


class StepPlanner:
    def __init__(self, tools: Mapping[str, schema.AnyTool], site: Callable[..., Site]) -> None:
        self._tools = tools
        self._site = site
        self._sites = {name: site("agents", name) for name in tools}
        self._actions = {name: build_action(tool, self._sites[name]) for name, tool in tools.items()}
        self._expressions = {name: _expressions(tool, self._sites[name]) for name, tool in tools.items()}
        for name, tool in tools.items():
            self._check_tool_name(tool.fallback, self._sites[name].at("fallback"))
        for name, tool in tools.items():
            if isinstance(tool, schema.AgentTool):
                self._link(name, tool)

    def _link(self, name: str, tool: schema.AgentTool) -> None:
        """What an agent's tools read, it may read too: so it waits for those outputs, and those vars are looked up."""
        reached = list(tool.tools)
        for each in reached:
            further = [*self._offered_by(each), *self._chain(schema.Step(tool=each))]
            reached += [other for other in further if other not in reached]
        site = self._sites[name]
        if name in reached:
            site.at("tools").fault("an agent cannot call itself, even by way of another; remove one of these tools")
            return
        for each in filter(self._tools.__contains__, reached):
            given = self._tools[each].parameters
            found = (found for found in self._sites[each].references if found.name not in (given or ()))
            site.references += [each._replace(required=each.required and given is not None) for each in found]
        others = [self._actions[each].traits for each in reached if each in self._tools]
        self._actions[name].link(list(self._tools), self._offer, others)  # type: ignore[attr-defined]

    def _offered_by(self, name: str) -> Sequence[str]:
        tool = self._tools.get(name)
        return tool.tools if isinstance(tool, schema.AgentTool) else ()

    def _offer(self, name: str) -> OfferedTool:
        step = schema.Step(tool=name)
        names = self._chain(step)
        needs = [found.name for each in names for found in self._sites[each].references if found.required]
        tool = self._tools[name]
        needs += ["prompt"] if isinstance(tool, schema.Asking) and not tool.prompt else []
        filters = [self._expressions[name][key] for key in _FILTERS if key in self._expressions[name]]
        return OfferedTool(tool, [self._call(each, step) for each in names], filters, list(dict.fromkeys(needs)))

    def plan(self, step: schema.Step, index: int) -> PlannedStep:
        site = self._site("workflow", "steps", index)
        site.at("tool").require(step.tool, "NAME, for a tool under agents")
        self._check_tool_name(step.tool, site.at("tool"))
        self._check_tool_name(step.fallback, site.at("fallback"))
        names = self._chain(step)
        given = step.input
        for name in names:
            given = self._actions[name].check_input(given, site.at("input"))
            site.references += [found for found in self._sites[name].references if found.name not in given]

        arguments = site.at("input").compile(site.at("input").with_spellings(given))
        when = site.at("when").lone(step.when, "count > 3")
        reads_item = any(found.name in ITEM_NAMES and found.path[-1] == "when" for found in site.references)
        references: list[Reference] = site.references
        for_each = None
        if step.for_each is not None:
            list_site = self._site(*site.path, "for_each")
            for_each = list_site.lone(list_site.with_spellings(step.for_each), "hosts")
            references = [found for found in references if found.name not in ITEM_NAMES] + list_site.references

        expressions = self._expressions.get(step.tool, {}) | _expressions(step, site)
        traits = Traits().union(*(self._actions[name].traits for name in names))
        is_essential = step.when is True and len(names) == 1 and "error_handler" not in expressions
        return PlannedStep(
            name=step.name or f"step{index + 1}",
            calls=[self._call(name, step) for name in names],
            input=arguments,
            input_keys=frozenset(given),
            output_key=step.output_key,
            when=when,
            when_reads_item=reads_item and for_each is not None,
            for_each=for_each,
            concurrency=step.concurrency,
            filters={key: expressions[key] for key in _FILTERS if key in expressions},
            error_handler=expressions.get("error_handler"),
            references=references,
            traits=traits if is_essential else traits.if_optional(),
            is_essential=is_essential,
        )

    def _check_tool_name(self, name: str, site: Site) -> None:
        # A tool whose own definition is faulty has been reported there.
        is_reported = ("agents", name) in site.document.lines or ("agents",) in site.document.faulty_paths
        if name and name not in self._tools and not is_reported:
            is_kind = name in KINDS or not self._tools
            cure = (
                f"define it there, as in NAME: {schema.Definition.example}" if is_kind else suggest(name, self._tools)
            )
            site.fault(f'there is no tool "{name}" under agents; {cure}')

    def _chain(self, step: schema.Step) -> list[str]:
        """The step's tool, its fallback, that one's fallback and so on, each at most once."""
        names: list[str] = []
        name = step.tool
        while name in self._tools and name not in names:
            names.append(name)
            name = (step.fallback if len(names) == 1 else "") or self._tools[name].fallback
        return names

    def _call(self, name: str, step: schema.Step) -> Call:
        tool, action = self._tools[name], self._actions[name]
        retries = step.retry if step.retry is not None else tool.retry or 0
        called = f"{tool.module}.{tool.function}" if isinstance(tool, schema.PythonTool) else name
        label = f"{tool.__struct_config__.tag} tool {called}"
        timeout = step.timeout or tool.timeout
        return Call(name, action, timeout or action.default_timeout, retries, label, bool(timeout))


def _expressions(policy: schema.Policy, site: Site) -> dict[str, Transform]:
    compiled: dict[str, Transform] = {}
    for key, argument in _EXPRESSIONS.items():
        if source := getattr(policy, key):
            from reach_ci.engine.templates.expression import Expression

            try:
                compiled[key] = Expression(source, argument)
            except TemplateError as error:
                site.at(key).fault(str(error))
    return compiled
