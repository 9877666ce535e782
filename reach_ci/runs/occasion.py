"""What the end of a run means for its job's alerts."""

from reach_ci.alerts import raising, sources
from reach_ci.alerts.sightings import STAGED_AS, Sighting
from reach_ci.alerts.telling import Occasion
from reach_ci.calls.context import Context
from reach_ci.core.records import RunResult
from reach_ci.core.stored_json import from_json
from reach_ci.engine.recipe.plan import Recipe


def take_sightings(staged: dict[str, str], context: Context) -> list[Sighting]:
    """Remove what the alert rule has judged from the state that steps have `staged`."""
    names = [name for name in staged if name.endswith(f"/{STAGED_AS}")]
    return context.redactor.data([from_json(staged.pop(name), Sighting) for name in names])


def seen_by(
    result: RunResult, judged: list[Sighting], recipe: Recipe, context: Context, *, is_attended: bool
) -> list[Sighting]:
    seen, stopped_by = list(judged), context.deadline.cancelled_by
    if not (stopped_by and result.errors):
        seen += [raising.of_steps(result), *_over_by_now(judged, recipe, context)]
    elif not is_attended:  # Whoever pressed Ctrl-C knows.
        seen.append(raising.of_a_stop(result, stopped_by, context.alerts.alerts))
    # A review's findings are about one change, and the next review is about another.
    if result.report and not recipe.traits.reads_change:
        seen.append(raising.of_report(result.report, judged))
    return seen


def _over_by_now(judged: list[Sighting], recipe: Recipe, context: Context) -> list[Sighting]:
    """Ticks are no longer being missed, and a step that has left the recipe finds nothing."""
    steps = tuple(f"/{step.name}/" for step in recipe.steps)
    raised_by = {alert.source for alert in context.alerts.alerts} - {each.source for each in judged}
    gone = [each for each in raised_by if sources.is_a_step(each) and not f"{each}/".startswith(steps)]
    return [Sighting(source=each) for each in (sources.TICKS, sources.OVERDUE, *sorted(gone))]


def occasion_of(
    result: RunResult, seen: list[Sighting], recipe: Recipe, context: Context, *, is_told: bool
) -> Occasion:
    """`is_told` if an earlier attempt at the run gave this report."""
    report = result.report
    has_condition = bool(recipe.report and any(path[-1] == "when" for path in recipe.report.templates))
    return Occasion(
        result.run_id,
        seen,
        is_wanted=not is_told and (result.worth_sending if report else not result.errors),
        depends_on_news=has_condition and not any(each.always for each in seen),
        severity=report.severity if report else "info",
        can_send=not context.deadline.cancelled_by,
    )
