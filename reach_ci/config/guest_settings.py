"""What a project may decide of a review that somebody else's server makes."""

from pathlib import Path

from msgspec import structs

from reach_ci.config import settings_file
from reach_ci.config.environment import nearest
from reach_ci.config.project import Project, ProjectFile
from reach_ci.config.salvage import salvage
from reach_ci.config.settings import PROJECT_FILE_NAMES, Settings
from reach_ci.core.events import Say

# They spend the server's money and time, so a project may only lower them.
_LIMITS = ("token_budget", "deadline", "concurrency")
_NO_VARIABLES = settings_file.Variables(
    lambda _: None, "is not read, because a server does this review; write the text itself", are_withheld=True
)


def with_review_of(guest: Project, own: Settings, say: Say) -> Settings:
    """The section `review` alone. Any other could name the server's keys, files, programs or destinations."""
    if not (file := nearest(guest, [guest.root / name for name in PROJECT_FILE_NAMES], say)):
        return own
    unplaced = ProjectFile(Path(file.path.name), file.data)  # Its faults are posted, so they name no folder.
    sound = salvage(unplaced, _NO_VARIABLES, say, only="review")
    chosen = settings_file.sections(sound.document, _NO_VARIABLES).get("review", {})
    chosen |= {name: min(chosen[name], getattr(own.review, name)) for name in _LIMITS if name in chosen}
    chosen["ignore"] = [*chosen.get("ignore", ()), *own.review.ignore]  # Last, so that no ! takes one back.
    return structs.replace(
        own,
        review=structs.replace(own.review, **chosen),
        faults=tuple(sound.faults),
        no_model_because="the faulty settings may say what it must not see" if sound.lost_ignore else "",
    )
