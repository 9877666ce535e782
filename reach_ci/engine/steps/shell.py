"""`type: shell`: run a program. No shell is involved, and a script takes no template, so a value stays an argument."""

import re
import shlex
from typing import Any

from reach_ci.calls.context import Context
from reach_ci.calls.traits import Traits
from reach_ci.core.errors import ToolError
from reach_ci.core.process import OUTPUT_LIMIT, child_environment, gather, gather_ends, stream_process
from reach_ci.core.transcript import Copies
from reach_ci.core.values import to_text
from reach_ci.engine.recipe.action import check_keys
from reach_ci.engine.recipe.plan import Action
from reach_ci.engine.recipe.schema import ShellTool
from reach_ci.engine.recipe.site import Site
from reach_ci.engine.steps.arguments import text_mapping
from reach_ci.engine.steps.scripts.check import ScriptWord, check_scripts
from reach_ci.engine.templates.protocol import TAG, Scope

COMMAND_LIMIT = 128 * 1024  # What Linux takes in one argument.

_INPUT: dict[str, type] = {"args": list, "env": dict, "stdin": str, "cwd": str}
_QUOTED = r"""(?s)\\.|'[^']*+'?|"(?:\\.|[^"\\])*+"?"""
_OPERATOR = r"(?<!\S)(?:(?:\|\|?|&&?|<)(?!\S)|[12&]?>[>&]?1?(?!=))|;(?!\S)"
_NOT_FOUND = (126, 127)


class ShellAction(Action):
    default_timeout: float = 30
    traits = Traits(runs_programs=True)

    def __init__(self, tool: ShellTool, site: Site) -> None:
        site.at("command").require(tool.command, "echo")
        words = _split(tool.command, site.at("command")) if isinstance(tool.command, str) else tool.command
        self._command = site.at("command").compile(words)
        self._used = {found.name for found in site.references}
        self._words = [ScriptWord(word, site.at("command")) for word in words]
        check_scripts(self._words, {}, site)
        # An agent's model gives these as a step's input would.
        from_a_model = {key: f"{{{{ {key} }}}}" for key in ("args", "stdin") if key in (tool.parameters or ())}
        check_scripts(self._words, from_a_model, site.at("parameters"))

    def check_input(self, given: dict[str, Any], site: Site) -> dict[str, Any]:
        check_keys(given, _INPUT, self._used, site)
        if "args" in given or "stdin" in given:
            check_scripts(self._words, given, site)
        return {key: site.at(key).as_typed(value) if key in _INPUT else value for key, value in given.items()}

    def run(self, arguments: dict[str, Any], scope: Scope, context: Context) -> str:
        extra = arguments.get("args")
        if not isinstance(extra, list | None):
            raise ToolError('input.args must be a list; to pass one value, write args: ["{{ value }}"]')
        command = [to_text(word) for word in (*self._command.render(scope), *(extra or ()))]
        stream = stream_process(
            command,
            context.deadline,
            env=child_environment(text_mapping(arguments, "env")),
            stdin=to_text(arguments.get("stdin")).encode(errors="replace"),
            cwd=to_text(arguments.get("cwd")) or None,
            copies=Copies([context.transcript], [context.transcript]),
        )
        finished = (gather if context.needs_output else gather_ends)(stream, OUTPUT_LIMIT)
        if finished.code:
            raise ToolError(f"{command[0]} {finished.last_words}", retryable=finished.code not in _NOT_FOUND)
        return finished.output.decode(errors="replace").removesuffix("\n")


def _split(command: str, site: Site) -> list[str]:
    """Split as a shell would, but keep each template whole, spaces and quotes included."""
    if len(command) > COMMAND_LIMIT or "\0" in command:
        site.fault(f"must be at most {COMMAND_LIMIT:,} characters, and none of them NUL; put the rest in input.stdin")
        return []
    tags: list[str] = []

    def hide(tag: re.Match[str]) -> str:
        tags.append(tag[0])
        return f"\0{len(tags) - 1}\0"

    hidden = re.sub(TAG, hide, command)
    hidden = re.sub(_QUOTED, lambda match: "" if match[0] == "\\\n" else match[0], hidden)
    try:
        words = shlex.split(hidden)
    except ValueError as error:
        site.fault(f"cannot be split into words ({error}); close the quote, or write the command as a list")
        return []
    _refuse_shell_syntax(re.sub(_QUOTED, "'", hidden).strip(), site)
    if command and not words:
        site.fault("is blank; name a program")
    return [re.sub(r"\0(\d+)\0", lambda mark: tags[int(mark[1])], word) for word in words]


def _refuse_shell_syntax(unquoted: str, site: Site) -> None:
    """Each of these would run, and quietly do something else than in a shell."""
    if operator := re.search(_OPERATOR, unquoted):
        site.fault(f"no shell is involved, so \"{operator[0]}\" would be a plain argument; use sh -c '...'")
    elif re.search(r"\n[\w./]", unquoted):
        site.fault("no shell is involved, so these lines would be one command; use sh -c '...', or end each with \\")
    elif re.match(r"\w++=", unquoted):
        site.fault("no shell is involved, so this sets no variable; put it under the step's input.env")
    elif re.match(r"(?:cd|source|export) ", unquoted):
        site.fault("only a shell has this command; use the step's input.cwd or input.env, or sh -c '...'")
    if expansion := re.search(r"(?<!\S)(?:\$[\w({][^\s\0]*|`|~(?!\w)|\*[^\s\0]*)", unquoted):
        site.warn(f'no shell is involved, so "{expansion[0][:40]}" is passed as it stands; use a var, or sh -c')
