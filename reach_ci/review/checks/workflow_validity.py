"""What makes GitHub refuse a workflow, and expressions in it that cannot mean what they say."""

import re
from collections.abc import Iterable, Iterator

import yaml

from reach_ci.core.markup import code_span
from reach_ci.review.checks.yaml_nodes import entries, line_of, mappings, scalars, text_of

# A rule, a line, a title and a body.
Fault = tuple[str, int, str, str]
Job = dict[str, yaml.Node]

_REFUSED = "The workflow is invalid, so none of its jobs run."
# GitHub keeps adding to these, so only a word that is nearly one of them is wrong.
_TOP = "name run-name on permissions env defaults concurrency jobs description"
_JOB = (
    "name permissions needs if runs-on environment concurrency outputs env defaults steps timeout-minutes strategy"
    " continue-on-error container services uses with secrets"
)
_STEP = "id if name uses run working-directory shell with env continue-on-error timeout-minutes"
_EVENTS = (
    "push pull_request pull_request_target pull_request_review schedule workflow_dispatch workflow_call workflow_run"
    " release issues issue_comment merge_group"
)
_FILTERS = "branches branches-ignore tags tags-ignore paths paths-ignore types inputs outputs secrets workflows"
_CONTEXTS = "github env vars job jobs steps runner secrets strategy matrix needs inputs"
_RUNNERS = "ubuntu-latest windows-latest macos-latest"
_CRON_LIMITS = (59, 23, 31, 12, 7)


def steps_in(node: yaml.Node | None) -> list[Job]:
    return list(map(entries, node.value)) if isinstance(node, yaml.SequenceNode) else []


def invalidities(root: yaml.Node, text: str) -> Iterator[Fault]:
    top = entries(root)
    for step in steps_in(entries(top.get("runs")).get("steps")):
        if "run" in step and not {"shell", "<<"} & set(step):
            yield (
                "invalid",
                line_of(step["run"]),
                "An action's step has `run` and no `shell`",
                "The action cannot load.",
            )
    if "runs" in top:
        return
    yield from _misspelt(_keys(root), _TOP)
    yield from _triggers(top.get("on"))
    jobs = {name: entries(job) for name, job in entries(top.get("jobs")).items()}
    inputs = {name for event in entries(top.get("on")).values() for name in entries(entries(event).get("inputs"))}
    for name, node in entries(top.get("jobs")).items():
        yield from _misspelt(_keys(node), _JOB)
        yield from _of_job(name, jobs)
        yield from _expressions(node, _known_names(jobs[name], jobs) | {"inputs": inputs}, text)


def _keys(node: yaml.Node | None) -> list[yaml.ScalarNode]:
    return [key for pair in node.value for key in scalars(pair[0])] if isinstance(node, yaml.MappingNode) else []


def _meant(word: str, known: str) -> str:
    if word in known.split():
        return ""
    from difflib import get_close_matches

    return "".join(get_close_matches(word[:40], known.split(), 1, 0.85))


def _misspelt(words: Iterable[yaml.ScalarNode], known: str) -> Iterator[Fault]:
    for word in words:
        if meant := _meant(word.value, known):
            yield "invalid", line_of(word), f"{code_span(word.value[:80])} should be `{meant}`", _REFUSED


def _triggers(on: yaml.Node | None) -> Iterator[Fault]:
    events = [*scalars(on), *_keys(on)]
    yield from _misspelt((each for each in events if not each.value.startswith("pull_request_review_")), _EVENTS)
    for event in entries(on).values():
        yield from _misspelt(_keys(event), _FILTERS)
        for key in _keys(event):
            if key.value.endswith("-ignore") and key.value.removesuffix("-ignore") in entries(event):
                yield "invalid", line_of(key), "A filter and its `-ignore` form on one event", _REFUSED
    for cron in (each["cron"] for each in steps_in(entries(on).get("schedule")) if "cron" in each):
        fields = [re.findall(r"(?<![/\d])\d{1,9}", field) for field in text_of(cron).split()]
        if len(fields) != 5 or any(int(n) > most for ns, most in zip(fields, _CRON_LIMITS, strict=True) for n in ns):
            yield "invalid", line_of(cron), "This is no cron schedule of five fields", _REFUSED


def _waits_for(name: str, jobs: dict[str, Job]) -> set[str]:
    waiting, seen = [name], set[str]()
    while waiting:
        fresh = {need.value for need in scalars(jobs.get(waiting.pop(), {}).get("needs"))} - seen
        seen |= fresh
        waiting += fresh
    return seen


def _of_job(name: str, jobs: dict[str, Job]) -> Iterator[Fault]:
    job = jobs[name]
    for need in scalars(job.get("needs")):
        if need.value and need.value not in jobs:
            yield "invalid", line_of(need), f"`needs` names an unknown job, {code_span(need.value[:80])}", _REFUSED
        elif name in _waits_for(need.value, jobs):
            yield "invalid", line_of(need), "Jobs wait for each other", _REFUSED
    if "steps" in job and not {"runs-on", "<<"} & set(job):
        yield "invalid", line_of(job["steps"]), "Job with no `runs-on`", _REFUSED
    for label in scalars(job.get("runs-on")):
        if (meant := _meant(label.value, _RUNNERS)) and not label.value.startswith(meant) and label.value.islower():
            yield "undefined", line_of(label), f"The runner should be `{meant}`", "The job waits for it for ever."
    ids = set[str]()
    for node in job["steps"].value if isinstance(job.get("steps"), yaml.SequenceNode) else ():
        step = entries(node)
        yield from _misspelt(_keys(node), _STEP)
        if "run" in step and "uses" in step:
            yield "invalid", line_of(step["run"]), "Step with both `run` and `uses`", _REFUSED
        elif step and set(step) <= set(_STEP.split()) - {"run", "uses"}:
            yield "invalid", line_of(node), "Step with neither `run` nor `uses`", _REFUSED
        elif "run" in step and "with" in step:
            yield "invalid", line_of(step["with"]), "Step with both `run` and `with`", _REFUSED
        if re.fullmatch(r"\w[\w.-]*/[\w./-]+", text_of(step.get("uses"))):
            yield "invalid", line_of(step["uses"]), "Action with no `@version`", _REFUSED
        if "id" in step and text_of(step["id"]) in ids:
            yield "invalid", line_of(step["id"]), "Two steps with one `id`", _REFUSED
        ids.add(text_of(step.get("id")))


def _known_names(job: Job, jobs: dict[str, Job]) -> dict[str, set[str]]:
    """By context, what may follow it. One that is filled at run time is left out."""
    needs = {need.value for need in scalars(job.get("needs"))}
    known = {"needs": needs, "steps": {text_of(each.get("id")) for node in job.values() for each in _all_in(node)}}
    for need in needs & {name for name, other in jobs.items() if "steps" in other}:
        known[f"needs.{need}.outputs"] = set(entries(jobs[need].get("outputs")))
    matrix = entries(job.get("strategy")).get("matrix")
    include = entries(matrix).get("include")
    if not any(map(text_of, (job.get("strategy"), matrix, include, *scalars(include)))):
        known["matrix"] = {*entries(matrix), *(key for each in steps_in(include) for key in each)}
    return {} if "<<" in job else known


def _all_in(node: yaml.Node) -> Iterator[Job]:
    return map(entries, mappings(node))


def _expressions(job: yaml.Node, known: dict[str, set[str]], text: str) -> Iterator[Fault]:
    for key, node in (pair for mapping in _all_in(job) for pair in mapping.items() if text_of(pair[1])):
        value, is_test = node.value, key == "if"
        if is_test and "${{" in value and not re.fullmatch(r"(?s)\$\{\{(?:(?!\$\{\{).)*\}\}\s*", value):
            body = "With text outside `${{ }}` it is a string, and any string is true. Put all of it inside."
            yield "constant-test", line_of(node), "This condition is always true", body
        codes = re.findall(r"(?s)\$\{\{(.{0,2000}?)\}\}", value) if "${{" in value or not is_test else [value]
        rows = text[node.start_mark.index : node.end_mark.index].split("\n") if codes else []
        for code in codes[:100]:
            for rule, word, title, body in _of_expression(re.sub(r"'[^']*'", "''", code), known, is_test):
                offset = next((number for number, row in enumerate(rows) if word in row), 0)
                yield rule, line_of(node) + offset, title, body


def _of_expression(code: str, known: dict[str, set[str]], is_test: bool) -> Iterator[tuple[str, str, str, str]]:
    """A rule, a word that is on the fault's line, a title and a body. The code's strings are emptied."""
    if '"' in code and "'" not in code.replace("''", ""):
        yield "invalid", '"', "Double quotes in an expression", f"{_REFUSED} Use single quotes."
    elif re.search(r"[\w'] = [\w']", code):
        yield "invalid", " = ", "`=` in an expression", f"{_REFUSED} Compare with `==`."
    if is_test and re.search(r"(?<![\w.-])secrets\.", code):
        yield "invalid", "secrets.", "`secrets` in a condition", f"{_REFUSED} Pass the secret through `env`."
    if is_test and re.search(r"== '' \|\| ''\s*$", code):
        yield "constant-test", "||", "This condition is always true", "Compare each side in full."
    for path in re.findall(r"(?<![\w.*\]-])[a-z]+(?:\.[\w-]+)+", code):
        first, *rest = path.split(".")
        if meant := _meant(first, _CONTEXTS):
            yield "invalid", path, f"`{first}` should be `{meant}`", _REFUSED
        for length, name in enumerate(rest[:3]):
            context = ".".join([first, *rest[:length]])
            if context in known and name.lower() not in map(str.lower, known[context]):
                yield "undefined", path, f"`{context}.{name[:80]}` is not defined here", "It is always empty."
