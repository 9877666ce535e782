"""GitHub Actions workflows that cannot start, or that run a stranger's text or code."""

import re
from collections.abc import Iterator

import yaml

from reach_ci.core.markup import code_span
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import breakage, written_files
from reach_ci.review.checks.languages import is_action, is_workflow
from reach_ci.review.checks.yaml_nodes import documents, entries, line_of, mappings, scalars, text_of

# A rule, a line, a title and a body.
Fault = tuple[str, int, str, str]

_OUTSIDE_TEXT = (
    r"\$\{\{ *(github\.(?:head_ref|event\.[\w.*\[\]]{0,80}?\b(?:title|body|message|page_name|head_branch|display_title"
    r"|head\.(?:ref|label)|author\.(?:name|email)))) *(?:\}\}|\|\|)"
)
_HEAD = r"pull_request\.(?:head\.(?:sha|ref)|merge_commit_sha)|github\.head_ref|refs/pull/"
_RUNS_THE_CHECKOUT = (
    r"(?m)(?:^|[;&|] )[ \t]*(?:\./|(?:make|npm|npx|yarn|pnpm|pip|pytest|tox|go|cargo|mvn|gradle|bundle)\b)"
)


def check(subject: CheckedChange) -> Iterator[Hit]:
    wanted = written_files(subject, lambda file: is_workflow(file.path) or is_action(file.path))
    for file, before, after in subject.versions.read(wanted):
        # Removing a job or adding a trigger breaks lines that did not change, so the two versions are compared.
        old_rows, rows = (before or "").split("\n"), after.split("\n")
        known = {(title, old_rows[line - 1].strip()) for _, line, title, _ in _faults(before or "")}
        for rule, line, title, body in _faults(after):
            if (title, rows[line - 1].strip()) not in known:
                yield breakage(file, line, f"workflow/{rule}", "major", title, body)


def _faults(text: str) -> Iterator[Fault]:
    # YAML also ends a line at these, and git does not.
    text = re.sub("[\r\x85\u2028\u2029]", " ", text)
    for root in documents(text)[:1]:
        top = entries(root)
        jobs = {name: entries(job) for name, job in entries(top.get("jobs")).items()}
        triggers = {*entries(top.get("on")), *map(text_of, scalars(top.get("on")))}
        for job in jobs.values():
            yield from _cannot_start(job, set(jobs))
            # A condition or an environment's approval may keep strangers out.
            if "pull_request_target" in triggers and "steps" in job and not {"if", "environment", "needs"} & set(job):
                yield from _runs_the_head(job["steps"])
        for mapping in mappings(root):
            yield from _injections(entries(mapping), text)


def _cannot_start(job: dict[str, yaml.Node], names: set[str]) -> Iterator[Fault]:
    body = "The workflow is invalid, so none of its jobs run."
    for need in scalars(job.get("needs")):
        if need.value and need.value not in names:
            yield "invalid", line_of(need), f"`needs` names an unknown job, {code_span(need.value[:80])}", body
    if "steps" in job and not {"runs-on", "<<"} & set(job):
        yield "invalid", line_of(job["steps"]), "Job with no `runs-on`", body
    for step in _steps(job.get("steps")):
        if "run" in step and "uses" in step:
            yield "invalid", line_of(step["run"]), "Step with both `run` and `uses`", body


def _steps(node: yaml.Node | None) -> list[dict[str, yaml.Node]]:
    return list(map(entries, node.value)) if isinstance(node, yaml.SequenceNode) else []


def _runs_the_head(steps: yaml.Node) -> Iterator[Fault]:
    head = None
    for step in _steps(steps):
        uses, ref = text_of(step.get("uses")), entries(step.get("with")).get("ref")
        if uses.startswith("actions/checkout") and re.search(_HEAD, text_of(ref)):
            head = ref
        elif head and (uses.startswith("./") or re.search(_RUNS_THE_CHECKOUT, text_of(step.get("run")))):
            body = "Anyone who opens one gets this job's secrets and token. Use the trigger `pull_request`."
            yield "untrusted-checkout", line_of(head), "`pull_request_target` runs the pull request's code", body
            return


def _injections(step: dict[str, yaml.Node], text: str) -> Iterator[Fault]:
    is_script = text_of(step.get("uses")).startswith("actions/github-script")
    if script := entries(step.get("with")).get("script") if is_script else step.get("run"):
        body = "It is pasted in before the script runs, so its author can run commands. Pass it through `env`."
        rows = text[script.start_mark.index : script.end_mark.index].split("\n") if text_of(script) else []
        for number, row in enumerate(rows, line_of(script)):
            if found := re.search(_OUTSIDE_TEXT, row):
                yield "injection", number, f"`{found[1]}` in a script", body
