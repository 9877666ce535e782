"""Work out which step waits for which."""

from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from reach_ci.core.document import Document, KeyPath
from reach_ci.core.text import suggest
from reach_ci.engine.recipe import schema
from reach_ci.engine.recipe.plan import PlannedStep
from reach_ci.engine.recipe.site import Reference


def _at(index: int, *keys: str) -> KeyPath:
    return ("workflow", "steps", index, *keys)


def link(
    sources: Sequence[schema.Step],
    steps: Sequence[PlannedStep],
    report_references: Sequence[Reference],
    var_names: Collection[str],
    document: Document,
) -> list[Reference]:
    """Fill each step's `after`, and return the references that no step's output meets."""
    by_name = _index([step.name for step in steps], "name", document)
    producers = _index([step.output_key for step in steps], "output_key", document)
    for key, index in producers.items():
        if key in var_names:
            document.fault(_at(index, "output_key"), f'"{key}" is also a var; rename one of them')
        elif not key.isidentifier():
            document.fault(_at(index, "output_key"), f'templates cannot name "{key}"; use letters, digits and _')

    for index, (source, step) in enumerate(zip(sources, steps, strict=True)):
        if source.needs is None and index:
            step.after.add(index - 1)
        for name in [source.needs] if isinstance(source.needs, str) else source.needs or []:
            if name in by_name:
                step.after.add(by_name[name])
            else:
                document.fault(_at(index, "needs"), f'there is no step "{name}"; {suggest(name, by_name)}')
        step.after.update(producers[found.name] for found in step.references if found.name in producers)

    try:
        TopologicalSorter({index: step.after for index, step in enumerate(steps)}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        document.fault(
            _at(min(cycle)),
            f"these steps form a cycle, each waiting for the next: {' -> '.join(steps[index].name for index in cycle)}"
            "; a step waits for the one before it, its needs and the outputs that it uses, so reorder or set needs",
        )
    references = [found for step in steps for found in step.references] + list(report_references)
    return [found for found in references if found.name not in producers]


def _index(values: Sequence[str], key: str, document: Document) -> dict[str, int]:
    first: dict[str, int] = {}
    for index, value in enumerate(values):
        if value and first.setdefault(value, index) != index:
            line = document.line_of(_at(first[value], key))
            document.fault(_at(index, key), f'"{value}" is already used on line {line}; choose another')
    return first
