"""What a path says about its file."""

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


def language_of(path: str) -> str:
    _, dot, suffix = base_name(path).rpartition(".")
    return _LANGUAGES.get(suffix, "") if dot else ""


def suffixes_like(path: str) -> list[str]:
    """The endings of files in the same language."""
    return _SUFFIXES.get(language_of(path), "").split()
