"""What a project may decide of a review that somebody else's server makes."""

from msgspec import structs

from reach_ci.config import settings_file
from reach_ci.config.environment import nearest
from reach_ci.config.project import Project
from reach_ci.config.settings import PROJECT_FILE_NAMES, Settings
from reach_ci.core.errors import UsageError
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
    try:
        document = settings_file.parse(file.path.name, file.data or b"")
        if isinstance(document.data, dict):
            document.data = {key: value for key, value in document.data.items() if key == "review"}
        chosen = settings_file.sections(document, _NO_VARIABLES).get("review", {})
    except UsageError as error:
        say("WARNING", f"The project's settings are not used: {error}")
        return own
    chosen |= {name: min(chosen[name], getattr(own.review, name)) for name in _LIMITS if name in chosen}
    return structs.replace(own, review=structs.replace(own.review, **chosen))
