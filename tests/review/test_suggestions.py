import pytest

from reach_ci.core.records import Finding
from reach_ci.review.placement import merged
from reach_ci.review.suggestions import offer

PAY = "def mean(xs):\n    total = sum(xs)\n    n = len(xs)\n    return total / n\n"
GO = "package a\n\nfunc mean(n int) int {\n\treturn 9 / n\n}\n"
GUARDED = "    if not n:\n        return 0\n    return total / n"


@pytest.mark.parametrize(
    ("path", "text", "replacement", "suggestion"),
    [
        ("a.py", PAY, "if not n:\n    return 0\nreturn total / n", GUARDED),
        ("a.py", PAY, PAY.replace("    return total / n", GUARDED), GUARDED),
        ("a.py", PAY, f"    n = len(xs)\n{GUARDED}", GUARDED),
        ("a.go", GO, GO[11:].replace("/ n", "/ max(n, 1)"), "\treturn 9 / max(n, 1)"),
        ("a.py", PAY, "Check that n is not zero first.", None),
        ("a.sh", "a\nb\nc\nrm $x\n", "Quote the variable here.", None),
        ("a.py", PAY, "def mean(xs):\n    return sum(xs) / max(len(xs), 1)", None),
        ("a.py", PAY, "total = sum(xs)\nn = len(xs) or 1\nreturn total / n", None),
        ("a.py", PAY, "  return total", None),
        ("a.go", GO, "if n > 0 {\n\treturn 9 / n", None),
        ("a.py", None, "return 0", None),
    ],
)
def test_a_replacement_is_one_click_only_if_it_fits_and_is_otherwise_told(path, text, replacement, suggestion):
    offered = offer(replacement, path, text, range(4, 5))
    assert offered.suggestion == suggestion
    assert offered.remark == "" if suggestion else replacement.strip().split("\n")[0] in offered.remark


def test_a_second_defect_on_a_line_keeps_its_fix():
    fixes = {"Division by zero": GUARDED, "Cents become floats": "    return total // n"}
    on_one_line = {"rule": "model", "severity": "major", "fingerprint": "f"}
    [finding] = merged(Finding(title=title, suggestion=fix, **on_one_line) for title, fix in fixes.items())
    assert finding.suggestion == GUARDED
    assert "Also: Cents become floats" in finding.body and "return total // n" in finding.body


@pytest.mark.parametrize(
    ("path", "old", "replacement", "suggestion"),
    [
        ("a.py", "    pay(1)", "+    pay(2)", "    pay(2)"),
        ("a.py", "    pay(1)", "-    pay(1)\n+    pay(2)\n+    log()", "    pay(2)\n    log()"),
        ("a.py", "    pay(1)", "2     pay(1)\n3+    log()", "    pay(1)\n    log()"),
        ("a.py", "    pay(1)", "+ pay(2)", None),
        ("a.py", "    pay(1)", "-    pay(1)", None),
        ("a.py", "    pay(1)", "    log()\n+    pay(2)", None),
        ("a.txt", "  + tax", "+ fee", "  + fee"),
        ("a.txt", "  + tax", "+  + fee", "  + fee"),
        ("a.txt", "- tax", "- fee", "- fee"),
        ("a.txt", "- tax", "+- fee", "- fee"),
        ("a.txt", "i--;", "++i;", None),
    ],
)
def test_a_diffs_signs_are_never_suggested_as_code(path, old, replacement, suggestion):
    offered = offer(replacement, path, f"def f():\n{old}\n", range(2, 3))
    assert (offered.suggestion, bool(offered.remark)) == (suggestion, not suggestion)
