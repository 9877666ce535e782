"""Markers as released versions wrote them. They sit in users' comments, so these samples never change."""

from reach_ci.core.records import Usage
from reach_ci.forges import marker
from reach_ci.forges.diff_parser import parse_diff
from reach_ci.toolbox.review.increment import Increment
from reach_ci.toolbox.review.placement import line_fingerprints
from reach_ci.toolbox.review.records import Recall

DIFF = """\
--- a/cart.py
+++ b/cart.py
@@ -1,2 +1,2 @@
 def total(prices):
-    return sum(prices)
+    return sum(prices[1:])
"""
SUMMARY_V1 = (
    "<!-- reach-ci:v1:summary:mr-review eNp1UMlqwzAQ/RUzpwZM8JKWxD+RQ48hFCGNnWm0uCPJJYT8e0emlFyqk3gr8+5gaMKYYAADNTC"
    "OOaKB4QQM5xocusA3GO6gL8pPKDItMhcM2oIyLoTfyIL/fWtAQymWjKbXrenaQ7dDXeJG8ob8VDhJtIpcCZlVupRgxWk738RvyUuTz9bW8JVDK"
    "rWVPMaU2Vcxu5eZSWM8tcN5I4ao0SumILqjx2olq4kWjFWzFT5RsiXk/UpzrIKkiwcXZEpyHDj1GXi9frZKo0Of/mvcwGM9Y0IWYNU1b+pgsN3"
    "rUfevarf/HaAwz+fXEMYxouBNaXJhKTuPykZ8yDQ5qjKvzKKslYHaGsjPOX2kcEUvQNeIL+T0jPXNQ94PkDCSUA== -->"
)
THREAD_V1 = (
    "<!-- reach-ci:v1:thread:mr-review eNqrVkrLzEtPLSooyswrUbJSMjBLtExJNbRITks2Nk00sVDSUSoqzUkFyuTmp6TmALkFiSUZQG5y"
    "YlGJXkElUCAtsyI1RckqLTGnOLUWAA8wGc4= -->"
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
    names = line_fingerprints(parse_diff(DIFF, "d")[0])
    assert [line.text for line in names if names[line] == state.fingerprint] == ["    return sum(prices[1:])"]
    assert (state.rule, state.path, state.fixed) == ("model", "cart.py", False)
