"""What `agent-reach mcp` offers, and one call of it, apart from the protocol."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import msgspec

from reach_ci import formats
from reach_ci.agent.callee import checked_arguments
from reach_ci.agent.tool import Tool
from reach_ci.calls.context import Context
from reach_ci.config.settings import load_settings
from reach_ci.core.checkpoints import Checkpoints
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import UsageError, explain
from reach_ci.core.events import Listener
from reach_ci.core.records import RunResult
from reach_ci.core.text import clip, suggest
from reach_ci.core.values import to_json, to_text
from reach_ci.engine.recipe.schema import Var
from reach_ci.engine.recipe.variables import type_of
from reach_ci.formats.json import result_data
from reach_ci.llm.pool import ModelPool
from reach_ci.mcp.remote_tool import RemoteTool
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.speaker import speaker
from reach_ci.runs.run import run
from reach_ci.runs.trusted_settings import trusted_settings
from reach_ci.server.answers import RequestRefused
from reach_ci.server.exposed import Exposed, ExposedRecipe
from reach_ci.server.mcp_tools import ReadingTools

ANSWER_LIMIT = 200_000

_JSON_TYPES = {"list": "array", "paths": "array", "encoding": "string"}

Work = Callable[[dict[str, Any], Redactor, Deadline], Any]


class McpAnswer(NamedTuple):
    """It is masked. `data` is for programs."""

    text: str
    data: dict[str, Any] | None = None
    is_error: bool = False


class McpCalls:
    def __init__(self, reading: ReadingTools, exposed: Exposed, redactor: Redactor, listener: Listener) -> None:
        self._reading = reading
        self._exposed = exposed
        self._listener = listener
        self._work: dict[str, Work] = {}
        self.tools: list[RemoteTool] = []
        for tool, work in self._offers():
            if self._work.setdefault(tool.name, work) is not work:
                raise UsageError(f'two tools would be called "{tool.name}"; rename the recipe\'s file')
            self.tools.append(redactor.data(tool))

    def _offers(self) -> Iterator[tuple[RemoteTool, Work]]:
        for tool in self._reading.all():
            yield RemoteTool(tool.name, tool.description, tool.signature.parameters, True), partial(self._read, tool)
        for offer in self._exposed.offers.values():
            name = re.sub(r"[^A-Za-z0-9_-]", "_", offer.name)[:64]
            description = offer.recipe.description or f"Run the recipe {offer.name}."
            yield RemoteTool(name, description, _schema(offer), False), partial(self._run, offer.name)

    def call(self, name: str, arguments: dict[str, Any], deadline: Deadline) -> McpAnswer:
        """Never raises."""
        redactor = Redactor()
        try:
            if name not in self._work:
                raise UsageError(f'there is no tool "{clip(name, 64)}"; {suggest(name, self._work)}')
            return _answer(self._work[name](arguments, redactor, deadline), redactor)
        except Exception as error:
            problem = error.detail if isinstance(error, RequestRefused) else explain(error)
            return McpAnswer(clip(redactor.text(problem), ANSWER_LIMIT), is_error=True)

    def _read(self, tool: Tool, arguments: dict[str, Any], redactor: Redactor, deadline: Deadline) -> Any:
        say = speaker(redactor, self._listener)
        project, environment = trusted_settings(say)
        context = Context(
            settings=load_settings(project, environment, self._reading.settings_file, redactor, say),
            project=project,
            redactor=redactor,
            models=ModelPool(redactor, say),
            deadline=deadline,
            say=say,
            show=self._listener,
            checkpoints=Checkpoints(),
        )
        return tool.start(checked_arguments(tool, arguments), context, confirmed=False)

    def _run(self, name: str, arguments: dict[str, Any], redactor: Redactor, deadline: Deadline) -> RunResult:
        request = self._exposed.admit(to_json({"recipe": name, "vars": arguments}))
        return run(request, redactor, deadline, self._listener)


def _schema(offer: ExposedRecipe) -> dict[str, Any]:
    properties = {}
    for name in sorted(offer.settable):
        declaration = offer.recipe.vars.get(name, Var())
        kind = type_of(declaration) or "string"
        items: dict[str, Any] = {"items": {}} if _JSON_TYPES.get(kind) == "array" else {}
        properties[name] = {"type": _JSON_TYPES.get(kind, kind), "description": declaration.description, **items}
    required = sorted(offer.required)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _answer(outcome: RunResult | dict[str, Any], redactor: Redactor) -> McpAnswer:

    data = redactor.data(
        msgspec.to_builtins(result_data(outcome) if isinstance(outcome, RunResult) else outcome, str_keys=True)
    )
    whole = to_text(data)
    text, errors = whole, []
    if isinstance(outcome, RunResult):
        errors = outcome.errors
        text = "\n\n".join([*errors, formats.render("markdown", outcome)])
    return McpAnswer(clip(text, ANSWER_LIMIT), data if len(whole) <= ANSWER_LIMIT else None, bool(errors))
