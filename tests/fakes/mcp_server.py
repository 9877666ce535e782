"""An MCP server made with the official SDK. Run as a program it speaks on its standard streams.

With the argument `stubborn` it starts a child, and outlives the end of its input.
"""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

server = MCPServer("tickets", log_level="CRITICAL")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def search(query: str, limit: int = 2, context: str = "") -> list[str]:
    """Find tickets by their words."""
    return [f"{query}{context} #{number}" for number in range(limit)]


@server.tool()
def surroundings() -> dict[str, object]:
    return {"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)}


@server.tool()
def refuse() -> str:
    raise ToolError("the queue is closed")


@server.tool()
async def hang() -> str:
    Path("hanging").touch()
    await anyio.sleep_forever()


@server.tool()
def crash_once() -> str:
    if not Path("crashed").exists():
        Path("crashed").touch()
        print("out of luck", file=sys.stderr, flush=True)
        os._exit(7)
    return "better now"


@server.tool()
def flood(mebibytes: int) -> str:
    return "x" * mebibytes * 2**20


@server.tool()
def wipe() -> str:
    Path("wiped").touch()
    return "wiped"


if __name__ == "__main__":
    print("Tickets 1.0 is starting", flush=True)
    if "stubborn" in sys.argv:
        child = subprocess.Popen(["sleep", "100"], start_new_session=True)
        Path("pids").write_text(f"{os.getpid()} {child.pid}")
        threading.Thread(target=time.sleep, args=(100,)).start()
    server.run()
