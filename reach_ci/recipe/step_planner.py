"""Check each tool once, and each step against the tools that it calls."""

from collections.abc import Callable, Mapping

from reach_ci.core.text import suggest
from reach_ci.recipe import schema
from reach_ci.recipe.plan import ITEM_NAMES, Call, PlannedStep, Transform
from reach_ci.recipe.site import Reference, Site
from reach_ci.steps.action import build_action
from reach_ci.templates.values import TemplateError

_EXPRESSIONS = {"preprocess": "x", "output_filter": "x", "error_handler": "e"}


class StepPlanner:
    def __init__(self, tools: Mapping[str, schema.AnyTool], site: Callable[..., Site]) -> None:
        self._tools = tools
        self._site = site
        self._sites = {name: site("agents", name) for name in tools}
        self._actions = {name: build_action(tool, self._sites[name]) for name, tool in tools.items()}
        self._expressions = {name: _expressions(tool, self._sites[name]) for name, tool in tools.items()}
        for name, tool in tools.items():
            self._check_tool_name(tool.fallback, self._sites[name].at("fallback"))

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

        arguments = site.at("input").compile(given)
        when = site.at("when").lone(step.when, "count > 3")
        reads_item = any(found.name in ITEM_NAMES and found.path[-1] == "when" for found in site.references)
        references: list[Reference] = site.references
        for_each = None
        if step.for_each is not None:
            list_site = self._site(*site.path, "for_each")
            for_each = list_site.lone(step.for_each, "hosts")
            references = [found for found in references if found.name not in ITEM_NAMES] + list_site.references

        expressions = self._expressions.get(step.tool, {}) | _expressions(step, site)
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
            filters={key: expressions[key] for key in ("preprocess", "output_filter") if key in expressions},
            error_handler=expressions.get("error_handler"),
            references=references,
            is_essential=step.when is True and len(names) == 1 and "error_handler" not in expressions,
        )

    def _check_tool_name(self, name: str, site: Site) -> None:
        # A tool whose own definition is faulty has been reported there.
        if name and name not in self._tools and ("agents", name) not in site.document.lines:
            site.fault(f'there is no tool "{name}" under agents; {suggest(name, self._tools)}')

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
        return Call(name, action, step.timeout or tool.timeout or action.default_timeout, retries)


def _expressions(policy: schema.Policy, site: Site) -> dict[str, Transform]:
    compiled: dict[str, Transform] = {}
    for key, argument in _EXPRESSIONS.items():
        if source := getattr(policy, key):
            from reach_ci.templates.expression import Expression

            try:
                compiled[key] = Expression(source, argument)
            except TemplateError as error:
                site.at(key).fault(str(error))
    return compiled
