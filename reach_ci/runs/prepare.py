"""Load and check all that a run needs, so that it fails before anything is spent."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from msgspec import Struct, structs

from reach_ci.calls.context import Context
from reach_ci.config.environment import Environment
from reach_ci.config.models import HOW_TO_SET_A_MODEL
from reach_ci.config.settings import Settings, load_settings, mask_key
from reach_ci.core.checkpoints import Checkpoints
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import Fault, FileFaults, UsageError
from reach_ci.core.events import Listener, Say
from reach_ci.core.text import closest
from reach_ci.delivery import MR_DESTINATIONS
from reach_ci.delivery.resolve import resolve_targets
from reach_ci.delivery.target import Target
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.engine.recipe.variables import UNKNOWN, resolve_vars
from reach_ci.llm.pool import ModelPool
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.speaker import speaker
from reach_ci.runs.request import RunRequest
from reach_ci.runs.subject import find_subject
from reach_ci.runs.trusted_settings import environment_of
from reach_ci.store.address import VARIABLE, database_address


class Prepared(Struct, frozen=True):
    recipe: Recipe
    values: dict[str, Any]
    mr_destinations: list[str]
    targets: list[Target]
    context: Context


def prepare(
    recipe: Recipe, request: RunRequest, redactor: Redactor, deadline: Deadline, listener: Listener, cleanup: ExitStack
) -> Prepared:
    say = speaker(redactor, listener)
    subject = find_subject(recipe, request, redactor, deadline, say, cleanup)
    decider = subject.host or subject.project
    environment = environment_of(recipe, decider, say)
    values, faults = check_vars(recipe, request.vars, environment, redactor)
    if faults := recipe.document.faults + faults:
        raise FileFaults(faults)
    refuse_misspelt_vars(recipe, request.vars, say)
    for warning in recipe.document.warnings:
        say("WARNING", str(warning))
    reviews_it = bool(subject.mr_session and (subject.mr_session.uses or recipe.traits.reads_change))
    settings = load_settings(decider, environment, request.settings_file, redactor, say, forgive_target=reviews_it)
    if subject.host:
        from reach_ci.config.guest_settings import with_review_of

        settings = with_review_of(subject.project, settings, say)
    if request.verbose:
        settings = structs.replace(settings, agent=structs.replace(settings.agent, verbose=True))
    _mind_the_database(environment, redactor, say)
    _require_models(recipe, settings)
    _check_settings(recipe, settings)
    targets = resolve_targets([name for name in request.to if name not in MR_DESTINATIONS], settings, redactor)
    mr_session = subject.mr_session
    context = Context(
        settings=settings,
        project=subject.project,
        redactor=redactor,
        models=ModelPool(redactor, say, mr_session.check_before_paying if mr_session and not request.dry_run else None),
        deadline=deadline,
        say=say,
        show=listener,
        checkpoints=Checkpoints(),
        run_id=request.run_id,
        change_range=subject.change_range,
        mr_session=mr_session,
        dry_run=request.dry_run,
        debug=request.debug,
        attended=request.attended,
        allow=request.allow,
    )
    return Prepared(recipe, values, subject.destinations, targets, context.with_mcp_servers(cleanup))


def check_vars(
    recipe: Recipe, given: Mapping[str, Any], environment: Environment, redactor: Redactor
) -> tuple[dict[str, Any], list[Fault]]:
    """The recipe's vars, and the faults in them and in those of every recipe that it calls."""
    values, faults = resolve_vars(recipe, given, environment, redactor)
    for step in recipe.steps:
        for called in step.sub_recipes:
            faults += check_vars(called, dict.fromkeys(step.input_keys, UNKNOWN), environment, redactor)[1]
    return values, faults


def _mind_the_database(environment: Environment, redactor: Redactor, say: Say) -> None:
    if address := database_address(environment):
        mask_key(address.password, redactor)
    elif environment.is_from_a_tracked_file(VARIABLE):
        say("WARNING", f"Ignored {VARIABLE} in a .env that git tracks; set it in the environment instead")


def refuse_misspelt_vars(recipe: Recipe, given: Mapping[str, Any], say: Say) -> None:
    used = recipe.var_names
    for name in given.keys() - used:
        if meant := closest(name, used - given.keys(), 0.75):
            raise UsageError(f'{recipe.name} has no var "{name}"; did you mean "{meant}"?')
        say("WARNING", f'{recipe.name} does not use the var "{name}"')


def _require_models(recipe: Recipe, settings: Settings) -> None:
    if recipe.traits.needs_model and not settings.endpoints():
        step = next(step for step in recipe.steps if step.traits.needs_model)
        edit = "" if recipe.is_packaged else ', or add when: "{{ has_model }}"'
        raise UsageError(f"step {step.name} needs a model; {HOW_TO_SET_A_MODEL}{edit}")


def _check_settings(recipe: Recipe, settings: Settings) -> None:
    for step in recipe.steps:
        if step.is_essential:
            step.calls[0].action.check_settings(settings)
            for called in step.sub_recipes:
                _check_settings(called, settings)
