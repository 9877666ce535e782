import pytest

from reach_ci.llm.written_calls import written_calls


@pytest.mark.parametrize("text", ["<read_file><path>a.ini</path></read_file>", 'I look.\n<read_file path="a.ini"/>'])
def test_a_tag_with_a_tool_s_name_is_no_answer(text):
    assert len(written_calls(text, ["read_file"])) == 1
    assert written_calls(text, ["other"]) == []
