"""The review's checks: planted mistakes found, false alarms in real projects, and the cost of a small review.

    python -m benchmarks.checks FOLDER [--data DIR] [--earlier COMMAND] [--only PART ...]

DIR has a clone of each project below in `projects/OWNER+NAME`. COMMAND is the `agent-reach` of another version, to
compare times with. Each mistake goes to planted.tsv in FOLDER and each finding to merged.tsv, to be read.
"""

import argparse
import json
import os
import random
import re
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

import msgspec

from benchmarks.leaks import PROJECTS, as_added
from benchmarks.measure import REACH, measure, median, print_table
from benchmarks.releases import git
from reach_ci import run_recipe
from reach_ci.core.deadline import Deadline
from reach_ci.core.records import Finding
from reach_ci.git.path_kinds import is_fixture, not_written_by_hand
from reach_ci.review.checks.broken_code import FORGOTTEN, UnknownSyntax, added_error
from reach_ci.review.syntax import grammar_of
from reach_ci.review.versions import Versions

MERGED = dict.fromkeys(PROJECTS["held-out"].split(), 80) | {"honojs+hono": 60, "square+okio": 60}
MERGED |= dict.fromkeys(("Alamofire+Alamofire", "elixir-plug+plug", "folke+lazy.nvim", "dart-lang+shelf"), 15)
MERGED |= {"com-lihaoyi+os-lib": 20}
MORE_CODE = ("heartcombo+devise", "caddyserver+caddy", "netty+netty", "zulip+zulip-mobile")
FILES_OF_EACH = 40
SMALL_CHANGES = {
    "cart.py": "def total(items):\n    return sum(item.price for item in items if item.count > {})\n",
    "cart.go": "package cart\n\nfunc Big(n int) bool {{\n\tif n > {} {{\n\t\treturn true\n\t}}\n\treturn false\n}}\n",
    "cart.ts": "export function big(items: Item[]) {{\n  return items.filter((item) => item.count === {});\n}}\n",
}


def environment(folder):
    """It names no model."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder)}


def review(repository, base, head):
    """The packaged recipe, in this process: a thousand starts would take longer than the reviews."""
    with chdir(repository):
        result = run_recipe("mr-review", vars={"base": base, "head": head}, dry_run=True)
    if result.status != "ok":
        raise RuntimeError(f"The review of {repository} {base}..{head} failed: {result.report and result.report.title}")
    return msgspec.convert(result.report.findings, list[Finding])


def commit(repository, files):
    git(repository, "-c", "init.defaultBranch=main", "init", "--quiet")
    for path, text in files.items():
        (repository / path).parent.mkdir(parents=True, exist_ok=True)
        (repository / path).write_bytes(text.encode())
    git(repository, "add", "--all", "--force")
    git(repository, "commit", "--quiet", "--allow-empty", "--message", "Change")


def planted(given):
    """A mistake counts as found if a finding is within two lines of it, or is a syntax error in its file."""
    found, total, rows = Counter(), Counter(), []
    for mistake in map(json.loads, Path(__file__).with_name("planted_mistakes.jsonl").read_text().splitlines()):
        with tempfile.TemporaryDirectory() as scratch:
            commit(Path(scratch), {})
            commit(Path(scratch), {mistake["path"]: mistake["content"]})
            findings = review(scratch, "HEAD~", "HEAD")
        near = [each for each in findings if abs((each.line or -9) - mistake["line"]) <= 2 or "syntax" in each.rule]
        total[mistake["language"]] += 1
        found[mistake["language"]] += bool(near)
        said = [(each.rule, each.severity, each.line) for each in findings]
        rows.append(f"{bool(near)}\t{mistake['path']}:{mistake['line']}\t{mistake['what']}\t{said}\n")
    (given.folder / "planted.tsv").write_text("".join(rows))
    table = [[name, f"{found[name]} of {total[name]}"] for name in total]
    print_table(["Language", "Found"], [*table, ["All", f"{found.total()} of {total.total()}"]])


def merged(given):
    count, clones = Counter(), {given.data / "projects" / project: most for project, most in MERGED.items()}
    changes = [
        (clone, f"{head}~", head)
        for clone, most in clones.items()
        for head in git(clone, "rev-list", "--first-parent", f"-{most}", "HEAD").split()
    ]
    with (given.folder / "merged.tsv").open("w", buffering=1) as log, ProcessPoolExecutor() as pool:
        for (clone, _, head), findings in zip(changes, pool.map(review, *zip(*changes, strict=True)), strict=True):
            count["Changes"] += 1
            count["With a major or critical finding"] += any(f.severity in ("major", "critical") for f in findings)
            count["With any"] += bool(findings)
            for f in findings:
                print(clone.name, head[:10], f.severity, f.rule, f.path, f.line, f.title, f.quote, sep="\t", file=log)
    print_table(list(count), [list(map(str, count.values()))])


def verdict(path, text):
    try:
        return "error" if added_error(Versions(as_added(path, text), None, text), Deadline(60)) else "sound"
    except UnknownSyntax:
        return "unknown"


def grammars(given):
    """Each project's most recently changed files as new ones: as they are, and without one closing line or bracket."""
    counts, draw = defaultdict(Counter), random.Random(1)
    for project in (*MERGED, *MORE_CODE):
        clone, taken = given.data / "projects" / project, Counter()
        present = set(git(clone, "ls-tree", "-r", "--name-only", "HEAD").splitlines())
        for path in dict.fromkeys(git(clone, "log", "-500", "--format=", "--name-only").splitlines()):
            grammar = grammar_of(path)
            if grammar not in FORGOTTEN or path not in present or is_fixture(path) or not_written_by_hand(path):
                continue
            taken[grammar] += 1
            if taken[grammar] > FILES_OF_EACH:
                continue
            text = git(clone, "show", f"HEAD:{path}").replace("\r\n", "\n").removeprefix("\ufeff")
            counts[grammar][outcome := verdict(path, text)] += 1
            if outcome == "error":
                print("False alarm:", project, path)
            if closers := list(re.finditer(r"(?m)^[ \t]*(?:\}|end|fi|done)(?=[,;)]*$)", text)):
                gone = draw.choice(closers)
                counts[grammar]["broken"] += 1
                counts[grammar]["caught"] += verdict(path, text[: gone.start()] + text[gone.end() :]) == "error"
    rows = [
        [
            name,
            str(n["sound"] + n["unknown"] + n["error"]),
            str(n["unknown"]),
            str(n["error"]),
            f"{n['caught']} of {n['broken']}",
        ]
        for name, n in sorted(counts.items())
    ]
    print_table(["Grammar", "Files", "Beyond the grammar", "False alarms", "Caught when broken"], rows)


def speed(given):
    rows, commands = [], list(filter(None, (REACH, given.earlier)))
    for path, text in SMALL_CHANGES.items():
        with tempfile.TemporaryDirectory() as scratch:
            for number in range(2):
                commit(Path(scratch), {path: text.format(number)})
            runs = [
                [
                    measure([command, "ci", "review", "--base=HEAD~"], scratch, environment(given.folder / f"home{n}"))
                    for n, command in enumerate(commands)
                ]
                for _ in range(11)
            ]
        now, *earlier = (median(costs).cpu for costs in zip(*runs, strict=True))
        rows.append([path, f"{now:.3f}", *(f"{cpu:.3f} ({now / cpu:.2f})" for cpu in earlier)])
    print_table(["Change", "CPU s", *(["Earlier (ratio)"] if given.earlier else [])], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, merged, grammars, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--data", type=lambda name: Path(name).resolve())
    parser.add_argument("--earlier", metavar="COMMAND")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    clean = environment(arguments.folder)
    os.environ.clear()
    os.environ.update(clean)
    for name in arguments.only:
        if name in ("planted", "speed") or (arguments.data and (arguments.data / "projects").is_dir()):
            parts[name](arguments)
