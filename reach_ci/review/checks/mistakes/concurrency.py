"""Work that nothing waits for, and locks that do not lock."""

from reach_ci.review.checks.mistakes import IT, JS, JVM, ON, PARENS, Mistake, Motif, Suspect
from reach_ci.review.checks.mistakes.conditions import (
    declared,
    discarded,
    earlier,
    followed_by,
    in_file,
    inside,
    is_async,
    later,
    no,
    parent,
)

_OWN_CALL = rf"(?P<own>this\.|self\.)?{IT}{PARENS}$"
_IN_ASYNC = inside("function", r"[^({]*\b(?:async|suspend)\b")
_HOLDS_A_LOCK = in_file(r"type <it> struct \{[^}]*[ \t]sync\.(?:RW)?Mutex")
_TESTED = (
    parent("parenthesized_expression|unary_expression|not_operator|if_statement"),
    inside("if", r"(?:el)?if \(?(?:!|not )?(?:this\.|self\.)?<it>\("),
)


def _is_read(suspect: Suspect) -> object:
    """The name in the group `result` is next used as if it held the value itself."""
    name = suspect.found["result"]
    return later(rf"\A(?:(?!\b{name}\b).)*\b{name}(?:\.(?!then|catch|finally|close|send)\w|\[)")(suspect)


MISTAKES = (
    Mistake(
        "never-run", "major", "This call is not awaited",
        "It gives a promise of its result, which is always true, and in Python and Rust it does not even start. "
        "Await it.",
        "(",
        (
            Motif(f"{JS} python", "call", _OWN_CALL, is_async, *_TESTED),
            Motif("python rust", "call", _OWN_CALL, discarded, is_async),
            Motif("python rust", "call", rf"(?:asyncio\.|tokio::time::)sleep{PARENS}$", discarded),
        ),
    ),
    Mistake(
        "not-awaited", "minor", "Nothing waits for this work",
        "The code after it runs first, and its errors are lost. Await it.",
        "(",
        (
            Motif(JS, "call", r".*?\b(?P<at>forEach|filter|some|every|find|useEffect)\(\s*async\b",
                  no(inside("call", "await"))),
            Motif(JS, "call", r"new Promise(?:<[^(]*>)?\(\s*async\b"),
            Motif(f"{JS} csharp", "call", _OWN_CALL, discarded, is_async, _IN_ASYNC),
            Motif("csharp", "call", rf"(?:{ON}\w+Async|Task\.Delay){PARENS}$", discarded, _IN_ASYNC),
            Motif(f"{JS} python", "setting", rf"(?P<result>\w+) = {_OWN_CALL}", is_async, _is_read),
            Motif(JS, "setting", rf"(?P<result>\w+) = (?:fetch|r(?:es|esp|esponse)?\.json|axios\.\w+){PARENS}$",
                  _IN_ASYNC,
                  _is_read),
            Motif("csharp", "function", r"(?:(?!override)\w+ )*async void \w+\((?![^)]*(?:EventArgs|sender|state\b))"),
            Motif("go", "statement", r"go func\([^)]*\) \{\s*(?:defer [^\n]*\s*)?(?P<at>\w*(?:wg|Group)\.Add)\(1\)"),
            Motif(JVM, "call", r"(?:new )?Thread\s*[({].*[)}]\.run\(\)$"),
            Motif(JVM, "call", rf"{IT}\.run\(\)$", declared(r"= (?:new )?Thread\b")),
            Motif(JS, "setting", r"(?P<it>\w+) = (?:fs\.(?:promises\.)?)?readFile\((?!.*=>)", _IN_ASYNC,
                  later(r"\A(?:(?!<it>).)*(?:JSON\.parse\(<it>|<it>\.(?!then|catch))")),
            Motif(JS, "call", rf"(?:this\.)?(?:prisma\.\w+\.(?:create|update|delete|upsert)\w*|\w*(?:[rR]epo"
                  rf"|[rR]epository)\.(?:save|delete|update)|fs\.promises\.\w+){PARENS}$", discarded, _IN_ASYNC),
        ),
    ),
    Mistake(
        "blocking", "minor", "This blocks the thread in asynchronous code",
        "Nothing else runs on it meanwhile, and it may deadlock. Await the asynchronous form.",
        "sleep runblocking result wait( requests. block_on blocking::",
        (
            Motif("python rust kotlin csharp", "call",
                  r"(?:time\.sleep|(?:std::)?thread::sleep|Thread\.[sS]leep|requests\.(?:get|post|put|delete)"
                  r"|reqwest::blocking::\w+)\("
                  r"|runBlocking\b", _IN_ASYNC),
            Motif("csharp", "access", rf".*Async(?:<[\w<>]+>)?{PARENS}\.(?:Result|Wait)$"),
            Motif("csharp", "call", rf".*Async{PARENS}\.GetAwaiter\(\)\.GetResult\(\)$", _IN_ASYNC),
            Motif("csharp", "access", rf"{IT}\.(?:Result|Wait)$", declared(r"= (?!await)[^\n]*Async\("),
                  no(earlier(r"await |IsCompleted|WaitA|\.Wait\("))),
        ),
    ),
    Mistake(
        "lock", "major", "This lock does not do its job",
        "It is copied, dropped at once, taken twice or made anew for each caller. Share one lock, and release it once.",
        "lock func",
        (
            Motif("rust", "statement", rf"let _ = {ON}lock\(\)(?:\.unwrap\(\)|\.expect{PARENS}|\.await|\?)?;"),
            Motif("go", "function", rf"func \(\w+ {IT}\) ", _HOLDS_A_LOCK),
            Motif("go", "function", r"func[^{]*[(,] ?\w+ sync\.(?:Mutex|RWMutex|WaitGroup)[,)]"),
            Motif("go", "statement", r"(?P<it>[\w.]+)\.R?Lock\(\)$", followed_by(r"\w+ defer <it>\.R?Lock\(")),
            Motif("go", "statement", r"(?P<it>[\w.]+)\.Lock\(\)$", followed_by(r"\w+ defer <it>\.RUnlock\(")),
            Motif("go", "statement", r"(?P<it>[\w.]+)\.RLock\(\)$", followed_by(r"\w+ defer <it>\.Unlock\(")),
            Motif("csharp", "lock", r"lock \(new "),
        ),
    ),
    Mistake(
        "shared-state", "minor", "This is not safe between threads",
        "Release a lock on every path and before any await, lock a private object, and share nothing that is not made "
        "for it.",
        "lock dateformat globalscope chan",
        (
            Motif("go", "statement", r"(?P<it>[\w.]+)\.R?Lock\(\)$", no(later(r"(?i:unlock)")),
                  no(earlier(r"(?i:lock)")), later(r"\breturn\b")),
            Motif("go", "statement", r"(?P<it>[\w.]+)\.R?Lock\(\)$", no(earlier(r"(?i:unlock)")),
                  later(r"\A(?:(?!nlock|func).)*\n\s*return\b(?:(?!nlock).)*\n\s*<it>\.R?Unlock")),
            Motif("rust", "statement", rf"let (?:mut )?{IT} = {ON}lock\(\)\.unwrap\(\);", _IN_ASYNC,
                  later(r"\A(?:(?!drop\()[^{}])*\.await")),
            Motif("csharp", "lock", r'lock \((?:this\)|typeof|")'),
            Motif("java", "declaration", r"(?:\w+ )*static (?:final )?(?:Simple)?DateFormat ",
                  no(in_file("synchronized"))),
            Motif("kotlin", "call", r"GlobalScope\.(?:launch|async)\b", no(in_file("DelicateCoroutinesApi"))),
            Motif("go", "setting", r"\w+ := make\(chan os\.Signal\)"),
            Motif(JVM, "call", r"(?P<it>\w+)\.lock\(\)$", discarded, no(in_file(r"(?i:unlock)"))),
        ),
    ),
)  # fmt: skip
