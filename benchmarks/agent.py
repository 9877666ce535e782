"""A task of tool calls through the Python API, beside smolagents and pydantic-ai, against a scripted model.

python -m benchmarks.agent FOLDER
"""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.measure import measure, median, peer, print_table
from tests.fakes.model_wires import chat
from tests.fakes.server import Response, Server

_TOOL = '''
def look_up(item: int) -> str:
    """Look up an item in the catalogue.

    Args:
        item: The item's number
    """
    return f"Item {item} is in stock, costs {item * 3} euros and ships tomorrow."
'''
_TASK = '"Look up the items one by one, and say when you are done."'

PROGRAMS = {
    "reach-ci": f"""from reach_ci import Agent
{_TOOL}
assert Agent([look_up], max_iterations=500, max_tokens_per_task=10**8).run({_TASK}) == "Done."
""",
    "smolagents": f"""import os
from smolagents import OpenAIServerModel, ToolCallingAgent, tool
@tool{_TOOL}
model = OpenAIServerModel("m", api_base=os.environ["AGENT_REACH_BASE_URL"], api_key="k")
assert ToolCallingAgent([look_up], model, max_steps=500, verbosity_level=-1).run({_TASK}) == "Done."
""",
    "pydantic-ai": f"""import os
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
{_TOOL}
model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=os.environ["AGENT_REACH_BASE_URL"], api_key="k"))
result = Agent(model, tools=[look_up]).run_sync({_TASK}, usage_limits=UsageLimits(request_limit=500))
assert result.output == "Done."
""",
}


class Script(Server):
    calls = 0

    def handle(self, request):
        turn = len(self.requests)
        calls = [(f"call_{turn}", "look_up", {"item": turn})] if turn <= self.calls else []
        if not calls and b"final_answer" in request.body:
            calls = [("call_end", "final_answer", {"answer": "Done."})]
        answer = chat("" if calls else "Done.", calls, "done", len(request.body) // 4, 20)
        # As OpenAI answers: with no reasoning and no signature to send back.
        message = answer["choices"][0]["message"]
        message.pop("reasoning_content", None)
        for call in message.get("tool_calls", ()):
            del call["extra_content"]
        return Response(answer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the peers")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    pythons = {
        "reach-ci": sys.executable,
        "smolagents": Path(peer(folder, "smolagents[openai]", "smolagent")).with_name("python"),
        "pydantic-ai": Path(peer(folder, "pydantic-ai-slim[openai]", "pai")).with_name("python"),
    }
    for name, program in PROGRAMS.items():
        (folder / f"try-{name}.py").write_text(program)
    rows = []
    with Script() as model:
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1"}
        env |= {"AGENT_REACH_MODEL": "openai/m", "AGENT_REACH_BASE_URL": f"{model.url}/v1", "AGENT_REACH_API_KEY": "k"}
        for model.calls in (10, 100):
            costs, sent = {name: [] for name in PROGRAMS}, {}
            for name in [*PROGRAMS] * arguments.runs:
                model.requests.clear()
                costs[name].append(measure([str(pythons[name]), f"try-{name}.py"], folder, env))
                sent[name] = sum(len(request.body) for request in model.requests)
            cost = {name: median(each) for name, each in costs.items()}
            peers = [name for name in PROGRAMS if name != "reach-ci"]
            fastest, leanest = min(cost[name].cpu for name in peers), min(sent[name] for name in peers)
            for name in PROGRAMS:
                cpu, size = (
                    f"{cost[name].cpu:.2f} ({cost[name].cpu / fastest:.2f})",
                    f"{sent[name]:,} ({sent[name] / leanest:.2f})",
                )
                rows.append([str(model.calls), name, cpu, f"{cost[name].megabytes:.0f}", size])
    print_table(["Tool calls", "", "CPU s", "MB", "Request bytes"], rows)


if __name__ == "__main__":
    main()
