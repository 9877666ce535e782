"""A team's own ast-grep rules: those that `sgconfig.yml` names, in the version that counts."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import msgspec
import yaml
from msgspec import Struct

from reach_ci.config.project import Project, ProjectFile
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_span, one_line
from reach_ci.core.records import Severity
from reach_ci.core.text import clip, closest
from reach_ci.git.path_kinds import matcher
from reach_ci.redaction.credentials import MASK, find_credentials
from reach_ci.redaction.redactor import Redactor
from reach_ci.review import syntax
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import first_within, new_numbers
from reach_ci.review.checks.languages import grammar_for
from reach_ci.review.versions import Versions

if TYPE_CHECKING:
    from ast_grep_py import Config, SgNode

_SEVERITIES: dict[str, Severity] = {"error": "major", "warning": "minor", "info": "info", "hint": "info"}
_MOST_PARTS = 100
_ALIASES = {"golang": "go", "c#": "csharp", "c++": "cpp"}


class _Folders(Struct, rename="camel"):
    rule_dirs: list[str] = []
    util_dirs: list[str] = []


class _TeamRule(Struct):
    id: str
    language: str
    rule: dict[str, Any]
    constraints: dict[str, Any] = {}
    utils: dict[str, Any] = {}
    message: str = ""
    note: str | None = None
    severity: str | bool = "hint"  # YAML reads `off` as false.
    files: list[str] = []
    ignores: list[str] = []

    @property
    def grammar(self) -> str:
        name = self.language.lower()
        return _ALIASES.get(name) or syntax.grammar_of(f"a.{name}") or name


def check(subject: CheckedChange) -> Iterator[Hit]:
    project = subject.context.project
    files = [file.diff for file in subject.files if file.treatment == "source" and grammar_for(file.diff)]
    problems: list[str] = []
    configs = project.read([project.root / "sgconfig.yml", project.root / "sgconfig.yaml"]) if files else []
    for folders in _load(configs, _Folders, problems)[:1]:
        if not folders.rule_dirs:
            problems += _misspelt_rule_dirs(_load(configs, dict, problems)[0])
        shared = _load(_files_in(folders.util_dirs, project, []), _TeamRule, problems)
        rules = _load(_files_in(folders.rule_dirs, project, problems), _TeamRule, problems)
        rules = [rule for rule in rules if rule.severity not in ("off", False)]
        problems += [*_misspelt_languages(rules), *_unknown_severities(rules)]
        grammars = {rule.grammar for rule in rules}
        matched: dict[str, bool] = {}
        for versions in subject.versions.read([file for file in files if grammar_for(file) in grammars]):
            grammar = grammar_for(versions.diff)
            if not (root := syntax.parse(grammar, versions.after)):
                subject.versions.unavailable.add(versions.diff.path)
                continue
            masked_rows = cache(partial(_masked_rows, versions, subject.context.redactor))
            utils = {each.id: each.rule for each in shared if each.grammar == grammar}
            for rule in (rule for rule in rules if rule.grammar == grammar and _covers(rule, versions.diff.path)):
                subject.context.deadline.check()
                config = {"rule": rule.rule, "constraints": rule.constraints, "utils": utils | rule.utils}
                try:
                    nodes = root.find_all(cast("Config", config))
                except Exception as error:  # ast-grep raises the base class.
                    reason = str(error).partition("Stack backtrace:")[0]
                    problems.append(f"{rule.id}: {clip(one_line(reason), 300)}")
                else:
                    matched[rule.id] = matched.get(rule.id, False) or bool(nodes)
                    yield from _hits(rule, nodes, versions, masked_rows)
        problems += _unparsed_patterns([rule for rule in rules if matched.get(rule.id) is False])
    if problems:
        raise ToolError(f"cannot use the team's rule {'; '.join(dict.fromkeys(problems))}. Try it with ast-grep scan")


def _misspelt_rule_dirs(config: dict[Any, Any]) -> Iterator[str]:
    """Other unknown keys may be ast-grep's own."""
    for key in map(str, config):
        if key != "ruleDirs" and closest(key.lower(), ["ruledirs"], 0.8):
            yield f'folders: sgconfig.yml has the key "{one_line(key)}" in place of "ruleDirs"'


def _misspelt_languages(rules: list[_TeamRule]) -> Iterator[str]:
    """Such a rule would never match. A name that is unlike any of ours may be one of the team's custom languages."""
    for rule in rules:
        if rule.grammar not in syntax.GRAMMAR_NAMES and (meant := closest(rule.grammar, syntax.GRAMMAR_NAMES, 0.8)):
            yield f'{rule.id}: there is no language "{clip(one_line(rule.language), 80)}", only "{meant}"'


def _unknown_severities(rules: list[_TeamRule]) -> Iterator[str]:
    for rule in rules:
        if rule.severity not in _SEVERITIES:
            given = clip(one_line(str(rule.severity)), 80)
            yield f'{rule.id}: there is no severity "{given}", only {", ".join(_SEVERITIES)} and off'


def _unparsed_patterns(rules: list[_TeamRule]) -> Iterator[str]:
    for rule in rules:
        from reach_ci.review.checks.team_patterns import unparsed_pattern

        if pattern := unparsed_pattern(rule.rule, rule.grammar):
            yield f'{rule.id}: the pattern "{clip(one_line(pattern), 200)}" does not parse as {rule.grammar}'


def _load(files: list[ProjectFile], shape: type[Any], problems: list[str]) -> list[Any]:
    loaded = []
    for file in files:
        try:
            loaded += [msgspec.convert(each, shape) for each in yaml.safe_load_all(file.data or b"") if each]
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            problems.append(f"file {file.name}: {clip(one_line(str(error)), 300)}")
    return loaded


def _files_in(folders: list[str], project: Project, problems: list[str]) -> list[ProjectFile]:
    """Listed on disk and in the commit that counts; the project then reads each from the right one."""
    root, paths = project.root, set[Path]()
    for folder in (Path(os.path.normpath(root / name)) for name in folders):
        if not folder.is_relative_to(root):
            raise ToolError("sgconfig.yml names a folder outside the repository; move the rules into it")
        paths.update(folder.rglob("*.y*ml"))
        names = b""
        if project.repository and project.pin and project.pin.commit:
            names = project.repository.run(
                "ls-tree", "-rz", "--name-only", project.pin.commit, "--", str(folder.relative_to(root))
            )
            paths.update(root / name for name in os.fsdecode(names).split("\0"))
        if not (names or folder.is_dir()):
            problems.append(f"folder {folder.relative_to(root)}: sgconfig.yml names it, but it does not exist")
    return project.read(sorted(path for path in paths if path.suffix in (".yml", ".yaml")))


def _covers(rule: _TeamRule, path: str) -> bool:
    return (not rule.files or matcher(rule.files)(path)) and not matcher(rule.ignores)(path)


def _hits(
    rule: _TeamRule, nodes: "list[SgNode]", versions: Versions, masked_rows: Callable[[], list[str]]
) -> Iterator[Hit]:
    new, rows = new_numbers(versions.diff), ["", *versions.after.split("\n")]
    for node in nodes:
        first = node.range().start.line + 1
        marker = re.search(r"ast-grep-ignore(?::(.*))?", f"{rows[first - 1]}\n{rows[first]}")
        is_ignored = marker and (marker[1] is None or rule.id in re.findall(r"[\w.-]+", marker[1]))
        if not is_ignored and (line := first_within(new, first, node.range().end.line + 1)):
            title = _message(rule, node, masked_rows)
            severity = _SEVERITIES.get(str(rule.severity), "info")
            yield Hit(
                f"team/{rule.id}", severity, versions.diff.path, line, clip(title, 300), clip(rule.note or "", 2000)
            )


def _masked_rows(versions: Versions, redactor: Redactor) -> list[str]:
    paths = dict.fromkeys((versions.diff.path, versions.diff.old_path))
    return redactor.mask(versions.after, find_credentials(versions.after, *paths)).split("\n")


def _message(rule: _TeamRule, node: "SgNode", masked_rows: Callable[[], list[str]]) -> str:
    def filled(variable: re.Match[str]) -> str:
        single = node.get_match(variable[2])
        if not (parts := [single] if single else node.get_multiple_matches(variable[2])):
            return "" if "$$$" in variable[0] else variable[0]
        # Out of its place nothing would know a credential, so only what the masked file shows is filled in.
        shown = "\n".join(masked_rows()[parts[0].range().start.line : parts[-1].range().end.line + 1])
        texts = (part.text() if part.text() in shown else MASK for part in parts[:_MOST_PARTS])
        return code_span(clip(one_line(" ".join(texts).replace(" ,", ",")), 100))

    return one_line(re.sub(r"(`?)\$(?:\$\$)?([A-Z_][A-Z0-9_]*)\1", filled, rule.message)) or rule.id
