"""A merge request or pull request, on any forge."""

from msgspec import Struct


class Badges(Struct, frozen=True):
    """What a merge request shows of itself besides its title."""

    author: str = ""
    is_draft: bool = False
    labels: tuple[str, ...] = ()


class MergeRequest(Struct, frozen=True, kw_only=True):
    """What is known without asking the forge. Commits that are not known are empty.

    `forge` is a name in `FORGES`. With no `number`, it stands for a server and a project.
    `base` is where the branches part, and `target_tip` is the target branch as the forge saw it.
    `is_outsiders` marks a fork's or a bot's run, which rightly gets no secrets.
    A `commenter` started the run. It `is_strangers` if they may not write, and the change is a fork's.
    `bot` is the account whose comments count as ours, for reading with another account's token.
    """

    forge: str
    api_url: str
    project: str = ""
    number: int = 0
    label: str = "merge requests"
    head_ref: str = ""
    clone_url: str = ""
    graphql_url: str = ""
    ca_file: str = ""
    head: str = ""
    base: str = ""
    target_branch: str = ""
    target_tip: str = ""
    title: str = ""
    description: str = ""
    badges: Badges = Badges()
    in_pipeline: bool = False
    runs_in_fork: bool = False
    is_outsiders: bool = False
    bot: str = ""
    commenter: str = ""
    is_strangers: bool = False
