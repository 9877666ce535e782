"""What a run was asked to do, without its secrets. It is a stored format: give a new field a default."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from reach_ci.config.project import read_file
from reach_ci.core.document import Document, source_text
from reach_ci.core.errors import UsageError
from reach_ci.core.packaged import packaged
from reach_ci.core.records import fingerprint
from reach_ci.engine.recipe.load import load_recipe
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.engine.recipe.sources import Sources
from reach_ci.redaction.credentials import find_credentials
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.secret_names import is_secret_name
from reach_ci.runs.request import HostedReview, RunRequest
from reach_ci.runs.saved_output import CannotSave, pack, unpack
from reach_ci.runs.saved_steps import future_secrets


class SavedFile(Struct, frozen=True):
    """A file with a secret in it has no `text`, and must still be on the disk as it was."""

    digest: str
    text: str | None


class Plan(Struct, frozen=True, kw_only=True):
    """`withheld_vars` are names, `withheld_to` kinds; a withheld `ping` or `mr_url` is None. They are asked for again.

    `basis` names the job's state as the steps found it. `committed` has the run's errors once its report is committed.
    `defaults` are the other vars that were left as the recipe declares them. They are only shown.
    """

    recipe: str
    folder: str
    file: str
    files: dict[str, SavedFile]
    calls: list[tuple[str, str, str]]
    today: str
    vars: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    withheld_vars: list[str] = []
    secret_vars: list[str] = []
    to: list[str] = []
    withheld_to: list[str] = []
    to_if_mr: str = ""
    ping: str | None = ""
    mr_url: str | None = ""
    hosted: HostedReview | None = None
    settings_file: str = ""
    python_path: list[str] = []
    allow: list[str] = []
    name: str = ""
    step_timeout: float | None = None
    basis: str = ""
    committed: list[str] | None = None

    @classmethod
    def of(
        cls,
        request: RunRequest,
        recipe: Recipe,
        today: str,
        redactor: Redactor,
        values: Mapping[str, Any] | None = None,
    ) -> "Plan":
        secret_vars = [name for name, declaration in recipe.vars.items() if declaration.secret]
        secret_vars += future_secrets(recipe)
        defaults = {
            name: declaration.default
            for name, declaration in recipe.vars.items()
            if values and name not in request.vars and name in values and values[name] == declaration.default
        }
        packed = {}
        for name, value in () if recipe.traits.runs_its_input else (request.vars | defaults).items():
            try:
                if name not in secret_vars and not is_secret_name(name):
                    packed[name] = pack(value)
            except CannotSave:
                continue
        sources = recipe.sources
        plan = cls(
            recipe=request.recipe,
            folder=os.getcwd(),
            file=str(recipe.file),
            files={
                name: _saved_file(data, sources.documents[name], Path(name).parent == packaged("recipes"))
                for name, data in sources.files.items()
            },
            calls=[(*key, file) for key, file in sources.calls.items()],
            today=today,
            vars={name: value for name, value in packed.items() if name in request.vars},
            defaults={name: value for name, value in packed.items() if name in defaults},
            withheld_vars=[name for name in request.vars if name not in packed],
            secret_vars=secret_vars,
            to=list(request.to),
            to_if_mr=request.to_if_mr,
            ping=request.ping,
            mr_url=request.mr_url,
            hosted=request.hosted,
            settings_file=os.path.abspath(request.settings_file) if request.settings_file else "",
            python_path=[os.path.abspath(folder) for folder in request.python_path],
            allow=list(request.allow),
            name=request.name,
            step_timeout=request.step_timeout,
        )
        return plan.without_secrets(redactor)

    @property
    def given_vars(self) -> dict[str, Any]:
        return {name: unpack(value) for name, value in self.vars.items()}

    def without_secrets(self, redactor: Redactor) -> "Plan":
        def is_clean(value: object) -> bool:
            return not value or redactor.data(value) == value

        kept = {name: value for name, value in self.vars.items() if is_clean(value)}
        return structs.replace(
            self,
            files={
                name: SavedFile(file.digest, None) if redactor.knows_part_of(file.text or "") else file
                for name, file in self.files.items()
            },
            vars=kept,
            defaults={name: value for name, value in self.defaults.items() if is_clean(value)},
            withheld_vars=[*self.withheld_vars, *(name for name in self.vars if name not in kept)],
            to=[each for each in self.to if is_clean(each)],
            withheld_to=[*self.withheld_to, *(kind_of(each) for each in self.to if not is_clean(each))],
            ping=self.ping if is_clean(self.ping) else None,
            mr_url=self.mr_url if is_clean(self.mr_url) else None,
        )

    def load_recipe(self, python_path: tuple[Path, ...]) -> Recipe:
        files = {name: _text_of(name, file).encode() for name, file in self.files.items()}
        sources = Sources(files, {(folder, reference): file for folder, reference, file in self.calls})
        return load_recipe(Path(self.file), python_path, sources=sources)


def kind_of(destination: str) -> str:
    return destination.partition("=")[0].strip().lower()


@lru_cache(maxsize=64)
def _saved_file(data: bytes, document: Document, is_ours: bool) -> SavedFile:
    """A packaged recipe has no secret, and searching it would be a tenth of a short run."""
    text = source_text(document.name, data)
    # Most recipes have no other word that the search would stop at, and build its patterns for.
    searched = text.replace("output_key", "output")
    is_secret = not is_ours and (bool(find_credentials(searched)) or _spells_a_secret(document.data))
    return SavedFile(fingerprint(text), None if is_secret else text)


def _spells_a_secret(data: object) -> bool:
    """The redactor learns of `password: hunter2` only when its step runs, which may be never."""
    if isinstance(data, list):
        return any(map(_spells_a_secret, data))
    return isinstance(data, Mapping) and any(
        _spells_a_secret(value)
        or (type(value) in (str, int) and is_secret_name(str(key)) and value != "" and "{" not in str(value))
        for key, value in data.items()
    )


def _text_of(name: str, file: SavedFile) -> str:
    text = file.text if file.text is not None else source_text(name, read_file(Path(name)) or b"")
    if fingerprint(text) != file.digest:
        raise UsageError(
            f"{name} has changed since the run, and was not stored because it holds a secret;"
            " put it back as it was, or run it afresh"
        )
    return text
