"""Which of a recipe's vars a caller over HTTP may set."""

import re
import shlex
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from reach_ci.core.packaged import packaged
from reach_ci.engine.recipe.plan import ITEM_NAMES, Recipe
from reach_ci.engine.recipe.variables import PREDEFINED
from reach_ci.engine.templates.protocol import TAG
from reach_ci.engine.templates.template import TemplateTree
from reach_ci.redaction.secret_names import is_secret_name

_PLACES = ("paths", "journal", "log", "diff", "reports", "api_url")  # Inputs of packaged tools.
_INTERPRETER = r"(?:.*/)?(?:(?:ba|da|z|k|a)?sh|python[\d.]*|node|perl|ruby)"
_QUOTED = r"\{\{[^{}]*\|\s*+quote\s*+\}\}"


def var_names(recipe: Recipe) -> set[str]:
    return recipe.var_names.difference(PREDEFINED) | recipe.vars.keys()


def settable_vars(recipe: Recipe, supplied: Collection[str] = ()) -> set[str]:
    """Those marked `settable`, or if none is, those that can do no harm. `supplied` have a value already.

    The recipe must have no faults.
    """
    marked = {name for name, declaration in recipe.vars.items() if declaration.settable}
    if marked or recipe.file.resolve().parent == packaged("recipes").resolve():
        return marked
    written = recipe.document.data.get("vars") or {}
    kept = _deciding(recipe) | set(filter(is_secret_name, supplied))
    for name, declaration in recipe.vars.items():
        says_no = isinstance(written[name], dict) and "settable" in written[name]
        if says_no or declaration.type == "paths" or (declaration.secret and name in supplied):
            kept.add(name)
    return var_names(recipe) - kept


def settable_as_one_word(recipe: Recipe, supplied: Collection[str]) -> set[str]:
    """In a recipe with no `vars`, what nothing supplies can only be meant for callers, whatever it decides.

    Not where the operator supplies a secret, which a caller could then have sent to a host of their own.
    """
    return (
        set()
        if recipe.vars or any(map(is_secret_name, supplied))
        else (_deciding(recipe) & var_names(recipe)) - set(supplied)
    )


def _deciding(recipe: Recipe) -> set[str]:
    """The names that decide which program a step runs, or where it reads or connects."""
    found: set[str] = set()
    source = recipe.document.data
    for step, written in zip(recipe.steps, source["workflow"]["steps"], strict=True):
        given = written.get("input") or {}
        for call in step.calls:
            tool = source["agents"][call.tool]
            in_tool, in_input = _deciding_parts(tool, given)
            for offered in _offered(tool, source["agents"]):
                found |= _names(_deciding_parts(offered, {})[0])
            if called := call.action.recipe:
                in_input = [given[key] for key in given.keys() - settable_vars(called)]
            names = _names(in_input)
            for name in _names(in_tool):  # A tool's templates see the step's input first.
                names |= _names(given[name]) if name in given else {name}
            found |= names if names.isdisjoint(ITEM_NAMES) else names | _names(written.get("for_each"))
    return found


def _offered(tool: dict[str, Any], defined: dict[str, Any]) -> list[dict[str, Any]]:
    """The recipe's own tools that an agent may call, with their fallbacks."""
    names = list(tool.get("tools") or ())
    for name in names:
        more = [defined[name].get("fallback"), *(defined[name].get("tools") or ())] if name in defined else []
        names += [each for each in more if each not in names]
    return [defined[name] for name in names if name in defined]


def _deciding_parts(tool: dict[str, Any], given: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """Those in the tool's definition, and those in the step's input."""
    kind = tool["type"].lower()
    if kind == "builtin":
        return [], [given.get(key) for key in _PLACES]
    if kind == "http":
        masked = re.sub(TAG, lambda tag: "_" * len(tag[0]), tool["url"])
        host = re.match(r"(?:[^/?#]*://)?[^/?#]*", masked)
        # Any branch of a condition may hold the host.
        return [tool["url"][: host.end()] if host and "{%" not in tool["url"] else tool["url"]], []
    if kind == "shell":
        command, arguments = _words(tool["command"]), given.get("args") or []
        words = [*command, *(arguments if isinstance(arguments, list) else ["-c", arguments])]  # It may hold a -c.
        own = list(_scripts(command))
        # An interpreter with no argument reads its program from standard input.
        piped = [*words, "-c", given.get("stdin")] if all(str(word).startswith("-") for word in words[1:]) else words
        return [command[0], *own], [*list(_scripts(piped))[len(own) :], given.get("cwd")]
    return [], []


def _words(command: str | list[Any]) -> list[Any]:
    if isinstance(command, list):
        return command
    tags = iter(re.findall(TAG, str(command)))
    return [re.sub("\0", lambda _: next(tags), word) for word in shlex.split(re.sub(TAG, "\0", str(command)))]


def _scripts(words: list[Any]) -> Iterator[str]:
    """What follows `sh -c` and the like is a program, apart from the values that are quoted for a shell."""
    interpreter = ""
    for before, word in pairwise(map(str, words)):
        if re.fullmatch(_INTERPRETER, before):
            interpreter = before
        elif interpreter and re.fullmatch(r"-[a-z]*[ce]", before) and not re.fullmatch(r"-[a-z]+", word):
            yield re.sub(_QUOTED, "", word) if interpreter.endswith("sh") else word
            interpreter = ""


def _names(data: Any) -> set[str]:
    templates = TemplateTree(data, (), lambda *_: None).templates
    return {name for template in templates.values() for name in template.names}
