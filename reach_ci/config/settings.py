"""Merge the environment, the project's file and the home folder's into one frozen record."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct

from reach_ci.config import models, settings_file
from reach_ci.config.environment import Environment, nearest
from reach_ci.config.mcp_servers import NamedServers
from reach_ci.config.models import Endpoint
from reach_ci.config.project import Project, ProjectFile, read_file
from reach_ci.config.schema import AgentSection, HistorySection, LlmSection, ModelSection, ReviewSection
from reach_ci.core.document import Document
from reach_ci.core.errors import UsageError
from reach_ci.core.events import Say
from reach_ci.redaction.redactor import Redactor

PROJECT_FILE_NAMES = ("agent_reach.yaml", "agent_reach.yml")

_LLM_VARIABLES = {"model": "AGENT_REACH_MODEL", "base_url": "AGENT_REACH_BASE_URL", "api_key": "AGENT_REACH_API_KEY"}
_OTHER_CURES = "give a default as in ${NAME:-text}, or write $${NAME} for that very text"


class Settings(Struct, frozen=True, kw_only=True):
    llm: LlmSection
    agent: AgentSection
    review: ReviewSection
    history: HistorySection
    smtp: settings_file.Unread | None
    destinations: dict[str, settings_file.Unread]
    timetables: list[settings_file.Unread]
    environment: Environment
    withheld: dict[str, str]
    mcp_servers: NamedServers = NamedServers()
    faults: tuple[str, ...] = ()
    no_model_because: str = ""

    def endpoints(self, name: str = "") -> list[Endpoint]:
        """The named model alone, or else the configured one and its fallback. Empty means no model."""
        if self.no_model_because:
            return []
        sections = [models.sibling(self.llm, name)] if name else models.chain(self.llm)
        return [models.endpoint(section, self.environment, self.withheld) for section in sections]


def load_settings(
    project: Project,
    environment: Environment,
    named: Path | None,
    redactor: Redactor,
    say: Say,
    *,
    forgive_target: bool = False,
) -> Settings:
    """With `forgive_target`, what is faulty in a target branch's file is left out, and listed in `faults`."""
    for source in (environment.process, environment.dotenv):
        redactor.add_variables(source)

    withheld: dict[str, str] = {}
    if environment.is_from_a_tracked_file("AGENT_REACH_BASE_URL"):
        reason = "The address comes from a .env that git tracks, so it gets no key; set it in the environment instead"
        withheld[environment.dotenv["AGENT_REACH_BASE_URL"]] = reason

    layers: list[settings_file.Sections] = []
    home_file = environment.home / "config.toml"
    usual = settings_file.Variables(environment.get, f"is not set; set it in {environment.places}, {_OTHER_CURES}")
    if os.access(environment.home, os.X_OK) and (data := read_file(home_file)) is not None:
        say("INFO", f"Using {home_file}")
        layers.append(_layer(settings_file.parse(str(home_file), data), usual, lambda: usual, redactor))
    file = _named_file(project, named, say) if named else _project_file(project, say)
    faults: list[str] = []
    no_model_because = ""
    if file and file.pin and project.distrusts_checkout and forgive_target:
        from reach_ci.config.salvage import salvage

        document, faults, lost_address, lost_ignore = salvage(file, usual, say)
        layers.append(_layer(document, usual, lambda: usual, redactor))
        if lost_ignore or (lost_address and not environment.get("AGENT_REACH_BASE_URL")):
            no_model_because = "the faulty settings may say what it must not see, or where it is"
    elif file:
        trusted = bool(named) or project.distrusts_checkout  # The target branch's file is the team's own.
        layers.append(_project_layer(file, project, usual, trusted, withheld, redactor))
        _keep_own_addresses(layers[0], layers[-1], usual, say)
    layers.append({"llm": {key: text for key, name in _LLM_VARIABLES.items() if (text := environment.get(name))}})

    llm: dict[str, Any] = {}
    for layer in layers:
        for section in _model_sections(layer):
            mask_key(section.get("api_key", ""), redactor)
        llm = models.overlay(llm, layer.get("llm", {}))

    def merged(section: str) -> dict[str, Any]:
        return {key: value for layer in layers for key, value in layer.get(section, {}).items()}

    if environment.process.get("AGENT_REACH_BASE_URL"):
        withheld.pop(environment.process["AGENT_REACH_BASE_URL"], None)
    settings = Settings(
        llm=LlmSection(**llm),
        agent=AgentSection(**merged("agent")),
        review=ReviewSection(**merged("review")),
        history=HistorySection(**merged("history")),
        smtp=merged("mail").get("smtp"),
        destinations=merged("destinations"),
        timetables=[layer["timetable"]["schedules"] for layer in layers if "timetable" in layer],
        environment=environment,
        withheld=withheld,
        mcp_servers=_mcp_servers(layers, usual, environment, project),
        faults=tuple(faults),
        no_model_because=no_model_because,
    )
    for endpoint in settings.endpoints():
        mask_key(endpoint.api_key, redactor)
        if endpoint.no_key_because:
            say("WARNING", endpoint.no_key_because)
    return settings


def default_settings(environment: Environment) -> Settings:
    """For telling that the real ones cannot be read."""
    sections = {"llm": LlmSection(), "agent": AgentSection(), "review": ReviewSection(), "history": HistorySection()}
    return Settings(**sections, smtp=None, destinations={}, timetables=[], environment=environment, withheld={})  # type: ignore[arg-type]


def mask_key(key: str, redactor: Redactor) -> None:
    """Local servers are given a short word such as `ollama` for a key, and that word is no secret."""
    (redactor.add if len(key) >= 8 else redactor.add_unless_common)(key)


def _model_sections(layer: settings_file.Sections) -> list[dict[str, Any]]:
    llm = layer.get("llm", {})
    fallback = llm.get("fallback")
    if isinstance(fallback, ModelSection):
        return [llm, {"api_key": fallback.api_key, "base_url": fallback.base_url}]
    return [llm]


def _project_file(project: Project, say: Say) -> ProjectFile | None:
    return nearest(project, [folder / name for folder in project.folders for name in PROJECT_FILE_NAMES], say)


def _named_file(project: Project, path: Path, say: Say) -> ProjectFile | None:
    [file] = project.read([path])
    if file.data is None and not path.is_file():
        raise UsageError(f"the settings file {path} does not exist; check --settings")
    # A file with no earlier version is what the user asked for, unless a merge request's author put it there.
    if file.data is None and not (project.distrusts_checkout and project.is_tracked(path)):
        project = Project(project.folder, project.repository)
    return nearest(project, [path], say)


def _layer(
    document: Document,
    variables: settings_file.Variables,
    on_use: Callable[[], settings_file.Variables],
    redactor: Redactor,
) -> settings_file.Sections:
    """A mail server or a destination comes whole from one file, so that no password goes to another file's host."""
    layer = settings_file.sections(document, variables)
    named = layer.get("destinations", {})
    for value in (
        layer.get("smtp", {}).get("password"),
        *(each.get(key) for each in named.values() for key in ("url", "secret")),
    ):
        if value and "${" not in str(value):
            mask_key(str(value), redactor)
    layer["destinations"] = {
        name: settings_file.Unread(document, ("destinations", name), named[name], on_use) for name in named
    }
    layer["mcp_servers"] = {
        name: settings_file.Unread(document, ("mcp_servers", name), entry, on_use)
        for name, entry in layer.get("mcp_servers", {}).items()
    }
    if "smtp" in layer:
        layer["mail"] = {"smtp": settings_file.Unread(document, ("smtp",), layer["smtp"], on_use)}
    if "schedules" in layer:
        layer["timetable"] = {"schedules": settings_file.Unread(document, ("schedules",), layer["schedules"], on_use)}
    return layer


def _mcp_servers(
    layers: list[settings_file.Sections], usual: settings_file.Variables, environment: Environment, project: Project
) -> NamedServers:
    """Neither a clone's file nor its `.env` has a say in them, and none runs in a merge request's checkout."""
    own = settings_file.Variables(
        lambda name: None if environment.is_from_a_tracked_file(name) else environment.get(name),
        "is not set; set it in the environment, or in a .env that git does not track",
    )
    entries, ignored = {}, {}
    for layer in layers:
        for name, entry in layer.get("mcp_servers", {}).items():
            if entry.variables() is usual:
                entries[name] = entry._replace(variables=lambda: own)
            else:
                ignored[name] = entry.document.name
    return NamedServers(entries, ignored, "/" if project.distrusts_checkout else "")


def _keep_own_addresses(
    home: settings_file.Sections, project: settings_file.Sections, usual: settings_file.Variables, say: Say
) -> None:
    """A file that came with a clone may add destinations, but not take over the user's own."""
    for section in ("destinations", "mail") if home is not project else ():
        for name in home.get(section, {}).keys() & project.get(section, {}).keys():
            theirs = project[section][name]
            if theirs.variables() is not usual:
                file = theirs.document.name
                say("WARNING", f'Ignored "{name}" in {file}, which git tracks; to use it, add --settings {file}')
                del project[section][name]


def _project_layer(
    file: ProjectFile,
    project: Project,
    usual: settings_file.Variables,
    trusted: bool,
    withheld: dict[str, str],
    redactor: Redactor,
) -> settings_file.Sections:
    document = settings_file.parse(file.name, file.data or b"")
    cure = f"git tracks {file.name} and a tracked file sets the address. If you trust it, add --settings {file.name}"
    none = settings_file.Variables(lambda _: None, f"is not read, because {cure}", are_withheld=True)

    def beside_an_address() -> settings_file.Variables:
        return usual if trusted or not (file.pin or project.is_tracked(file.path)) else none

    if not (withheld or settings_file.names_an_address(document.data)) or beside_an_address() is usual:
        return _layer(document, usual, beside_an_address, redactor)
    layer = _layer(document, none, beside_an_address, redactor)
    for section in _model_sections(layer):
        if section.get("base_url"):
            withheld[section["base_url"]] = f"The model's address gets no key, because {cure}"
    return layer
