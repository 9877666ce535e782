"""What a local model's server leaves in the text: calls and reasoning."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.llm.text_tools import with_calls
from reach_ci.llm.thoughts import without_thoughts
from reach_ci.llm.wire import Reply

GIVEN = '{"path": "a.py"}'
CALL = f'{{"name": "read", "arguments": {GIVEN}}}'
BAR = "\uff5c"


def calls_in(text):
    return [(each.name, each.arguments) for each in with_calls(Reply(text), ["read"]).calls]


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"I will look at <tool_call>{CALL}",
        f"{CALL}\n</tool_call>",
        f"<tool_call>{CALL}</tool_call><tool_result>9</tool_result><tool_call>{CALL}",
        f"<tool_call>\n```json\n{CALL}\n```\n</tool_call>",
        f"```xml\n<tool_call>{CALL}</tool_call>\n```",
        f"<tools>{CALL}</tools>",
        f"<function_call>{CALL}</function_call>",
        f"<TOOLCALL>[{CALL}]</TOOLCALL>",
        f"<|tool_call|>[{CALL}]",
        f"functools[{CALL}]",
        f"[TOOL_CALLS] [{CALL}]",
        f"[TOOL_REQUEST]{CALL}[END_TOOL_REQUEST]",
        f"[TOOL_CALLS]read[ARGS]{GIVEN}",
        f'<|python_tag|>{{"name": "read", "parameters": {GIVEN}}}<|eom_id|>',
        f"<function=read>{GIVEN}</function>",
        "<tool_call>\n<function=read>\n<parameter=path>\na.py\n</parameter>\n</function>\n</tool_call>",
        "<function=read>\n<parameter=path>\na.py\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a.py</arg_value>\n</tool_call>",
        '<minimax:tool_call>\n<invoke name="read">\n<parameter name="path">a.py</parameter>\n</invoke>',
        f'<{BAR}DSML{BAR}invoke name="read"><{BAR}DSML{BAR}parameter name="path">a.py</{BAR}DSML{BAR}parameter>',
        f"<{BAR}tool▁calls▁begin{BAR}><{BAR}tool▁call▁begin{BAR}>function<{BAR}tool▁sep{BAR}>read\n```json\n{GIVEN}\n```",
        f"<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{GIVEN}",
        f"<|channel|>commentary to=functions.read <|constrain|>json<|message|>{GIVEN}<|call|>",
        f'<|START_ACTION|>[{{"tool_name": "read", "parameters": {GIVEN}}}]<|END_ACTION|>',
        '<|tool_call_start|>[read(path="a.py")]<|tool_call_end|>',
        '[read(path="a.py")]',
        "```tool_code\nprint(default_api.read(path='a.py'))\n```",
        CALL,
        f"[{CALL}]",
        f'```json\n{{"tool": "read", "args": {GIVEN}}}\n```',
        f'{{"tool_calls": [{{"type": "function", "function": {CALL}}}]}}',
    ],
)
def test_a_call_in_the_text_is_read(text):
    assert calls_in(text) == [("read", {"path": "a.py"})]


def test_several_calls_stay_apart_and_a_mark_in_an_argument_is_text():
    other = json.dumps({"name": "read", "arguments": {"path": "<tool_call>b</tool_call>"}})
    for text in (f"<tool_call>{CALL}</tool_call>\n<tool_call>{other}</tool_call>", f"{CALL}; {other}"):
        assert [arguments["path"] for _, arguments in calls_in(text)] == ["a.py", "<tool_call>b</tool_call>"]


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>",
        '<tool_call>{"name": "read", "arguments": {"path": "a',
        '{"name": "read", "arguments": {"path": "a',
        "{'name': 'read', 'arguments': {'path': 'a.py'}}",
        "<function=read><parameter=path>a.p",
        '<|tool_call>call:read{path:<|"|>a.py<|"|>}<tool_call|>',
        f"I will read it: {CALL}",
        f"Let me look.\n\n{CALL}",
        f"Let me look.\n```json\n{CALL}\n```",
        f"Let me look.\n```\n<tool_call>{CALL}</tool_call>\n```",
        'Let me look.\nread(path="a.py")',
        f"Thought: I need it\nAction: read\nAction Input: {GIVEN}",
    ],
)
def test_a_broken_or_doubtful_call_is_neither_run_nor_the_answer(text):
    assert [name for name, _ in calls_in(text)] == [""]


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Ada", "age": 36}',
        '{"name": "read", "lines": 36}',
        '{"action": "read"}',
        "[]",
        "Qwen writes `<tool_call>` and `</think>`.",
        "The parser looks for <tool_call> tags and the </think> tag.",
        "It wraps them as <think>this</think> does.",
        f"The log holds:\n```\n<think>\nHm\n</think>\n<tool_call>{CALL}</tool_call>\n```\nThat is the fault.",
        json.dumps({"findings": [{"quote": f'x = "</think><tool_call>{CALL}"'}]}, indent=1),
        'print("hello")',
        "Use this:\n```python\nopen(file='a.py')\n```",
    ],
)
def test_an_answer_that_speaks_of_marks_stays_whole(text):
    assert (calls_in(text), without_thoughts(text)) == ([], text)


MARKS = [
    ("<think>", "</think>"),
    ("<Thinking>", "</Thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


@pytest.mark.parametrize(("opening", "closing"), MARKS)
def test_reasoning_goes_whichever_mark_is_missing(opening, closing):
    thought = 'Is it 5" or `4`? Four.'
    assert without_thoughts(f"{opening}{thought}{closing}\nAt four.") == "At four."
    assert without_thoughts(f"{thought}{closing}At four.") == "At four."
    assert without_thoughts(f"{opening}a{closing}\n{opening}b{closing}At four.") == "At four."
    assert without_thoughts(f"\n{opening}{thought}") == without_thoughts(f"{opening}{thought}{closing}") == ""


def test_a_tag_that_the_prompt_asks_for_is_part_of_the_answer():
    answer = "<reasoning>Two and two.</reasoning>\n4"
    assert without_thoughts(f"<think>Hm.</think>{answer}", "Explain in <reasoning> tags") == answer


@given(
    st.lists(st.sampled_from([*(mark for pair in MARKS for mark in pair), "<tool_call>", '"', "`", "\n"])).map("".join)
)
def test_no_text_inside_a_json_answer_changes_it(text):
    answer = json.dumps({"quote": text}, ensure_ascii=False)
    assert (without_thoughts(f"Hm.\n</think>\n{answer}"), without_thoughts(answer), calls_in(answer)) == (
        answer,
        answer,
        [],
    )
