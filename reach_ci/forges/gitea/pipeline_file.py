"""The workflow that `ci init gitea` writes."""

from pathlib import Path

from reach_ci.forges.pipeline_files import create, template

# Only the first of these that exists is read, so making a new one would switch the project's workflows off.
_FOLDERS = (".forgejo/workflows", ".gitea/workflows", ".github/workflows")
_READ_BY_BOTH = ".gitea/workflows"
_NEXT = """\
Actions must be enabled for the repository, with a runner that has the label ubuntu-latest, Python 3.11 and git.
To use a model, add under Settings > Actions:
  the variable AGENT_REACH_MODEL, as provider/name
  the secret AGENT_REACH_API_KEY
"""


def write_pipeline(root: Path, source: str) -> str:
    folder = next((each for each in _FOLDERS if (root / each).is_dir()), _READ_BY_BOTH)
    create(root, name := f"{folder}/reach-ci.yml", template("gitea.yml", source))
    return f"Wrote {name}.\n\n{_NEXT}"
