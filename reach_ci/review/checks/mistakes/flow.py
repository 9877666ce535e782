"""Code that never runs, runs on when it should stop, or loses an error."""

from reach_ci.review.checks.mistakes import BRACES, CODE, IT, JS, JVM, ON, PARENS, Mistake, Motif
from reach_ci.review.checks.mistakes.conditions import (
    earlier,
    followed_by,
    in_file,
    inside,
    later,
    no,
    parent,
    parses,
    within,
)

_BLOCK = r"statement_block|block|compound_statement|statement_list|statements|body_statement|then|constructor_body"
_RUNS = (
    r"(?:expression|return|if|for|while|assignment|inc|defer)_statement (?!yield)|(?:lexical|local_variable|short_var"
    r"|let)_declaration"
    r"|local_declaration_statement|echo_statement|(?:call|call_expression|assignment|identifier|property_declaration) "
)
_GO_FALLIBLE = (
    r"(?:os\.(?:Open|Create|ReadFile)\w*|(?:io|ioutil)\.Read(?:All|File)|http\.(?:Get|Post)|sql\.Open|\w*[cC]lient\.Do"
    r"|(?:\w+\.)*(?:db|tx)\.(?:Query|Begin|Prepare)(?:Context|Tx)?)\((?!\"/)"
)

MISTAKES = (
    Mistake(
        "unreachable", "major", "The code after this never runs",
        "Move it in front of this line, or remove it.",
        "return throw raise break continue",
        (Motif(CODE, "exit", r"(?:return|throw|raise|break|continue)\b(?![^\n]*[^\s\w;)\]}\"'`?!>]\Z)",
               parent(f"(?:{_BLOCK}) "),
               followed_by(_RUNS), parses),),
    ),
    Mistake(
        "empty-branch", "major", "A semicolon ends this statement",
        "The block after it runs just once, whatever the condition. Remove the semicolon.",
        "if for while",
        (
            Motif(BRACES, "if", rf"if\s*{PARENS}\s*;$"),
            Motif(BRACES, "loop", rf"(?:for|foreach|while)\s*{PARENS}\s*;$", followed_by(r"\w+ \{")),
        ),
    ),
    Mistake(
        "falls-through", "minor", "This case runs on into the next",
        "End it with `break`, or say in a comment that it falls through.",
        "case",
        (Motif(f"{JS} java php", "case",
               r"case [^\n]*:\n(?!.*(?:\b(?:break|return|throw|continue|yield|exit|die)\b|//|/\*|\{)).*;\s*$",
               followed_by(r"\w+ (?:case|default)\b"), no(later(r"\A\s*(?://|/\*|#)"))),),
    ),
    Mistake(
        "endless-loop", "major", "The loop never starts, or never ends",
        "Check its step against its test. In Go, `break` in a `select` leaves only the `select`.",
        "for break while",
        (
            Motif(f"{BRACES} go", "loop", r"for[^;\n]*; (\$?\w+) (?:<=? [^;\n&|]*; \1--|>=? [^;\n&|]*; \1\+\+)\s*[){]"),
            Motif("rust kotlin python", "loop",
                  r"for \(?\w+ in (?:[1-9]\d*\.\.=?0\b|range\((?:[1-9]\d*|len\(\w+\)(?: - 1)?), (?:0|-1)\))"),
            Motif(f"{BRACES} go", "loop", r"for[^;\n]*?(\$?\w+) :?= 0; \1 < [\w.$()]+; (?!\1\b)\$?\w+\+\+\s*[){](?!.*"
                  r"(?:\b\1 ?(?:\+[+=]|=)|\+\+\1))"),
            Motif("go", "loop", r"for \{\s*select \{\s*case [^\n]*(?:Done\(\)|done|quit"
                  r"|stop\w*):\s*(?:[\w.]+\([^\n]*\s*)?(?P<at>break)\n(?!.*\b(?:return|break \w))"),
            Motif(f"{BRACES} python", "loop", rf"while \(?{IT} <=? [\w.$()]+(?:\) \{{|:)(?!.*(?:\b(?:break|return|throw"
                  rf"|raise|yield)\b|(?P=it)(?: ?[-+*]?=|\+\+|--)|\+\+(?P=it)|\.(?:push|add|append|pop|shift|remove"
                  rf"|splice)|\n.*\w ?(?:--|-=|= )))(?=.{{0,1000}}\Z)", earlier(r"<it> = 0;?\s*\Z")),
        ),
    ),
    Mistake(
        "changed-in-loop", "minor", "A collection is changed while the loop walks it",
        "That throws, or skips items. Walk a copy, or collect the changes first.",
        "remove delete del add pop splice",
        (
            Motif(f"{JVM} csharp python {JS}", "loop",
                  r"for(?:each)? ?\(?[^\n;]*?(?: in| of| :) ([\w.]+?)(?:\.(?:keySet|entrySet|keys|items"
                  r"|values)\(\))?(?:\)|:\n)"
                  r"(?!.*\b(?:break|return)\b).*?(?<![\w.])(?P<at>\1\.(?:[rR]emove|splice|pop)\(|del \1\[)",
                  no(in_file("Concurrent|CopyOnWrite"))),
            Motif("ruby", "call", r"([\w@.]+)\.each(?: do| \{) \|\w+\|.*?(?<![\w.])(?P<at>\1)\.delete\("),
        ),
    ),
    Mistake(
        "no-return", "minor", "Nothing is returned here",
        "The caller gets nothing, or the code carries on after the error. Add `return`.",
        "map filter find some every reduce get error( status( location -> null",
        (
            Motif(JS, "call",
                  rf".*\.(?P<at>map|filter|find|some|every|reduce)\((?:{PARENS}|\w+) => \{{(?!.*\b(?:return|throw)\b)"
                  r"[^{}]*\}(?:, [^()]*)?\)$", no(parent("expression_statement"))),
            Motif(JS, "function", r"get \w+\(\)[^{]*\{(?!.*\b(?:return|throw)\b)[^{}]*\w[^{}]*\}$"),
            Motif(f"go {JS} php", "if",
                  r"if [^{]*\{[^{}]*?\n\s*(?P<at>http\.Error|res\.status\([45]\d\d\)\.\w+|header(?=\(.Location))"
                  rf"{PARENS};?\s*\}}$", followed_by(_RUNS.replace("return|", "")), no(inside("loop"))),
            Motif("rust", "function", r"[^{]*\) -> (?:[iuf]\d+|usize|bool|String) \{[^{}]*?\n\s*"
                  r"(?P<at>[\w.]+ [-+*/=<>]=? [\w. *+/-]+);\s*\}$"),
            Motif("java", "exit", r"return null;", inside("function", r"[^({]*\bOptional<[^(]*\w\(")),
        ),
    ),
    Mistake(
        "lost-error", "minor", "An error is hidden",
        "Its cause no longer reaches anyone. Handle it or pass it on, or say in a comment why not.",
        "catch except rescue finally ensure err _ return throw unmarshal decode file rename fs::",
        (
            Motif(f"{JS} {JVM} php", "handler", r"catch\s*(?:\((?![^)]*(?:ignore|expected|\b_))[^)]*\))?\s*\{\s*\}$"),
            # A bare `catch` is C#'s usual way to clean up.
            Motif("csharp", "handler", r"catch\s*\(Exception(?: \w+)?\)\s*\{\s*\}$|catch\s*\n\s*\{\s*\n\s*\}$"),
            Motif("python", "handler", r"except(?: BaseException)?:\s*(?:pass|continue|return[^\n]*)$"
                  r"|except:(?!.*\b(?:raise|exit|exception|exc_info|traceback)\b)"
                  r"|except Exception(?: as \w+)?:\s*pass$"),
            Motif("ruby", "handler",
                  r"rescue(?: StandardError)?(?: => \w+)?(?:\s+nil)?$|rescue Exception\b(?!.*\braise\b)",
                  no(later(r"\A\s*#"))),
            Motif("csharp", "handler", r"catch\s*\(\w+ (\w+)\).*\b(?P<at>throw) \1;"),
            Motif(CODE, "exit", r"return\b", within("handler"), inside("handler", "finally|ensure")),
            Motif("go", "if", r"if err != nil \{\s*\}$|if err == nil \{\s*return (?:nil, |\"\", |0, )?(?:err"
                  r"|fmt\.Errorf\(.*err\))\s*\}$"),
            Motif("go", "if", r"if err != nil \{\s*return (?:nil, )?nil\s*\}$",
                  inside("function", r"func [^{]*error\)? \{")),
            Motif("go", "setting", rf"\w+, _ :?= {_GO_FALLIBLE}", no(within("if"))),
            Motif("go", "statement", r"json\.(?:Unmarshal\(|NewDecoder\([\w.]*\)\.Decode\()|[\w.]*tx\.Commit\(\)$"),
            Motif("go", "setting", r"(?:\w+, )*err :?= ", followed_by(r"\w+ (?:\w+, )*err :?= (?![^\n]*\berr\b)")),
            Motif("go", "setting", r"\w+, _ :?= strconv\.Atoi\(", no(earlier(r"Match|Find|Default")),
                  no(later(r"\A\s*(?://|if)"))),
            Motif("go", "statement", r"(?:os|ioutil)\.(?:WriteFile|Rename)\(",
                  inside("function", r"func [^{]*error\)? \{"), no(within("if"))),
            Motif("rust", "statement", rf"(?:std::)?fs::(?:write|remove_file|rename|copy|create_dir\w*){PARENS};"),
        ),
    ),
    Mistake(
        "defer", "minor", "This `defer` runs at the wrong time",
        "In a loop it waits for the whole function. Before the error is checked, it may use a nil value. Its arguments "
        "are worked out at once.",
        "defer",
        (
            Motif("go", "statement", r"defer [\w.]+\.(?:Close|R?Unlock)\(\)", within("loop"),
                  no(later(r"\A[^{}]*\b(?:return|break)\b"))),
            Motif("go", "statement", rf"defer {IT}\.", followed_by(r"\w+ if err != nil"),
                  earlier(r"<it>, err :?= [^\n]*\s*\Z")),
            Motif("go", "statement", r"defer (?!func)[^\n]*time\.Since\("),
        ),
    ),
    Mistake(
        "not-closed", "minor", "This is never released",
        "It is neither closed nor handed on, so each call leaks one. Close it, on every path.",
        "open get( post( do( query with stream reader writer connection return",
        (
            Motif("go", "setting", r"\w+, _ :?= context\.With(?:Cancel|Timeout|Deadline)\("),
            Motif("go", "setting", rf"{IT}, \w+ :?= (?:os\.(?:Open|Create)|http\.(?:Get|Post)|[\w.]*[cC]lient\.(?:Do"
                  rf"|Get)|[\w.]*db\.Query(?:Context)?)\(",
                  later(r"<it>\.(?:Body|Status|Next|Write|Read)|(?:NewScanner|ReadAll|NewDecoder)\(<it>"),
                  no(later(r"(?i:close|drain)|return [^\n]*<it>(?!\.(?:Status|Err))|[:=] <it>[,\n}]"))),
            Motif("java csharp", "declaration",
                  rf"[\w.]+ {IT} = (?:new (?:File(?:Input|Output)?Stream|File(?:Reader|Writer)|SqlConnection"
                  rf"|Stream(?:Reader|Writer)(?=\(\w*[pP]ath)"
                  r"|Buffered\w+(?=\(new File))|DriverManager\.getConnection)\(",
                  no(later(r"(?i:close|dispose)|(?:try|using) ?\(|(?:return|=) <it>;|new [\w<>]+\([^;]*<it>[,)]")),
                  inside("function")),
            Motif("python", "statement", rf"{IT} = open\(", inside("function"),
                  no(later(r"close|with <it>|<it>(?!\.)(?<!load\(.)"))),
            Motif("csharp", "exit", rf"return {IT};", earlier(r"using (?:\(\s*)?(?:var|\w+) <it> = ")),
        ),
    ),
    Mistake(
        "unfinished", "minor", "A placeholder or a debugging line is left in",
        "It fails, or prints internals, when it runs. Finish it, or remove it.",
        "todo var_dump phpinfo print_r",
        (
            Motif("rust kotlin", "call", r"todo!\(|TODO\("),
            Motif("php", "statement", rf"{ON}(?:var_dump|phpinfo)\(|print_r\([^,]*\);", no(in_file("ob_start"))),
        ),
    ),
)  # fmt: skip
