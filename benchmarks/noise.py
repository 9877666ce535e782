"""Measure what the checks report, and what the redactor masks, in real releases of well-kept projects.

    python benchmarks/noise.py FOLDER [--set tuning|held-out] [--only NAME]

FOLDER keeps the repositories between runs. Every finding goes to findings.tsv there and every masked line to
masked.tsv, to be read. The Debian projects need `deb-src` entries for bookworm and trixie.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from releases import build_repository, git

from reach_ci.git import path_kinds
from reach_ci.git.diff_parser import parse_diff
from reach_ci.redaction.credentials import find_credentials
from reach_ci.redaction.redactor import Redactor
from reach_ci.review.masked_hunks import masked
from reach_ci.review.step_outputs import ChangedFile

_SUITES = "bookworm trixie"
SETS = {
    "tuning": {
        "pypi:requests": "2.28.0 2.28.1 2.28.2 2.29.0 2.30.0 2.31.0 2.32.2 2.32.3 2.32.4 2.32.5",
        "pypi:httpx": "0.24.0 0.24.1 0.25.0 0.25.1 0.25.2 0.26.0 0.27.0 0.27.2 0.28.0 0.28.1",
        "pypi:pytest": "8.0.0 8.0.1 8.0.2 8.1.1 8.1.2 8.2.0 8.2.1 8.2.2 8.3.1 8.3.2 8.3.3 8.3.4 8.3.5 8.4.0",
        "pypi:oauthlib": "3.1.0 3.1.1 3.2.0 3.2.1 3.2.2 3.3.0 3.3.1",
        "pypi:google-auth": "2.27.0 2.28.0 2.28.1 2.28.2 2.29.0 2.30.0 2.31.0 2.32.0 2.33.0 2.34.0 2.35.0",
        "pypi:django": "5.0 5.1 5.2",
        "npm:axios": "1.6.0 1.6.1 1.6.2 1.6.3 1.6.4 1.6.5 1.6.6 1.6.7 1.6.8 1.7.0",
        "npm:fastify": "4.24.0 4.25.0 4.26.0 4.27.0 4.28.0 5.0.0 5.1.0 5.2.0 5.3.0",
        "npm:mocha": "10.0.0 10.1.0 10.2.0 10.3.0 10.4.0 10.5.0 10.6.0 10.7.0",
        "npm:next-auth": "4.18.0 4.19.0 4.20.0 4.21.0 4.22.0 4.23.0 4.24.0",
        "debian:curl": _SUITES,
        "debian:rclone": "bookworm",
        "debian:restic": _SUITES,
        "debian:puma": _SUITES,
        "pypi:urllib3": "2.0.7 2.1.0 2.2.0 2.2.1 2.2.2 2.2.3 2.3.0 2.4.0 2.5.0",
        "pypi:flask": "2.3.0 2.3.1 2.3.2 2.3.3 3.0.0 3.0.1 3.0.2 3.0.3 3.1.0 3.1.1",
        "pypi:pyjwt": "2.4.0 2.5.0 2.6.0 2.7.0 2.8.0 2.9.0 2.10.0 2.10.1",
        "pypi:celery": "5.3.0 5.3.1 5.3.4 5.3.5 5.3.6 5.4.0 5.5.0 5.5.1 5.5.2 5.5.3",
        "pypi:slack-sdk": "3.26.0 3.27.0 3.28.0 3.29.0 3.30.0 3.31.0 3.32.0 3.33.0",
        "npm:mongodb": "6.0.0 6.1.0 6.2.0 6.3.0 6.4.0 6.5.0 6.6.0 6.7.0 6.8.0",
        "npm:pino": "8.15.0 8.16.0 8.17.0 8.18.0 8.19.0 8.20.0 8.21.0 9.0.0 9.1.0",
        "npm:nodemailer": "6.9.0 6.9.1 6.9.2 6.9.3 6.9.4 6.9.5 6.9.6 6.9.7",
        "debian:gh": _SUITES,
        "debian:redis": _SUITES,
        "pypi:werkzeug": "2.3.6 2.3.7 2.3.8 3.0.0 3.0.1 3.0.2 3.0.3 3.0.4 3.0.5 3.0.6 3.1.0",
        "pypi:authlib": "1.2.0 1.2.1 1.3.0 1.3.1 1.3.2 1.4.0 1.4.1 1.5.0 1.5.1 1.5.2 1.6.0",
        "pypi:starlette": "0.36.0 0.37.0 0.38.0 0.39.0 0.40.0 0.41.0 0.42.0 0.43.0 0.44.0 0.45.0",
        "pypi:python-gitlab": "4.0.0 4.1.0 4.2.0 4.3.0 4.4.0 4.5.0 4.6.0 4.7.0 4.8.0 4.9.0",
        "pypi:paramiko": "3.0.0 3.1.0 3.2.0 3.3.0 3.3.1 3.4.0 3.4.1 3.5.0",
        "npm:undici": "6.10.0 6.11.0 6.12.0 6.13.0 6.14.0 6.15.0 6.16.0 6.17.0 6.18.0 6.19.0",
        "npm:eslint": "9.0.0 9.1.0 9.2.0 9.3.0 9.4.0 9.5.0 9.6.0 9.7.0 9.8.0",
        "npm:knex": "2.3.0 2.4.0 2.4.1 2.4.2 2.5.0 2.5.1 3.0.0 3.0.1 3.1.0",
        "debian:git-lfs": _SUITES,
        "debian:nginx": _SUITES,
    },
    # The last to be added. For a fair figure after changing a rule, move these up and choose new ones.
    "held-out": {
        "pypi:tornado": "6.2 6.3 6.3.1 6.3.2 6.3.3 6.4 6.4.1 6.4.2 6.5 6.5.1",
        "pypi:redis": "5.0.0 5.0.1 5.0.2 5.0.3 5.0.4 5.0.5 5.0.6 5.0.7 5.0.8 5.1.0 5.1.1 5.2.0",
        "pypi:twine": "4.0.0 4.0.1 4.0.2 5.0.0 5.1.1 6.0.1 6.1.0",
        "pypi:django-allauth": "0.58.0 0.59.0 0.60.0 0.61.0 0.62.0 0.63.0",
        "pypi:jsonschema": "4.18.0 4.19.0 4.20.0 4.21.0 4.22.0 4.23.0 4.24.0 4.25.0",
        "npm:stripe": "14.0.0 14.1.0 14.2.0 14.3.0 14.4.0 14.5.0 14.6.0 14.7.0 14.8.0 14.9.0",
        "npm:mongoose": "8.0.0 8.1.0 8.2.0 8.3.0 8.4.0 8.5.0 8.6.0 8.7.0 8.8.0 8.9.0",
        "npm:@hapi/hapi": "21.0.0 21.1.0 21.2.0 21.3.0 21.4.0",
        "debian:prometheus": _SUITES,
        "debian:haproxy": _SUITES,
    },
}


def review(repository: Path, base: str, head: str) -> list[dict[str, Any]]:
    """The real command, in an environment that names no model."""
    command = [sys.executable, "-P", "-m", "reach_ci", "ci", "review", "--format=json", "--fail-on=never"]
    env = {"PATH": os.environ["PATH"], "HOME": str(repository.parent)}
    done = subprocess.run([*command, "--base", base, "--head", head], cwd=repository, env=env, capture_output=True)
    if done.returncode:
        raise SystemExit(f"The review of {repository.name} {base}..{head} failed:\n{done.stderr.decode()}")
    return json.loads(done.stdout)["report"]["findings"]


def added_source_lines(repository: Path, base: str, head: str) -> Iterator[tuple[str, str, str]]:
    """The path, the line, and the line as a model would see it."""
    redactor = Redactor()
    for diff in parse_diff(git(repository, "diff", "-l5000", base, head), "git diff"):
        if not path_kinds.not_written_by_hand(diff.path):
            credentials = find_credentials(diff.text(), diff.path)
            hidden = masked(ChangedFile(diff, "source", "", credentials), redactor)
            for line, shown in zip(diff.lines(), hidden.lines(), strict=True):
                if line.sign == "+":
                    yield diff.path, line.text, shown.text


def measure(projects: dict[str, str], folder: Path) -> dict[str, Counter[str]]:
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with (folder / "findings.tsv").open("w") as findings_file, (folder / "masked.tsv").open("w") as masked_file:
        for project, versions in projects.items():
            repository = folder / project.replace(":", "-").replace("/", "-")
            build_repository(project, versions.split(), repository)
            for base, head in pairwise(["empty", *versions.split()]):
                count = totals["all-new" if base == "empty" else "release to release"]
                where = f"{repository.name}\t{base}..{head}"
                findings = review(repository, base, head)
                count["diffs"] += 1
                count["diffs with a major finding"] += any(f["severity"] in ("major", "critical") for f in findings)
                for finding in findings:
                    count[finding["severity"]] += 1
                    fields = [finding.get(name) for name in ("severity", "rule", "path", "line", "title", "quote")]
                    print(where, *fields, sep="\t", file=findings_file)
                for path, line, shown in added_source_lines(repository, base, head):
                    place = "test and sample" if path_kinds.is_test(path) or path_kinds.is_sample(path) else "other"
                    count[f"{place} lines"] += 1
                    if shown != line:
                        count[f"{place} lines masked"] += 1
                        print(where, place, path, repr(line.strip()[:300]), sep="\t", file=masked_file)
    return totals


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=SETS, default="tuning")
    parser.add_argument("--only", default="", metavar="NAME")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    chosen = {project: versions for project, versions in SETS[arguments.set].items() if arguments.only in project}
    print(json.dumps(measure(chosen, arguments.folder.resolve()), indent=2, sort_keys=True))
