"""How many credentials are masked and reported, and how much ordinary work is disturbed, beside Kingfisher.

    python -m benchmarks.leaks FOLDER [--data DIR] [--set tuning|held-out] [--no-peer]

DIR has a clone of each project below in `projects/OWNER+NAME`; without that, only the forms are tried. What was missed
goes to forms.tsv in FOLDER, each finding in the projects to alarms.tsv and each altered line to altered.tsv.
"""

import argparse
import json
import random
import re
import string
import subprocess
import tempfile
import uuid
from base64 import b64encode
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import peer, print_table
from reach_ci.git import path_kinds
from reach_ci.git.diff import FileDiff, Hunk
from reach_ci.git.diff_parser import parse_diff
from reach_ci.redaction.credentials import find_credentials
from reach_ci.redaction.redactor import Redactor
from reach_ci.review.checks.secrets import leaks
from reach_ci.review.masked_hunks import masked
from reach_ci.review.step_outputs import ChangedFile

PROJECTS = {
    "tuning": "pallets+flask expressjs+express healthchecks+healthchecks caddyserver+caddy heartcombo+devise "
    "prometheus-community+helm-charts",
    "held-out": "encode+httpx axios+axios louislam+uptime-kuma restic+restic dani-garcia+vaultwarden guzzle+guzzle "
    "brettwooldridge+HikariCP StackExchange+StackExchange.Redis argoproj+argo-helm "
    "terraform-aws-modules+terraform-aws-rds",
}
CHANGES_OF_EACH = {"tuning": 300, "held-out": 100}
DRAWS = 20
_ALPHABET = string.ascii_letters + string.digits
VALUES = {
    "word": lambda draw: "".join(draw.choices(_ALPHABET, k=20)),
    "marks": lambda draw: "".join(draw.sample(draw.choices(_ALPHABET, k=15) + draw.choices("!#%*@^_-", k=3), 18)),
    "hex": lambda draw: draw.randbytes(16).hex(),
    "base64": lambda draw: b64encode(draw.randbytes(32)).decode(),
    "uuid": lambda draw: str(uuid.UUID(bytes=draw.randbytes(16), version=4)),
}


class Form(NamedTuple):
    name: str
    path: str
    kind: str
    template: str

    def filled(self, draw):
        """The text, and the secret as it stands there."""
        value = VALUES[self.kind](draw)
        if inner := re.search(r"<BASE64 (.*?<VALUE>)>", self.template):
            value = b64encode(inner[1].replace("<VALUE>", value).encode()).decode()
            return self.template.replace(inner[0], value), value[-24:]
        return self.template.replace("<VALUE>", value), value


def read_forms(name):
    text = (Path(__file__).with_name("leak_forms") / f"{name}.txt").read_text()
    return [Form(*form) for form in re.findall(r"(?m)^=== (.+) \| (.+) \| (.+)\n((?:(?!=== ).*\n)+)", text)]


def scanned(diff):
    treatment = "checks" if path_kinds.not_written_by_hand(diff.path) else "source"
    return ChangedFile(diff, treatment, "", find_credentials(diff.text(), diff.path))


def as_added(path, text):
    rows = ["+" + row for row in text.splitlines()]
    return FileDiff(path=path, old_path=path, disk_path=path.encode(), status="added", hunks=[Hunk(1, 1, rows)])


def shows(text, secret):
    return any(secret[at : at + 8] in text for at in range(len(secret) - 7))


def outcome(form, draw):
    """Whether it reaches the model in a review, reaches a chat when a step prints it, and is reported."""
    text, secret = form.filled(draw)
    file, redactor = scanned(as_added(form.path, text)), Redactor()
    prompt = redactor.text(masked(file, redactor).text())
    return shows(prompt, secret), shows(Redactor().text(text), secret), any(leaks(file))


def kingfisher(program, texts):
    """The numbers of those (path, text) in which it finds something."""
    with tempfile.TemporaryDirectory() as folder:
        for number, path, text in texts:
            file = Path(folder, str(number), path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, errors="replace")
        options = ["--no-validate", "--no-update-check", "--no-dedup", "--jobs=1", "--quiet", "--format=jsonl"]
        done = subprocess.run([program, "scan", folder, *options], capture_output=True, text=True)
        if done.returncode not in (0, 200):
            raise SystemExit(f"Kingfisher failed:\n{done.stderr[-2000:]}")
        records = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        return {Path(each["finding"]["path"]).relative_to(folder).parts[0] for each in records if "finding" in each}


def try_forms(name, folder, program):
    forms, draw = read_forms(name), random.Random(1)
    counts = {
        form: [sum(column) for column in zip(*(outcome(form, draw) for _ in range(DRAWS)), strict=True)]
        for form in forms
    }
    missed = [f"{form.name}\t{count}\n" for form, count in counts.items() if count != [0, 0, DRAWS]]
    (folder / "forms.tsv").write_text("".join(missed))
    rows = [["reach-ci", *(f"{sum(column) / DRAWS:.1f}" for column in zip(*counts.values(), strict=True))]]
    if program:
        texts = [(f"{n}-{i}", form.path, form.filled(draw)[0]) for n, form in enumerate(forms) for i in range(DRAWS)]
        rows.append(["Kingfisher", "", "", f"{len(kingfisher(program, texts)) / DRAWS:.1f}"])
    print_table([f"Of {len(forms)} forms", "Reach the model", "Reach a chat", "Reported"], rows)


def merged_changes(clone, most):
    """What each of the latest commits on the main line brought to it."""
    command = ["git", "-C", clone, "log", "--first-parent", "-m", "-p", "-M", f"-{most}", "--format=%x00%x01%h"]
    log = subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")
    for entry in log.split("\0\1")[1:]:
        commit, _, patch = entry.partition("\n")
        yield commit, parse_diff(patch.lstrip("\n"), "git log") if patch.strip() else []


def try_projects(name, data, folder, program):
    count, added, alarms, altered = Counter(), [], [], []
    for project in PROJECTS[name].split():
        for commit, diffs in merged_changes(data / "projects" / project, CHANGES_OF_EACH[name]):
            count["changes"] += 1
            files, severities = [scanned(diff) for diff in diffs], set()
            for file in files:
                new = "\n".join(line.text for line in file.diff.lines() if line.sign == "+")
                added.append((count["changes"], file.path, new))
                for leak in leaks(file):
                    severities.add(leak.severity)
                    alarms.append((project, commit, leak.severity, leak.what, file.path, leak.line.text.strip()[:200]))
                altered += [(project, file.path, *lines) for lines in altered_lines(file, count)]
            count["critical"] += "critical" in severities
            count["major"] += bool(severities & {"critical", "major"})
            count["any"] += bool(severities)
    for file_name, rows in (("alarms.tsv", alarms), ("altered.tsv", altered)):
        (folder / file_name).write_text("".join("\t".join(row) + "\n" for row in rows))
    rows = [["reach-ci", *(str(count[key]) for key in ("critical", "major", "any"))]]
    rows += [["Kingfisher", "", "", str(len(kingfisher(program, added)))]] if program else []
    print_table([f"Of {count['changes']:,} changes", "Critical", "Major or critical", "Any finding"], rows)
    for place in ("source", "tests and samples"):
        lines, changed = count[place], count[place, "altered"]
        print(f"Added lines altered in {place}: {changed:,} of {lines:,} ({changed / lines:.3%})")


def altered_lines(file, count):
    """As a model gets them: masked as a file, and again as a part of the prompt."""
    if file.treatment != "source" or not file.diff.hunks:
        return
    redactor = Redactor()
    shown = redactor.text(masked(file, redactor).text()).split("\n")
    place = "tests and samples" if path_kinds.is_test(file.path) or path_kinds.is_sample(file.path) else "source"
    for line, text in zip(file.diff.lines(), shown, strict=True):
        count[place] += line.sign == "+"
        if line.sign == "+" and text != line.text:
            count[place, "altered"] += 1
            yield place, line.text.strip()[:200], text.strip()[:200]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--set", choices=PROJECTS, default="held-out")
    parser.add_argument("--no-peer", action="store_true")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    kingfisher_program = None if given.no_peer else peer(given.folder, "kingfisher-bin==2.14.0", "kingfisher")
    try_forms(given.set, given.folder, kingfisher_program)
    if given.data and (given.data / "projects").is_dir():
        try_projects(given.set, given.data, given.folder, kingfisher_program)
