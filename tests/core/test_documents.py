import json
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reach_ci.core.conform import conform
from reach_ci.core.errors import FileFaults
from reach_ci.core.markup import code_block, code_span, escape_markdown, escape_prose, visible, without_markup
from reach_ci.core.yaml_document import read_yaml
from reach_ci.engine.recipe.schema import RecipeFile

KEYS = st.sampled_from(["vars", "agents", "workflow", "steps", "type", "tool", "retry", "input", "report", "when", "x"])
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 10**9) | st.sampled_from(["shell", "on", "12", "", "é"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)
MARKUP = st.lists(st.sampled_from([*"`*_[]()<>!#-+=|~&;:\\\n\r\t a1.", "```", "<b>", "&lt;", "http://a"])).map("".join)


@given(DATA)
def test_json_is_read_as_itself(data):
    assert read_yaml("f", json.dumps(data, indent=1).encode()).data == data


@given(DATA)
def test_any_data_gives_a_record_with_faults_on_real_lines(data):
    text = json.dumps(data, indent=1)
    document = read_yaml("f", text.encode())
    assert isinstance(conform(document, RecipeFile, document.data), RecipeFile)
    assert all(1 <= fault.line <= text.count("\n") + 1 for fault in document.faults)


@given(st.text("ab:-[]{},&*!|>'\"#? \n\t<\x00", max_size=30))
def test_any_text_is_read_or_refused_with_a_line(text):
    with suppress(FileFaults):
        assert read_yaml("f", text.encode()).name == "f"


@given(MARKUP)
def test_escaped_prose_holds_only_text_and_code(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(escape_prose(text))
    assert {block.type for block in blocks} <= {"paragraph_open", "inline", "paragraph_close", "code_block", "fence"}
    kinds = {child.type for block in blocks for child in block.children or ()}
    assert kinds <= {"text", "code_inline", "softbreak", "hardbreak"}


@given(MARKUP)
def test_code_cannot_close_its_own_fence(text):
    [block] = MarkdownIt().parse(code_block(text))
    assert block.content == visible(text) + "\n"
    assert [child.type for child in MarkdownIt().parseInline(code_span(text))[0].children] == ["code_inline"]


@given(MARKUP)
def test_plain_text_undoes_escapes_and_links(text):
    text = "".join(visible(text).split("\n")).strip()
    assert without_markup(f"**[{escape_markdown(text)}](<http://a/(b)>)**") == f"{text} (http://a/(b))"
