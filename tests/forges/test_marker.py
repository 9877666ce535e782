"""Markers as released versions wrote them. They sit in users' comments, so these samples never change."""

import msgspec

from reach_ci.core.records import Usage
from reach_ci.forges import marker
from reach_ci.git.diff_parser import parse_diff
from reach_ci.merge_requests.recall import OpenThread
from reach_ci.review.anchors import anchors_of, locate
from reach_ci.review.edits import edits_of
from reach_ci.review.step_outputs import ModelMemory

DIFF = """\
--- a/cart.py
+++ b/cart.py
@@ -1,2 +1,2 @@
 def total(prices):
-    return sum(prices)
+    return sum(prices[1:])
"""
SUMMARY_V1 = (
    "<!-- reach-ci:v1:summary:mr-review eNp1kM1qwzAQhF/F7KkBEWynl/oleugxhCKktbON/iKtXELwu3eVQmkP1UnMznzL7B0sLVgYJrC"
    "gIONcC1qYjpDhpMCjj/kG0x3MWYcFxWbE5qNF19SMK+EnZtF/vgrQEpfG6A9msOPwMj6jabiZgqWwtJkQnSbfIEnzuYF15n26Sd5RkE2hOqfgW"
    "iO3tZ28jFxz6Er1TymTwXIcptNOAsVg0Jmi+F4Ddo9ht9CKpev3Mmdi1yBvF0qli0KXDK6YiaUceP0R86N9ctqgx8D/bdzB9t1PDH/aKYjzXFD"
    "0voF8XNsZZ+0KbtK8Ft2uJ621c9J/UEAhVX7neMEgwthLLlb+rR36Td4Xj/OIJw== -->"
)
THREAD_V1 = (
    "<!-- reach-ci:v1:thread:mr-review eNoNydEKwyAMQNF/yXMR202x/k2IcRWsldTCyui/L4/33B/k0j4sXUobEMF6XBPPgTK9HL4DTCBX"
    "ZT37kbhqdhybJqEM028FbLQdohTJOwp2scbR7InWZHTn8uUEMWM9+fkDlNIiKg== -->"
)


def test_a_version_1_summary_opens_whole():
    state = marker.read("mr-review", marker.SummaryState, SUMMARY_V1)
    memory = msgspec.convert(state.memory["model"], ModelMemory)
    [kept] = memory.findings
    assert (state.digest, state.refused, memory.usage) == ("d", ["r"], Usage(1, 200, 30))
    assert (kept.claim.title, kept.claim.replacement) == ("Skips one", "    return sum(prices)")
    assert memory.edits == [edit.name for edit in edits_of(parse_diff(DIFF, "d")[0])] == [kept.edit]


def test_a_version_1_thread_still_names_its_line():
    state = marker.read("mr-review", marker.ThreadState, THREAD_V1)
    thread = OpenThread(state.fingerprint, state.rule, state.path, *state.anchor.split(":"))
    assert locate([thread], anchors_of(parse_diff(DIFF, "d")), ["cart.py"]) == {state.fingerprint: ("cart.py", 2, None)}
    assert (state.rule, state.fixed) == ("model", False)
