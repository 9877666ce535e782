"""`--format markdown`."""

import json

from msgspec import structs

from reach_ci.core.markup import code_block, escape_prose, visible
from reach_ci.core.records import RunResult
from reach_ci.formats.layout import failure_notice, paragraphs, report_markdown


def heading(result: RunResult, title: str = "") -> str:
    title = title or (result.report.title if result.report else result.recipe + " failed" * bool(result.errors))
    # What a command printed keeps its lines.
    errors = [error.partition("\n") for error in result.errors]
    first_lines = structs.replace(result, errors=[first for first, _, _ in errors])
    notice = escape_prose(" ".join(failure_notice(first_lines).split()))
    printed = (code_block(rest) for _, _, rest in errors if rest.strip())
    return paragraphs(f"## {escape_prose(title)}", notice and f"> **{notice}**", *printed)


def outputs(result: RunResult) -> str:
    return code_block(json.dumps(result.outputs, ensure_ascii=False, indent=2), "json") if result.outputs else ""


def body(result: RunResult) -> str:
    return report_markdown(result.report) if result.report else outputs(result)


def render(result: RunResult) -> str:
    return visible(paragraphs(heading(result), body(result))) + "\n"
