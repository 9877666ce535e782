"""Each command and packaged recipe through the command line, Python, HTTP and MCP, on small and large inputs.

python -m benchmarks.interfaces FOLDER [--group NAME] [--only TEXT]

For Python, the call alone is timed, after one to warm up. For HTTP it is a server's first `POST /run`, and for MCP its
first call of the recipe as a tool.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import requests

from benchmarks.measure import REACH, measure, median, print_table

_PROGRAM = """
import json, os, sys, time
from reach_ci import run_recipe
recipe, values, to, homes = json.loads(sys.argv[1])
for os.environ["AGENT_REACH_HOME"] in homes:
    started = time.perf_counter()
    run_recipe(recipe, values, to=to, check=True)
    print(time.perf_counter() - started)
"""


def _flags(case):
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in (case.vars or {}).items()}
    return [*(f"--var={name}={text}" for name, text in texts.items()), *(f"--to={name}" for name in case.to)]


def _environment(case, home):
    return {"PATH": os.environ["PATH"], "HOME": home, "LANG": "C.UTF-8"} | (case.env or {})


def by_command(case, homes):
    arguments = case.arguments or ("recipe", "run", case.recipe, *_flags(case))
    costs = []
    for home in homes[1:]:
        case.before()
        costs.append(measure([REACH, *map(str, arguments)], case.folder, _environment(case, home)))
    return median(costs)


def by_python(case, homes):
    command = [sys.executable, "-c", _PROGRAM, json.dumps([case.recipe, case.vars, case.to, homes])]
    printed = subprocess.check_output(command, cwd=case.folder, env=_environment(case, homes[0]))
    return statistics.median(map(float, printed.split()[1:]))


@contextmanager
def _server(case, home):
    command = [REACH, "serve", "--port=0", f"--config={case.recipe}", *_flags(case)]
    with subprocess.Popen(
        command, cwd=case.folder, env=_environment(case, home), stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield next(filter(None, (re.search(r"Serving on (\S+)", line) for line in server.stderr)))[1]
        finally:
            server.terminate()


def by_http(case, homes):
    """A server keeps its store, so each run gets its own, and pays for what the recipe imports."""
    seconds = []
    for home in homes[1:]:
        with _server(case, home) as url, requests.Session() as session:
            session.trust_env = False
            session.get(f"{url}/health", timeout=60)
            started = time.perf_counter()
            answer = session.post(f"{url}/run", json={}, timeout=600).json()
            seconds.append(time.perf_counter() - started)
            if answer.get("status") != "ok":
                raise SystemExit(f"{case.name} failed over HTTP: {str(answer)[:1000]}")
    return statistics.median(seconds)


def _ask(server, method, **params):
    print(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=server.stdin, flush=True
    )
    return next(answer for answer in map(json.loads, server.stdout) if answer.get("id") == method)


def by_mcp(case, homes):
    command, seconds = [REACH, "mcp", f"--expose={case.recipe}", *_flags(case)], []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    for home in homes[1:]:
        with subprocess.Popen(command, cwd=case.folder, env=_environment(case, home), **pipes) as server:
            client = {"name": "benchmark", "version": "1"}
            _ask(server, "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
            tool = _ask(server, "tools/list")["result"]["tools"][-1]["name"]
            started = time.perf_counter()
            answer = _ask(server, "tools/call", name=tool, arguments={})
            seconds.append(time.perf_counter() - started)
        if "result" not in answer or answer["result"].get("isError"):
            raise SystemExit(f"{case.name} failed over MCP: {str(answer)[:1000]}")
    return statistics.median(seconds)


def _by_its_own_way(case, homes):
    return statistics.median(map(case.over_http, homes[1:]))


def rows(folder, group, only, runs):
    def timed(way, case):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            return way(case, [tempfile.mkdtemp(dir=scratch) for _ in range(runs + 1)])

    for file in sorted(Path(__file__).parent.glob(f"cases_{group}.py")):
        place = folder / file.stem
        place.mkdir(parents=True, exist_ok=True)
        for case in import_module(f"benchmarks.{file.stem}").cases(place):
            if only not in case.name:
                continue
            if case.over_http:
                yield [case.name, "", "", "", "", f"{timed(_by_its_own_way, case):.2f}", ""]
                continue
            cost = timed(by_command, case)
            others = [f"{timed(way, case):.2f}" if case.recipe else "" for way in (by_python, by_http, by_mcp)]
            yield [case.name, f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.megabytes:.0f}", *others]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs")
    parser.add_argument("--group", default="*", help="only the cases in cases_GROUP.py")
    parser.add_argument("--only", default="", help="only those whose name holds this text")
    parser.add_argument("--runs", type=int, default=1, help="of which the median is given")
    arguments = parser.parse_args()
    header = ["Case", "Command, wall s", "CPU s", "MB", "Python, s", "HTTP, s", "MCP, s"]
    print_table(header, rows(arguments.folder.resolve(), arguments.group, arguments.only, arguments.runs))


if __name__ == "__main__":
    main()
