"""Names that are given twice, changed against their declaration, or missing."""

from reach_ci.review.checks.mistakes import BRACES, CODE, IT, JS, JVM, PARENS, Mistake, Motif, Suspect
from reach_ci.review.checks.mistakes.conditions import (
    any_of,
    declared,
    earlier,
    followed_by,
    in_file,
    inside,
    later,
    next_text,
    no,
    parent,
    parses,
    preceded_by,
    repeated,
    within,
)
from reach_ci.review.checks.mistakes.typos import holds_a_typo

_CHANGED = rf"\(?{IT}(?: (?:[-+*/%|&]|\?\?|\|\|)?= |\+\+|--)"
_GO_PACKAGES = "fmt|strings|strconv|os|io|filepath|json|time|context|sort|bytes|http|math|errors|slices"
_HOOK = r"(?:React\.)?use(?:State|Effect|LayoutEffect|Memo|Callback|Ref|Reducer|Context)[<(]"
_UNUSED = "`{}` is declared and not used"
_FIELD = r"(?:this\.|self\.|\$this->)"


def _is_swapped_back(suspect: Suspect) -> object:
    """Every plain assignment is asked, which is too many to compile a pattern for each."""
    return next_text(suspect).removesuffix("\n").removesuffix(";") == f"{suspect.found[2]} = {suspect.found['it']}"


MISTAKES = (
    Mistake(
        "self-assignment", "major", "A name is assigned to itself",
        "This has no effect. A field or another name was probably meant.",
        "=",
        (
            Motif(f"{BRACES} go rust kotlin", "statement", r"([\w$.>-]++) = \1;?$", parses),
            Motif("python ruby", "statement", r"([\w@.]++) = \1$", inside("function")),
        ),
    ),
    Mistake(
        "given-twice", "major", "This is given twice",
        "Only one of the two counts. Another name or value was probably meant.",
        ": => ->",
        (
            Motif(f"{JS} ruby php go", "entry", r"""(["'])?(?P<it>(?(1)[^"'$#]+|:?[\w.]+))(?(1)\1)(?::(?!:)| +=>)""",
                  parses,
                  repeated),
            Motif(f"{BRACES} kotlin go rust", "case",
                  r"""(?:case )?(?P<it>(?:"[^"]*"|'[^']*'|::|[\w.-])++)\s*(?::|[-=]>)""", parses, repeated),
        ),
    ),
    Mistake(
        "defined-twice", "major", "This is defined twice",
        "Only one of the two counts, or the file is refused. Rename one, or remove it.",
        "( def when = {",
        (
            Motif("javascript php", "function",
                  r"(?:(?:public|private|protected|async) )*(?P<it>(?:static |[gs]et )?(?:function )?\w+)\(", parses,
                  repeated,
                  parent("class_body|program|declaration_list|object")),
            Motif("ruby go rust", "function",
                  r"(?:def|func|fn) (?!init\b|_\b)(?P<it>(?:\([^)]*\) )?[\w.?!=]+)(?=[\s(;]|$)",
                  repeated, no(in_file(r"#\[cfg"))),
            Motif("python", "function", r"(?:async )?def (?!_\()(?P<it>\w+)\(", repeated, inside("class")),
            Motif("ruby", "case", r"when (?P<it>[^\n]+?)(?: then|\n)", repeated),
            Motif("hcl", "entry", r'"?(?P<it>[\w-]+)"?\s*=', repeated),
            Motif("hcl", "block", r'(?P<it>(?:resource|data|variable|output|module)(?: "[\w-]+")+)', repeated),
            Motif(JS, "declaration", rf"(?:const|let) {IT}[ :]", parses, repeated),
            Motif(f"{JS} php", "function",
                  r"(?:async )?function \w*\((?:[\w$]+, )*(\$?[a-zA-Z]\w*), (?:[\w$]+, )*\1[,)]"),
        ),
    ),
    Mistake(
        "constant-changed", "major", "A constant is assigned to",
        "This fails when it is compiled or run. Declare it as a variable.",
        "= ++ -- .push .insert",
        (
            Motif(f"{JS} go", "statement", _CHANGED, declared(r"^(?:export )?const <it>")),
            Motif("java csharp", "statement", _CHANGED, declared(r"\b(?:final|const) [^=(]*<it> =")),
            # `+=` adds to a collection in place.
            Motif("kotlin", "statement", _CHANGED, declared(r'^val <it>[^=\n]*= (?:\d[\w.]*|"[^"]*"|true|false)$')),
            Motif("rust", "statement", _CHANGED, declared(r"^let <it>[^=]*=")),
            Motif("rust", "statement", rf"{IT}\.(?:push|push_str|insert)\(",
                  declared(r"^let <it>[^=]*= (?:vec!|(?:Vec|String|HashMap|HashSet)::)")),
        ),
    ),
    Mistake(
        "go-names", "major", "A name is unused or not imported",
        "Go does not compile this.",
        '" := .',
        (
            Motif("go", "import", rf'"(?=(?:{_GO_PACKAGES}|log|net|sync|path|regexp|bufio|encoding'
                  rf'|crypto)["/])(?:\w+/)*(?P<it>[a-z]+)"$',
                  no(in_file(r"<it>\.\s*[A-Z]")), title="`{}` is imported and not used"),
            Motif("go", "call", rf"(?P<it>{_GO_PACKAGES})\.[A-Z]", in_file(r"\nimport "),
                  no(in_file(r'<it>(?:/v\d+)?"|<it> +"')),
                  no(earlier(r"<it>[^.]")), no(in_file(r"\bvar\b[^)]*<it>[^.]")),
                  title="`{}` is used and not imported"),
            Motif("go", "setting", r"(?P<it>[a-z]\w*)(?:, err)? := ", no(later("<it>")), no(earlier("<it>")),
                  title=_UNUSED),
            Motif("go", "setting", r"\w+, (?P<it>cancel) := ", no(later("<it>")), no(earlier("<it>")), title=_UNUSED),
        ),
    ),
    Mistake(
        "nil-map", "major", "Write to a nil map",
        "It panics. Make the map first.",
        "[",
        (Motif("go", "statement", rf"{IT}\[[^\n]*\](?: \+?= |\+\+)", declared(r"^var <it> map\[[^=]*$"),
               earlier(r"var <it> map"), no(earlier(r"<it>(?:, \w+)* = |&<it>"))),),
    ),
    Mistake(
        "endless-recursion", "major", "This only calls itself",
        "It never returns. A field or another function was probably meant.",
        "get set return =>",
        (
            Motif("csharp", "declaration",
                  r"[^{=(]* (\w+)\s*(?:=> \1;|\{[^{}]*(?:\{\s*)?(?P<at>return|get =>) (?:this\.)?\1;|\{.*\bset\s*(?:=>"
                  r"|\{)\s*\1 = value)"),
            Motif(JS, "function", r"get (\w+)\(\)[^{]*\{\s*return this\.\1;?\s*\}|set (\w+)\([^{]*\{\s*this\.\2 = "),
            Motif(f"{BRACES} python", "function",
                  rf"[^(]*\b(\w+)\((?:self)?\)[^{{:]*[{{:]\s*return {_FIELD}\1\(\);?\s*\}}?$"),
            Motif("java", "function", r"[^(]* (\w+)\(\)\s*\{\s*return \1\(\);"),
            Motif("python", "function", r"def (\w+)\(self\)[^:]*:\s*return self\.\1$", parent(r"\w+ @property")),
        ),
    ),
    Mistake(
        "no-this", "major", "The object is not there yet, or not at all",
        "Call `super` first. In a static method, there is no `$this`.",
        "this constructor",
        (
            Motif(JS, "function",
                  r"constructor\([^{]*\{\s*(?P<at>this)\.\w+ = (?:[^{}]*\bsuper\(|(?!.*\bsuper\()[^{}]*\}$)",
                  inside("class", r"class \w+(?:<[^>]*>)? extends ")),
            Motif("php", "function",
                  r"(?:\w+ )*static (?:\w+ )*function \w+(?:(?!function|\bfn\b|class|//|/\*).)*(?P<at>\$this->)"),
        ),
    ),
    Mistake(
        "conditional-hook", "minor", "A hook is not called on every render",
        "React matches hooks by their order. Call it before any condition, loop or early return.",
        "usestate effect usememo usecallback useref usereducer usecontext",
        (
            Motif(JS, "call", _HOOK, any_of(
                within("if"), within("loop"), preceded_by(rf"if_statement if {PARENS}\s*(?:\{{[^{{}}]*)?\breturn\b"))),
        ),
    ),
    Mistake(
        "not-filled-in", "minor", "This placeholder is not filled in",
        "The text keeps its braces. Use the kind of string that fills them in.",
        "{ $",
        (
            Motif(JS, "string", rf"""["'][^\n]*?\$\{{{IT}[\w.]*\}}""", declared("")),
            Motif("ruby", "string", r"'[^\n]*?#\{(?P<it>@?\w+)[\w.]*\}", earlier("<it>")),
            Motif("python csharp", "string", rf"""["'](?!["'/])[^\n]*? \W?\{{{IT}(?:\.\w+)*\}}""", earlier("<it>"),
                  inside("function"),
                  no(parent(r"attribute|concatenated|binary_operator")),
                  no(later(r"[fF]ormat(?:_map)?\(|[rR]eplace\(")),
                  no(inside("call", r"(?!print|Console|(?:new )?\w+(?:Error|Exception)\(|log\w*\.[a-z])"))),
            Motif("php", "string", r"'[A-Za-z][^\n]* (?P<it>\$[a-z]\w+)", earlier("<it>"), inside("function")),
            Motif("bash", "call", r"(?:echo|mkdir|cp|mv|rm|cd) [^'\">]*'[^'\"]*\$\{?(?P<it>\w+)[^'\"]*'$",
                  in_file(r"\n\s*<it>="), no(parent("redirected|pipeline"))),
        ),
    ),
    Mistake(
        "half-equality", "minor", "`equals` with no `hashCode`",
        "Equal objects then get lost in sets and maps. Override both, with `Object` as the parameter.",
        "equals",
        (
            Motif(f"{JVM} csharp", "function",
                  r"[^({]*(?:boolean|override \w+) (?P<at>[eE]quals)\((?:final )?(?:[oO]bject\b|\w+: Any)",
                  no(in_file(r"[hH]ashCode"))),
            Motif("java", "function", r"public boolean equals\((?!Object|final)\w+ \w+\)",
                  no(in_file(r"equals\((?:final )?Object"))),
        ),
    ),
    Mistake(
        "shared-default", "minor", "A default that every call shares is changed",
        "What one call adds, the next one sees. Default to `None`.",
        "[] {} set() list() dict() now() today()",
        (
            Motif("python", "function",
                  r"(?:async )?def [^)]*?\b(\w+)(?::[^=)]+)? ?= ?(?:\[\]|\{\}|(?:set|list|dict)\(\)).*?"
                  r"(?:\b\1(?:\.(?:append|extend|update|add|setdefault|insert|pop)\(|\[[^\]]*\] \+?= | \+= )"
                  r"|self\.\w+ = \1\n)"),
            Motif("python", "function", r"(?:async )?def [^)]*= ?[\w.]*\.(?:(?:utc)?now|today)\("),
        ),
    ),
    Mistake(
        "misspelt-name", "minor", "This name is defined nowhere in the file",
        "It is nearly another name that is. Check its spelling.",
        "return (",
        tuple(Motif(f"{JS} php", role, r"[^\n]*$", holds_a_typo) for role in ("exit", "statement", "setting")),
    ),
    Mistake(
        "lost-value", "minor", "A value is lost",
        "It is written to a copy, overwritten before it is swapped, used after it is gone, or the same as another.",
        "= drop( unmarshal &",
        (
            Motif("go", "loop", r"for _, (\w+) := range (?P<it>\w+) \{\s*(?:if [^{]*\{\s*)?"
                  r"(?P<at>\1)\.\w+ [-+*]?= [^\n]*[\s}]*$", declared(r"<it> \[\]\w")),
            Motif(CODE, "statement", r"(?P<it>[\w$.\[\]>-]+) = ([\w$.\[\]>-]+);?$", _is_swapped_back),
            Motif("go", "setting", rf"{IT} := make\(\[\][\w.*]+, len\(\w+\)\)$",
                  later(r"\A(?:(?!<it>).)*<it> = append\(<it>, [^\n]*[^.]\)\n")),
            Motif("rust", "statement", rf"drop\({IT}\);", followed_by(r"(?!let_decl)[^=\n]*[(, ]&?<it>[.,)]")),
            Motif("rust", "statement", rf"let \w+ = CString::new{PARENS}\.\w+{PARENS}\.as_ptr\(\);"),
            Motif("rust", "function",
                  r"[^{]*-> &.*\blet (?:mut )?(\w+) = (?:String::|format!|vec!|Vec::)[^{}]*;\s*(?P<at>&)\1\s*\}$"),
            Motif("go", "call", rf"json\.Unmarshal\([\w.]+, {IT}\)$", declared(r"^var <it> (?:\[\]|map\[|[A-Z]\w*$)")),
            Motif("typescript tsx", "member", r"\w+ = (?P<it>\d+|[\"'].*)$", repeated),
        ),
    ),
)  # fmt: skip
