"""Review real commits with the model that is configured, and write the findings and the cost for judging.

python -m benchmarks.accuracy OUT CASE... [--effort EFFORT] [--base-url URL]

A case is a clone, whose last commit is reviewed, or CLONE@COMMIT. The model is that of AGENT_REACH_MODEL,
AGENT_REACH_API_KEY and AGENT_REACH_BASE_URL. OUT gets each case's whole result, findings.jsonl and cost.json.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import REACH, print_table

COSTS = ("findings", "calls", "input_tokens", "output_tokens", "seconds")


class Commit(NamedTuple):
    clone: Path
    revision: str
    name: str


def commit_of(case):
    clone, _, revision = (case, "", "") if Path(case).is_dir() else case.rpartition("@")
    if not (clone and Path(clone, ".git").exists()):
        raise argparse.ArgumentTypeError(f"{case} is no clone; give CLONE or CLONE@COMMIT")
    folder = Path(clone).resolve()
    return Commit(folder, revision or "HEAD", "-".join(filter(None, (folder.name, revision[:12].replace("/", "-")))))


def review(commit, settings, arguments):
    """The model's findings, and what they cost. Its tools read that commit alone, so no later fix is in view."""
    result = arguments.out / f"{commit.name}.json"
    result.unlink(missing_ok=True)
    env = os.environ | {"AGENT_REACH_HOME": str(arguments.out / "home" / commit.name)}
    if arguments.base_url:
        env["AGENT_REACH_BASE_URL"] = arguments.base_url.replace("{name}", commit.name)
    command = [REACH, "ci", "review", f"--base={commit.revision}^", f"--head={commit.revision}", "--fail-on=never"]
    command += [f"--effort={arguments.effort}", f"--settings={settings}", "--format=json", f"--output={result}"]
    started = time.monotonic()
    done = subprocess.run(command, cwd=commit.clone, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        print(f"{commit.name} is incomplete:\n{done.stderr[-1000:]}", file=sys.stderr)
    data = json.loads(result.read_bytes()) if result.exists() else {}
    found = [each for each in (data.get("report") or {}).get("findings", ()) if each["rule"] == "model"]
    cost = {"findings": len(found), "seconds": round(time.monotonic() - started)} | data.get("usage", {})
    cost = {key: cost.get(key, 0) for key in COSTS} | {"complete": not done.returncode}
    return [{"case": commit.name} | each for each in found], cost


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=lambda text: Path(text).resolve())
    parser.add_argument("cases", nargs="+", type=commit_of)
    parser.add_argument("--effort", choices=("quick", "normal", "deep"), default="normal")
    parser.add_argument("--base-url", help="the model's address; {name} stands for the case's name")
    parser.add_argument("--at-once", type=int, default=4, help="cases to review side by side")
    parser.add_argument("--timeout", type=float, default=1500, help="seconds for one answer")
    arguments = parser.parse_args()
    names = [commit.name for commit in arguments.cases]
    if len(set(names)) < len(names):
        parser.error("two cases have the same name; rename a clone")
    if not os.environ.get("AGENT_REACH_MODEL"):
        parser.error("there is no model to measure; set AGENT_REACH_MODEL")
    arguments.out.mkdir(parents=True, exist_ok=True)
    settings = arguments.out / "settings.yaml"
    settings.write_text(json.dumps({"llm": {"timeout": arguments.timeout}, "review": {"deadline": 3000}}))
    with ThreadPoolExecutor(arguments.at_once) as pool:
        results = list(pool.map(lambda commit: review(commit, settings, arguments), arguments.cases))
    costs = {name: cost for name, (_, cost) in zip(names, results, strict=True)}
    total = {key: sum(cost[key] for cost in costs.values()) for key in COSTS}
    (arguments.out / "findings.jsonl").write_text(
        "".join(f"{json.dumps(row)}\n" for rows, _ in results for row in rows)
    )
    (arguments.out / "cost.json").write_text(json.dumps({"cases": costs, "total": total}, indent=1))
    rows = [[name, *(f"{cost[key]:,}" for key in COSTS)] for name, cost in (costs | {"In all": total}).items()]
    print_table(["Case", *(key.replace("_", " ").capitalize() for key in COSTS)], rows)
    sys.exit(0 if all(cost["complete"] for cost in costs.values()) else 1)


if __name__ == "__main__":
    main()
