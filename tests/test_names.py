import re
from collections import Counter

from tests.support import ROOT

# Each forge has its own, for one protocol.
IMPLEMENTATIONS = {"Client", "CiJobs"}


def test_no_two_public_classes_share_a_name():
    sources = (file.read_text() for file in (ROOT / "reach_ci").rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert {name for name, number in names.items() if number > 1} == IMPLEMENTATIONS
