"""A pull request as GitHub's API gives it, and Gitea's after it."""

from msgspec import Struct

from reach_ci.forges.protocol import Details, ListedRequest


class _Author(Struct):
    login: str = ""


class _Repository(Struct):
    id: int


class _Branch(Struct):
    sha: str = ""
    ref: str = ""
    repo: _Repository | None = None


class _Label(Struct):
    name: str = ""


class Pull(Struct):
    head: _Branch
    base: _Branch
    number: int = 0
    state: str = ""
    draft: bool = False
    labels: list[_Label] | None = None
    title: str = ""
    body: str | None = None
    html_url: str = ""
    user: _Author | None = None

    @property
    def author(self) -> str:
        return self.user.login if self.user else ""

    def details(self) -> Details:
        about = Details(self.head.sha, self.author, self.title, self.body or "", self.base.ref, self.html_url)
        labels = tuple(label.name for label in self.labels or ())
        return about._replace(is_draft=self.draft, labels=labels, is_fork=self.head.repo != self.base.repo)

    def listed(self) -> ListedRequest:
        return ListedRequest(self.number, self.author, self.state == "open")
