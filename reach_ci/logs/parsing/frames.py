"""Where a stack trace says that its exception was raised, in words that a deployment does not change.

So there is no line number, folder or generated name. The runtime's own frames are passed over, because every bug that
parses a number or indexes a list ends in the same ones.
"""

from collections.abc import Iterable
from functools import lru_cache

from reach_ci.logs.parsing.lazy import lazy

_LONGEST_FRAME = 500
_MOST_FRAMES = 40
_LONGEST_PLACE = 80
_LONGEST_MINIFIED = 2

# These strike wherever the program happens to be.
_ANYWHERE = lazy(
    rb"OutOfMemory|MemoryError|StackOverflow|RecursionError|SystemStackError|call stack size|stack overflow"
    rb"|out of memory|KeyboardInterrupt|SystemExit|Interrupt\b|SignalException|TimeLimit|JobTimeout|Timeout::"
    rb"|Maximum execution time|Allowed memory size|ThreadAbort"
)
_OF_THE_RUNTIME = lazy(
    r'File "(?:<frozen |.*[/\\][Ll]ib[/\\](?:python[\d.]++t?/)(?!site-|dist-)|.*\\Lib\\(?!site-))'
    r"|(?:\s|#011)at (?:[\w.@]*+/)*+(?:javax?|jdk|sun|kotlin|scala|System)\.|[ (]node:|\((?:<anonymous>|native)\)"
    r"|<internal:|/lib/ruby/\d|\((?:elixir|stdlib|kernel|erts) \d"
)
_FILE = r"(?P<file>[^\s/\\\"'(:]++)"
_FORMS = [
    lazy(form)
    for form in (
        rf'File "(?:[^"]*[/\\])?{_FILE}", line \d++, in (?P<function>\S++)',
        r"(?:\s|#011)at (?:\S*/)?(?P<function>[\w$.<>`\[\]+|-]++)\(",  # The JVM and .NET.
        rf"(?:\s|#011)at (?:async |new )?(?:(?P<function>[^\s(]++) (?:\[as \S+ )?\()?(?:.*[/\\])?{_FILE}:\d++:\d",
        rf"(?<![^\s/\\]){_FILE}:\d++:in [`'](?:[^']*[ #.])?(?P<function>[^']++)'",  # Ruby.
        r"(?:^| )#\d++ [^(]++\(\d++\): (?P<function>[\w\\:>-]++)\(",  # PHP.
        r"\.(?:exs?|erl):\d++: (?:anonymous fn/\d in )?(?P<function>[\w.:?!]++)/\d",
        r"\t(?P<function>[\w:]++)\(.*\) called at ",  # Perl.
        rf"panicked at (?:'.*', )?(?:\S*[/\\])?{_FILE}:\d",  # Rust.
    )
]
_GO_CALL = lazy(rb"(?:^| )(?:\S*/)?([\w.*()\[\]-]+)\([^()]*+\)\s*+$")
_GO_RUNTIME = (b"runtime.", b"debug.", b"maps.fatal", b"reflect.", b"sync.")
# Proxies, closures and the like, which compilers number.
_GENERATED = lazy(r"\$\$[^.]*+|\$\d++|\.func\d[\d.]*+|[a-z]__[\w|]*+|`\d++|\[[^\]]*+\]|lambda\$|[()*]")
_NUMBERED = lazy(r"\w*?\d{2}\w*+")
_NAMELESS = ("<anonymous>", "<module>", "<main>", "<lambda>", "(required)>")
# A bundler puts a hash after the name.
_SCRIPT = lazy(r"([^.-]*+).*(\.[cm]?js)")


def place_of(summary: bytes, frames: list[bytes]) -> str:
    """`frames` has the innermost first, and may have other lines among them."""
    if _ANYWHERE.search(summary, 0, _LONGEST_FRAME):
        return ""
    places = (_place_in(frame[:_LONGEST_FRAME]) for frame in frames[:_MOST_FRAMES])
    return _first(places)


def place_of_panic(summary: bytes, lines: list[bytes]) -> str:
    """In Go, the function that recovered comes first, above the call of `panic`."""
    if _ANYWHERE.search(summary, 0, _LONGEST_FRAME):
        return ""
    lines = [line[:_LONGEST_FRAME] for line in lines[:_MOST_FRAMES]]
    calls = [found[1] for line in lines if (found := _GO_CALL.search(line))]
    calls = calls[calls.index(b"panic") + 1 :] if b"panic" in calls else calls
    return _first(_function(call.decode()) for call in calls if call != b"panic" and not call.startswith(_GO_RUNTIME))


def _first(places: Iterable[str | None]) -> str:
    return next((place for place in places if place is not None), "")[-_LONGEST_PLACE:]


@lru_cache(maxsize=1024)
def _place_in(frame: bytes) -> str | None:
    text = frame.decode(errors="replace")
    if _OF_THE_RUNTIME.search(text) or not (found := next(filter(None, (form.search(text) for form in _FORMS)), None)):
        return None
    parts = found.groupdict("")
    file, function = parts.get("file", ""), parts.get("function", "")
    if script := _SCRIPT.fullmatch(file):
        file, function = script[1] + script[2], function.rpartition(".")[2]
        function = function if len(function) > _LONGEST_MINIFIED else ""
    is_steady = not (_NUMBERED.search(file) or file.startswith(("tmp", "<")) or file[:1].isdigit())
    return ":".join(filter(None, [file * is_steady, "" if function.endswith(_NAMELESS) else _function(function)]))


def _function(name: str) -> str:
    """With its class, but not its package."""
    parts = _NUMBERED.sub("*", _GENERATED.sub("", name)).rpartition("\\")[2].removesuffix(".MoveNext").split(".")
    return ".".join([part for part in parts if part][-2:])
