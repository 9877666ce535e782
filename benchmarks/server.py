"""`agent-reach serve` under load. The client and the model share the machine with it.

python -m benchmarks.server FOLDER [--workers N]
"""

import argparse
import asyncio
import json
import os
import re
import shutil
import sqlite3
import statistics
import subprocess
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

import psutil

from benchmarks.measure import REACH, print_table

_STEP = "vars: {who: {settable: true}}\nagents: {it: %s}\nworkflow: {steps: [{name: only, tool: it, input: %s}]}\n"
RECIPES = {
    "echo.yaml": _STEP % ("{type: shell, command: echo}", '{args: ["hello {{ who }}"]}'),
    "ask.yaml": _STEP % ("{type: llm}", '{prompt: "Greet {{ who }}"}'),
}
_REPLY = {
    "choices": [{"message": {"role": "assistant", "content": "Hello"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 5, "completion_tokens": 1},
}


async def _read(reader):
    head = await reader.readuntil(b"\r\n\r\n")
    return head, await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))


def _message(first_lines, data):
    body = json.dumps(data) if data else ""
    return f"{first_lines}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


async def slow_model(reader, writer):
    await _read(reader)
    await asyncio.sleep(1)
    writer.write(_message("HTTP/1.1 200 OK\r\nConnection: close", _REPLY))
    writer.close()


@asynccontextmanager
async def connection(port):
    """A bare client, since a full one would take a good part of two cores."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def call(line, data=None):
        writer.write(_message(f"{line} HTTP/1.1\r\nHost: localhost", data))
        head, body = await _read(reader)
        if head[9:10] != b"2":
            raise SystemExit(f"{line} answered {body}")
        return json.loads(body)

    with closing(writer):
        yield call


async def caller(port, route, recipe, runs):
    async with connection(port) as call:
        answers = [await call(f"POST {route}", {"recipe": recipe, "vars": {"who": "you"}}) for _ in range(runs)]
        for answer in answers:
            task_id = answer.get("task_id")
            while task_id and not (answer := (await call(f"GET /tasks/{task_id}"))["result"]):
                await asyncio.sleep(0.25)
            if answer["status"] != "ok":
                raise SystemExit(f"a run failed: {answer['errors']}")


async def probe(port, waits):
    async with connection(port) as call:
        while True:
            started = time.perf_counter()
            await call("GET /health")
            waits.append(time.perf_counter() - started)
            await asyncio.sleep(0.05)


def cpu_seconds(server):
    """Of an idle server and its workers, with the steps' processes that have ended."""
    return sum(sum(each.cpu_times()[:4]) for each in (server, *server.children()))


async def measure(server, port, route, recipe, callers, runs):
    waits = []
    probing = asyncio.create_task(probe(port, waits))
    cpu, started = cpu_seconds(server), time.perf_counter()
    await asyncio.gather(*(caller(port, route, recipe, runs) for _ in range(callers)))
    seconds, cpu, total = time.perf_counter() - started, cpu_seconds(server) - cpu, callers * runs
    probing.cancel()
    health = f"{statistics.median(waits) * 1000:.0f} / {max(waits) * 1000:.0f}"
    name = f"`{route}`, {recipe}, {callers} callers"
    return [name, str(total), f"{seconds:.2f}", f"{total / seconds:.0f}", f"{cpu / total * 1000:.1f}", health]


async def benchmark(folder, workers, runs):
    shutil.rmtree(folder / "state", ignore_errors=True)
    for name, text in RECIPES.items():
        (folder / name).write_text(text)
    model = await asyncio.start_server(slow_model, "127.0.0.1", 0, backlog=1024)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", "AGENT_REACH_HOME": "state"}
    env |= {"AGENT_REACH_MODEL": "openai/slow", "AGENT_REACH_API_KEY": "none"}
    env["AGENT_REACH_BASE_URL"] = f"http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1"
    command = [REACH, "serve", "--port=0", f"--workers={workers}", *(f"--expose={name}" for name in RECIPES)]
    cases = [("/run", "echo", 16, runs // 16), ("/run", "echo", 200, runs // 200), ("/tasks", "echo", 16, runs // 16)]
    cases += [("/run", "ask", 200, 1), ("/tasks", "ask", 200, 1)]
    log = folder / "serve.log"
    with log.open("w") as stream, subprocess.Popen(command, cwd=folder, env=env, stderr=stream) as process:
        try:
            while not (serving := re.search(r"Serving on \S+:(\d+)", log.read_text())):
                if process.poll() is not None:
                    raise SystemExit(log.read_text())
                await asyncio.sleep(0.1)
            server, port = psutil.Process(process.pid), int(serving[1])
            await asyncio.sleep(workers)
            await asyncio.gather(*(caller(port, "/run", name, 1) for name in ("echo", "ask") * 8))
            rows = [await measure(server, port, *case) for case in cases]
        finally:
            process.terminate()
    with closing(sqlite3.connect(folder / "state/store.db")) as store:
        [(kept,)] = store.execute("SELECT COUNT(*) FROM run WHERE status = 'ok'")
    if kept != 16 + sum(int(row[1]) for row in rows):
        raise SystemExit(f"the history has {kept} runs, which is not all")
    print_table(["Load", "Runs", "Wall s", "Runs a second", "CPU ms a run", "Health ms, median / worst"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the recipes and the store")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--runs", type=int, default=2000, help="for each case with echo")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    asyncio.run(benchmark(arguments.folder.resolve(), arguments.workers, arguments.runs))


if __name__ == "__main__":
    main()
