"""Read other linters' reports: SARIF, Checkstyle and GitLab Code Quality."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

from reach_ci.core.decoding import decode
from reach_ci.core.records import Severity

# Another tool's worst is `major` here: only the built-in checks block by default.
_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("error", "fatal", "major", "critical", "blocker"), "major"),
    **dict.fromkeys(("note", "none", "info"), "info"),
}
_LONGEST_TEXT = 5000
_MOST_ARGUMENTS = 20


class Complaint(NamedTuple):
    rule: str
    severity: Severity
    message: str
    path: str
    first: int
    last: int


def _shortened(text: str) -> str:
    """Between words, so that no credential is cut to a stump that the redactor would miss."""
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT].rpartition(" ")[0] + " …"


def _complaint(rule: Any, level: Any, message: Any, path: Any, first: Any, last: Any = None) -> Complaint:
    severity = _SEVERITIES.get(str(level).lower(), "minor")
    lines = int(first or 0), int(last or first or 0)
    # JSON can spell half a character, which could not be written out again.
    name = _shortened(str(rule or "rule")).encode(errors="replace").decode()
    return Complaint(name, severity, _shortened(str(message or name)), str(path), *lines)


def parse_lint_report(data: bytes) -> list[Complaint]:
    """Raises ValueError, with the reason, for anything else."""
    text = decode(data).strip()
    try:
        if text.startswith("<"):
            return list(_checkstyle(text))
        document = json.loads(text or "null")
        if isinstance(document, list):
            return list(_code_quality(document))
        if isinstance(document, dict) and "runs" in document:
            return [complaint for run in document["runs"] for complaint in _sarif(run)]
    except (AttributeError, IndexError, KeyError, TypeError, RecursionError, SyntaxError, OverflowError) as error:
        raise ValueError(f"it lacks the key {error}" if isinstance(error, KeyError) else str(error)) from None
    raise ValueError("it has another format" if text else "it is empty")


def _checkstyle(text: str) -> Iterator[Complaint]:
    from xml.etree import ElementTree

    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities")
    root = ElementTree.fromstring(text)
    if root.tag != "checkstyle":
        raise ValueError(f"its root is <{root.tag}>")
    for file in root.iter("file"):
        for error in file.findall("error"):
            if error.get("severity") != "ignore":
                rule, level, message = (error.get(key, "") for key in ("source", "severity", "message"))
                yield _complaint(rule, level, message, file.attrib["name"], error.get("line"))


def _code_quality(items: list[Any]) -> Iterator[Complaint]:
    for item in items:
        location = item["location"]
        span = location.get("lines") or {end: at["line"] for end, at in location.get("positions", {}).items()}
        facts = (item.get("check_name"), item.get("severity"), item["description"])
        yield _complaint(*facts, location["path"], span.get("begin"), span.get("end"))


def _sarif(run: dict[str, Any]) -> Iterator[Complaint]:
    if any(invocation.get("executionSuccessful") is False for invocation in run.get("invocations") or ()):
        raise ValueError("the linter says in it that its run failed")
    rules = run.get("tool", {}).get("driver", {}).get("rules") or []
    by_id = {rule.get("id"): rule for rule in rules}
    for result in run.get("results") or ():
        suppressed = any(each.get("status", "accepted") == "accepted" for each in result.get("suppressions") or ())
        if suppressed or result.get("kind", "fail") in ("pass", "notApplicable"):
            continue
        name = result.get("ruleId") or result.get("rule", {}).get("id")
        rule = by_id.get(name, {}) if name or result.get("ruleIndex", -1) < 0 else rules[result["ruleIndex"]]
        level = result.get("level") or rule.get("defaultConfiguration", {}).get("level")
        for location in (result.get("locations") or ())[:1]:
            physical = location.get("physicalLocation", {})
            region = physical.get("region", {})
            path = _sarif_path(run, physical.get("artifactLocation", {}))
            message = _sarif_message(result["message"], rule)
            yield _complaint(
                name or rule.get("id"), level, message, path, region.get("startLine"), region.get("endLine")
            )


def _sarif_message(message: dict[str, Any], rule: dict[str, Any]) -> str:
    stored = rule.get("messageStrings", {}).get(message.get("id"), {})
    text = str(message.get("text") or stored.get("text") or message.get("markdown") or rule.get("id"))
    arguments = {f"{{{index}}}": _shortened(str(each)) for index, each in enumerate(message.get("arguments", ()))}
    # In one pass, or an argument that holds the next one's placeholder would multiply.
    return re.sub(r"\{\d+\}", lambda name: arguments.get(name[0], name[0]), _shortened(text), count=_MOST_ARGUMENTS)


def _sarif_path(run: dict[str, Any], artifact: dict[str, Any]) -> str:
    if "uri" not in artifact and "index" in artifact:
        artifact = run["artifacts"][artifact["index"]]["location"]
    base = run.get("originalUriBaseIds", {}).get(artifact.get("uriBaseId"), {}).get("uri", "")
    return unquote(urljoin(base, artifact.get("uri", "")).removeprefix("file://").removeprefix("file:"))
