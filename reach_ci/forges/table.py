"""The forges. A row holds what every run asks, so that one outside CI loads no forge's folder."""

from collections.abc import Mapping
from typing import NamedTuple


class ForgeRow(NamedTuple):
    """Any one of `ci_variables` being set marks a CI job of this forge.

    Its runner can leave a credential helper in the clone, which reads `helper_variables`.
    """

    token_variable: str
    ci_variables: tuple[str, ...]
    helper_variables: tuple[str, ...] = ()

    def in_ci_job(self, env: Mapping[str, str]) -> bool:
        return any(env.get(name) for name in self.ci_variables)


# By the name of its folder. The first match wins, so a forge that also sets another's variables goes above it.
FORGES = {
    "gitlab": ForgeRow("GITLAB_TOKEN", ("GITLAB_CI", "CI_MERGE_REQUEST_IID"), ("CI_JOB_TOKEN",)),
    "gitea": ForgeRow("GITEA_TOKEN", ("GITEA_ACTIONS", "FORGEJO_ACTIONS")),
    "github": ForgeRow("GITHUB_TOKEN", ("GITHUB_ACTIONS", "GITHUB_EVENT_NAME")),
}

TOKEN_VARIABLES = {name: row.token_variable for name, row in FORGES.items()}
URL_VARIABLES = {name: f"{name.upper()}_URL" for name in FORGES}
HELPER_VARIABLES = [name for row in FORGES.values() for name in row.helper_variables]


def ci_forge(env: Mapping[str, str]) -> str | None:
    """The forge whose CI job this process is."""
    return next((name for name, row in FORGES.items() if row.in_ci_job(env)), None)
