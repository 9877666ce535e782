"""The one schema of `agent_reach.yaml` and `config.toml`."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]
Effort = Literal["quick", "normal", "deep"]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class ModelSection(Section, frozen=True, kw_only=True):
    provider: str = ""
    model: str = ""
    api_key: str = ""
    base_url: str = ""
    max_tokens: Positive | None = None
    temperature: Annotated[float, Meta(ge=0)] | None = None
    context_window: Annotated[int, Meta(ge=1024)] | None = None
    timeout: Seconds = 300
    tool_format: Literal["openai", "responses", "anthropic", "text"] | None = None
    workspace_id: str = ""


class LlmSection(ModelSection, frozen=True, kw_only=True):
    fallback: str | ModelSection = ""


class AgentSection(Section, frozen=True, kw_only=True):
    max_iterations: Positive = 20
    max_tokens_per_task: Positive = 100_000
    deadline: Seconds = 1800
    max_task_context_tokens: Annotated[int, Meta(ge=1024)] | None = None
    tool_timeout: Seconds = 60
    requery_on_failure: bool = True
    retry_count: Annotated[int, Meta(ge=0, le=100)] = 0
    retry_interval: Annotated[float, Meta(ge=0, le=120)] = 1.0
    strict_keyword_check: bool = False
    working_dir: str = "."
    verbose: bool = False
    memory: bool | str = False
    reflect: bool = False


class PathInstructions(Section, frozen=True, kw_only=True):
    path: str = "**"
    instructions: str = ""


class SkipSection(Section, frozen=True, kw_only=True):
    drafts: bool = False
    authors: list[str] = []
    labels: list[str] = field(default_factory=lambda: ["skip-review"])
    titles: list[str] = []


class ReviewSection(Section, frozen=True, kw_only=True):
    effort: Effort = "normal"
    ignore: list[str] = []
    disable: list[str] | dict[str, list[str]] = []
    instructions: str | dict[str, str] | list[PathInstructions] = ""
    guidelines: list[str] = field(default_factory=lambda: ["AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"])
    language: str = ""
    skip: SkipSection = SkipSection()
    max_comments: Annotated[int, Meta(ge=0)] = 20
    token_budget: Positive = 1_000_000
    deadline: Annotated[float, Meta(gt=0, le=3000)] = 600
    concurrency: Annotated[int, Meta(gt=0, le=64)] = 8


class HistorySection(Section, frozen=True, kw_only=True):
    keep_days: Positive = 90


class SmtpSection(Section, frozen=True, kw_only=True):
    host: str = ""
    port: Annotated[int, Meta(gt=0, lt=65536)] | None = None
    user: str = ""
    password: str = ""
    sender: str = field(default="", name="from")
    tls: Literal["starttls", "implicit", "none"] | None = None
    ca_file: str = ""


class DestinationSection(Section, frozen=True, kw_only=True):
    type: str = ""
    url: str = ""
    secret: str = ""
    keyword: str = ""
    chat_id: str = ""
    to: str | list[str] = []
    min_severity: Literal["info", "minor", "major", "critical"] = "info"


class ScheduleSection(Section, frozen=True, kw_only=True):
    """A duration is text such as `15m` or `1h30m`, or a number of seconds."""

    name: str = ""
    recipe: str = ""
    command: str | list[str] = ""
    env: dict[str, str] = {}
    stdin: str = ""
    cwd: str = ""
    cron: str = ""
    every: str = ""
    timezone: str = ""
    vars: dict[str, Any] = {}
    to: str | list[str] = []
    overlap: Literal["skip", "queue"] = "skip"
    catch_up: Literal["latest", "all", "none"] = "latest"
    catch_up_window: str = ""
    timeout: str = "1h"
    jitter: str = "0"
    ping: str = ""
    queue: str = ""


class McpServerSection(Section, frozen=True, kw_only=True):
    command: str | list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    tools: list[str] = []


class SettingsFile(Section, frozen=True, kw_only=True):
    llm: LlmSection = field(default_factory=LlmSection)
    agent: AgentSection = field(default_factory=AgentSection)
    review: ReviewSection = field(default_factory=ReviewSection)
    history: HistorySection = field(default_factory=HistorySection)
    # Read when they are used, each as its section: a run needs only its own ones' variables.
    smtp: dict[str, Any] = {}
    destinations: dict[str, dict[str, Any]] = {}
    mcp_servers: dict[str, dict[str, Any]] = {}
    # A list of `ScheduleSection`, which only the `schedule` commands read.
    schedules: Any = None
