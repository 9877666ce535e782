"""The builtin `ci.explain`: the report on what failed, with a model's cause and fix where there is one."""

import re
from typing import Any

from msgspec import Struct

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_block, code_span, escape_markdown
from reach_ci.core.model_markdown import harmless_markdown
from reach_ci.core.records import fingerprint
from reach_ci.core.text import clip
from reach_ci.diagnose.failure_groups import FailureGroup, PipelineFailures
from reach_ci.llm.schemas import closed_object, typed_shape
from reach_ci.merge_requests.recall import Recall
from reach_ci.merge_requests.reviewer import chunk_limit, models_for, reviewer_name

_NAMES_SHOWN = 10
_NAMES_IN_DATA = 200
_LONGEST_NAME = 200
_LONGEST_ADVICE = 3000
_PLAIN_URL = r"https?://[\w.:/%~+-]+"


class Advice(Struct, frozen=True):
    cause: str
    fix: str


_ANSWER = typed_shape(
    Advice,
    closed_object(cause={"type": "string"}, fix={"type": "string"}),
    'Answer with JSON alone: {"cause": "...", "fix": "..."}',
)


def explain(context: Context, *, found: PipelineFailures, prompt: str, recall: Recall) -> dict[str, Any]:
    # The comment is rewritten only when its title or this memory changes.
    failure = fingerprint(*((each.jobs, each.signature) for each in found.failures), found.passed_over)
    memory: dict[str, Any] = {"failure": failure}
    endpoints, absent = models_for(context)
    if not found.excerpt:
        return _report(found, None, "No model took part: there was no log to show it.", memory, recall)
    if absent:
        return _report(found, None, f"No model took part: {escape_markdown(absent)}.", memory, recall)
    asked = memory | {"asked": reviewer_name(context, prompt)}
    try:
        advice = recall.answer("advice", Advice, asked) or _ask(
            found, prompt, chunk_limit(endpoints[0], len(prompt)), context
        )
    except ToolError as error:
        partial = _report(found, None, "There is no cause or fix, because the model failed.", memory, recall)
        raise ToolError(str(error), partial=partial) from None
    author = code_span(min(context.models.answered, default=endpoints[0].label))
    note = f"The cause and the fix are the reading of {author}, from the excerpt alone."
    return _report(found, advice, note, asked | {"advice": advice}, recall)


def _ask(found: PipelineFailures, prompt: str, limit: int, context: Context) -> Advice:
    from reach_ci.llm.shrinking import ask_shrinking

    facts = "\n\n".join(_facts(failure) for failure in found.failures[:_NAMES_SHOWN])
    whole = f"{context.redactor.text(facts)}\n\nFrom the log:\n{code_block(found.excerpt)}"
    language = context.settings.review.language
    system = prompt + (f"\nWrite in {language}." if language else "")
    advice = ask_shrinking(
        lambda question: context.models.ask(context.settings.endpoints(), system, question, _ANSWER, context.deadline),
        lambda room: clip(whole, room),
        limit,
    )
    return Advice(*(clip(context.redactor.text(text.strip()), _LONGEST_ADVICE) for text in (advice.cause, advice.fix)))


def _names(names: list[str]) -> str:
    listed = ", ".join(code_span(clip(name, _LONGEST_NAME)) for name in names[:_NAMES_SHOWN])
    return listed + (f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else "")


def _facts(failure: FailureGroup) -> str:
    rows = {"Step": failure.steps, "Test": failure.tests, "File": failure.files}
    listed = "\n".join(f"- {label}{'s' * (len(names) > 1)}: {_names(names)}" for label, names in rows.items() if names)
    return "\n\n".join(filter(None, (f"### {_names(failure.jobs)}", listed, escape_markdown(failure.note))))


def _report(
    found: PipelineFailures, advice: Advice | None, note: str, memory: dict[str, Any], recall: Recall
) -> dict[str, Any]:
    parts = ["### Cause", harmless_markdown(advice.cause), "### Fix", harmless_markdown(advice.fix)] if advice else []
    for failure in found.failures:
        link = f"[The job's page]({failure.url})" if re.fullmatch(_PLAIN_URL, failure.url) else ""
        parts += [_facts(failure), failure.excerpt and code_block(failure.excerpt, "text"), link]
    if found.passed_over:
        parts.append(f"Not looked into, as allowed to fail or in `skip_jobs`: {_names(found.passed_over)}.")

    def all_of(field: str) -> list[str]:
        return list(dict.fromkeys(name for each in found.failures for name in getattr(each, field)))[:_NAMES_IN_DATA]

    data: dict[str, Any] = {field: all_of(field) for field in ("jobs", "steps", "tests", "files")}
    data |= {"excerpt": found.excerpt, "cause": advice and advice.cause, "fix": advice and advice.fix}
    return {
        "title": found.headline,
        "body": "\n\n".join(filter(None, parts)),
        "footer": note,
        "data": data,
        "mr": {"memory": memory},
        # With no failure there is nothing to say, except to take back an earlier comment.
        "send": bool(found.failures or recall.memory),
    }
