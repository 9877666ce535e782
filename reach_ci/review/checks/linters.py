"""The linters of the extra `[linters]`, run side by side on copies, so that no settings of the change reach them."""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.process import run_process
from reach_ci.core.records import Severity
from reach_ci.core.text import clip
from reach_ci.git.diff import FileDiff
from reach_ci.git.file_types import base_name
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import written_files
from reach_ci.review.checks.languages import grammar_for, is_action, is_dockerfile, is_migration, is_workflow
from reach_ci.review.versions import Versions


class _Remark(NamedTuple):
    copy: str
    line: int
    code: str
    severity: Severity
    message: str


# Besides its errors. The rest is style, or is as often meant, like a variable without quotes.
_SHELLCHECK_WARNINGS = {
    *(2010, 2024, 2027, 2038, 2044, 2050, 2053, 2060, 2061, 2062, 2064, 2069, 2088, 2089, 2091, 2093, 2114, 2115),
    *(2121, 2124, 2128, 2140, 2152, 2156, 2164, 2165, 2167, 2170, 2171, 2172, 2178, 2193, 2194, 2216, 2217, 2221),
    *(2222, 2320, 3010, 3011, 3014, 3020, 3030, 3054, 2031, 2054, 2055, 2056, 2057, 2058, 2065, 2068, 2076, 2095),
    *(2097, 2099, 2100, 2122, 2123, 2125, 2183, 2215, 2252, 2269, 2319),
}
# No first line, another shell, a note that it cannot read, and arrays without quotes.
_SHELLCHECK_MILD_ERRORS = {1008, 1071, 1107, 2148, 2145, 2199}
_HADOLINT: dict[str, Severity] = {
    **dict.fromkeys(("DL3000", "DL3011", "DL3012", "DL3021", "DL3023", "DL3024", "DL3043", "DL3061"), "major"),
    **dict.fromkeys(("DL1000", "DL3002", "DL3004", "DL3007", "DL3030", "DL3034", "DL3038", "DL3044"), "minor"),
    **dict.fromkeys(("DL4003", "DL4004"), "minor"),
}
_ZIZMOR = {"template-injection", "github-env", "insecure-commands", "unsound-condition", "unsound-contains"}
_ZIZMOR |= {"bot-conditions", "hardcoded-container-credentials", "overprovisioned-secrets"}
_SQUAWK = {"adding-required-field", "adding-not-nullable-field", "changing-column-type", "renaming-column"}
_SQUAWK |= {"renaming-table", "ban-drop-database", "ban-concurrent-index-creation-in-transaction"}
_SQUAWK |= {"ban-truncate-cascade", "ban-uncommitted-transaction", "require-concurrent-index-creation"}


def _shellcheck(output: bytes) -> Iterator[_Remark]:
    for each in json.loads(output)["comments"]:
        code, is_error = each["code"], each["level"] == "error"
        is_typo = code == 2154 and "did you mean" in each["message"]
        if code in _SHELLCHECK_WARNINGS or is_typo or (is_error and code not in _SHELLCHECK_MILD_ERRORS):
            # A file that it cannot parse at all has often only gone beyond it, as an archive with a script in front.
            severity: Severity = "major" if is_error and code not in (1072, 1073, 2068) else "minor"
            yield _Remark(each["file"], each["line"], f"SC{code}", severity, each["message"])


def _hadolint(output: bytes) -> Iterator[_Remark]:
    for each in json.loads(output):
        if severity := _HADOLINT.get(each["code"]):
            yield _Remark(each["file"], each["line"], each["code"], severity, each["message"].partition("\n")[0])


def _zizmor(output: bytes) -> Iterator[_Remark]:
    for each in json.loads(output):
        verdict = each["determinations"]
        if each["ident"] in _ZIZMOR and verdict["severity"] == "High" and verdict["confidence"] != "Low":
            place = next(at for at in each["locations"] if at["symbolic"]["kind"] == "Primary")
            copy, line = (
                place["symbolic"]["key"]["Local"]["verbatim_path"],
                place["concrete"]["location"]["start_point"],
            )
            # It also suspects inputs that only the team can give, so its word alone blocks nothing.
            message = f"{each['desc'].capitalize()}: {place['symbolic']['annotation']}"
            yield _Remark(copy, line["row"] + 1, each["ident"], "minor", message)


def _squawk(output: bytes) -> Iterator[_Remark]:
    for each in json.loads(output):
        if each["rule_name"] in _SQUAWK:
            yield _Remark(each["file"], each["line"] + 1, each["rule_name"], "minor", each["message"])


class _Linter(NamedTuple):
    """`sample` is the path and the text of a file that it is sure to read."""

    is_for: Callable[[FileDiff], bool]
    options: str
    read: Callable[[bytes], Iterable[_Remark]]
    sample: tuple[str, str]


def _is_for_postgres(file: FileDiff) -> bool:
    return is_migration(file.path) and not any(
        name in file.path.lower() for name in ("mysql", "maria", "sqlite", "mssql")
    )


_LINTERS = {
    "shellcheck": _Linter(
        lambda file: grammar_for(file) == "bash",
        "--norc --format=json1 --severity=info",
        _shellcheck,
        ("a.sh", "true\n"),
    ),
    "hadolint": _Linter(
        lambda file: is_dockerfile(file.path),
        "--config=none.yaml --no-fail --format=json",
        _hadolint,
        ("Dockerfile", "FROM scratch\n"),
    ),
    "zizmor": _Linter(
        lambda file: is_workflow(file.path) or is_action(file.path),
        "--offline --no-config --no-exit-codes --quiet --format=json-v1",
        _zizmor,
        (".github/workflows/a.yml", "on: push\njobs: {a: {runs-on: b, steps: [run: c]}}\n"),
    ),
    "squawk": _Linter(_is_for_postgres, "--config=none.toml --reporter=json", _squawk, ("a.sql", "SELECT 1;\n")),
}


def _installed(name: str) -> str | None:
    """Beside our own command, and never on the PATH, which may lead into the checkout."""
    import sysconfig

    schemes = (sysconfig.get_default_scheme(), *(["posix_user"] if sys.prefix == sys.base_prefix else []))
    programs = (os.path.join(sysconfig.get_path("scripts", scheme), name) for scheme in schemes)
    return next(filter(os.path.isfile, programs), None)


def check(subject: CheckedChange) -> Iterator[Hit]:
    work = [
        (name, program, versions)
        for name, linter in _LINTERS.items()
        if (files := [file for file in written_files(subject, linter.is_for) if file.added])
        and (program := _installed(name))
        and (versions := subject.versions.read(files))
    ]
    if not work:
        return
    from concurrent.futures import ThreadPoolExecutor

    problems = []
    with ThreadPoolExecutor(len(work)) as pool:
        for run in [pool.submit(_run, *each, subject) for each in work]:
            try:
                yield from run.result()
            except ToolError as error:
                problems.append(str(error))
    if problems:
        raise ToolError("; ".join(problems))


def _copy_name(index: int, path: str) -> str:
    """zizmor goes by the path, and the others by the suffix at most."""
    if is_workflow(path) or is_action(path):
        return f"{index}/.github/workflows/copy.yml" if is_workflow(path) else f"{index}/action.yml"
    return f"{index}/copy" + (".sql" if base_name(path).endswith(".sql") else "")


class _NoReport(ToolError):
    pass


def _remarks(name: str, program: str, texts: dict[str, str], deadline: Deadline) -> list[_Remark]:
    with tempfile.TemporaryDirectory() as scratch:
        for copy, text in ({"none.yaml": "ignored: []", "none.toml": ""} | texts).items():
            Path(scratch, copy).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, copy).write_bytes(text.encode())
        command = [program, *_LINTERS[name].options.split(), *texts]
        finished = run_process(command, deadline, env={"HOME": scratch, "LC_ALL": "C.UTF-8"}, cwd=scratch)
    try:
        return list(_LINTERS[name].read(finished.output))
    except (ValueError, LookupError):
        raise _NoReport(f"{name} gave no report: it {finished.last_words}; reinstall reach-ci[linters]") from None


def _run(name: str, program: str, versions: list[Versions], subject: CheckedChange) -> list[Hit]:
    copies = {_copy_name(index, each.diff.path): each for index, each in enumerate(versions)}
    deadline, remarks = subject.context.deadline, list[_Remark]()
    batches = [list(copies)]
    while batches:
        batch = batches.pop()
        try:
            remarks += _remarks(name, program, {copy: copies[copy].after for copy in batch}, deadline)
        except _NoReport:
            # One file that it cannot parse may end its whole run. If it fails on the sample too, it is itself broken.
            if len(batch) == len(copies):
                _remarks(name, program, dict([_LINTERS[name].sample]), deadline)
            if half := len(batch) // 2:
                batches += batch[:half], batch[half:]
            else:
                subject.versions.unavailable.add(copies[batch[0]].diff.path)
    hits: dict[tuple[str, int], Hit] = {}
    for copy, line, code, severity, message in sorted(remarks, key=lambda remark: remark.severity):
        title = clip(subject.context.redactor.text(message), 300)
        hits.setdefault((copy, line), Hit(f"linter/{name}/{code}", severity, copies[copy].diff.path, line, title, ""))
    return list(hits.values())
