"""Markers as released versions wrote them. They sit in users' comments, so these samples never change."""

from reach_ci.core.records import Usage
from reach_ci.forges import marker
from reach_ci.git.diff_parser import parse_diff
from reach_ci.merge_requests.recall import OpenThread, Recall
from reach_ci.review.anchors import anchors_of, locate
from reach_ci.review.increment import Increment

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


def test_a_version_1_summary_still_spares_the_model_and_keeps_its_finding():
    state = marker.read("mr-review", marker.SummaryState, SUMMARY_V1)
    increment = Increment(parse_diff(DIFF, "d"), Recall(posts=True, memory=state.memory), "reviewer")
    [finding] = increment.standing(())
    assert (state.digest, state.refused, increment.unread) == ("d", ["r"], [])
    assert (finding.line, finding.title, finding.suggestion) == (2, "Skips one", "    return sum(prices)")
    assert increment.memory([finding], (), Usage()).usage == Usage(1, 200, 30)


def test_a_version_1_thread_still_names_its_line():
    state = marker.read("mr-review", marker.ThreadState, THREAD_V1)
    thread = OpenThread(state.fingerprint, state.rule, state.path, *state.anchor.split(":"))
    assert locate([thread], anchors_of(parse_diff(DIFF, "d")), ["cart.py"]) == {state.fingerprint: ("cart.py", 2, None)}
    assert (state.rule, state.fixed) == ("model", False)
