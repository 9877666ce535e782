"""A comment that waits for an answer."""

from msgspec import Struct

from reach_ci.merge_requests.addressing import Command


class Remark(Struct, frozen=True):
    """A comment as the model is shown it. `speaker` is a role, which nobody can choose as they can a name."""

    speaker: str
    text: str
    is_new: bool


class Inquiry(Struct, frozen=True, kw_only=True):
    """The comments `ids`, which are to get one answer. `finding` is the fingerprint of their thread, if it stands.

    It is `from_a_reviewer` if someone who may write, other than the author, is among those who ask.
    A `command` is not obeyed if it `is_refused`. After the answer that `is_last`, the asker gets no more here.
    """

    ids: list[int]
    asker: str
    remarks: list[Remark]
    path: str = ""
    line: int = 0
    finding: str = ""
    is_addressed: bool = False
    from_a_reviewer: bool = False
    command: Command = ""
    is_refused: bool = False
    is_last: bool = False
