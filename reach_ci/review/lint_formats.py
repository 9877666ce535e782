"""Read other linters' reports: SARIF, Checkstyle, GitLab Code Quality, some linters' own JSON, and plain lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

from reach_ci.core.decoding import decode
from reach_ci.core.markup import one_line
from reach_ci.core.records import Severity
from reach_ci.core.text import clip
from reach_ci.review.lint_codes import FAILED, PYLINT_CODE, RUFF_CODE, level_of, means_unchecked

# Another tool's worst is `major` here: only the built-in checks block by default.
_SEVERITIES: dict[str, Severity] = {
    **dict.fromkeys(("error", "fatal", "major", "critical", "blocker"), "major"),
    **dict.fromkeys(("note", "none", "info"), "info"),
}
_LONGEST_TEXT = 5000
_MOST_ARGUMENTS = 20
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, SyntaxError, OverflowError)
# `file:line: message` with up to a column and an end, or the `file(line,column): message` of tsc and MSBuild.
_PLAIN_LINE = r"(?:vet: )?((?:[A-Za-z]:)?[^\s:(][^:]*?)(?::(\d+)(?::\d+){0,3}:?|\((\d+)(?:,\d+)*\) ?:) +(\S.*)"
_PLAIN_LEVEL = r"(?i)\[?(fatal|error|warning|note|info)\b(?: error)?\]?:? +"
_PLAIN_RULE = r"^([A-Z]{1,5}\d{2,5})\b|[\[(]([\w/@.-]{2,60})[\])]$"
# pylint's default form, its `parseable` and `msvs`, and ruff's `pylint`.
_LEADING_CODE = rf"({PYLINT_CODE}|invalid-syntax): |\[({RUFF_CODE})(?:\([\w-]+\)[^\]]*)?\] "
_MYPY_GAVE_UP = "(errors prevented further checking)"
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
    """`gaps` says what in it could not be used, and `failures` what the linter could not do."""

    complaints: list[Complaint]
    gaps: list[str]
    failures: list[str]


def _shortened(text: str) -> str:
    """Between words, so that no credential is cut to a stump that the redactor would miss."""
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT].rpartition(" ")[0] + " …"


def _complaint(rule: Any, level: Any, message: Any, path: Any, first: Any, last: Any = None) -> Complaint:
    severity = _SEVERITIES.get(str(level or "").strip().lower(), "minor")
    lines = int(first or 0), int(last or first or 0)
    # JSON can spell half a character, which could not be written out again.
    name = _shortened(str(rule or "rule")).encode(errors="replace").decode()
    return Complaint(name, severity, _shortened(str(message or name)), str(path), *lines)


def parse_lint_report(data: bytes, *, may_be_empty: bool) -> LintReport:
    """Raises ValueError, with the reason, if it is no report. A clean run leaves a plain one empty."""
    text, report = decode(data).strip(), LintReport([], [], [])
    try:
        if text.startswith("<"):
            _checkstyle(text, report)
        elif not re.match(r"\{|\[(?![A-Za-z])", text):
            _each(re.sub(_COLOUR, "", text).splitlines(), _plain, report)
            if not (report.complaints or (may_be_empty and re.fullmatch(_ALL_CLEAR, text))):
                raise ValueError("no line of it reads as file:line: message" if text else "it is empty")
            if _MYPY_GAVE_UP in text:
                report.failures.append("errors prevented further checking")
        elif isinstance(document := json.loads(text), list):
            _each(document, _json_entry, report)
        elif "messages" in document:  # pylint's `json2`.
            _each(document["messages"], _json_entry, report)
        else:
            for run in document["runs"]:
                _sarif(run, report)
    except _MALFORMED as error:
        raise ValueError(_reason(error)) from None
    if unchecked := next((each for each in report.complaints if means_unchecked(each.rule) and each.path), None):
        report.failures.append(f"it could not check {one_line(clip(unchecked.path, 200))} ({unchecked.rule})")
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
        if leading := re.match(_LEADING_CODE, message):
            rule, message = leading[1] or leading[2], message[leading.end() :]
        else:
            rule = named[1] or named[2] if (named := re.search(_PLAIN_RULE, message)) else ""
        yield _complaint(rule, level[1] if level else level_of(rule), message, found[1], found[2] or found[3])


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


def _line(place: dict[str, Any], key: str) -> Any:
    """An entry with no line is about the whole file. One whose line is null may be about any."""
    if place.get(key, 0) is None:
        raise ValueError("its line is null")
    return place.get(key)


def _json_entry(item: dict[str, Any]) -> Iterator[Complaint]:
    if "filePath" in item:  # ESLint
        for each in item["messages"]:
            level = "error" if each["severity"] == 2 else "warning"
            place = item["filePath"], _line(each, "line"), each.get("endLine")
            yield _complaint(FAILED if each.get("fatal") else each.get("ruleId"), level, each["message"], *place)
    elif "filename" in item:  # ruff. Older versions give a syntax error no code.
        code = item["code"] or "invalid-syntax"
        lines = _line(item["location"], "row"), item["end_location"]["row"]
        yield _complaint(code, level_of(code), item["message"], item["filename"], *lines)
    elif "symbol" in item:  # pylint. Its end is that of the whole function or class.
        code = item.get("message-id") or item["messageId"]
        yield _complaint(code, level_of(code), item["message"], item["path"], _line(item, "line"))
    else:
        yield from _code_quality(item)


def _code_quality(item: dict[str, Any]) -> Iterator[Complaint]:
    location = item["location"]
    span = location.get("lines") or {end: at["line"] for end, at in location.get("positions", {}).items()}
    rule, level, message = item.get("check_name"), item.get("severity"), item["description"]
    # Only this form of the description tells ruff, which calls everything major.
    if level == "major" and re.fullmatch(RUFF_CODE, str(rule)) and str(message).startswith(f"{rule}: "):
        level = level_of(str(rule))
    yield _complaint(rule, level, message, location["path"], _line(span, "begin"), span.get("end"))


def _sarif(run: dict[str, Any], report: LintReport) -> None:
    driver = run.get("tool", {}).get("driver", {})
    rules = driver.get("rules") or []
    by_id = {rule.get("id"): rule for rule in rules}

    def read(result: dict[str, Any]) -> Iterator[Complaint]:
        suppressed = any(each.get("status", "accepted") == "accepted" for each in result.get("suppressions") or ())
        if suppressed or result.get("kind", "fail") in ("pass", "notApplicable"):
            return
        name = result.get("ruleId") or result.get("rule", {}).get("id")
        rule = by_id.get(name, {}) if name or result.get("ruleIndex", -1) < 0 else rules[result["ruleIndex"]]
        level = result.get("level") or rule.get("defaultConfiguration", {}).get("level")
        level = level_of(str(name)) if driver.get("name") == "ruff" else level
        for location in (result.get("locations") or ())[:1]:
            physical = location.get("physicalLocation", {})
            region = physical.get("region", {})
            path = _sarif_path(run, physical.get("artifactLocation", {}))
            message = _sarif_message(result["message"], rule)
            yield _complaint(
                name or rule.get("id"), level, message, path, _line(region, "startLine"), region.get("endLine")
            )

    _each(run.get("results") or (), read, report)
    for invocation in run.get("invocations") or ():
        if invocation.get("executionSuccessful") is False:
            # ESLint says so for one file that does not parse, and names it in a notification.
            for kind in ("toolConfigurationNotifications", "toolExecutionNotifications"):
                _each(({"ruleId": FAILED, **each} for each in invocation.get(kind) or ()), read, report)
            report.failures.append("its run failed")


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
