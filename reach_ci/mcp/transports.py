"""The two ways to a server. `trouble` words a failure better than the SDK can, if the far side is to blame."""

import os
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import IO, Any

import anyio
import httpx2
import mcp_types as types
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from reach_ci.config.schema import McpServerSection
from reach_ci.core import http
from reach_ci.core.errors import ToolError
from reach_ci.core.process import MIB, OUTPUT_LIMIT, Finished, child_environment, kept_running

_BLOCK = 64 * 1024
_MESSAGE_LIMIT = 3 * OUTPUT_LIMIT  # An answer holds its data twice: as text, and structured.
_TOO_LARGE = f"its answer passed the limit of {OUTPUT_LIMIT // MIB} MiB; ask for less"
_SECONDS_TO_EXIT = 1.0
_CONNECT_SECONDS = 10.0


class ByCommand:
    """The SDK's own launcher would leave the process behind after `kill -9`, add variables, and read without limit."""

    def __init__(self, section: McpServerSection) -> None:
        self._section = section
        self._error_tail = b""
        self._trouble: ToolError | None = None

    def trouble(self, _error: BaseException | None) -> ToolError | None:
        return self._trouble

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        section = self._section
        to_us, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, from_us = anyio.create_memory_object_stream[SessionMessage]()
        env, cwd = child_environment(section.env), section.cwd or None
        with to_us, incoming, outgoing, from_us, kept_running(section.command, env=env, cwd=cwd) as process:
            assert process.stdin and process.stderr
            try:
                async with anyio.create_task_group() as pumps:
                    pumps.start_soon(self._read, process, to_us)
                    pumps.start_soon(self._keep_last_words, process.stderr)
                    pumps.start_soon(_write, process.stdin, from_us)
                    yield incoming, outgoing
                    pumps.cancel_scope.cancel()
            finally:
                process.stdin.close()  # That is how a server is asked to stop.
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_SECONDS_TO_EXIT)

    async def _read(self, process: subprocess.Popen[bytes], to_us: MemoryObjectSendStream[Any]) -> None:
        assert process.stdout
        with to_us, suppress(anyio.BrokenResourceError):
            unfinished = bytearray()
            while block := await _next_block(process.stdout):
                unfinished += block
                if b"\n" in block:
                    *lines, unfinished = unfinished.split(b"\n")
                    for line in lines:
                        with suppress(ValueError):  # Many a server prints a banner.
                            message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
                            await to_us.send(SessionMessage(message))
                if len(unfinished) > _MESSAGE_LIMIT:
                    self._trouble = ToolError(_TOO_LARGE)
                    return
            with anyio.move_on_after(_SECONDS_TO_EXIT):
                while process.poll() is None:
                    await anyio.sleep(0.01)
                await anyio.sleep(0.01)  # For its last words.
                self._trouble = ToolError(
                    f"it {Finished(process.returncode, b'', self._error_tail).last_words}", retryable=True
                )

    async def _keep_last_words(self, pipe: IO[bytes]) -> None:
        while block := await _next_block(pipe):
            self._error_tail = self._error_tail[-_BLOCK:] + block


async def _next_block(pipe: IO[bytes]) -> bytes:
    await anyio.wait_readable(pipe)
    return os.read(pipe.fileno(), _BLOCK)


async def _write(pipe: IO[bytes], from_us: MemoryObjectReceiveStream[SessionMessage]) -> None:
    os.set_blocking(pipe.fileno(), False)
    async for each in from_us:
        unsent = memoryview(f"{each.message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode())
        with suppress(BrokenPipeError):  # The reader tells how it ended.
            while unsent:
                await anyio.wait_writable(pipe)
                unsent = unsent[os.write(pipe.fileno(), unsent[:_BLOCK]) :]


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for block in self._body:
            if (size := size + len(block)) > _MESSAGE_LIMIT:
                raise ToolError(_TOO_LARGE)
            yield block

    async def aclose(self) -> None:
        await self._body.aclose()


class AtAddress:
    def __init__(self, section: McpServerSection) -> None:
        self._section = section
        self._status = 200

    def trouble(self, error: BaseException | None) -> ToolError | None:
        url, status = self._section.url, self._status
        if isinstance(error, httpx2.HTTPError):
            return http.connection_failure(error, url)
        if status > 400:
            cure = "check its headers" if status in (401, 403) else "check its url, which often ends in /mcp"
            return ToolError(f"{http.host_of(url)} answered {status}; {cure}", retryable=http.is_temporary(status))
        return None

    async def _watch(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Limited(response.stream)

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[Any]:
        client = httpx2.AsyncClient(
            headers={"User-Agent": http.USER_AGENT} | self._section.headers,
            verify=http.tls_context(http.trusted_roots()),
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),  # The caller has the deadline.
            event_hooks={"response": [self._watch]},
        )
        url = self._section.url
        async with client, streamable_http_client(url, http_client=client, max_sse_event_size=_MESSAGE_LIMIT) as both:
            yield both
