"""What a run has to say to its channels."""

from datetime import datetime
from typing import NamedTuple

from reach_ci.core.markup import escape_markdown
from reach_ci.core.records import RunResult
from reach_ci.formats import markdown


class Letter(NamedTuple):
    """`time` is when it was written, however late it is delivered."""

    result: RunResult
    time: datetime
    host: str

    @classmethod
    def of(cls, result: RunResult, host: str) -> "Letter":
        return cls(result, datetime.now().astimezone().replace(microsecond=0), host)

    @property
    def title(self) -> str:
        if self.result.report:
            return self.result.report.title + (" (incomplete)" if self.result.errors else "")
        return f"{self.result.recipe} failed on {self.host}" if self.result.errors else self.result.recipe

    @property
    def where_the_rest_is(self) -> str:
        return f"The rest is too long for chat. On {self.host}, run: agent-reach history show {self.result.run_id}"

    @property
    def markdown(self) -> str:
        origin = f"{self.result.recipe} on {self.host}, {self.time:%Y-%m-%d %H:%M:%S %Z}"
        return f"{markdown.render(self.result)}\n*{escape_markdown(origin)}*\n"
