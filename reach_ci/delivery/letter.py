"""What a run has to say to one destination."""

from datetime import datetime

from msgspec import Struct, structs

from reach_ci.core.alert_records import Note
from reach_ci.core.markup import code_block, escape_markdown, escape_prose, visible
from reach_ci.core.records import RunResult
from reach_ci.formats import markdown
from reach_ci.formats.layout import paragraphs

_LISTED = 20
_LABELS = {"standing": "Still", "past": "Since the last message"}


class Letter(Struct, frozen=True, kw_only=True):
    """A stored format, kept with an unsent message. `time` is when it was written, however late it is delivered."""

    title: str
    result: RunResult
    job: str
    host: str
    time: datetime
    notes: list[Note] = []
    remark: str = ""

    @property
    def where_the_rest_is(self) -> str:
        return f"The rest is too long for chat. On {self.host}, run: agent-reach history show {self.result.run_id}"

    @property
    def markdown(self) -> str:
        origin = f"{self.job} on {self.host}, {self.time:%Y-%m-%d %H:%M:%S %Z}"
        notes = [_note(each) for each in self.notes if not each.is_reported]
        more = f"- {len(notes) - _LISTED} more: see `agent-reach alerts list`" if notes[_LISTED:] else ""
        heading = markdown.heading(self.result, self.title)
        text = paragraphs(heading, escape_prose(self.remark), *notes[:_LISTED], more, markdown.body(self.result))
        return f"{visible(text)}\n\n*{escape_markdown(origin)}*\n"

    def stand_ins(self) -> list["Letter"]:
        """Ever plainer letters, for a destination that refuses this one for its size or for something in it."""
        run = self.result
        remark = f"The full message was refused. On {self.host}, run: agent-reach history show {run.run_id}"
        bare = RunResult(run_id=run.run_id, recipe=run.recipe, status=run.status, steps=[])
        short = structs.replace(self, result=bare, notes=[], remark=remark)
        return [short, structs.replace(short, title=f"{self.job} on {self.host} has a message for you")]


def now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)


def _note(note: Note) -> str:
    line = f"- {_LABELS.get(note.news, note.news.capitalize())}: {escape_prose(' '.join(note.title.split()))}"
    if note.news in ("cleared", "standing") or not note.detail:
        return line
    if "\n" not in note.detail:
        return f"{line} ({escape_prose(note.detail.rstrip('.'))})"
    return paragraphs(line, "\n".join(f"  {row}" for row in code_block(note.detail).split("\n")))
