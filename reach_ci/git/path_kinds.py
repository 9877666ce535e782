"""Sort files by what their path says."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from reach_ci.core.errors import UsageError
from reach_ci.git.file_types import base_name, language_of

_LOCK_NAMES = frozenset(
    {"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "go.work.sum", "packages.lock.json"}
    | {"package.resolved", ".terraform.lock.hcl", "conda-lock.yml", "pylock.toml"}
)
_GENERATED_ENDINGS = (
    *(".min.js", ".min.mjs", ".min.css", ".js.map", ".mjs.map", ".css.map", ".ts.map", ".snap", ".pb.go", ".pb.gw.go"),
    *(".pb.cc", ".pb.h", "_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".g.dart", ".freezed.dart", ".designer.cs"),
)
_VENDOR_FOLDERS = frozenset(
    {"vendor", "_vendor", "vendored", "third_party", "third-party", "node_modules", "bower_components", "site-packages"}
)
_TEST_FOLDER = (
    r"(?:^|[/._-])(?:tests?|testing|test(?:util|suite|server|case|helper)s?|e2e)(?:[._-][^/]*)?/"
    r"|(?:^|/)(?:specs?|t|(?:mock|fake|dummy)[_-]?(?:s|server)?|__mocks__|cypress|src/\w*(?:jvm|common|android|js|native|unit|integration)test)/"
)
_FIXTURE_FOLDERS = frozenset(
    {"fixture", "fixtures", "__fixtures__", "testdata", "test_data", "test-data", "snapshots", "cassettes", "corpus"}
)
_SAMPLE_FOLDERS = frozenset({"doc", "docs", "example", "examples", "sample", "samples", "demo", "demos", "tutorial"})
_SAMPLE_WORDS = frozenset(
    {"example", "sample", "template", "tmpl", "dist", "readme", "pkg-info", "manual", "changelog"}
)
_MANUAL_PAGE = r"^[a-z][a-z0-9_-]*\.[1-8]$"
_ENV_NAMES = frozenset({".envrc", ".flaskenv", ".pypirc"})
# Other .properties files are mostly translations, where `password=Passwort` is a label.
_SETTINGS_PROPERTIES = r"(?:application|bootstrap|gradle|local|config|secret|credential|keystore|db|database|jdbc)s?\b"
_PROGRAMS = ("python", "javascript", "ruby", "go", "rust", "php", "csharp", "elixir")
_OTHER_PROGRAMS = (".c", ".h", ".cc", ".cpp", ".hpp", ".java", ".kt", ".scala", ".swift", ".pl", ".lua", ".tf", ".dart")
_TEST_AFFIX = re.compile(r"^test[_-]|[._-](?:test|spec|cy)s?$|^conftest$")


def _folders(path: str) -> list[str]:
    return path.lower().split("/")[:-1]


@lru_cache(maxsize=4096)
def not_written_by_hand(path: str) -> str:
    """Why a model need not read this file, if its path says so."""
    name = base_name(path)
    if name in _LOCK_NAMES or name.endswith((".lock", ".lockfile")):
        return "lock file"
    if not _VENDOR_FOLDERS.isdisjoint(_folders(path)):
        return "vendored"
    if name.endswith(_GENERATED_ENDINGS) or ".generated." in name or name.startswith("zz_generated"):
        return "generated"
    return "generated" if "__generated__" in _folders(path) else ""


def _stem(path: str) -> str:
    return base_name(path).rsplit(".", 1)[0]


def subject_of(path: str) -> str:
    """The same for a module, its header and its tests."""
    return _TEST_AFFIX.sub("", _stem(path)).lstrip("_")


@lru_cache(maxsize=4096)
def is_fixture(path: str) -> bool:
    """Input for tests, which is often broken on purpose."""
    return not _FIXTURE_FOLDERS.isdisjoint(_folders(path)) or path.endswith((".snap", ".golden"))


@lru_cache(maxsize=4096)
def is_test(path: str) -> bool:
    named_so = _stem(path) in ("test", "tests") or _TEST_AFFIX.search(_stem(path)) or base_name(path) == ".env.test"
    return bool(named_so or is_fixture(path) or re.search(_TEST_FOLDER, path.lower()))


def is_sample(path: str) -> bool:
    """Documentation and files to copy, whose values are made up."""
    named_so = not _SAMPLE_WORDS.isdisjoint(base_name(path).split(".")) or bool(re.match(_MANUAL_PAGE, base_name(path)))
    # The folders of a package such as `com.example.demo` are only its name.
    folders = _folders(re.sub(r"(?:^|(?<=/))(?:com|org|net|io)/.*(?=/[^/]*\.(?:java|kt|scala)$)", "", path))
    return named_so or language_of(path) == "prose" or not _SAMPLE_FOLDERS.isdisjoint(folders)


def is_program(path: str) -> bool:
    """Source in a language where a word without quotes is a name, unlike in a shell script or in settings."""
    return language_of(path) in _PROGRAMS or path.lower().endswith(_OTHER_PROGRAMS)


def is_translation(path: str) -> bool:
    return bool(
        re.search(r"(?:^|/)(?:langs?|locales?|i18n|l10n|translations?)/|(?:^|/)messages[_.]|\.po$", path.lower())
    )


@lru_cache(maxsize=4096)
def is_env_file(path: str) -> bool:
    name = base_name(path)
    if name.endswith(".properties"):
        return bool(re.match(_SETTINGS_PROPERTIES, name))
    is_code = language_of(name) in ("python", "javascript")
    return name in _ENV_NAMES or name.endswith(".env") or (name.startswith((".env.", ".env-", ".env_")) and not is_code)


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Match paths as .gitignore does."""
    if not patterns:
        return lambda _: False
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([pattern.removeprefix("./") for pattern in patterns]).match_file
    except ValueError as error:
        raise UsageError(
            f"a path pattern in the review settings is wrong: {error}; write it as in .gitignore"
        ) from None
