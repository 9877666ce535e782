"""Code that cannot do what its author meant."""

from reach_ci.review.checks.mistakes import CODE, JS, JVM, NAME, ON, Mistake, Motif

_NAN = (
    r"""(?:(?:Number|Double|Float|double|float|math|np|numpy|f32|f64)(?:\.|::))?(?:NaN|NAN|(?<=\.)nan)"""
    r"""(?:\(\))?|float\(["']nan["']\)"""
)
_BRACES = f"{JS} java csharp php"
_PURE = r"(?i:trim|strip|to_?(?:lower|upper)(?:case)?|lower(?:case)?|upper(?:case)?|substring)"

MISTAKES = (
    Mistake(
        "nan", "major", "Comparison with NaN",
        "Nothing equals NaN, not even NaN, so the result never varies. Use the language's test for it.",
        "nan",
        (Motif(CODE, "operation", rf"[^=&|]+[!=]==?\s*(?:{_NAN})$|(?:{_NAN})\s*[!=]="),),
    ),
    Mistake(
        "same-operands", "major", "Both sides are the same",
        "The result does not depend on them. One side was probably meant to be another name.",
        "== < > && || equals",
        (
            # A number differs from itself if it is NaN, so `!=` is an idiom.
            Motif(CODE, "operation", rf"({NAME})\s*(?:===?|[<>]=?)\s*\1$|([^()]+?)\s+(?:&&|\|\||and|or)\s+\2$"),
            Motif(f"{JVM} csharp", "call", r"([\w.]+)\.[eE]quals\(\1\)$"),
        ),
    ),
    Mistake(
        "self-assignment", "major", "A name is assigned to itself",
        "This has no effect. A field or another name was probably meant.",
        "=",
        (Motif(f"{_BRACES} go", "statement", rf"({NAME}) = \1;?$"),),
    ),
    Mistake(
        "assignment-as-test", "major", "Assignment in place of a comparison",
        "It overwrites the value, and the branch no longer depends on it. Compare instead.",
        "if",
        (Motif(f"{_BRACES} ruby", "if", r"""(?:els)?if\s*\(?\s*[\w$@.>\[\]'":-]+ = (?:true|false|null"""
         r"""|nil|\d+|:\w+|"[^"$#]*"|'[^']*')\s*?(?:\)|\n)"""),),
    ),
    Mistake(
        "empty-branch", "major", "A semicolon ends this `if`",
        "The block after it always runs. Remove the semicolon.",
        "if",
        (Motif(_BRACES, "if", r"if\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*+\)\s*;$"),),
    ),
    Mistake(
        "constant-test", "major", "This test always gives the same answer",
        "Compare each side in full, and by value.",
        "typeof == != length size len(",
        (
            Motif(JS, "operation", r"""typeof [\w.$]+ [!=]==? ["'](?!(?:undefined|object|boolean|number|string"""
                  r"""|function|symbol|bigint|unknown)["'])"""),
            Motif(JS, "operation", r"[\w.$]+ [!=]== (?:\[\]|\{\})$"),
            Motif(CODE, "operation", rf"""({NAME}) !==? (["']\w+["']|\d+) (?:\|\||or) \1 !==? (?:["']\w+["']|\d+)$"""),
            Motif(f"{JS} python ruby php", "operation", rf"""{NAME} ===? ["'][^"']*["'] (?:\|\||or) ["'][^"']+["']$"""),
            Motif(CODE, "operation", r"(?:[\w.]+\.(?:length|size\(\))|len\([\w.]+\)) < 0$"),
        ),
    ),
    Mistake(
        "string-identity", "major", "Strings are compared by identity",
        "Equal strings may be different objects. Use `equals`.",
        '"',
        (Motif("java", "operation", r'[\w.()]+ [!=]= "[^"]*"$|"[^"]*" [!=]= [\w.()]+$'),),
    ),
    Mistake(
        "past-the-end", "minor", "The loop runs one past the end",
        "The last index is the length less one. Use `<`.",
        "<=",
        (Motif(f"{_BRACES} go", "loop",
         r"for[^;]*?(\$?\w+) :?= 0; \1 <= (?:([\w.]+)\.(?:[lL]ength|Count|size\(\))|(?:len|count)\(([\w.$]+)\));"
               r".*?(?:\2|\3)(?:\[|\.get\(|\.charAt\()\1[\])]"),),
    ),
    Mistake(
        "unused-result", "major", "The result is thrown away",
        "This makes a new value and changes nothing. Assign it, or throw it if it is an error.",
        "error exception trim strip lower upper substring replace lock()",
        (
            Motif(_BRACES, "statement", r"new \\?[\w.]*(?:Error|Exception)\((?:[^()]|\([^()]*\))*\);?$"),
            Motif("python", "statement", r"[A-Z]\w*(?:Error|Exception)\((?:[^()]|\([^()]*\))*\)$"),
            Motif(f"{JS} java csharp python", "statement", rf"\w+\.{_PURE}\(\);?$"),
            Motif("go", "statement", r"(?:strings\.(?:Trim|To|Replace)\w*|errors\.New|fmt\.Errorf)\([^()]*\)$"),
            Motif("rust", "statement", rf"let _ = {ON}lock\(\)(?:\.unwrap\(\)|\.await)?;"),
        ),
    ),
    Mistake(
        "not-awaited", "minor", "Nothing waits for this work",
        "The code after it runs first, and its errors are lost. Await it.",
        "async",
        (
            Motif(JS, "call", rf"{ON}(?:forEach|filter)\(\s*async\b"),
            Motif("csharp", "function", r"(?:\w+ )*async void \w+\((?![^)]*(?:EventArgs|sender))(?<!override)"),
        ),
    ),
    Mistake(
        "lost-error", "minor", "An error is hidden",
        "Its cause no longer reaches anyone. Handle it or pass it on, or say in a comment why not.",
        "catch except rescue finally err",
        (
            # C# is left out: an empty `catch` is its usual way to clean up.
            Motif(f"{JS} {JVM} php", "handler",
                  r"catch\s*(?:\((?![^)]*(?:ignore|expected|\b_))[^)]*\))?\s*\{\s*\}$"),
            Motif("python", "handler", r"except(?: BaseException)?:\s*pass$"),
            Motif("csharp", "handler", r"catch\s*\(\w+ (\w+)\).*\bthrow \1;"),
            Motif(f"{JS} {JVM} python php", "handler", r"finally\s*[:{][^{}]*\breturn\b"),
            Motif("go", "if", r"if err != nil \{\s*\}$|if err == nil \{\s*return (?:nil, )?err\s*\}$"),
        ),
    ),
    Mistake(
        "shared-default", "minor", "A default that every call shares is changed",
        "What one call adds, the next one sees. Default to `None`.",
        "[] {}",
        (Motif("python", "function", r"(?:async )?def [^)]*?\b(\w+)(?::[^=)]+)? ?= ?(?:\[\]|\{\}).*?\b\1(?:\."
         r"(?:append|extend|update)\(|\[[^\]]*\] = )"),),
    ),
    Mistake(
        "defer", "minor", "This `defer` runs at the wrong time",
        "In a loop it waits for the whole function. Before the error is checked, it may use a nil value.",
        "defer",
        (
            Motif("go", "loop", r"for(?:(?!func\().)*?\n\s*(?P<at>defer) [\w.]+\.(?:Close|Unlock)\(\)"),
            Motif("go", "function", r".*?\b(\w+), err :?= [^\n]*\n\s*(?P<at>defer) \1\.[^\n]*\n\s*if err != nil"),
        ),
    ),
)  # fmt: skip
