"""Whose settings count, for work that is about no change."""

import os
from contextlib import suppress
from pathlib import Path

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core.errors import UsageError
from reach_ci.core.events import Say
from reach_ci.engine.recipe.locate import locate
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.forges.locate import from_pipeline


def trusted_settings(say: Say, beside: Path | None = None) -> tuple[Project, Environment]:
    """Those of the current folder, or in a merge request's pipeline those of the target branch."""
    project = Project.at()
    if pipeline := from_pipeline(os.environ):
        from reach_ci.merge_requests.opening import target_branch_project

        project = target_branch_project(pipeline, project, say)
    return project, Environment.of(project, say, beside)


def environment_of(recipe: Recipe, project: Project, say: Say) -> Environment:
    return Environment.of(project, say, None if recipe.is_packaged else recipe.file.parent)


def folder_of(reference: str) -> Path | None:
    """Where a recipe's `.env` may be, for when the recipe itself cannot be loaded."""
    with suppress(UsageError):
        return locate(reference, Path.cwd()).parent
    return None
