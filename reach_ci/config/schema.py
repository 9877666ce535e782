"""The one schema of `agent_reach.yaml` and `config.toml`."""

from typing import Annotated

from msgspec import Meta, Struct, field

Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]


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


class LlmSection(ModelSection, frozen=True, kw_only=True):
    fallback: str | ModelSection = ""


class PathInstructions(Section, frozen=True, kw_only=True):
    path: str = "**"
    instructions: str = ""


class ReviewSection(Section, frozen=True, kw_only=True):
    ignore: list[str] = []
    disable: list[str] | dict[str, list[str]] = []
    instructions: str | dict[str, str] | list[PathInstructions] = ""
    language: str = ""
    max_comments: Annotated[int, Meta(ge=0)] = 20
    token_budget: Positive = 1_000_000
    deadline: Annotated[float, Meta(gt=0, le=3000)] = 600
    concurrency: Annotated[int, Meta(gt=0, le=64)] = 8


class SettingsFile(Section, frozen=True, kw_only=True):
    llm: LlmSection = field(default_factory=LlmSection)
    review: ReviewSection = field(default_factory=ReviewSection)
