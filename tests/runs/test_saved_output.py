import json

from hypothesis import given
from hypothesis import strategies as st

from reach_ci.core.records import Finding
from reach_ci.runs.saved_output import pack, unpack

_KEYS = st.text(max_size=2) | st.just("$") | st.integers(0, 3) | st.tuples(st.integers(0, 3))
_LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5)


@given(
    st.recursive(
        _LEAVES | st.just(Finding(rule="r", severity="info", title="t")),
        lambda inner: st.lists(inner, max_size=3) | st.tuples(inner) | st.dictionaries(_KEYS, inner, max_size=3),
    )
)
def test_an_output_comes_back_exactly(value):
    assert repr(unpack(json.loads(json.dumps(pack(value))))) == repr(value)
