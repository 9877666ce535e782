"""`run_recipe`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from reach_ci.api.call_boundary import guarded
from reach_ci.api.log_records import to_log
from reach_ci.core.errors import ReachError


class RecipeResult(dict[str, Any]):
    """What `--format json` prints. Its keys are attributes too, as in `result.status`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        if name in ("steps", "deliveries", "findings"):
            return [RecipeResult(each) for each in self[name]]
        return RecipeResult(self[name]) if name in ("report", "usage") and self[name] else self[name]


def run_recipe(
    recipe: str | os.PathLike[str],
    vars: Mapping[str, Any] | None = None,
    *,
    to: str | Sequence[str] = (),
    settings: str | os.PathLike[str] | None = None,
    python_path: Sequence[str | os.PathLike[str]] = (),
    name: str = "",
    ping: str = "",
    dry_run: bool = False,
    check: bool = False,
) -> RecipeResult:
    """Run a recipe as `agent-reach recipe run` does. Raises `UsageError` if it cannot start.

    A failed run gives the status "failed" or, with `check`, raises `ReachError`.
    """
    import msgspec

    from reach_ci.formats.json import result_data
    from reach_ci.runs.request import RunRequest, job_name_for_a_run, new_run_id
    from reach_ci.runs.run import run

    request = RunRequest(
        recipe=os.fspath(recipe),
        vars=msgspec.to_builtins(dict(vars or {}), enc_hook=os.fspath),
        to=(to,) if isinstance(to, str) else tuple(to),
        settings_file=Path(settings) if settings else None,
        python_path=tuple(map(Path, python_path)),
        name=job_name_for_a_run(name),
        ping=ping,
        dry_run=dry_run,
        run_id=new_run_id(),
    )
    with guarded() as (redactor, deadline):
        result = run(request, redactor, deadline, to_log(request.run_id))
    if check and result.errors:
        raise ReachError(f"{result.recipe} failed: {'; '.join(result.errors)}")
    return RecipeResult(msgspec.to_builtins(result_data(result)))
