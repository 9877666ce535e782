"""The schedules of the home folder's settings and of the project's."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from reach_ci.config.project import read_file
from reach_ci.config.settings import PROJECT_FILE_NAMES, Settings, load_settings
from reach_ci.config.settings_file import Unread
from reach_ci.core.errors import Fault, FileFaults, UsageError
from reach_ci.core.events import Say
from reach_ci.core.records import fingerprint
from reach_ci.core.text import suggest
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.trusted_settings import trusted_settings
from reach_ci.scheduler.checks import Checker
from reach_ci.scheduler.schedule import Schedule, read_schedule
from reach_ci.store.address import database_address

SCHEDULE_LIMIT = 10_000

Contents = dict[str, bytes | None]


class Timetable(NamedTuple):
    """`contents` has each settings file that counts, or would if it existed, and `dotenvs` each `.env`.

    `names` has those of the schedules that were not read, too.
    """

    schedules: dict[str, Schedule]
    settings: Settings
    contents: Contents
    dotenvs: Contents
    names: list[str]
    named_file: Path | None = None

    @property
    def origins(self) -> set[str]:
        return {*self.contents, *(_on_this_host(source, self.settings) for source in self.contents)}

    def named(self, name: str) -> Schedule:
        by_name = {schedule.name: schedule for schedule in self.schedules.values()}
        if name not in by_name:
            raise UsageError(f'there is no schedule "{name}"; {suggest(name, self.names)}')
        return by_name[name]


class UnfitSchedules(FileFaults):
    """The timetable is sound, but the runs of some schedules could not start."""

    def __init__(self, settings: Settings, unfit: list[tuple[Schedule, FileFaults]], fit: Iterable[Schedule]) -> None:
        super().__init__(fault for _, error in unfit for fault in error.faults)
        self.settings = settings
        self.unfit = unfit
        self.schedules = {each.id: each for each in (*(schedule for schedule, _ in unfit), *fit)}


def _on_this_host(source: str, settings: Settings) -> str:
    """Hosts pin their own schedules in files of the same path, and one must not take another's for removed."""
    return f"{settings.environment.host}:{source}"


def read_all(paths: Iterable[str | Path]) -> Contents:
    return {os.path.abspath(path): read_file(Path(path)) for path in paths}


def _settings(named: Path | None, redactor: Redactor, say: Say) -> tuple[Settings, Contents, Contents]:
    """With the very contents that they were read from, even if somebody is saving a file just now."""
    while True:
        project, environment = trusted_settings(say)
        nearby = [folder / name for folder in project.folders for name in PROJECT_FILE_NAMES]
        contents = read_all([environment.home / "config.toml", *([named] if named else nearby)])
        dotenvs = read_all(folder / ".env" for folder in project.folders)
        settings = load_settings(project, environment, named, redactor, say)
        if read_all(contents) == contents:
            return settings, contents, dotenvs


def load_timetable(
    settings_file: Path | None, redactor: Redactor, say: Say, *, only: str = "", python_path: tuple[Path, ...] = ()
) -> Timetable:
    """Raises every fault at once. With `only`, the other schedules are not read, so theirs do not count."""
    named = Path(os.path.abspath(settings_file)) if settings_file else None
    settings, contents, dotenvs = _settings(named, redactor, say)
    home_file = os.path.abspath(settings.environment.home / "config.toml")
    checker = Checker(settings, tuple(path.absolute() for path in python_path), redactor)
    is_shared = bool(database_address(settings.environment))
    by_name: dict[str, Schedule] = {}
    faults: list[Fault] = []
    unfit: list[tuple[Schedule, FileFaults]] = []
    # The project's file replaces the home folder's schedules, but a stranger's does not.
    for part in _by_rank(settings.timetables):
        source = os.path.abspath(part.document.name)
        folder = Path.cwd() if named or source == home_file else Path(source).parent
        place = fingerprint(os.path.realpath(source))[:8]
        for entry in _entries(part, only):
            try:
                schedule = read_schedule(entry, source, folder, named)
                schedule = schedule._replace(
                    id=f"{schedule.name}@{schedule.queue if is_shared else place}",
                    origin=_on_this_host(source, settings) if schedule.queue else source,
                )
            except FileFaults as error:
                faults += error.faults
                continue
            try:
                # A pinned recipe may exist only on its own host.
                schedule = schedule if is_shared and schedule.queue else checker.checked(schedule)
            except FileFaults as error:
                unfit.append((schedule, error))
                continue
            if schedule.queue and not is_shared:
                say("WARNING", f"{schedule.name} runs on this machine: its queue needs AGENT_REACH_DATABASE_URL")
            first = by_name.setdefault(schedule.name, schedule)
            if first.entry.document is not entry.document:
                say("WARNING", f'Ignored the schedule "{first.name}" in {source}: {first.source} has one of that name')
            elif first is not schedule:
                line = entry.document.line_of(first.entry.path)
                faults.append(schedule.fault("name", f'"{first.name}" is on line {line} too; give each its own name'))
    if faults or unfit:
        refusal = UnfitSchedules(settings, unfit, by_name.values())
        raise FileFaults([*faults, *refusal.faults]) if faults else refusal
    names = [_written_name(data) for part in settings.timetables for data in part.data]
    return Timetable({each.id: each for each in by_name.values()}, settings, contents, dotenvs, names, named)


def _by_rank(parts: list[Unread]) -> list[Unread]:
    asked_once = [part._replace(variables=cache(part.variables)) for part in reversed(parts)]  # It asks git.
    if len({os.path.realpath(part.document.name) for part in parts}) == 1:
        return asked_once[:1]
    return sorted(asked_once, key=lambda part: part.variables().are_withheld)


def _entries(part: Unread, only: str) -> list[Unread]:
    if not isinstance(part.data, list):
        raise part.fault('must be a list: start each schedule with "- " in YAML, or with [[schedules]] in TOML')
    if len(part.data) > SCHEDULE_LIMIT:
        raise part.fault(f"there are more than the limit of {SCHEDULE_LIMIT:,}; split the timetable")
    entries = [part._replace(path=(*part.path, index), data=data) for index, data in enumerate(part.data)]
    return [entry for entry in entries if not only or (name := _written_name(entry.data)) == only or "${" in name]


def _written_name(data: Any) -> str:
    fields = data if isinstance(data, dict) else {}
    return str(fields.get("name") or "").strip() or Path(str(fields.get("recipe"))).stem
