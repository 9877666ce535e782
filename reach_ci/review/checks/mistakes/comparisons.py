"""Tests and sums that cannot give what their author meant."""

from reach_ci.review.checks.mistakes import BRACES, CODE, IT, JS, JVM, NAME, PARENS, Mistake, Motif
from reach_ci.review.checks.mistakes.conditions import declared, earlier, inside, parses, tested_before

_NAN = (
    r"""(?:(?:Number|Double|Float|double|float|math|np|numpy|(?:std::)?f(?:32|64))(?:\.|::))?(?:NaN|NAN|(?<=\.)nan)"""
    r"""(?:\(\))?|float\(["']nan["']\)"""
)
_PATH = r"[A-Za-z_$@](?:[\w.$]|->|\[[\w:'\"]+\]|(?<=[a-z])(?<!next)(?<!pop)\(\))*+"
_LITERAL = r"""(?:"[^"$#]*"|'[^']*'|:\w+|\d+|[A-Z]\w*(?:\.|::)[A-Z]\w*)"""
_NOTHING = r"(?:null|nil|None|undefined)"
_LENGTH = r"(?:[\w.]+\.(?:[lL]ength(?:\(\))?|size(?:\(\))?|len\(\)|Count)|(?:len|count|strlen)\([\w.$]+\))"
_LENGTH_OF_IT = r"(?:(?P<a>[\w.]+)\.(?:[lL]ength(?:\(\))?|Count|size(?:\(\))?|len\(\))|(?:len|count)\((?P<b>[\w.$]+)\))"
_OBJECT = r"\b(?:String|Integer|Long|Double|BigDecimal|UUID) "
_WHOLE = r"^(?:final )?(?:int|long) "
_DIVIDED = rf"\(?(?:\d+|{IT}) / (?:\d+|{_LENGTH}|(?P<other>\w+))[ ;)]"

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
        "== < > && || and or equals compare",
        (
            # A number differs from itself if it is NaN, so `!=` is an idiom.
            Motif(CODE, "operation", rf"({_PATH})\s*(?:===?|[<>]=?)\s*\1$|([^()]+?)\s+(?:&&|\|\||and|or)\s+\2$",
                  parses),
            Motif(f"{JVM} csharp go", "call",
                  rf"([\w.()]+)\.(?:[eE]quals|[cC]ompareTo)\(\1\)$|\w+\.(?:[eE]quals?|[cC]ompare)\(({_PATH}), \2\)$"),
        ),
    ),
    Mistake(
        "same-branches", "minor", "Both branches are the same",
        "The condition makes no difference. One branch was probably meant to differ.",
        "else ?",
        (
            Motif(CODE, "if", r"if[^{]*\{\s*(\S[^{}]*?)\s*\}\s*else\s*\{\s*\1\s*\}$"),
            Motif("python ruby", "if", r"if [^\n]*\n\s*(\S[^\n]*)\n\s*else:?\n\s*\1(?:\s+end)?$"),
            Motif(CODE, "choice", r"[^?]*\s\?\s+(\S.*?)\s+:\s+\1$"),
        ),
    ),
    Mistake(
        "same-condition", "major", "An earlier branch has the same condition",
        "This branch never runs. Another test was probably meant.",
        "if",
        (Motif(CODE, "if", r"(?![^\n]*(?i:next|read|pop|accept|consume|eat|random))", tested_before),),
    ),
    Mistake(
        "assignment-as-test", "major", "Assignment in place of a comparison",
        "It overwrites the value, and the branch no longer depends on it. Compare instead.",
        "if while unless",
        tuple(
            Motif(f"{BRACES} ruby", role,
                  r"""(?:[^\n]* )?(?:(?:els(?:e ?)?)?if|while|unless)\s*\(?\s*(?:[^\n()]*(?:&&|\|\|) )?"""
                  rf"""[\w$@.>\[\]'":-]+ = (?:true|false|null|nil|{_LITERAL})\s*?(?:\)|\n|$|&&|\|\|)""")
            for role in ("if", "loop")
        ),
    ),
    Mistake(
        "constant-test", "major", "This test always gives the same answer",
        "Compare each side in full, and by value.",
        "typeof == != < >= instanceof ! ?? equals",
        (
            Motif(JS, "operation", r"""typeof [\w.$]+ [!=]==? (?:undefined$|["'](?!(?:undefined|object|boolean|number"""
                  r"""|string|function|symbol|bigint|unknown)["']))"""),
            Motif(JS, "operation", r"[\w.$]+ [!=]==? (?:\[[^\]]*\]|\{\})$|![\w.$]+ (?:in|instanceof) "),
            Motif(CODE, "operation", rf"({_PATH}) !==? ({_LITERAL}) (?:\|\||or) \1 !==? {_LITERAL}$"
                  rf"""|({_PATH}) ===? (["':]\w+["']?|\d+) (?:&&|and) \3 ===? (?!\4$)(?:["':]\w+["']?|\d+)$"""),
            Motif(f"{JS} python ruby php", "operation",
                  rf"""{_PATH} ===? {_LITERAL} (?:\|\||or) (?:["'][^"']+["']|:\w+)$"""),
            Motif(CODE, "operation", rf"{_LENGTH} < 0$"),
            Motif("rust go csharp", "operation", rf"{IT} (?:<|>=) 0$",
                  declared(r"<it>:? (?:u\d+|usize|uint\d*)\b|^u(?:int|long) <it>")),
            Motif(f"{JS} ruby", "operation", r"[\w.]+ <=? [\w.]+ <=? [\w.]+$", parses),
            Motif(JVM, "call", r"[\w.()]+\.equals\(null\)$"),
        ),
    ),
    Mistake(
        "needless-test", "minor", "This test decides nothing",
        "It is always true or always false, or it assigns instead of comparing.",
        "true false >= indexof strpos if",
        (
            Motif(CODE, "if", r"if\s*\(?\s*(?:(?i:true|false)\s*(?:[){:\n]|\|\||&&|or |and )"
                  r"|[^\n{]*(?:(?:\|\||or) (?i:true)|(?:&&|and) (?i:false))\s*[){:\n])"),
            Motif(CODE, "operation", rf"{_LENGTH} >= 0$"),
            Motif(f"{JS} java csharp php", "if", r"if \([\w$]+(?:\.|->)\w+ = [\w$.>-]+\)"),
        ),
    ),
    Mistake(
        "null-use", "major", "A value is used just when it is null",
        "This fails on null. If a test guards it, that test is the wrong way round.",
        "null nil none undefined !! ?.",
        (
            Motif(CODE, "operation",
                  rf"({NAME}) (?:(?:===?|is) {_NOTHING}\s+(?:&&|and)|(?:!==?|is not) {_NOTHING}\s+(?:\|\||or))"
                  r"\s+!?\1(?:\.(?!nil\?|blank\?|to_|HasValue|isNullOr|Get[A-Z])|->|!!)\w*"),
            Motif(f"{BRACES} python", "if",
                  rf"if \(?({NAME}) (?:===?|is) {_NOTHING}(?:\)\s*\{{|:)\s*(?:return "
                  rf"|[\w.]+\((?:\"[^\"]*\" \+ )?)?(?P<at>\1)(?:\.|->)\w"),
            Motif("kotlin", "operation", rf"{IT}!!$", declared(r"^val <it>[^=]*= null$")),
            Motif(JS, "access", r"\([\w.]+\?\.[\w.?]+\)\.\w"),
            Motif("go", "if", r"if err != nil \{\s*(?P<at>(?P<it>\w+))(?:\.Body)?\.Close\(",
                  earlier(r"<it>, err := (?:os|http|net)\.[^\n]*\s*\Z")),
        ),
    ),
    Mistake(
        "string-identity", "major", "Values are compared by identity",
        "Equal values may be different objects. Use `equals`, or `==` in Kotlin.",
        "== != equals",
        (
            Motif("java", "operation", rf'(?:[\w.]|{PARENS})++ [!=]= "[^"]*"$|"[^"]*" [!=]= [\w.()]+$'),
            Motif("kotlin", "operation", r'[\w.()]+ [!=]== "[^"]*"$'),
        ),
    ),
    Mistake(
        "object-identity", "minor", "Objects are compared by identity",
        "Equal values may be different objects. Use `equals`, or `Arrays.equals` for arrays.",
        "== != equals tostring hashcode",
        (
            Motif("java", "operation", rf"{IT} [!=]= (?P<other>[a-z]\w*)$", declared(_OBJECT),
                  declared(_OBJECT, "other")),
            Motif("java", "call", rf"{IT}\.(?:equals|toString|hashCode)\([^()]*\)$", declared(r"\[\] <it>")),
            Motif("java", "operation", rf"\w+\.get\w+\(\) [!=]= {IT}$", declared(r"\bString ")),
            Motif("java", "operation", rf"{IT} [!=]= \w+\.get\w+\(\)$", declared(r"\bString ")),
            Motif("kotlin", "operation", rf"{IT} [!=]== (?!null)[\w.]+$", declared(r"<it>: String\b")),
        ),
    ),
    Mistake(
        "position-as-test", "minor", "A position is used as true or false",
        "A match at the very start is 0, which counts as false. Compare with what the function gives for no match.",
        "indexof strpos stripos array_search .find(",
        (
            Motif(f"{JS} php", "if",
                  rf"if \(!?(?:[\w.]+\.indexOf|stri?pos|array_search){PARENS}(?: [!=]= (?:false|true))?\)"),
            Motif("python", "if", r"""if (?:not )?\w+\.find\(["'][^\w"'./][^"']*["']\):"""),
        ),
    ),
    Mistake(
        "past-the-end", "minor", "This runs one past the end",
        "The last index is the length less one.",
        "<= .. len size count",
        (
            Motif(CODE, "loop", rf"for[^;\n]*?(\$?\w+)(?: :?= [01]; \1 <= | in 0\.\.(?:=|(?=\S+size))"
                  rf"| in range\((?=\S+ \+ 1\))){_LENGTH_OF_IT}"
                  r"(?:;|\)| \{| \+ 1).*?(?:(?P=a)|(?P=b))(?:\[|\.get\(|\.charAt\()\1[\])]"),
            *(Motif(f"{JS} {JVM} go csharp python rust", role,
                    rf"(?:[^\n]*?[=(,] ?|return )([\w.]+)(?:\[|\.get\(|\.charAt\()(?=(?:len\()?\1\b){_LENGTH}[\])]"
                    rf"(?! ?=[^=])")
              for role in ("setting", "exit")),
        ),
    ),
    Mistake(
        "whole-division", "minor", "Whole numbers are divided, and the fraction is lost",
        "The result is converted only afterwards. Convert one side first.",
        "/",
        (
            Motif("java csharp", "declaration", rf"(?:final )?(?:double|float|decimal) \w+ = {_DIVIDED}",
                  declared(_WHOLE), declared(_WHOLE, "other")),
            Motif("java csharp", "exit", rf"return {_DIVIDED}", declared(_WHOLE),
                  inside("function", r"[^({]*\b(?:double|float|decimal) \w+\("),
                  declared(_WHOLE, "other")),
            Motif("go", "call", rf"float64\({IT} / [\w()]+\)$", declared(r"<it>(?:, \w+)* u?int|<it> := (?:0$|len\()")),
        ),
    ),
    Mistake(
        "wrong-operator", "major", "This operator does something else",
        "`=+` assigns, `^` is no power, PHP joins text with `.`, and a division by zero fails.",
        "=+ ^ + /",
        (
            Motif(CODE, "statement", rf"{NAME} =\+ "),
            Motif(CODE, "operation", r"(?:2|10) ?\^ ?\d+$"),
            Motif("php", "operation", r"""["'][A-Za-z][^"']*["'] \+ |\$\w+ \+ ["'] ?[A-Za-z ]"""),
            Motif(f"{JVM} csharp go rust python php", "operation", rf"{NAME} / 0$"),
        ),
    ),
)  # fmt: skip
