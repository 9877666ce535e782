"""The tools that change things or reach out. Each exists only with its grant, and stays within it."""

import os
import shlex
import shutil
from pathlib import Path
from typing import Literal
from urllib.parse import urljoin

from reach_ci.agent.tool import Tool
from reach_ci.agent.tools.disk_tree import DiskTree
from reach_ci.agent.tools.grants import Grants
from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.process import child_environment, run_process
from reach_ci.core.text import byte_size
from reach_ci.redaction.credentials import MASK

_MOST_REDIRECTS = 10
_LONGEST_COMMAND = 100_000

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]


def tools(tree: DiskTree, grants: Grants) -> list[Tool]:
    def write_file(path: str, content: str) -> str:
        if MASK in content:
            raise ToolError(f"the text holds {MASK}, which would replace a real value; leave this file to the user")
        try:
            _replace(tree.resolve(path, [tree.at(folder) for folder in grants.write]), data := content.encode())
        except OSError as error:
            raise ToolError(f"cannot write {path}: {error.strerror}") from None
        return f"Wrote {byte_size(len(data))} to {path}."

    def run_command(context: Context, command: str) -> str:
        if len(command) > _LONGEST_COMMAND:
            raise ToolError(f"a command may have {_LONGEST_COMMAND:,} characters")
        words = shlex.split(command)
        if not any(words[: len(start)] == start for start in grants.shell):
            raise ToolError(f"that command is not granted; it must start with {commands}")
        finished = run_process(words, context.deadline, env=child_environment({}), cwd=str(tree.root))
        output = context.redactor.text((finished.output + finished.error_tail).decode(errors="replace"))
        return f"Exit status {finished.code}\n{output}"

    def http_request(context: Context, url: str, method: Method = "GET", body: str = "") -> str:
        from reach_ci.core import http

        for _ in range(_MOST_REDIRECTS):
            url = _granted_url(url, grants.http)
            headers = {"Content-Type": "application/json"} if body.lstrip()[:1] in ("{", "[") else {}
            # With an `auth` of our own, the passwords in ~/.netrc stay out.
            options = {"data": body.encode() or None, "allow_redirects": False, "auth": lambda request: request}
            answer = http.send(method, url, context.deadline, headers=headers, **options)  # type: ignore[arg-type]
            if answer.status not in (301, 302, 303, 307, 308) or "Location" not in answer.headers:
                return f"Status {answer.status}\n{answer.text}"
            url = urljoin(url, answer.headers["Location"])
            if answer.status < 307 and method != "HEAD":
                method, body = "GET", ""
        raise ToolError("the address redirects in a loop")

    commands = " or ".join(f'"{shlex.join(start)}"' for start in grants.shell)
    offered = [
        (grants.write, write_file, f"Write a whole file, in {' or '.join(grants.write)}."),
        (
            grants.shell,
            run_command,
            f"Run a command that starts with {commands}. There is no shell: no pipes or globs.",
        ),
        (grants.http, http_request, f"Make an HTTP request to {' or '.join(grants.http)}."),
    ]
    return [Tool(func=function, description=words) for granted, function, words in offered if granted]  # type: ignore[arg-type]


def _replace(file: Path, data: bytes) -> None:
    """A full disk must not leave half a file where a whole one was."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name[:100]}.{os.urandom(4).hex()}")
    try:
        draft.write_bytes(data)
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _granted_url(url: str, hosts: list[str]) -> str:
    """The URL is rebuilt from the parts that were judged, since parsers disagree about odd ones."""
    from urllib3.util import Url, parse_url

    parts = parse_url(url.strip())
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme or "")
    if parts.scheme not in ("http", "https") or not {parts.host, f"{parts.host}:{port}"} & set(hosts):
        raise ToolError(f"{parts.scheme}://{parts.netloc} is not granted; you may ask only {' or '.join(hosts)}")
    return Url(parts.scheme, None, parts.host, parts.port, parts.path, parts.query).url
