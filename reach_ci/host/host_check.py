"""The builtin `host.check`: run the checks side by side, and make findings of those that keep failing."""

from collections.abc import Iterator
from importlib import import_module
from itertools import groupby
from typing import Any, NamedTuple

from reach_ci.calls.context import Context
from reach_ci.core.errors import Cancelled, TimedOut, ToolError, explain
from reach_ci.core.markup import escape_prose
from reach_ci.core.parallel import parallel_map
from reach_ci.core.records import Finding, fingerprint
from reach_ci.core.text import count
from reach_ci.host.checks import HOST_CHECKS, Observation, Watched
from reach_ci.host.watched import read_entry

MOST_ENTRIES = 500

_AT_ONCE = 128
_Entries = list[str | int] | None


class _Look(NamedTuple):
    """One check of one entry. Nothing is known if `seen` is None, and an `obstacle` fails the run."""

    rule: str
    watched: Watched
    seen: list[Observation] | None
    obstacle: str = ""

    @property
    def key(self) -> str:
        return fingerprint(self.rule, self.watched.subject)

    @property
    def path(self) -> str:
        """The alert rule knows by this what could not be looked at, so a URL's two checks need one each."""
        return self.watched.shown.split("/")[2] if self.rule == "certificate" else self.watched.shown


def check_host(
    context: Context,
    *,
    urls: _Entries = None,
    ports: _Entries = None,
    files: _Entries = None,
    units: _Entries = None,
    processes: _Entries = None,
    failures: int = 2,
    timeout: float = 10,
    slow: str | float = "5s",
    certificate_days: int = 14,
    max_age: str | float = "26h",
) -> dict[str, Any]:
    """`findings` and `unknown` are for the alert rule."""
    given = {"urls": urls, "ports": ports, "files": files, "units": units, "processes": processes}
    if not 0 < sum(len(entries or ()) for entries in given.values()) <= MOST_ENTRIES:
        raise ToolError(f"give from 1 to {MOST_ENTRIES} things to check, in the vars {', '.join(given)}")
    problems: list[str] = []
    wanted = list(_wanted(given, {"slow": slow, "days": certificate_days, "age": max_age}, problems))
    groups = parallel_map(lambda pair: _look(*pair, timeout, context), _grouped(wanted), _AT_ONCE)
    looks = [look for group in groups for look in group]

    before, streaks = context.checkpoints.recall(dict[str, int]) or {}, {}
    findings, rows, doubted = [], [], []
    for look in looks:
        for seen in look.seen or ():
            key = f"{look.key}:{seen.part}"
            rows.append({"rule": look.rule, "subject": look.watched.shown, "ok": not seen.severity, "says": seen.words})
            if not seen.severity:
                continue
            streaks[key] = min(before.get(key, 0) + 1, failures)
            if streaks[key] < failures:
                doubted.append(seen.words)
                continue
            texts = {"title": seen.words, "body": seen.detail, "path": look.path, "fingerprint": key}
            findings.append(Finding(rule=look.rule, severity=seen.severity, **texts))  # type: ignore[arg-type]
    blind = [look for look in looks if look.seen is None]
    # What could not be looked at has not worked since.
    unseen = tuple(look.key for look in blind)
    context.checkpoints.keep({key: runs for key, runs in before.items() if key.startswith(unseen)} | streaks)
    problems += [f"cannot check {look.watched.shown}: {look.obstacle}" for look in blind if look.obstacle]
    result = {
        "host": context.settings.environment.host,
        "findings": findings,
        "unknown": [look.path for look in blind],
        "doubt": f"{count(len(doubted), 'check')} failed, not yet {failures} times in a row" if doubted else "",
        "checks": rows,
        "state": "\n".join(f"- {'OK' if row['ok'] else 'FAILED'}: {escape_prose(str(row['says']))}" for row in rows),
    }
    if problems:
        raise ToolError("; ".join(problems), partial=result)
    return result


def _wanted(
    given: dict[str, _Entries], defaults: dict[str, object], problems: list[str]
) -> Iterator[tuple[str, Watched]]:
    """A slip in one entry must not leave the others unwatched."""
    for var, entries in given.items():
        for number, entry in enumerate(dict.fromkeys(entries or ()), 1):
            try:
                watched = read_entry(var, entry, defaults)
            except ValueError as error:
                problems.append(f"entry {number} of {var}: {error}")
            else:
                yield from ((rule, watched) for rule, check in HOST_CHECKS.items() if check.of == var)


def _grouped(wanted: list[tuple[str, Watched]]) -> list[tuple[str, list[Watched]]]:
    """The entries that one look serves."""
    groups = []
    for rule, pairs in groupby(wanted, lambda pair: pair[0]):
        entries = [watched for _, watched in pairs]
        groups += [(rule, entries)] if HOST_CHECKS[rule].has_survey else [(rule, [each]) for each in entries]
    return groups


def _look(rule: str, entries: list[Watched], seconds: float, context: Context) -> list[_Look]:
    module = import_module(f"reach_ci.host.checks.{HOST_CHECKS[rule].module}")
    deadline = context.deadline.within(seconds)

    def observe() -> list[_Look]:
        given = module.survey(entries, deadline) if HOST_CHECKS[rule].has_survey else deadline
        return [_Look(rule, each, list(module.check(each, given))) for each in entries]

    try:
        return deadline.wait_for(observe, grace=1)
    except Cancelled:
        raise
    except Exception as error:
        return [_failed_look(rule, each, error) for each in entries]


def _failed_look(rule: str, watched: Watched, error: Exception) -> _Look:
    if isinstance(error, TimedOut) and rule == "port":  # Looking up a name has no timeout of its own.
        return _Look(rule, watched, [Observation(f"Port {watched.shown} takes no connection", "critical", str(error))])
    # The check of the URL itself says what is wrong with the connection.
    is_told = rule == "certificate" and isinstance(error, OSError | TimedOut)
    return _Look(rule, watched, None, "" if is_told else explain(error))
