"""The recipe format. `agent-reach recipe schema` prints these records as JSON Schema."""

from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, field

VERSION = "0.2"
STEP_LIMIT = 10_000
NESTED_STEP_LIMIT = 100_000

_INPUT_KEYS = ("args", "env", "stdin", "cwd", "body")
_GIVEN_AT_RUN = "a recipe names no destination; run it with --to"

VarType = Literal["string", "integer", "number", "boolean", "list", "paths", "encoding", "object"]
Concurrency = Annotated[int, Meta(ge=1, le=256)]


class Block(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    # For `conform`.
    example: ClassVar[str] = ""
    hints: ClassVar[dict[str, str]] = {}


class Var(Block, frozen=True, kw_only=True):
    """A value from --var, .env or the environment. Without a default it is required."""

    example = "{default: 5}"
    hints: ClassVar = {"required": "a var without a default is required, so remove this", "value": "default"}

    type: VarType | None = None
    default: Any = None
    description: str = ""
    secret: bool = False
    tuning: Annotated[bool, Meta(description="Changing it keeps the job's state, as for a threshold")] = False
    settable: bool = False
    min: float | None = None
    max: float | None = None
    not_above: Annotated[str, Meta(description="Another var, which counts when both differ from their defaults")] = ""


class Policy(Block, frozen=True, kw_only=True):
    """Keys that a tool and a step both take. The step's value wins."""

    description: str = ""
    retry: Annotated[int, Meta(ge=0, le=100, description="Extra attempts")] | None = None
    timeout: Annotated[float, Meta(gt=0, description="Seconds for each attempt")] | None = None
    fallback: Annotated[str, Meta(description="The tool to try when this one has failed")] = ""
    preprocess: Annotated[str, Meta(description="A Python expression on the output, x")] = ""
    output_filter: Annotated[str, Meta(description="A Python expression on the output, x, after preprocess")] = ""
    error_handler: Annotated[str, Meta(description="A Python expression on the error, e, that gives the output")] = ""


class Definition(Policy, frozen=True, kw_only=True):
    """Keys that count when an agent is given the tool."""

    example = "{type: shell, command: echo}"
    hints: ClassVar = dict.fromkeys(_INPUT_KEYS, "this belongs under the input of the step that calls the tool") | {
        "run": "command",
        "cmd": "command",
    }

    parameters: (
        Annotated[dict[str, Any], Meta(description="The input that an agent gives: a schema for each name")] | None
    ) = None
    read_only: Annotated[bool, Meta(description="It changes nothing, so an agent's calls may run in parallel")] = False
    keywords: Annotated[list[str], Meta(description="With strict_keyword_check, the task must mention one")] = []


class ShellTool(Definition, frozen=True, kw_only=True, tag="shell", tag_field="type"):
    """Run a program, with no shell. Input: args, env, stdin, cwd."""

    command: str | list[str] = ""


class HttpTool(Definition, frozen=True, kw_only=True, tag="http", tag_field="type"):
    """Make an HTTP request. Input: body, params, headers."""

    url: str = ""
    method: str = "GET"
    params: dict[str, Any] = {}
    headers: dict[str, str] = {}


class PythonTool(Definition, frozen=True, kw_only=True, tag="python", tag_field="type"):
    """Call a function in a child process, with the input as keyword arguments."""

    module: str = ""
    function: str = ""


class Asking(Definition, frozen=True, kw_only=True):
    prompt: str = ""
    system: str = ""
    model: Annotated[str, Meta(description="provider/name; by default the configured model")] = ""
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    temperature: Annotated[float, Meta(ge=0)] | None = None
    output_schema: Annotated[dict[str, Any], Meta(description="A JSON Schema for the answer")] | None = None


class LlmTool(Asking, frozen=True, kw_only=True, tag="llm", tag_field="type"):
    """Ask a model once. Input: prompt, system."""


class AgentTool(Asking, frozen=True, kw_only=True, tag="agent", tag_field="type"):
    """Let a model choose calls until it has an answer. Input: prompt, system. Unset limits are the settings'."""

    tools: Annotated[list[str], Meta(description="This recipe's tools, built-in ones and their groups")] = []
    allow: Annotated[list[str], Meta(description="Grants: write, read=FOLDER, shell=COMMAND, http=HOST")] = []
    working_dir: str | None = None
    max_iterations: Annotated[int, Meta(gt=0)] | None = None
    max_tokens_per_task: Annotated[int, Meta(gt=0)] | None = None
    strict_keyword_check: bool | None = None
    memory: bool | str | None = None
    reflect: bool | None = None


class McpTool(Definition, frozen=True, kw_only=True, tag="mcp", tag_field="type"):
    """Call one tool of an MCP server that the settings name, with the input as its arguments."""

    hints: ClassVar = Definition.hints | {"name": "tool"}

    server: str = ""
    tool: str = ""


class RecipeTool(Definition, frozen=True, kw_only=True, tag="recipe", tag_field="type"):
    """Run another recipe, with the input as its vars."""

    recipe: str = ""


class BuiltinTool(Definition, frozen=True, kw_only=True, tag="builtin", tag_field="type"):
    """Call a packaged tool."""

    name: str = ""


AnyTool = ShellTool | HttpTool | PythonTool | LlmTool | AgentTool | McpTool | RecipeTool | BuiltinTool


class Step(Policy, frozen=True, kw_only=True):
    example = "{name: greet, tool: say}"
    hints: ClassVar = {
        **dict.fromkeys((*_INPUT_KEYS, "params", "headers", "prompt"), "indent this under input"),
        **dict.fromkeys(("run", "command", "script", "type"), "define the tool under agents, and name it with tool"),
        **dict.fromkeys(("depends_on", "after"), "needs"),
        **dict.fromkeys(("loop", "with_items"), "for_each"),
        **dict.fromkeys(("agent", "uses"), "tool"),
        "if": "when",
        "with": "input",
        "register": "output_key",
        "id": "name",
    }

    name: str = ""
    tool: str = ""
    input: dict[str, Any] = {}
    output_key: str = ""
    needs: Annotated[list[str] | str, Meta(description="Steps to wait for, instead of the one before")] | None = None
    when: Annotated[bool | str, Meta(description="Skip the step unless this template is true")] = True
    for_each: Annotated[list[Any] | str, Meta(description="Run once for each `item` of this list")] | None = None
    concurrency: Annotated[Concurrency, Meta(description="How many items run at once")] = 8


class Workflow(Block, frozen=True, kw_only=True):
    example = "{steps: [{name: greet, tool: say}]}"
    hints: ClassVar = dict.fromkeys(("report", "vars", "agents"), "this belongs at the top level, with no indent")

    name: str = ""
    description: str = ""
    concurrency: Annotated[Concurrency, Meta(description="How many steps run at once")] = 64
    steps: list[Step] = []


class ReportTemplate(Block, frozen=True, kw_only=True):
    example = '{title: Done, body: "{{ output }}"}'
    hints: ClassVar = {"to": _GIVEN_AT_RUN, "text": "body", "if": "when"}

    title: str = ""
    body: Annotated[str, Meta(description="Markdown")] = ""
    footer: Annotated[str, Meta(description="Markdown that follows the findings")] = ""
    escaped: Annotated[bool, Meta(description="Outside text is escaped, so text output drops the markup")] = False
    severity: Annotated[str, Meta(description="By default that of the worst finding")] = ""
    findings: list[dict[str, Any]] | str = []
    data: dict[str, Any] | str = {}
    mr: Annotated[dict[str, Any] | str, Meta(description="What the destination mr keeps for the next run")] = {}
    when: Annotated[bool | str, Meta(description="False means that there is nothing to send")] = True
    despite_failure: Annotated[bool, Meta(description="Make it even if a step failed and left no output")] = False


class RecipeFile(Block, frozen=True, kw_only=True):
    """A reach-ci recipe."""

    hints: ClassVar = {
        **dict.fromkeys(("schedule", "schedules", "cron"), "a timetable belongs in agent_reach.yaml, as schedules"),
        **dict.fromkeys(("to", "destinations"), _GIVEN_AT_RUN),
        "tools": "agents",
        "inputs": "vars",
        "env": "vars",
        "steps": "indent this under workflow",
    }

    version: str | float = VERSION
    name: str = ""
    description: str = ""
    vars: dict[str, Var | str | int | float | bool | list[Any] | None] = {}
    agents: Annotated[dict[str, AnyTool], Meta(description="The tools that this recipe may call")] = {}
    workflow: Workflow = field(default_factory=Workflow)
    report: ReportTemplate | None = None
