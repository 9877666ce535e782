"""`Agent` and `Runner`."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self, Unpack

import msgspec
from msgspec import structs

from reach_ci.agent.registry import ToolRegistry
from reach_ci.agent.run_function import settled
from reach_ci.agent.task import AgentTask, Hooks, TaskResult
from reach_ci.agent.tool import Tool
from reach_ci.agent.tool_schema import Schema
from reach_ci.api.agent_options import AgentOptions
from reach_ci.api.call_boundary import guarded
from reach_ci.api.log_records import to_log
from reach_ci.calls.context import Context
from reach_ci.config.models import Endpoint
from reach_ci.config.schema import AgentSection, ModelSection
from reach_ci.config.settings import Settings, load_settings, mask_key
from reach_ci.core.checkpoints import Checkpoints
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.core.events import Event, Message
from reach_ci.core.markup import visible
from reach_ci.core.text import suggest
from reach_ci.core.yes_or_no import ask_yes_or_no, is_attended
from reach_ci.engine.steps.agent_setup import start_task
from reach_ci.engine.steps.tool_groups import tool_names
from reach_ci.llm.pool import ModelPool
from reach_ci.llm.schemas import PROSE, shape_of
from reach_ci.llm.transport import SdkClient
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.speaker import speaker
from reach_ci.runs.request import new_run_id
from reach_ci.runs.trusted_settings import trusted_settings

_MODEL_OPTIONS = ("tool_format", "max_tokens", "temperature", "context_window")


class Agent:
    """A model with tools. It keeps nothing of a run, so threads may share it.

    `tools` holds functions, `Tool`s, and the names of built-in tools and groups. `groups` limits the registry's
    tools to those groups, and those in none. `options` are the hooks, the keys of the settings' `agent` section, and
    `tool_format`, `max_tokens`, `temperature` and `context_window`.
    """

    def __init__(
        self,
        tools: Iterable[Tool | Callable[..., Any] | str] = (),
        *,
        model_client: Any = None,
        model_name: str = "",
        tool_registry: ToolRegistry | None = None,
        groups: Iterable[str] | None = None,
        system_prompt: str = "",
        output_schema: Schema | Mapping[str, Any] | None = None,
        allow: Sequence[str] = (),
        settings: str | os.PathLike[str] | None = None,
        **options: Unpack[AgentOptions],
    ) -> None:
        tools = list(tools)
        self.tool_registry = ToolRegistry() if tool_registry is None else tool_registry
        self._own = ToolRegistry(each for each in tools if not isinstance(each, str))
        self._built_in = tool_names([each for each in tools if isinstance(each, str)])
        self._groups = None if groups is None else {"", *groups}
        self._client = None if model_client is None else SdkClient(model_client)
        self._model_name = model_name
        self._system = system_prompt
        self._allow = [allow] if isinstance(allow, str) else list(allow)
        self._settings_file = Path(settings).absolute() if settings else None
        wanted = Schema.from_json_schema(output_schema) if isinstance(output_schema, Mapping) else output_schema
        self._shape = shape_of(wanted.json_schema) if wanted else PROSE
        given: dict[str, Any] = dict(options)
        for name in given.keys() - AgentOptions.__annotations__:
            raise UsageError(f'Agent takes no "{name}"; {suggest(name, AgentOptions.__annotations__)}')
        self._hooks = Hooks(**{name: _awaiting(given[name]) for name in Hooks.__struct_fields__ if given.get(name)})
        self._limits = _checked(options, AgentSection.__struct_fields__, AgentSection)
        self._sampling = _checked(options, _MODEL_OPTIONS, ModelSection)

    def run(self, task: str, session: Any = None) -> TaskResult:
        """`session` goes to the registry's `get_available_tools`.

        A guard's stop gives a result with that `status`. A failing model raises `ToolError`, with it as `partial`.
        """
        with guarded() as (redactor, deadline):
            result = self._run(task, {} if session is None else session, redactor, deadline)
        if result.status == "model_failed":
            raise ToolError(result.problem, partial=result)
        return result

    def _run(self, text: str, session: Any, redactor: Redactor, deadline: Deadline) -> TaskResult:
        request_id = new_run_id()
        log, is_verbose = to_log(request_id), False

        def listener(event: Event) -> None:
            log(event)
            if is_verbose and isinstance(event, Message) and event.level != "DEBUG":
                print(visible(event.text), file=sys.stderr)

        say = speaker(redactor, listener)
        project, environment = trusted_settings(say)
        settings = load_settings(project, environment, self._settings_file, redactor, say)
        limits = structs.replace(settings.agent, **self._limits)
        is_verbose = limits.verbose
        context = Context(
            run_id=request_id,
            settings=settings,
            project=project,
            redactor=redactor,
            models=ModelPool(redactor, say, transport=self._client),
            deadline=deadline,
            say=say,
            show=listener,
            checkpoints=Checkpoints(),
        )
        task = AgentTask(
            text=text,
            system=self._system,
            request_id=request_id,
            endpoints=self._endpoints(settings, redactor),
            tools=lambda: self._available(session),
            is_registered=lambda each: each in self.tool_registry.tools.values(),
            settings=limits,
            shape=self._shape,
            hooks=_with_terminal(self._hooks, deadline, streams=is_verbose) if is_attended() else self._hooks,
        )
        with ExitStack() as cleanup:
            return start_task(task, self._built_in, self._allow, context.with_mcp_servers(cleanup))

    def _endpoints(self, settings: Settings, redactor: Redactor) -> list[Endpoint]:
        if self._client is None:
            return [structs.replace(each, **self._sampling) for each in settings.endpoints(self._model_name)]
        if not (name := self._model_name or settings.llm.model):
            raise UsageError('model_client needs a model; add model_name="..."')
        endpoint = self._client.endpoint(name, **self._sampling)
        mask_key(endpoint.api_key, redactor)
        return [endpoint]

    def _available(self, session: Any) -> list[Tool]:
        listed = self.tool_registry.get_available_tools(session)
        chosen = (each for each in listed if self._groups is None or each.group in self._groups)
        return list(({each.name: each for each in chosen} | self._own.tools).values())


class Runner(Agent):
    """An agent whose model and limits come from a settings file."""

    @classmethod
    def from_config(cls, path: str | os.PathLike[str], registry: ToolRegistry | None = None, **options: Any) -> Self:
        if not os.path.isfile(path):
            raise UsageError(f"the settings file {path} does not exist; check the path")
        return cls(tool_registry=registry, settings=path, **options)


def _awaiting(hook: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda argument: settled(hook(argument))


def _checked(options: Mapping[str, Any], names: Iterable[str], section: type[msgspec.Struct]) -> dict[str, Any]:
    given = {name: options[name] for name in names if options.get(name) is not None}
    try:
        checked = msgspec.convert(msgspec.to_builtins(given, enc_hook=os.fspath), section)
    except (msgspec.ValidationError, TypeError) as error:
        raise UsageError(f"an option of Agent is wrong: {error}") from None
    return {name: getattr(checked, name) for name in given}


def _with_terminal(hooks: Hooks, deadline: Deadline, *, streams: bool) -> Hooks:
    def show(text: str) -> None:
        print(visible(text), end="", file=sys.stderr, flush=True)

    confirm = hooks.confirm or (lambda question: ask_yes_or_no(question, deadline))
    return structs.replace(hooks, confirm=confirm, on_text=hooks.on_text or (show if streams else None))
