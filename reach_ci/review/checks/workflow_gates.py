"""Which jobs of a workflow a stranger's pull request reaches with nothing in its way."""

import re

import yaml

from reach_ci.review.checks.workflow_validity import steps_in
from reach_ci.review.checks.yaml_nodes import entries, scalars, text_of

Job = dict[str, yaml.Node]

_SAYS_NOTHING_OF_WHO = r"(?:[\s${}()!&|]|success|always|cancelled|failure|true)*+"
_RUNS_AFTER_A_REFUSAL = r"always|cancelled|failure"
_GUARDING_ACTION = r"(?i)permission|member|authori[sz]|approv|(?:require|check|verify)[\w-]{0,20}label"
_WHO = r"(?i)actor\b|association|\.labels|\.login|head\.repo|permission|member|collaborator"
_REFUSAL = r"\bexit [1-9]|setFailed|\bthrow\b"


def open_jobs(jobs: dict[str, Job]) -> list[Job]:
    """A job is skipped along with one that it needs, so a gate also holds for all that come after it."""
    gated = {name for name, job in jobs.items() if _has_a_gate(job)}
    followers: dict[str, list[str]] = {}
    for name, job in jobs.items():
        if not re.search(_RUNS_AFTER_A_REFUSAL, text_of(job.get("if"))):
            for needed in scalars(job.get("needs")):
                followers.setdefault(needed.value, []).append(name)
    waiting = [name for name in followers if name in gated or _may_refuse(jobs.get(name, {}))]
    while waiting:
        later = followers.pop(waiting.pop(), [])
        gated.update(later)
        waiting += later
    return [job for name, job in jobs.items() if name not in gated]


def _has_a_gate(job: Job) -> bool:
    return "environment" in job or not re.fullmatch(_SAYS_NOTHING_OF_WHO, text_of(job.get("if")))


def _may_refuse(job: Job) -> bool:
    """It fails for the wrong author. A workflow that it calls cannot be seen, and gets the benefit of the doubt."""
    steps = list(steps_in(job["steps"])) if "steps" in job else []
    if "uses" in job or any(re.search(_GUARDING_ACTION, text_of(step.get("uses"))) for step in steps):
        return True
    parts = [part for each in (job, *steps) for part in (each, entries(each.get("with")), entries(each.get("env")))]
    text = "\n".join({text_of(value) for part in parts for key, value in part.items() if key != "name"})
    return bool(re.search(_WHO, text) and re.search(_REFUSAL, text))
