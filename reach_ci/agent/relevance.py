"""Whether a task gives cause for a tool, by the words that they share."""

import re

from reach_ci.agent.tool import ANY_TASK, Tool

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_SHORTEST_STEM = 4
# These could stand in any task and in any description.
_EMPTY_WORDS = frozenset(
    """about after again all also am an and any are as at be been before but by call can could did do does each every
    for from function get gets give given gives has have here how if in into is it its just let may me more must my no
    not now of on once one only or other our out over please return returns should so some than that the their them
    then there these they this those to tool up us use used uses using via want was we were what when where whether
    which who why will with without would you your""".split()  # noqa: SIM905
)
_EMPTY_CHINESE = (
    "工具|函数|一个|一下|可以|使用|用于|返回|获取|指定|给定|所有|什么|怎么样?|如何|帮我"
    "|[的了是在和与或把请吗呢我你这那]"
)


def _stems(text: str) -> set[str]:
    """Chinese has no spaces, so each pair of neighbouring characters counts as a word."""
    text = re.sub(_EMPTY_CHINESE, " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    runs = re.findall(f"[{_IDEOGRAPHS}]+", text)
    words = set(re.findall(rf"[^\W\d_{_IDEOGRAPHS}]{{2,}}", text)) - _EMPTY_WORDS
    stems = {re.sub(r"(?<=...)(?:ies|ing|ion|e[ds]|(?<!s)s|[ey])$", "", word) for word in words}
    return stems | {run[at : at + 2] for run in runs for at in range(max(len(run) - 1, 1))}


def _alike(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    return longer in (shorter, shorter + shorter[-1]) or (len(shorter) >= _SHORTEST_STEM and longer.startswith(shorter))


def _mentions(task: str, keyword: str) -> bool:
    """A keyword counts at the start of a word, so `book` is in "booking" but not in "notebook"."""
    start = "(?<![a-z0-9])" if keyword[:1].isascii() else ""
    return keyword == ANY_TASK or bool(re.search(start + re.escape(keyword.casefold()), task.casefold()))


def objection(task: str, tool: Tool) -> str:
    """Why the tool is not for this task. Empty if it is."""
    if tool.keywords:
        is_wanted = any(_mentions(task, keyword) for keyword in tool.keywords)
        return "" if is_wanted else f"{tool.name} is only for a task that mentions {' or '.join(tool.keywords)}"
    own, asked = _stems(f"{tool.name} {tool.description}"), _stems(task)
    is_named = tool.name.casefold() in re.findall(r"[a-z0-9_-]+", task.casefold())
    if is_named or any(_alike(one, other) for one in own for other in asked):
        return ""
    return f"{tool.name} is unrelated to the task, which has no word of its name or description"
