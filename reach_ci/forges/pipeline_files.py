"""Write the files that add the review to a project's pipeline."""

import json
import re
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote

from reach_ci.core.errors import UsageError
from reach_ci.core.git import find_repository
from reach_ci.core.packaged import packaged

GITLAB_FILE = ".gitlab/reach-ci.yml"
GITHUB_FILE = ".github/workflows/reach-ci.yml"

# The templates stand as valid examples, with these in place of the real source.
_EXAMPLE_SOURCE = "git+https://git.example/tools/reach-ci.git@main"
_EXAMPLE_ACTION = "your-org/reach-ci@main"

_GITLAB_INCLUDE = f"include:\n  - local: {GITLAB_FILE}\n"
_GITLAB_WORKFLOW = """\
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push"
      when: never
    - when: always
"""
_GITLAB_NEXT = """\
Under Settings > CI/CD > Variables, add (masked, and not protected):
  GITLAB_TOKEN          an access token with the api scope and the Developer role
  AGENT_REACH_API_KEY   to use a model, with AGENT_REACH_MODEL=provider/name
"""
_GITHUB_NEXT = """\
To use a model, add under Settings > Secrets and variables > Actions:
  the variable AGENT_REACH_MODEL, as provider/name
  the secret AGENT_REACH_API_KEY
"""


def install_source(given: str | None) -> tuple[str, list[str]]:
    """What to hand to pip, without credentials, and any warnings about it."""
    source = given.strip() if given else _own_source()
    bare = re.sub(r"(https?://)[^/@]*@", r"\1", source)
    bare = re.sub(r"^(?=https?://.*\.git(?:@.*)?$|https://(?:github|gitlab)\.com/[^/]+/[^/.]+(?:@.*)?$)", "git+", bare)
    if not re.fullmatch(r"[\w@:/.+~%#=,\[\] -]+", bare) or not re.search(r"/|^\.", bare) or bare[0] == "-":
        raise UsageError("--source must be a git URL or a path, with no query; reach-ci is not on PyPI")
    warnings = ["The credentials were left out of the source; give the job its own access to it"] * (
        "@" in source and source not in bare
    )
    if "://" not in bare or "file://" in bare:
        warnings.append(f"The source {bare} is a local path, which a runner may lack; pass --source with a git URL")
    return bare, warnings


def _own_source() -> str:
    origin = json.loads(Distribution.from_name("reach-ci").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        raise UsageError("pip did not record where this copy came from; pass --source with reach-ci's git URL")
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    url: str = origin["url"].partition("?")[0]
    return unquote(url.removeprefix("file://")) if url.startswith("file://") else url


def write_pipeline(forge: str, source: str, folder: Path) -> str:
    """Returns what to tell the user."""
    repository = find_repository(folder)
    root = repository.root if repository else folder
    if forge == "github":
        action = re.fullmatch(r"git\+https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?(?:@([\w./-]+))?", source)
        if action and action[2]:
            text = _template("github-action.yml").replace(_EXAMPLE_ACTION, f"{action[1]}@{action[2]}")
        else:
            text = _template("github-pip.yml").replace(_EXAMPLE_SOURCE, source)
        _create(root, GITHUB_FILE, text)
        return f"Wrote {GITHUB_FILE}.\n\n{_GITHUB_NEXT}"
    _create(root, GITLAB_FILE, _template("gitlab.yml").replace(_EXAMPLE_SOURCE, source))
    lines = f"{_GITLAB_INCLUDE}\n{_GITLAB_WORKFLOW}"
    if not (root / ".gitlab-ci.yml").exists():
        _create(root, ".gitlab-ci.yml", lines)
        return f"Wrote {GITLAB_FILE} and .gitlab-ci.yml.\n\n{_GITLAB_NEXT}"
    note = "If you have merge request pipelines already, leave out the workflow rules."
    return f"Wrote {GITLAB_FILE}. Add this to .gitlab-ci.yml:\n\n{lines}\n{note}\n\n{_GITLAB_NEXT}"


def _template(name: str) -> str:
    return (packaged("ci-templates") / name).read_text(encoding="utf-8")


def _create(root: Path, name: str, text: str) -> None:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        with (root / name).open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise UsageError(f"{name} exists already and was left alone; delete it to have it written again") from None
