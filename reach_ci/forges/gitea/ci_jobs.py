"""The jobs of a workflow run on Gitea, which lists them as GitHub does."""

from reach_ci.forges.gitea.paging import CountingApi
from reach_ci.forges.github import ci_jobs


class CiJobs(CountingApi, ci_jobs.CiJobs):
    forge_name = "Gitea"
    cure = (
        "This needs Gitea 1.25, and with --mr a GITEA_TOKEN of the repository's owner;"
        " otherwise keep the output in a file and pass --log"
    )
