"""The builtin `review.model`: show the model every changed source line, and place what it finds."""

import time
from collections.abc import Sequence
from typing import NamedTuple, get_args

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.config.models import Endpoint
from reach_ci.config.schema import Effort
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.core.records import Finding, Usage
from reach_ci.core.text import count
from reach_ci.merge_requests.recall import Recall
from reach_ci.merge_requests.reviewer import models_for, reviewer_name
from reach_ci.review.step_outputs import Change, ModelResults


def ask_model(
    context: Context,
    *,
    change: Change,
    prompt: str,
    investigation: str = "",
    effort: str = "",
    recall: Recall | None = None,
) -> ModelResults:
    """`investigation` is added to the prompt unless the `effort`, which is by default the settings', is quick."""
    effort = effort or context.settings.review.effort
    if effort not in get_args(Effort):
        raise UsageError(f'there is no effort "{effort}"; use quick, normal or deep')
    recall = recall or Recall()
    endpoints, absent = models_for(context, may_skip=not recall.is_asked_for)
    failures = {file.path: file.reason for file in change.files if file.treatment == "source" and file.reason}
    if endpoints or recall.memory.get("model"):
        with context.models.right_of_way():
            results = _review(change, _Brief(prompt, investigation, effort), recall, endpoints, failures, context)
    else:
        results = ModelResults(failures=failures)
    results = structs.replace(results, absent=absent, effort=effort)
    if results.failures:
        reasons = "; ".join(list(dict.fromkeys(results.failures.values()))[:3])
        raise ToolError(f"{count(len(results.failures), 'file')} not reviewed: {reasons}", partial=results)
    return results


class _Brief(NamedTuple):
    prompt: str
    investigation: str
    effort: str


def _review(
    change: Change,
    brief: _Brief,
    recall: Recall,
    endpoints: Sequence[Endpoint],
    failures: dict[str, str],
    context: Context,
) -> ModelResults:
    """Its imports are costly, and a review with no model and no past needs none of them."""
    from reach_ci.review.code_base import CodeBase
    from reach_ci.review.grounds import bears_on
    from reach_ci.review.guidelines import Guidelines
    from reach_ci.review.increment import Increment, source_files
    from reach_ci.review.placement import merged, place
    from reach_ci.review.prompt import PromptWriter
    from reach_ci.review.reading import ModelReading

    started, code = time.monotonic(), CodeBase(change, context)
    files = source_files(change, context)
    paths = {file.path for file in files}
    asked = brief.prompt + brief.investigation + ("" if brief.effort == "normal" else brief.effort)
    if not endpoints:
        increment = Increment(files, recall, None, code)
        findings = merged(increment.standing(paths))
        memory = increment.memory(findings, paths, Usage(), [])
        return ModelResults(findings=findings, failures=failures, memory=memory)
    guidelines = Guidelines(change, context, endpoints[0])
    rules = {path: name for path in paths if (name := guidelines.name_for(path))}
    increment = Increment(files, recall, reviewer_name(context, asked), code, rules)
    if increment.passed_over:
        edits = count(increment.passed_over, "more edit")
        context.say("WARNING", f"{edits} may depend on lines that were taken back. To read them again, pass --full")
    in_question = [*increment.doubtful, *increment.revived]
    writer = PromptWriter(brief.prompt, brief.investigation, change, context, guidelines, in_question, recall)
    reading = ModelReading(endpoints, writer, code, context)
    heard = reading.read_all(increment.unread, files, investigates=brief.effort != "quick")
    placed: list[Finding] = []
    for claim, looked_up, briefed in (each for each in heard if (each.claim.title + each.claim.scenario).strip()):
        placed.append(finding := place(context.redactor.data(guidelines.cited(claim)), files, code))
        if recall.posts:
            increment.rests_on(finding, [*looked_up, *(each for each in briefed if bears_on(each, finding, code))])
    failures = failures | reading.failures
    standing = increment.standing(failures)
    findings = merged([*standing, *placed])
    return ModelResults(
        findings=findings,
        failures=failures,
        dropped=len(heard) - len(placed),
        unchanged=frozenset(paths - {file.path for file in increment.unread}),
        doubted=[finding for finding in increment.doubtful if finding.path not in failures],
        shaken=increment.shaken,
        read_anew=frozenset(paths - failures.keys() if recall.afresh else ()),
        memory=increment.memory(findings, failures, context.models.usage, reading.summaries),
        fresh=frozenset({each.fingerprint for each in findings} - {each.fingerprint for each in standing}),
        seconds=time.monotonic() - started,
    )
