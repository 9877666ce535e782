"""The process environment and a `.env` file. The file serves lookups and never enters `os.environ`."""

import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from reach_ci.config.project import Project, ProjectFile
from reach_ci.core.document import source_text
from reach_ci.core.errors import UsageError
from reach_ci.core.events import Say, say_nothing

REFERENCE = r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]{0,1000}+))?\}"


def expand(text: str, look_up: Callable[[str], str | None], missing: Callable[[str], str]) -> str:
    """Replace `${NAME}` and `${NAME:-default}`. `$${NAME}` is the text `${NAME}`."""

    def replace(match: re.Match[str]) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match[0][1:]
        value = look_up(name)
        return value or (default if default is not None else missing(name) if value is None else "")

    return re.sub(REFERENCE, replace, text) if "${" in text else text


def literal(text: str) -> str:
    """The text that `expand` turns into this one."""
    return re.sub(REFERENCE, lambda match: f"${match[0]}", text)


class Environment:
    def __init__(self, process: Mapping[str, str], project: Project) -> None:
        self.process = process
        self.dotenv: dict[str, str] = {}
        self.file: ProjectFile | None = None
        self._project = project

    @classmethod
    def of(cls, project: Project | None = None, say: Say = say_nothing, beside: Path | None = None) -> "Environment":
        """With the nearest `.env` of the project, by default the current folder's, or else the one in `beside`."""
        project = project or Project.at()
        environment = cls(os.environ, project)
        environment.load(list(dict.fromkeys([*project.folders, *filter(None, [beside])])), say)
        return environment

    def get(self, name: str) -> str | None:
        """An empty variable counts as unset where `.env` has one: CI passes a missing secret that way."""
        return self.process.get(name) or self.dotenv.get(name, self.process.get(name))

    @property
    def places(self) -> str:
        """Where a variable can be set. The usual slip is to put it in a `.env` that a nearer one hides."""
        return f"the environment or in {f'{self.file.path}, the only .env that is read here' if self.file else '.env'}"

    def expand_argument(self, text: str, option: str) -> str:
        """`${NAME}` keeps a secret URL off the command line, where every user of the machine could read it."""

        def missing(name: str) -> str:
            raise UsageError(f"{option}: ${{{name}}} is not set; set it in {self.places}")

        return expand(text, self.get, missing)

    def is_from_a_tracked_file(self, name: str) -> bool:
        return not self.process.get(name) and name in self.dotenv and self._file_is_tracked()

    def forget_if_tracked(self) -> None:
        if self.dotenv and self._file_is_tracked():
            self.dotenv = {}

    def _file_is_tracked(self) -> bool:
        return bool(self.file and self._project.is_tracked(self.file.path))

    @property
    def home(self) -> Path:
        # A clone must not be able to point us at a config.toml of its own.
        name = "AGENT_REACH_HOME"
        home = os.path.expanduser((not self.is_from_a_tracked_file(name) and self.get(name)) or "~/.agent-reach")
        if home.startswith("~"):
            raise UsageError(f"this user has no home folder for {home}; set {name} to a full path")
        return Path(home)

    @property
    def host(self) -> str:
        """This machine's name in reports and in a shared store."""
        return self.get("AGENT_REACH_HOST") or os.uname().nodename

    def load(self, folders: Sequence[Path], say: Say) -> None:
        """Read the nearest `.env`, or else the one beside `config.toml`, which serves a job in any folder."""
        paths = [folder / ".env" for folder in folders]
        if self._project.distrusts_checkout:
            if any(path.is_file() for path in paths):
                say("INFO", "Ignored .env: a merge request's checkout is its author's")
            return
        self.file = nearest(self._project, paths, say) or nearest(self._project, self._in_home(), say)
        if self.file and self.file.data:
            self._parse(self.file.name, source_text(self.file.name, self.file.data), say)

    def _in_home(self) -> list[Path]:
        with suppress(UsageError):
            return [self.home / ".env"] if os.access(self.home, os.X_OK) else []
        return []

    def _parse(self, name: str, text: str, say: Say) -> None:
        from dotenv.parser import parse_stream

        expands = "${" in text and not self._file_is_tracked()
        for binding in parse_stream(io.StringIO(text, newline=None)):
            source = binding.original.string
            if binding.error:
                line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
                say("WARNING", f"{name}:{line}: skipped, because it is not NAME=value with its quotes closed")
            elif binding.key and binding.value is not None:
                is_literal = not expands or source.partition("=")[2].lstrip().startswith("'")
                value = binding.value
                self.dotenv[binding.key] = value if is_literal else expand(value, self.get, lambda key: f"${{{key}}}")


def nearest(project: Project, paths: Sequence[Path], say: Say) -> ProjectFile | None:
    """The first of `paths` that exists in the version that counts. Says what was used and what was not."""
    for file in project.read(paths):
        if file.data is not None:
            source = f" as of {file.pin.commit:.10}: {file.pin.why}" if file.pin else ""
            say("INFO", f"Using {file.name}{source}")
            return file
        if file.pin and file.path.is_file():
            say("WARNING", f"Ignored {file.name}: {file.pin.why}")
    return None
