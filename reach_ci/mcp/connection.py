"""A connection to one server. The SDK is async, so it lives on a thread of its own."""

import asyncio
import json
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

import anyio
import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from reach_ci import __version__
from reach_ci.config.schema import McpServerSection
from reach_ci.core.deadline import POLL_SECONDS, Deadline
from reach_ci.core.errors import ReachError, ToolError
from reach_ci.core.process import MIB, OUTPUT_LIMIT
from reach_ci.core.values import to_json
from reach_ci.mcp.remote_tool import RemoteTool
from reach_ci.mcp.transports import AtAddress, ByCommand
from reach_ci.redaction.redactor import Redactor

T = TypeVar("T")

_PAGE_LIMIT = 1000
_SECONDS_TO_CLOSE = 2.5


class McpConnection:
    """It starts to connect at once. Any thread may call it."""

    def __init__(self, name: str, section: McpServerSection, redactor: Redactor) -> None:
        self.is_broken = False
        self._label = f"the MCP server {name}"
        self._redactor = redactor
        self._far_side = AtAddress(section) if section.url else ByCommand(section)
        self._opened: Future[tuple[Client, dict[str, RemoteTool]]] = Future()
        self._ended: Future[BaseException | None] = Future()
        self._loop = asyncio.new_event_loop()
        self._life: anyio.CancelScope | None = None
        self._is_wanted = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def tools(self, deadline: Deadline) -> dict[str, RemoteTool]:
        return self._outcome(self._opened, deadline)[1]

    def call(self, name: str, arguments: dict[str, Any], deadline: Deadline) -> Any:
        client, _ = self._outcome(self._opened, deadline)
        plain = json.loads(to_json(arguments))
        if self._ended.done():
            raise self._failure(self._ended.result())
        answer = asyncio.run_coroutine_threadsafe(client.call_tool(name, plain), self._loop)
        try:
            result = self._outcome(answer, deadline)
        finally:
            with suppress(RuntimeError):
                answer.cancel()  # The SDK tells the server.
        if result.is_error:
            raise ToolError(f"{name} of {self._label} failed: {_text(result) or 'no reason given'}", retryable=True)
        if len(to_json(output := _output(result))) > OUTPUT_LIMIT:
            raise ToolError(f"the answer of {name} passed the limit of {OUTPUT_LIMIT // MIB} MiB; ask for less")
        return output

    def hang_up(self) -> None:
        self._is_wanted = False
        with suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(self._end_life)

    def _end_life(self) -> None:
        if self._life:
            self._life.cancel()

    def close(self) -> None:
        self.hang_up()
        self._thread.join(_SECONDS_TO_CLOSE)
        if not self._thread.is_alive():
            self._loop.close()

    def _outcome(self, future: Future[T], deadline: Deadline) -> T:
        either: list[Future[Any]] = [future, self._ended]
        while not wait(either, POLL_SECONDS, "FIRST_COMPLETED").done:
            deadline.check()
        if not future.done() or future.cancelled():
            raise self._failure(self._ended.result() if self._ended.done() else None)
        if error := future.exception():
            raise self._failure(error)
        return future.result()

    def _failure(self, error: BaseException | None) -> ToolError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        is_gone = self._ended.done() or isinstance(error, ConnectionClosedError | SessionNotFoundError)
        self.is_broken = self.is_broken or is_gone
        failure = error if isinstance(error, ReachError) else self._far_side.trouble(error)
        words = str(failure or error or "it hung up")
        is_final = isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
        retryable = failure.retryable if isinstance(failure, ToolError) else not is_final
        return ToolError(self._redactor.text(f"{self._label} failed: {words}"), retryable=retryable)

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._live())
        except BaseException as error:  # Those who wait are told.
            self._ended.set_result(error)
        else:
            self._ended.set_result(None)
        self.is_broken = True
        calls = asyncio.all_tasks(self._loop)
        for task in calls:
            task.cancel()
        if calls:
            self._loop.run_until_complete(asyncio.wait(calls, timeout=1))

    async def _live(self) -> None:
        us = types.Implementation(name="reach-ci", version=__version__)
        with anyio.CancelScope() as self._life:
            if self._is_wanted:
                async with Client(self._far_side.transport(), client_info=us) as client:
                    self._opened.set_result((client, await _listed(client)))
                    await anyio.sleep_forever()


async def _listed(client: Client) -> dict[str, RemoteTool]:
    tools, cursor = {}, None
    for _ in range(_PAGE_LIMIT):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            read_only = bool(tool.annotations and tool.annotations.read_only_hint)
            tools[tool.name] = RemoteTool(tool.name, tool.description or "", tool.input_schema, read_only)
        if not (cursor := page.next_cursor):
            return tools
    raise ToolError(f"its list of tools is longer than the limit of {_PAGE_LIMIT:,} pages")


def _output(result: types.CallToolResult) -> Any:
    data = result.structured_content
    if data is not None:
        # This is how the SDKs wrap what is no mapping.
        return data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
    text = _text(result)
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    return text


def _text(result: types.CallToolResult) -> str:
    return "\n".join(map(_words, result.content))


def _words(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return str(block.uri)
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return f"[{block.type} left out]"
