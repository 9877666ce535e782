"""Fetch the commits that a pipeline's shallow clone lacks. No branch moves and nothing is checked out."""

import os
import re
from base64 import b64encode
from collections.abc import Sequence

from reach_ci.git.repository import GitError, Repository

_SECONDS = 300
_DEPTHS = (50, 500, 5000, 2**31 - 1)
_OPTIONS = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--refmap=")


class Fetcher:
    """Tries each source, a remote's name or a URL, as git is set up and then with our token.

    `passed_on` names the variables that git's credential helpers may see.
    """

    def __init__(
        self,
        repository: Repository,
        sources: Sequence[str],
        clone_url: str,
        token: str,
        ca_file: str,
        passed_on: Sequence[str],
    ) -> None:
        self.repository = repository
        plain = {"GIT_TERMINAL_PROMPT": "0"} | {name: os.environ[name] for name in passed_on if name in os.environ}
        settings = [plain, plain | {"GIT_SSL_CAINFO": ca_file}] if ca_file else [plain]
        self._ways = [(source, env) for source in sources if source for env in settings]
        if token and clone_url:
            self._ways += [(clone_url, env | _authorisation(clone_url, token)) for env in settings]
        self._shallow_file = repository.git_path("shallow")
        # A depth would make a full clone shallow.
        self.is_shallow = self._shallow_file.exists() or repository.is_scratch

    def fetch(self, wanted: Sequence[str], depth: int) -> None:
        complaints = []
        for way in self._ways:
            source, env = way
            extent = [f"--depth={depth}"] if self.is_shallow else []
            outcome = self.repository.attempt(
                "fetch", *_OPTIONS, *extent, "--", source, *wanted, env=env, timeout=_SECONDS
            )
            if not outcome.status:
                self._ways.sort(key=lambda other: other is not way)
                return
            complaints.append(" ".join(outcome.complaint.split()))
        raise GitError(
            f"cannot fetch the commits to compare ({'; '.join(dict.fromkeys(complaints)) or 'there is no remote'}). "
            "Give the job read access to the repository, or clone in full (GIT_DEPTH: 0, or fetch-depth: 0)"
        )

    def tip_of(self, ref: str, along_with: Sequence[str] = ()) -> str:
        """The commit that a remote ref names now."""
        self.fetch([ref, *along_with], 1)
        return self.repository.git_path("FETCH_HEAD").read_bytes().partition(b"\t")[0].decode()

    def missing(self, *commits: str) -> list[str]:
        named = [commit for commit in dict.fromkeys(commits) if re.fullmatch("[0-9a-f]{40,64}", commit)]
        return [commit for commit, (kind, _) in zip(named, self.repository.objects(named), strict=True) if not kind]

    def merge_base(self, one: str, other: str) -> str | None:
        """Deepen until both histories are whole back to where they part; before that, git may name an older commit."""
        for depth in _DEPTHS:
            if not self.is_cut(f"{one}...{other}"):
                break
            self.fetch([one, other], depth)
        return self.repository.merge_base(one, other)

    def is_cut(self, commits: str) -> bool:
        """Whether the clone's edge runs through this range."""
        edge = set(self._shallow_file.read_bytes().split()) if self._shallow_file.exists() else set()
        return bool(edge) and not edge.isdisjoint(self.repository.run("rev-list", commits, "--").split())


def _authorisation(url: str, token: str) -> dict[str, str]:
    """Through the environment, so that the token is on no command line, and for this one URL only."""
    key = f"http.{url}.extraheader"
    header = "Authorization: Basic " + b64encode(f"x-access-token:{token}".encode()).decode()
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + 2)}
    # The empty value clears the checkout's own header; GitHub refuses two.
    for index, value in enumerate(("", header), first):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env
