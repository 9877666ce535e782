"""Write outside text into Markdown or a terminal so that it stays text."""

import re

# Controls move a terminal's cursor, and bidirectional marks reorder what a reader sees.
_INVISIBLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_LONGEST_BLOCK = 8000


def visible(text: str) -> str:
    """Spell out the characters that would act instead of showing."""
    text = text.replace("\r\n", "\n")
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_INVISIBLE, lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return visible(text).replace("\n", "\\n")


def escape_markdown(text: str) -> str:
    """Escape what would become emphasis, a link, HTML, a table cell or the start of a block."""
    text = re.sub(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(text))
    return re.sub(r"(?m)^[ \t]*(\d*)([#+=.)-])", r"\1\\\2", text)


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def code_span(text: str) -> str:
    text = one_line(text)
    ticks = _backticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text.strip() else f"{ticks}{text}{ticks}"


def code_block(text: str, info: str = "") -> str:
    fence = _backticks(text, 3)
    return f"{fence}{info}\n{visible(text)}\n{fence}"


def escape_prose(text: str) -> str:
    """Like `escape_markdown`, but backticks and fences still mark code, as models and linters write it."""
    parts, done, unclosed_until = [], 0, 0
    for opening in re.finditer(r"(?m)^```\w*+\n", text):
        if opening.start() < done or opening.end() + _LONGEST_BLOCK < unclosed_until:
            continue
        closing = re.compile(r"\n```(?:\n|\Z)").search(text, opening.end())
        unclosed_until = closing.start() if closing else len(text) + _LONGEST_BLOCK + 1
        if closing and closing.start() - opening.end() <= _LONGEST_BLOCK:
            parts += [text[done : opening.start()].removesuffix("\n"), text[opening.end() : closing.start()]]
            done = closing.end()
    parts.append(text[done:])
    blocks = (code_block(part) if index % 2 else _escape_around_spans(part) for index, part in enumerate(parts))
    return "\n\n".join(filter(None, blocks))


def _escape_around_spans(text: str) -> str:
    pieces = re.split(r"(?<!`)`([^`\n]+)`(?!`)", text)
    return "".join(code_span(piece) if index % 2 else escape_markdown(piece) for index, piece in enumerate(pieces))


def without_markup(markdown: str) -> str:
    """Undo escapes, bold and links for a reader of plain text. Code stays as it is."""
    pattern = (
        r"(?ms)(?P<code>^(?P<fence>`{3,}).*?(?:^(?P=fence)$|\Z)|(?P<ticks>`++)[^\n]{1,2000}?(?P=ticks))"
        r"|\\(?P<escaped>[!-/:-@\[-`{-~])|\*\*"
        r"|\[(?P<label>(?:\\.|[^\]\[\\\n]){0,500}+)\]\("
        r"(?:<(?P<wrapped>[^<>\s]++)>|(?P<url>(?:[^)\]\s]++|\](?!\())++))\)"
    )

    def plain(match: re.Match[str]) -> str:
        if match["label"] is not None:
            return f"{without_markup(match['label'])} ({match['wrapped'] or match['url']})"
        return match["code"] or match["escaped"] or ""

    return re.sub(pattern, plain, markdown)
