"""Read a recipe file into a plan. Faults are collected in its document, for the caller to add to and raise."""

import re
from pathlib import Path

import msgspec

from reach_ci.calls.traits import Traits
from reach_ci.config.project import shown_name
from reach_ci.core.conform import conform
from reach_ci.core.document import Document
from reach_ci.core.records import SEVERITIES
from reach_ci.core.text import suggest
from reach_ci.core.yaml_document import read_yaml
from reach_ci.engine.recipe import schema
from reach_ci.engine.recipe.graph import link
from reach_ci.engine.recipe.locate import locate
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.engine.recipe.site import Origin, Site
from reach_ci.engine.recipe.sources import Sources
from reach_ci.engine.recipe.step_planner import StepPlanner
from reach_ci.engine.templates.template import TemplateTree, has_template

_MOST_KEPT = 256
_kept: dict[tuple[Path, Path, tuple[Path, ...]], Recipe] = {}


def current_recipe(reference: str, python_path: tuple[Path, ...]) -> Recipe:
    """Planning costs more than a short run, so a process that does many keeps a plan while its files stay the same."""
    folder = Path.cwd()
    file = locate(reference, folder)
    key = (file, folder, python_path)
    if (recipe := _kept.get(key)) and recipe.sources.are_current():
        return recipe
    recipe = load_recipe(file, python_path)
    if len(_kept) >= _MOST_KEPT:
        _kept.clear()
    if not recipe.document.faults:
        _kept[key] = recipe
    return recipe


def load_recipe(
    file: Path, python_path: tuple[Path, ...] = (), callers: tuple[Path, ...] = (), sources: Sources | None = None
) -> Recipe:
    sources = sources or Sources()
    document = read_yaml(shown_name(file), sources.read(file))
    sources.documents[str(file)] = document
    origin = Origin((*callers, file.resolve()), python_path, sources)
    source = _checked_source(document)

    def site(*path: str | int) -> Site:
        return Site(document, path, origin)

    planner = StepPlanner(source.agents, site)
    steps = [planner.plan(step, index) for index, step in enumerate(source.workflow.steps)]
    report_site = site("report")
    report = _plan_report(source.report, report_site) if source.report else None
    declared = {name: _declaration(value, site("vars", name)) for name, value in source.vars.items()}
    for name, other in ((name, each.not_above) for name, each in declared.items()):
        if other and other not in declared:
            site("vars", name, "not_above").fault(f'there is no var "{other}"; {suggest(other, declared)}')
    size = len(steps) + sum(called.size for step in steps for called in step.sub_recipes)
    if size > schema.NESTED_STEP_LIMIT:
        limit = f"{schema.NESTED_STEP_LIMIT:,}"
        document.fault(("workflow", "steps"), f"with the recipes that they call, more than the limit of {limit}")
        document.raise_faults()
    return Recipe(
        name=source.name or source.workflow.name or file.stem,
        description=source.description or source.workflow.description,
        file=file,
        document=document,
        sources=sources,
        vars=declared,
        steps=steps,
        concurrency=source.workflow.concurrency,
        report=report,
        reports_despite_failure=bool(source.report and source.report.despite_failure),
        wanted=link(source.workflow.steps, steps, report_site.references, declared.keys(), document),
        size=size,
        traits=Traits().union(*(step.traits for step in steps)),
    )


def _checked_source(document: Document) -> schema.RecipeFile:
    if not isinstance(document.data, dict):
        document.fault((), "this is no recipe: it needs agents and workflow. `agent-reach recipe new` writes one")
        document.raise_faults()
    source = conform(document, schema.RecipeFile, document.data)
    if str(source.version) != schema.VERSION:
        written = document.spellings.get(("version",), source.version)
        document.faults.clear()  # Another version's keys would each be a fault.
        document.fault(("version",), f'{written} is not supported; write version: "{schema.VERSION}"')
        document.raise_faults()
    if len(source.workflow.steps) > schema.STEP_LIMIT:
        document.fault(("workflow", "steps"), f"more than the limit of {schema.STEP_LIMIT:,}; use for_each")
        document.raise_faults()
    if not source.workflow.steps and not document.faults:
        document.fault(("workflow", "steps"), "is missing or empty; add a step, as in - {name: hello, tool: say}")
    return source


def _declaration(value: object, site: Site) -> schema.Var:
    declaration, place = (
        (value, site.at("default")) if isinstance(value, schema.Var) else (schema.Var(default=value), site)
    )
    typed = place.as_typed(declaration.default)
    if isinstance(typed, str) and re.search(r"\{\{ *+(?:today_date|has_model)\b", typed):
        place.warn("a var's value is never rendered, so these braces stay; put the template where the var is used")
    # 3.10 is a version, and as a number would become 3.1.
    is_version = (
        declaration.type is None and isinstance(declaration.default, float) and typed != str(declaration.default)
    )
    is_text = is_version or declaration.type == "string"
    return msgspec.structs.replace(declaration, default=typed if is_text else place.with_spellings(declaration.default))


def _plan_report(report: schema.ReportTemplate, site: Site) -> TemplateTree:
    for key, example in (("when", "forecast.temp > 30"), ("findings", "scan.findings"), ("data", "scan.data")):
        Site(site.document, (*site.path, key), site.origin).lone(getattr(report, key), example)
    if report.severity and not has_template(report.severity) and report.severity not in SEVERITIES:
        site.at("severity").fault(f'"{report.severity}" is not allowed; {suggest(report.severity, SEVERITIES)}')
    return site.compile(msgspec.structs.asdict(report))
