"""Keep text from acting: from notifying people, or from becoming markup where a service has no escapes."""

import re

BREAK = "\u200b"

# Every service's ways to notify people: @all, <!channel>, <@id>, <#id>, <at ...>, <users/all> and entities for those.
# One that is cut short by the end of a text counts too, since the next span may complete it.
_MENTION = re.compile(
    r"(?<![A-Za-z0-9])@(?! )|@(?=everyone|here|channel|all|[a-z]{0,7}$)|<(?=[!@#]|at\b|users/|[aeurs]{0,5}$)"
    r"|&(?=#|commat;|lt;|[a-z]{0,6}$)",
    re.IGNORECASE,
)
_LOOK_ALIKES = {"*": "\u2217", "_": "\u02cd", "~": "\u223c"}
# An address is left alone so that it still works. An underscore within a word, and a marker between spaces, are inert.
_MARKER = re.compile(r"https?://[\w/.~%?=&#:+-]+|(?<=[^\W_])_+(?=[^\W_])|(?<= )[*_~](?= )|([*_~])")
_STARTS_MARKUP = re.compile(r"\](?=[(\[:]|$)|&(?=#?\w+;)|\\(?![^\W_])")
_STARTS_BLOCK = re.compile(r"[#>+=-]|\d+[.)]( |$)")


def _broken(found: re.Match[str]) -> str:
    return found[0] + BREAK


def as_it_is(text: str) -> str:
    return text


def without_mentions(text: str) -> str:
    return _MENTION.sub(_broken, text) if "@" in text or "<" in text or "&" in text else text


def without_backticks(text: str) -> str:
    return text.replace("`", "\u02cb")


def without_markers(text: str) -> str:
    """Swap what would start or end emphasis or code for a character that looks like it."""
    text = without_backticks(text)
    if "*" in text or "_" in text or "~" in text:
        return _MARKER.sub(lambda found: _LOOK_ALIKES[found[1]] if found[1] else found[0], text)
    return text


def without_tags(text: str) -> str:
    return text.replace("<", f"<{BREAK}")


def without_brackets(label: str) -> str:
    """One that has no partner would end a link early."""
    return label.replace("[", "\uff3b").replace("]", "\uff3d")


def without_markdown(text: str) -> str:
    """Also break what would become a link, an entity, an escape or the start of a block."""
    text = _STARTS_MARKUP.sub(_broken, without_tags(without_markers(text)))
    return BREAK + text if _STARTS_BLOCK.match(text) else text
