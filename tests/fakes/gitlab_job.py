"""What a GitLab runner gives a job: its variables and its checkout."""

from .forge_jobs import OWN_JOB_ID, PIPELINE_ID
from .gitlab_shapes import MERGE_REQUEST_ID

NO_COMMIT = "0" * 40


class GitLabJob:
    kinds = ("detached", "merged_result", "push")

    def job_commit(self, kind):
        if kind not in self.kinds:
            raise ValueError(f"kind is one of {self.kinds}, not {kind!r}")
        # A conflict turns a merged-result pipeline into a detached one.
        return (kind == "merged_result" and self.merge_commit) or self.head

    def job_clone_url(self, persist_credentials=True):
        """The pipeline of a fork's merge request runs in the fork."""
        url = f"{self.server_url}/{self.source_project}.git"
        return url.replace("://", f"://gitlab-ci-token:{self.job_token}@") if persist_credentials else url

    def checkout(self, dest, kind="detached", depth=1, persist_credentials=True):
        ref = f"refs/remotes/origin/{self.source}" if kind == "push" else f"refs/pipelines/{PIPELINE_ID}"
        return self.clone(dest, self.job_commit(kind), ref, depth, self.job_clone_url(persist_credentials))

    def ci_env(self, checkout, tmp, kind="detached"):
        version, commit = self.current_version(), self.job_commit(kind)
        project_url = f"{self.server_url}/{self.source_project}"
        env = {
            "CI": "true",
            "GITLAB_CI": "true",
            "GITLAB_USER_LOGIN": self.author,
            "CI_SERVER_URL": self.server_url,
            "CI_SERVER_HOST": "127.0.0.1",
            "CI_API_V4_URL": self.api_url,
            "CI_PROJECT_ID": str(self.source_project_id),
            "CI_PROJECT_PATH": self.source_project,
            "CI_PROJECT_NAME": "project",
            "CI_PROJECT_URL": project_url,
            "CI_PROJECT_DIR": str(checkout),
            "CI_REPOSITORY_URL": self.job_clone_url(),
            "CI_DEFAULT_BRANCH": self.target,
            "CI_COMMIT_SHA": commit,
            "CI_COMMIT_REF_NAME": self.source,
            "CI_COMMIT_BEFORE_SHA": NO_COMMIT,
            "CI_PIPELINE_ID": str(PIPELINE_ID),
            "CI_PIPELINE_URL": f"{project_url}/-/pipelines/{PIPELINE_ID}",
            "CI_JOB_ID": str(OWN_JOB_ID),
            "CI_JOB_NAME": "review",
            "CI_JOB_URL": f"{project_url}/-/jobs/{OWN_JOB_ID}",
            "CI_JOB_TOKEN": self.job_token,
        }
        if kind == "push":
            return env | {
                "CI_PIPELINE_SOURCE": "push",
                "CI_COMMIT_BRANCH": self.source,
                "CI_COMMIT_BEFORE_SHA": self.repository.find(commit + "^") or NO_COMMIT,
                "CI_OPEN_MERGE_REQUESTS": f"{self.project}!1",
            }
        merged = commit != version.head
        merge_request = {
            "ID": str(MERGE_REQUEST_ID),
            "IID": "1",
            "EVENT_TYPE": "merged_result" if merged else "detached",
            "PROJECT_ID": str(self.project_id),
            "PROJECT_PATH": self.project,
            "PROJECT_URL": self.project_url,
            "SOURCE_PROJECT_ID": str(self.source_project_id),
            "SOURCE_PROJECT_PATH": self.source_project,
            "SOURCE_PROJECT_URL": project_url,
            "SOURCE_BRANCH_NAME": self.source,
            "TARGET_BRANCH_NAME": self.target,
            "SOURCE_BRANCH_SHA": version.head if merged else "",
            "TARGET_BRANCH_SHA": version.start if merged else "",
            "DIFF_BASE_SHA": version.base,
            "DIFF_ID": str(self.versions.index(version) + 1),
            "REF_PATH": f"{self.change_refs}/head",
            "TITLE": self.title,
            "DESCRIPTION": self.description[:2700],
            "DESCRIPTION_IS_TRUNCATED": str(len(self.description) > 2700).lower(),
            "DRAFT": str(self.draft).lower(),
            **({"LABELS": ",".join(self.labels)} if self.labels else {}),
        }
        env |= {f"CI_MERGE_REQUEST_{name}": value for name, value in merge_request.items()}
        return env | {"CI_PIPELINE_SOURCE": "merge_request_event"}
