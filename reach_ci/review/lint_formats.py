"""Read other linters' reports: SARIF, Checkstyle, GitLab Code Quality and plain lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

from reach_ci.core.decoding import decode
from reach_ci.core.records import Severity
from reach_ci.core.text import clip

# Another tool's worst is `major` here: only the built-in checks block by default.
_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("error", "fatal", "major", "critical", "blocker"), "major"),
    **dict.fromkeys(("note", "none", "info"), "info"),
}
_LONGEST_TEXT = 5000
_MOST_ARGUMENTS = 20
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, SyntaxError, OverflowError)
# `file:line: message` with or without a column, or the `file(line,column): message` of tsc and MSBuild.
_PLAIN_LINE = r"(?:vet: )?((?:[A-Za-z]:)?[^\s:(][^:]*?)(?::(\d+)(?::\d+)?:?|\((\d+)(?:,\d+)*\) ?:) +(\S.*)"
_PLAIN_LEVEL = r"(?i)\[?(fatal|error|warning|note|info)\b(?: error)?\]?:? +"
_PLAIN_RULE = r"^([A-Z]{1,5}\d{2,5})\b|[\[(]([\w/@.-]{2,60})[\])]$"
# Its default and its parseable form. The code's letter is the severity.
_PYLINT = r"([CRWEF]\d{4}): |\[([CRWEF]\d{4})\([\w-]+\), [^\]]*\] "
_ALL_CLEAR = r"(?i)|(?:all checks passed|success|0 issues|no (?:issues|problems|errors)|-+\s+your code has)\b[^\n]*"
_COLOUR = r"\x1b\[[\d;]*[mK]"


class Complaint(NamedTuple):
    rule: str
    severity: Severity
    message: str
    path: str
    first: int
    last: int


class LintReport(NamedTuple):
    """`gaps` says what in it could not be used."""

    complaints: list[Complaint]
    gaps: list[str]


def _shortened(text: str) -> str:
    """Between words, so that no credential is cut to a stump that the redactor would miss."""
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT].rpartition(" ")[0] + " …"


def _complaint(rule: Any, level: Any, message: Any, path: Any, first: Any, last: Any = None) -> Complaint:
    severity = _SEVERITIES.get(str(level or "").lower(), "minor")
    lines = int(first or 0), int(last or first or 0)
    # JSON can spell half a character, which could not be written out again.
    name = _shortened(str(rule or "rule")).encode(errors="replace").decode()
    return Complaint(name, severity, _shortened(str(message or name)), str(path), *lines)


def parse_lint_report(data: bytes, *, may_be_empty: bool) -> LintReport:
    """Raises ValueError, with the reason, if it is no report. A clean run leaves a plain one empty."""
    text, report = decode(data).strip(), LintReport([], [])
    try:
        if text.startswith("<"):
            _checkstyle(text, report)
        elif not re.match(r"\{|\[(?![A-Za-z])", text):
            _each(re.sub(_COLOUR, "", text).splitlines(), _plain, report)
            if not (report.complaints or (may_be_empty and re.fullmatch(_ALL_CLEAR, text))):
                raise ValueError("no line of it reads as file:line: message" if text else "it is empty")
        elif isinstance(document := json.loads(text), list):
            _each(document, _code_quality, report)
        else:
            for run in document["runs"]:
                _sarif(run, report)
    except _MALFORMED as error:
        raise ValueError(_reason(error)) from None
    return report


def _reason(error: Exception) -> str:
    return f"it lacks the key {error}" if isinstance(error, KeyError) else str(error)


def _each(entries: Iterable[Any], read: Callable[[Any], Iterable[Complaint]], report: LintReport) -> None:
    """One bad entry does not lose the rest."""
    reasons = []
    for entry in entries:
        try:
            report.complaints.extend(read(entry))
        except _MALFORMED as error:
            reasons.append(_reason(error))
    if reasons:
        report.gaps.append(f"{len(reasons)} of its entries cannot be read ({clip(reasons[0], 100)})")


def _plain(line: str) -> Iterator[Complaint]:
    found = re.fullmatch(_PLAIN_LINE, _shortened(line).rstrip())
    # A time of day looks much like a place.
    if found and re.search(r"[A-Za-z]", found[1]) and not re.search(r"[ T\[]\d\d$", found[1]):
        level = re.match(_PLAIN_LEVEL, found[4])
        message = found[4][level.end() if level else 0 :]
        if pylint := re.match(_PYLINT, message):
            code, message = pylint[1] or pylint[2], message[pylint.end() :]
            yield _complaint(code, "error" if code[0] in "EF" else "", message, found[1], found[2])
            return
        rule = re.search(_PLAIN_RULE, message)
        yield _complaint(rule and (rule[1] or rule[2]), level and level[1], message, found[1], found[2] or found[3])


def _checkstyle(text: str, report: LintReport) -> None:
    from xml.etree import ElementTree

    def read(entry: tuple[ElementTree.Element, ElementTree.Element]) -> Iterator[Complaint]:
        file, error = entry
        if error.get("severity") != "ignore":
            rule, level, message = (error.get(key, "") for key in ("source", "severity", "message"))
            yield _complaint(rule, level, message, file.attrib["name"], error.get("line"))

    if "<!ENTITY" in text:
        raise ValueError("it declares XML entities")
    root = ElementTree.fromstring(text)
    if root.tag != "checkstyle":
        raise ValueError(f"its root is <{root.tag}>")
    _each(((file, error) for file in root.iter("file") for error in file.findall("error")), read, report)


def _code_quality(item: dict[str, Any]) -> Iterator[Complaint]:
    location = item["location"]
    span = location.get("lines") or {end: at["line"] for end, at in location.get("positions", {}).items()}
    facts = (item.get("check_name"), item.get("severity"), item["description"])
    yield _complaint(*facts, location["path"], span.get("begin"), span.get("end"))


def _sarif(run: dict[str, Any], report: LintReport) -> None:
    rules = run.get("tool", {}).get("driver", {}).get("rules") or []
    by_id = {rule.get("id"): rule for rule in rules}

    def read(result: dict[str, Any]) -> Iterator[Complaint]:
        suppressed = any(each.get("status", "accepted") == "accepted" for each in result.get("suppressions") or ())
        if suppressed or result.get("kind", "fail") in ("pass", "notApplicable"):
            return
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

    _each(run.get("results") or (), read, report)
    for invocation in run.get("invocations") or ():
        if invocation.get("executionSuccessful") is False:
            # ESLint says so for one file that does not parse, and names it in a notification.
            for kind in ("toolConfigurationNotifications", "toolExecutionNotifications"):
                _each(({"ruleId": "failed", **each} for each in invocation.get(kind) or ()), read, report)
            report.gaps.append("the linter says in it that its run failed")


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
