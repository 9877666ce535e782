"""The servers under `mcp_servers`. Naming one runs a program or sends data out, so a stranger's file names none."""

import os
import re
import shlex

from msgspec import Struct, structs

from reach_ci.config.schema import McpServerSection
from reach_ci.config.settings_file import Unread
from reach_ci.core.errors import UsageError
from reach_ci.core.text import suggest


class NamedServers(Struct, frozen=True):
    """`ignored` has, by name, the file of each that does not count. `folder` is where commands run, if not here."""

    entries: dict[str, Unread] = {}
    ignored: dict[str, str] = {}
    folder: str = ""

    def why_ignored(self, name: str) -> str:
        file = self.ignored[name]
        return f'the MCP server "{name}" is in {file}, which git tracks; if you trust it, add --settings {file}'

    def read(self, name: str) -> McpServerSection:
        if name not in self.entries:
            cure = suggest(name, self.entries) if self.entries else "add it under mcp_servers"
            unknown = f'the settings name no MCP server "{name}"; {cure}'
            raise UsageError(self.why_ignored(name) if name in self.ignored else unknown)
        entry = self.entries[name]
        section = entry.read(McpServerSection)
        try:
            words = shlex.split(section.command) if isinstance(section.command, str) else section.command
        except ValueError:
            raise entry.fault("a quote in its command is not closed; close it, or give a list of words") from None
        if problem := _problem(section, words):
            raise entry.fault(problem)
        command = [*map(os.path.expanduser, words[:1]), *words[1:]]
        return structs.replace(section, command=command, cwd=os.path.join(self.folder, os.path.expanduser(section.cwd)))

    def require(self, name: str, tool: str) -> None:
        if tool not in (listed := self.read(name).tools):
            raise UsageError(f'the settings do not list "{tool}" under the tools of {name}; {suggest(tool, listed)}')


def _problem(section: McpServerSection, words: list[str]) -> str:
    if bool(words) == bool(section.url):
        return "give either a command or a url"
    if section.url and not section.url.lower().startswith(("http://", "https://")):
        return "its url must start with http:// or https://"
    if (section.env or section.cwd) if section.url else section.headers:
        return "env and cwd go with a command, and headers with a url; remove the others"
    if not all(re.fullmatch(r"[ -~]+", text) for pair in section.headers.items() for text in pair):
        return "a header is empty, or holds a line break or a character that HTTP does not allow; remove it"
    return "" if section.tools else "list the tools that may be called, as in tools: [search]"
