"""Reviews and descriptions of a usual change, and of 50,000 lines in 1,000 files.

The code is this Python's standard library, cut into files and edited at random, so that nothing was tuned to it.
"""

import ast
import random
import re
import shutil
import sysconfig
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.releases import git
from reach_ci.formats import FORMATS
from tests.fakes.github import FakeGitHub
from tests.fakes.gitlab import FakeGitLab
from tests.fakes.model import FakeModel, claim, findings, prompt_of

SIZES = {"10 files": 10, "1,000 files": 1000}
_LINES_CHANGED = 50


def real_modules():
    """Real code, as its imports and about 150 lines of whole definitions."""
    for file in sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")):
        lines = file.read_text(encoding="utf-8").split("\n")
        top, part = [], []
        for node in ast.parse("\n".join(lines)).body:
            is_import = isinstance(node, ast.Import | ast.ImportFrom)
            (top if is_import else part).extend(lines[node.lineno - 1 : node.end_lineno])
            if len(part) > 150:
                yield file.stem, top + part
                part = []


def _edited(lines, chance):
    """Some lines are reworded and some signatures gain a parameter, in a few places."""
    lines = list(lines)
    for start in chance.sample(range(0, len(lines) - 5, 5), _LINES_CHANGED // 10):
        for at in range(start, start + 5):
            line = re.sub(r"^(\s*def \w+\([^*]+)\):$", r"\1, strict=False):", lines[at])
            lines[at] = line if line != lines[at] or line.endswith("\\") else f"{line}  # Checked in {at}."
    return lines


def build_change(folder, files):
    """A repository on the branch `feature`, and a bare copy of it."""
    work, origin = folder / f"review-{files}", folder / f"review-{files}.git"
    for place in (work, origin):
        shutil.rmtree(place, ignore_errors=True)
    work.mkdir(parents=True)
    git(work, "init", "--quiet", "--initial-branch=main")
    chance = random.Random(files)
    chosen = enumerate(islice(cycle(real_modules()), files))
    modules = {f"part{at // 25}/{name}_{at}.py": lines for at, (name, lines) in chosen}
    for branch in ("main", "feature"):
        git(work, "checkout", "--quiet", "-B", branch)
        for name, lines in modules.items():
            (work / name).parent.mkdir(exist_ok=True)
            (work / name).write_text("\n".join(lines if branch == "main" else _edited(lines, chance)) + "\n")
        git(work, "add", "--all")
        git(work, "commit", "--quiet", "--message", f"Work on {branch}")
    git(work, "clone", "--quiet", "--bare", ".", str(origin))
    git(origin, "symbolic-ref", "HEAD", "refs/heads/main")
    return work, origin


def scripted(body):
    """Describes anything, and finds fault with one file in five."""
    prompt = prompt_of(body)
    if '"changelog"' in prompt:
        return {"summary": "Checks lines.", "changes": ["Comments"], "changelog": []}
    claims = []
    for index, section in enumerate(prompt.split("\n## ")[1::5]):
        if line := re.search(r"(?m)^(\d+)\+(.+)", section):
            facts = {"path": section.partition(" (")[0], "line": int(line[1])}
            claims.append(claim(line[2], severity="minor" if index else "major", **facts))
    return findings(*claims)


def _on_forges(size, origin, model_env):
    for name, forge_class in {"GitLab": FakeGitLab, "GitHub": FakeGitHub}.items():
        for command in ("review", "describe"):
            for how, env in {"no model": {}, "a model": model_env}.items():
                with forge_class(origin) as forge, tempfile.TemporaryDirectory() as scratch:
                    forge.files()  # The fake works out its diff once, and not on anyone's clock.
                    checkout = forge.checkout(Path(scratch, "checkout"), forge.kinds[0], depth=20)
                    job = env | forge.ci_env(checkout, Path(scratch, "runner"), forge.kinds[0])
                    job[f"{name.upper()}_TOKEN"] = forge.token
                    # Without --full, each run after the first would find its work done.
                    arguments = ("ci", command, "--full", "--fail-on", "never")
                    yield Case(f"ci {command} on {name}, {size}, {how}", checkout, arguments=arguments, env=job)


def cases(folder) -> Iterator[Case]:
    with FakeModel() as model:
        model.will(scripted)
        for size, files in SIZES.items():
            work, origin = build_change(Path(folder), files)
            for how, env in {"no model": {}, "a model": model.env()}.items():
                for recipe in ("mr-review", "mr-describe"):
                    yield Case(f"{recipe}, {size}, {how}", work, recipe, {"base": "main"}, env=env)
            for name in FORMATS:
                arguments = ("ci", "review", "--base", "main", "--fail-on", "never", "--format", name)
                yield Case(f"ci review as {name}, {size}, a model", work, arguments=arguments, env=model.env())
            yield from _on_forges(size, origin, model.env())
