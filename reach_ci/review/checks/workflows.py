"""GitHub Actions workflows that cannot start, or that run a stranger's text or code."""

import re
from collections.abc import Iterator

import yaml

from reach_ci.core.records import Severity
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import breakage, written_files
from reach_ci.review.checks.mistakes.shell import PIPED_DOWNLOAD, SHELL_TLS_OFF
from reach_ci.review.checks.workflow_gates import open_jobs
from reach_ci.review.checks.workflow_validity import Fault, invalidities, steps_in
from reach_ci.review.checks.yaml_nodes import documents, entries, line_of, mappings, scalars, text_of

_OUTSIDE_TEXT = (
    r"\$\{\{ *(github\.(?:head_ref|event\.[\w.*\[\]]{0,80}?\b(?:title|body|message|page_name|head_branch|display_title"
    r"|head\.(?:ref|label)|author\.(?:name|email)))) *(?:\}\}|\|\|)"
)
_HEAD = r"pull_request\.(?:head\.(?:sha|ref)|merge_commit_sha)|github\.head_ref|refs/pull/"
_RUNS_THE_CHECKOUT = (
    r"(?m)(?:^|[;&|] )[ \t]*(?:\./|(?:make|npm|npx|yarn|pnpm|pip|pytest|tox|go|cargo|mvn|gradle|bundle)\b)"
)
# By a line of a script: a title and a body.
_RISKY = {
    r"\becho (?!.*add-mask)[^|>]*\$\{\{ *(?:secrets\.|toJSON\(secrets)(?![^|>]*(?:>|\\$|\|(?! *base64 *$)))": (
        "A secret is printed", "The log hides only its exact text. Do not print it.",
    ),
    r"::(?:set-env|add-path|set-output)\b": (
        "A workflow command that is withdrawn", "Append to `$GITHUB_ENV`, `$GITHUB_PATH` or `$GITHUB_OUTPUT`.",
    ),
    rf"\b(?:{PIPED_DOWNLOAD}|{SHELL_TLS_OFF})": (
        "A download is not checked", "Whoever can replace it runs code in this job. Use HTTPS, and check its hash.",
    ),
}  # fmt: skip


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file, before, after in subject.versions.read(written_files(subject)):
        # Removing a job or adding a trigger breaks lines that did not change, so the two versions are compared.
        old_rows, rows = (before or "").split("\n"), after.split("\n")
        known = {(title, old_rows[line - 1].strip()) for _, line, title, _ in _faults(before or "")}
        for rule, line, title, body in _faults(after):
            if (title, rows[line - 1].strip()) not in known:
                severity: Severity = "minor" if rule in ("undefined", "risky") else "major"
                yield breakage(file, line, f"workflow/{rule}", severity, title, body)


def _faults(text: str) -> Iterator[Fault]:
    # YAML also ends a line at these, and git does not.
    text = re.sub("[\r\x85\u2028\u2029]", " ", text)
    for root in documents(text)[:1]:
        top = entries(root)
        jobs = {name: entries(job) for name, job in entries(top.get("jobs")).items()}
        triggers = {*entries(top.get("on")), *map(text_of, scalars(top.get("on")))}
        yield from invalidities(root, text)
        for job in open_jobs(jobs) if "pull_request_target" in triggers else ():
            if "steps" in job:
                yield from _runs_the_head(job["steps"])
        for mapping in mappings(root):
            yield from _of_step(entries(mapping), text)


def _runs_the_head(steps: yaml.Node) -> Iterator[Fault]:
    head = None
    for step in steps_in(steps):
        uses, ref = text_of(step.get("uses")), entries(step.get("with")).get("ref")
        if uses.startswith("actions/checkout") and re.search(_HEAD, text_of(ref)):
            head = ref
        elif head and (uses.startswith("./") or re.search(_RUNS_THE_CHECKOUT, text_of(step.get("run")))):
            body = "Anyone who opens one gets this job's secrets and token. Use the trigger `pull_request`."
            yield "untrusted-checkout", line_of(head), "`pull_request_target` runs the pull request's code", body
            return


def _of_step(step: dict[str, yaml.Node], text: str) -> Iterator[Fault]:
    is_script = text_of(step.get("uses")).startswith("actions/github-script")
    if script := entries(step.get("with")).get("script") if is_script else step.get("run"):
        body = "It is pasted in before the script runs, so its author can run commands. Pass it through `env`."
        rows = text[script.start_mark.index : script.end_mark.index].split("\n") if text_of(script) else []
        for number, row in enumerate(rows, line_of(script)):
            if found := re.search(_OUTSIDE_TEXT, row):
                yield "injection", number, f"`{found[1]}` in a script", body
            yield from (("risky", number, *said) for pattern, said in _RISKY.items() if re.search(pattern, row[:500]))
    if re.fullmatch(r"(?!actions/)[\w-]+/[\w./-]+@(?:main|master)", text_of(step.get("uses"))) and _gets_secrets(step):
        body = "Whoever can push to that branch gets the secret. Name a commit."
        yield "risky", line_of(step["uses"]), "An action on a moving branch gets a secret", body


def _gets_secrets(step: dict[str, yaml.Node]) -> bool:
    return any("secrets." in text_of(value) for key in ("with", "env") for value in entries(step.get(key)).values())
