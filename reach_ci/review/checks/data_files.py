"""JSON, YAML and TOML that parsed before the change and no longer does."""

import json
import re
from collections.abc import Callable, Iterator

import yaml

from reach_ci.core.records import Severity
from reach_ci.core.yaml_document import Loader
from reach_ci.git.file_types import base_name, language_of
from reach_ci.git.path_kinds import is_fixture
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import nearest_change

Problem = tuple[int, str] | None

# Their readers allow comments and trailing commas.
_LENIENT_JSON = (
    r"(?:^|/)(?:[tj]sconfig[^/]*|\.?devcontainer|\.eslintrc|\.babelrc|deno|turbo|appsettings[^/]*|\.vscode/[^/]*"
    r"|\.oxlintrc|tslint|typedoc|api-extractor|rush|nx|wrangler|\.?cspell|\.?renovate(?:rc)?)\.json$"
)
_STRING_OR = r'("(?:\\.|[^"\\\n])*+"?)|'
# The parsers take quadratic time beyond any sensible nesting.
_DEEPEST = 500


def _json_problem(path: str, text: str) -> Problem:
    if re.search(_LENIENT_JSON, path):
        for extra in (r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)", r",(?=\s*+[\]}])"):
            text = re.sub(_STRING_OR + extra, lambda match: match[1] or "\n" * match[0].count("\n"), text)
    try:
        json.loads(text, parse_int=len)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    return None


def _yaml_problem(path: str, text: str) -> Problem:
    anchors, depth = set(), 0
    try:
        # Events, not objects: custom tags pass, and aliases are not expanded.
        for event in yaml.parse(text, Loader):
            if isinstance(event, yaml.AliasEvent) and event.anchor not in anchors and event.start_mark:
                return event.start_mark.line + 1, f"the alias *{event.anchor} has no anchor"
            anchors.add(getattr(event, "anchor", None))
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST:
                raise RecursionError
    except yaml.MarkedYAMLError as error:
        is_template = re.search(r"(?m)^[ \t]*(?:\{\{|\{%|<%)|\{\{-? *(?:\.|include |toYaml )", text)
        return None if is_template else (error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem))
    except yaml.YAMLError:
        return 1, "it holds a control character"
    return None


def _toml_problem(path: str, text: str) -> Problem:
    import tomllib

    if any(line.count(".") > _DEEPEST for line in text.split("\n")):
        raise RecursionError
    try:
        tomllib.loads(text)
    except ValueError as error:
        line = re.search(r"at line (\d+)", str(error))
        return int(line[1]) if line else text.count("\n") + 1, str(error).partition(" (at ")[0]
    return None


_PARSERS: dict[str, Callable[[str, str], Problem]] = {
    "json": _json_problem,
    "yaml": _yaml_problem,
    "toml": _toml_problem,
}
_LOCK_FORMATS = {"cargo.lock": "toml", "poetry.lock": "toml", "uv.lock": "toml", "composer.lock": "json"}
_LOCK_FORMATS |= {"pipfile.lock": "json"}


def _format_of(path: str) -> str:
    return _LOCK_FORMATS.get(base_name(path)) or language_of(path)


def check(subject: CheckedChange) -> Iterator[Hit]:
    edited = [file.diff for file in subject.files if file.diff.status != "added"]
    for file, before, after in subject.versions.read([file for file in edited if _format_of(file.path) in _PARSERS]):
        subject.context.deadline.check()
        name = _format_of(file.path)
        try:
            problem = _PARSERS[name](file.path, after)
            if problem is None or _PARSERS[name](file.path, before or ""):
                continue
        except RecursionError:
            subject.versions.unavailable.add(file.path)
            continue
        line = nearest_change(file, problem[0])
        removed = line.sign == "-"
        body = f"It parsed before this change. Now the parser stops at line {problem[0]}: {problem[1]}."
        title = f"No longer valid {name.upper()}"
        severity: Severity = "minor" if is_fixture(file.path) else "major"
        yield Hit(f"syntax/{name}", severity, file.path, line.old if removed else line.new, title, body, removed)
