"""A first review of a merge request beside ai-review and pr-agent, on a fake GitLab with a model that takes 1 s.

python -m benchmarks.review FOLDER --python312 PATH [--earlier PROGRAM]
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import REACH, measure, median, peer, print_table
from benchmarks.releases import build_repository, git
from tests.fakes.forge import route
from tests.fakes.github import FakeGitHub
from tests.fakes.gitlab import FakeGitLab
from tests.fakes.model import NO_FINDINGS, FakeModel, Reply, prompt_of
from tests.fakes.server import Response

CHANGES = {"small": ("8.1.5", "8.1.6"), "medium": ("8.3.0", "8.3.1"), "large": ("8.2.1", "8.3.0")}
# What any review on GitLab loads, and no more.
_LIBRARIES = "import gc, os; gc.disable(); import click, git, gitlab.v4.objects, msgspec, yaml; os._exit(0)"


class GitLabForPeers(FakeGitLab):
    @route("GET", r"/projects/([^/]+)/languages")
    def languages(self, call):
        return Response({"Python": 100.0})


def reach(program, forge, model):
    model.will(Reply(NO_FINDINGS, delay=1))
    return ["ci", "review"], model.env(name="gpt-4o") | dict.fromkeys(["GITLAB_TOKEN", "GITHUB_TOKEN"], forge.token)


def ai_review(program, forge, model):
    model.will(lambda body: Reply("[]" if "JSON" in prompt_of(body) else "No issues found.", delay=1))
    llm = {"PROVIDER": "OPENAI", "META__MODEL": "gpt-4o", "HTTP_CLIENT__API_URL": f"{model.url}/v1"}
    vcs = {"PROVIDER": "GITLAB", "PIPELINE__PROJECT_ID": str(forge.project_id), "PIPELINE__MERGE_REQUEST_ID": "1"}
    llm |= {"HTTP_CLIENT__API_TOKEN": model.key}
    vcs |= {"HTTP_CLIENT__API_URL": forge.url, "HTTP_CLIENT__API_TOKEN": forge.token}
    return ["run"], {f"LLM__{key}": llm[key] for key in llm} | {f"VCS__{key}": vcs[key] for key in vcs}


def pr_agent(program, forge, model):
    model.will(Reply("review:\n  key_issues_to_review: []\n  security_concerns: No\n", delay=1))
    env = {"CONFIG__GIT_PROVIDER": "gitlab", "GITLAB__URL": forge.url, "GITLAB__PERSONAL_ACCESS_TOKEN": forge.token}
    env |= {"OPENAI__KEY": model.key, "OPENAI__API_BASE": f"{model.url}/v1", "CONFIG__MODEL": "gpt-4o"}
    # Otherwise it downloads a tokenizer, of which litellm has a copy.
    env["TIKTOKEN_CACHE_DIR"] = str(next(Path(program).parent.parent.glob("lib/*/site-packages/litellm/*/tokenizers")))
    # By default it leaves out half of the large change.
    env |= {"PR_REVIEWER__ENABLE_LARGE_PR_CHUNKING": "true", "PR_REVIEWER__MAX_NUMBER_OF_CALLS": "10"}
    return ["--pr_url", forge.web_url, "review"], env | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "DO_NOT_TRACK": "1"}


PEERS = {
    "ai-review": ("xai-review==1.4.0", ai_review, FakeGitLab),
    "pr-agent": ("pr-agent[gitlab]==0.49.0", pr_agent, GitLabForPeers),
}


def job(program, setup, forge, model, depth=0):
    """One job's cost and prompts. The clone is full by default, which ai-review needs."""
    with tempfile.TemporaryDirectory() as scratch:
        checkout = forge.checkout(Path(scratch, "checkout"), forge.kinds[0], depth=depth)
        arguments, env = setup(program, forge, model)
        env |= forge.ci_env(checkout, Path(scratch, "runner"), forge.kinds[0])
        # The fake refuses to be a proxy, so no tool's telemetry or download leaves the machine.
        env |= {"HTTPS_PROXY": forge.url, "HTTP_PROXY": forge.url, "NO_PROXY": "127.0.0.1"}
        asked = len(model.requests)
        cost = measure([program, *arguments], checkout, env | {"PATH": os.environ["PATH"], "HOME": scratch})
    if not forge.comments:
        raise SystemExit(f"{program} posted nothing, so its figures would mean nothing")
    return cost, model.prompts[asked:]


def first_review(program, setup, forge_class, origin):
    with forge_class(origin) as forge, FakeModel() as model:
        forge.description = "The next release."
        forge.files()  # The fake works out its diff once, and not on anyone's clock.
        forge.sync()
        return job(program, setup, forge, model)


def make_origin(folder, old, new):
    folder.mkdir(parents=True, exist_ok=True)
    releases, origin = folder / f"click-{old}-{new}", folder / "origin.git"
    build_repository("pypi:click", [old, new], releases)
    shutil.rmtree(origin, ignore_errors=True)
    git(folder, "init", "--quiet", "--bare", "--initial-branch=main", str(origin))
    git(releases, "push", "--quiet", str(origin), f"{old}:refs/heads/main", f"{new}:refs/heads/feature")
    return origin


def added_lines(origin):
    """Those that hold something, outside the lock file."""
    diff = git(origin, "diff", "--find-renames", "main", "feature", "--", ".", ":!uv.lock")
    return [row[1:].strip() for row in diff.split("\n") if re.match(r"\+(?!\+\+ ).*\S", row)]


def later_runs(origin):
    with FakeGitLab(origin) as forge, FakeModel() as model, tempfile.TemporaryDirectory() as clone:
        first = sum(map(len, job(REACH, reach, forge, model, depth=20)[1]))
        writes = len(forge.writes)
        cost, prompts = job(REACH, reach, forge, model, depth=20)
        print(f"\nA rerun: {cost.wall:.2f} s, {len(prompts)} model calls, {len(forge.writes) - writes} writes.")
        git(origin, "clone", "--quiet", "--branch=feature", ".", clone)
        file = Path(clone, "tests/test_options.py")
        lines = file.read_text().split("\n")
        file.write_text("\n".join([*lines[: len(lines) * 3 // 4], "# One more line.", *lines[len(lines) * 3 // 4 :]]))
        git(Path(clone), "commit", "--quiet", "--all", "--message", "One line")
        git(Path(clone), "push", "--quiet")
        again = sum(map(len, job(REACH, reach, forge, model, depth=20)[1]))
        print(f"A one-line push: {again:,} prompt characters, {again / first:.1%} of the first review.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the peers and the inputs")
    parser.add_argument("--python312", default="python3.12", help="pr-agent needs Python 3.12")
    parser.add_argument("--earlier", help="the agent-reach of another release, to run beside this one")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    pythons = {"ai-review": sys.executable, "pr-agent": arguments.python312}
    peers = {name: (peer(folder, wanted, name, pythons[name]), *rest) for name, (wanted, *rest) in PEERS.items()}
    tools = {"reach-ci": (REACH, reach, FakeGitLab), "reach-ci on GitHub": (REACH, reach, FakeGitHub), **peers}
    tools |= {"reach-ci, earlier": (arguments.earlier, reach, FakeGitLab)} if arguments.earlier else {}
    for size, (old, new) in CHANGES.items():
        origin = make_origin(folder, old, new)
        turns = [[first_review(*tool, origin) for tool in tools.values()] for _ in range(arguments.runs)]
        costs = {name: median([turn[index][0] for turn in turns]) for index, name in enumerate(tools)}
        best_wall, best_cpu = min(costs[name].wall for name in peers), min(costs[name].cpu for name in peers)
        wanted, rows = added_lines(origin), []
        for (name, cost), (_, prompts) in zip(costs.items(), turns[0], strict=True):
            text = "\n".join(prompts)
            times = [f"{cost.wall:.2f} ({cost.wall / best_wall:.2f})", f"{cost.cpu:.2f} ({cost.cpu / best_cpu:.2f})"]
            shown = f"{sum(line in text for line in wanted)} of {len(wanted)}"
            rows.append([name, *times, f"{cost.megabytes:.0f}", str(len(prompts)), f"{len(text):,}", shown])
        print(f"\n{size}, click {old} to {new}:{git(origin, 'diff', '--shortstat', 'main', 'feature')}")
        print_table(
            ["", "Wall s (ratio)", "CPU s (ratio)", "MB", "Calls", "Prompt characters", "Added lines shown"], rows
        )
        if size == "small":
            floor = median([measure([sys.executable, "-c", _LIBRARIES], folder, os.environ) for _ in range(5)]).cpu
            print(f"\nTo start Python and import our libraries takes {floor:.2f} CPU s ({floor / best_cpu:.2f}).")
    later_runs(origin)


if __name__ == "__main__":
    main()
