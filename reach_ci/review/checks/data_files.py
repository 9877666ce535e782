"""JSON, YAML and TOML that the change leaves unreadable."""

import json
import re
from collections.abc import Callable, Iterator

import yaml

from reach_ci.core.records import Severity
from reach_ci.core.yaml_document import Loader
from reach_ci.git.file_types import base_name, language_of
from reach_ci.git.path_kinds import is_fixture, is_sample, is_test
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import breakage
from reach_ci.review.checks.languages import is_workflow
from reach_ci.review.step_outputs import ChangedFile

Problem = tuple[int, str] | None

# Nobody types a comment by accident, and too many readers allow one to list them. These are known not to.
_STRICT_JSON = r"(?:^|/)(?:package(?:-lock)?\.json|composer\.json|[^/]*\.lock)$"
# A trailing comma is a slip, except where there are comments too, or for these readers.
_LENIENT_JSON = (
    r"(?i)(?:^|/)(?:[tj]sconfig[^/]*|\.?devcontainer|\.eslintrc|\.babelrc|deno|turbo|(?:app|launch)settings[^/]*"
    r"|\.(?:vscode|devcontainer|zed)/.*|pyrightconfig|\.oxlintrc|tslint|typedoc|api-extractor|rush|nx|wrangler"
    r"|\.?cspell|\.?renovate(?:rc)?)\.json$"
)
# What Maven, envsubst, Jinja, ERB, Octopus and the like fill in before the file is parsed.
_PLACEHOLDER = (
    r"@{1,2}[\w.-]{1,80}@{1,2}|%{1,2}[\w.:()-]{1,80}%{1,2}|\$?\{\{[^\n{}]{1,200}\}\}|[$#%@]\{[^\n{}]{1,200}\}#?"
    r"|\$\([\w.]{1,80}\)|\$[A-Z_]{2,80}|<%[^\n%]{1,200}%>|\{%[^\n%]{1,200}%\}|__[A-Z_]{1,80}__"
)
_TEMPLATE_LOGIC = r"(?m)^[ \t]*(?:\{\{|\{%|%\{|<%)|\{\{-? *(?:\.|include |toYaml )"
_STRING_OR = r'("(?:\\.|[^"\\\n])*+"?)|'
# The parsers take quadratic time beyond any sensible nesting.
_DEEPEST = 500


def _without(extra: str, text: str) -> str:
    return re.sub(_STRING_OR + extra, lambda match: match[1] or "\n" * match[0].count("\n"), text)


def _json_problem(path: str, text: str) -> Problem:
    bare = text if re.search(_STRICT_JSON, path) else _without(r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)", text)
    if bare != text or re.search(_LENIENT_JSON, path):
        text = _without(r",(?=\s*+[\]}])", bare)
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
        return error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem)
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


def _problem(path: str, text: str) -> Problem:
    parse = _PARSERS[_format_of(path)]
    problem = parse(path, text)
    # GitHub parses a workflow first, and fills it in afterwards.
    if problem is None or is_workflow(path):
        return problem
    return None if re.search(_TEMPLATE_LOGIC, text) else parse(path, re.sub(_PLACEHOLDER, "0", text))


def _is_judged(file: ChangedFile) -> bool:
    """A new file for a test or a guide may be broken on purpose, or a fragment."""
    is_meant_to_parse = is_workflow(file.path) or not (is_test(file.path) or is_sample(file.path))
    is_wanted = file.diff.status != "added" or (file.treatment == "source" and is_meant_to_parse)
    return is_wanted and _format_of(file.path) in _PARSERS


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file, before, after in subject.versions.read([file.diff for file in subject.files if _is_judged(file)]):
        subject.context.deadline.check()
        try:
            problem = _problem(file.path, after)
            if problem is None or (before is not None and _problem(file.path, before)):
                continue
        except RecursionError:
            subject.versions.unavailable.add(file.path)
            continue
        (line, why), name = problem, _format_of(file.path)
        if before is not None:
            title, body = (
                "No longer valid",
                f"It parsed before this change. Now the parser stops at line {line}: {why}.",
            )
        elif after.strip() and not (why == "Extra data" and re.match(r"\{.*\}\n\{", after)):  # JSON Lines.
            title, body = "Not valid", f"The parser stops at line {line}: {why}."
        else:
            continue
        severity: Severity = "minor" if is_fixture(file.path) else "major"
        yield breakage(file, line, f"syntax/{name}", severity, f"{title} {name.upper()}", body)
