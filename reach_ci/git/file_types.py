"""What its path and its content say about a file."""

import re
from functools import lru_cache

from reach_ci.core.decoding import decode

_NO_TEXT = r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]"
_GIT_CRYPT = "\0GITCRYPT\0"
_SUFFIXES = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs ts tsx mts cts vue svelte",
    "ruby": "rb rake",
    "go": "go",
    "rust": "rs",
    "php": "php",
    "csharp": "cs",
    "elixir": "ex exs",
    "json": "json",
    "yaml": "yaml yml",
    "toml": "toml",
    "prose": "md markdown mdx rst txt adoc",
    "other": "c h cc cpp hpp java kt scala swift sh bash zsh ps1 bat cmd pl lua sql tf html css env ini cfg conf",
}
_LANGUAGES = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def base_name(path: str) -> str:
    return path.rpartition("/")[2].lower()


@lru_cache(maxsize=4096)
def language_of(path: str) -> str:
    _, dot, suffix = base_name(path).rpartition(".")
    return _LANGUAGES.get(suffix, "") if dot else ""


def suffixes_like(path: str) -> list[str]:
    """The endings of files in the same language."""
    return _SUFFIXES.get(language_of(path), "").split()


def is_binary(text: str) -> bool:
    """Git goes by a single NUL, with which anyone could hide a file from its review."""
    start = text[:8000]
    return "\0" in start and len(re.findall(_NO_TEXT, start)) > max(1, len(start) // 10)


def is_noise(text: str) -> bool:
    """Whether it is unreadable even without its NULs, as UTF-16 is not. Text in an old encoding has no controls."""
    text = text.replace("\0", "")
    odd = len(text) - len(re.sub(f"{_NO_TEXT}+", "", text))
    return odd * 5 > len(text) and (odd - text.count("\ufffd")) * 25 > len(text)


def is_text(path: str, data: bytes) -> bool:
    """A name may mislead: `.ts` is also video. A script stays one, whatever is packed in behind it."""
    text = decode(data)
    if text.startswith(_GIT_CRYPT) and "\ufffd" in text:  # The mark alone would let anyone hide a script.
        return False
    if language_of(path):
        return text.startswith("#!") or not is_noise(text)
    return not is_binary(text)


def source_of(data: bytes) -> str:
    """A file that is reviewed whatever it holds. NULs between its letters would hide its words from every check."""
    text = decode(data)
    return text.replace("\0", "") if is_binary(text) else text
