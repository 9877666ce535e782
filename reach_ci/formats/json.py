"""`--format json`."""

from typing import Any

import msgspec

from reach_ci.core.records import RunResult
from reach_ci.formats.layout import report_data

_FIELDS = ("run_id", "recipe", "status", "steps", "outputs", "usage", "report", "deliveries", "errors", "traces")


def dump(data: object) -> str:
    return msgspec.json.format(msgspec.json.encode(data)).decode() + "\n"


def result_data(result: RunResult) -> dict[str, Any]:
    return {name: getattr(result, name) for name in _FIELDS} | {"report": result.report and report_data(result.report)}


def render(result: RunResult) -> str:
    return dump(result_data(result))
