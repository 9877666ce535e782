"""Mistakes in shell scripts."""

from reach_ci.review.checks.mistakes import Mistake, Motif

SHELL_TLS_OFF = (
    r"curl(?![^|;&]*(?:localhost|127\.0\.0\.1))[^|;&]* (?:-[fsSLO]*k[fsSLOo]*|--insecure)(?= |$)"
    r"|wget[^|;&]* --no-check-certificate"
)
WORLD_WRITABLE = r"chmod (?:-R )?(?:0?777|[ao]\+r?wx?) "

MISTAKES = (
    Mistake(
        "remove-root", "major", "`rm -r` starts at `/` if this variable is empty",
        "Write `${NAME:?}`, which stops the script instead.",
        "rm",
        (Motif("bash", "call", r"""(?:sudo )?rm -\w*[rR]\w* (?:\S+ )*?"?\$\{?\w+\}?"?/"?(?:\*|$| |\$)"""),),
    ),
    Mistake(
        "spacing", "major", "The shell reads these spaces differently",
        "An assignment takes no spaces around `=`. A test needs them around `=` and inside its brackets.",
        "= [",
        (
            Motif("bash", "call", r"""(?:(?:export|local) )?[A-Za-z_]\w* = \S"""),
            Motif("bash", "test", r"""\[\[? +"?\$\{?\w+\}?"?[!=]?=\S+ +\]|\[["$]"""),
        ),
    ),
    Mistake(
        "emptied-input", "major", "The file is emptied before it is read",
        "The shell opens the output first. Write to another file, and move that into place.",
        ">",
        (Motif("bash", "statement", r"(?:sort|cat|sed|awk|grep|jq|uniq) [^>\n]*?(?<= )(\S+) [^>\n]*> ?\1$"),),
    ),
    Mistake(
        "piped-download", "minor", "A download over plain HTTP is run",
        "Anyone on the way can replace it. Use HTTPS, and check its hash.",
        "http://",
        (Motif("bash", "pipe",
         r"(?:curl|wget) [^|]*http://(?!localhost|127\.)[^|]*\| *(?:sudo (?:-\w+ )*)?(?:ba)?sh\b"),),
    ),
)  # fmt: skip
