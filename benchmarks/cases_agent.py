"""`run "task"`, with a scripted model."""

from benchmarks.cases import Case
from tests.fakes.model import FakeModel, call


def cases(folder):
    for name, files, turns in (("10 calls in 100 files", 100, 10), ("100 calls in 10,000 files", 10_000, 100)):
        place = folder / f"files-{files}"
        for number in range(files):
            file = place / f"part{number % 50}" / f"module{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(
                "".join(f"def step_{number}_{line}(value):\n    return value + {line}\n" for line in range(60))
            )
        (place / "agent_reach.yaml").write_text("agent: {max_iterations: 200, max_tokens_per_task: 10000000}\n")
        made = []

        def script(body, turns=turns, made=made):
            """One call in ten is a search of every file."""
            made.append(turn := len(made) % (turns + 1))
            if turn == turns:
                return "Done."
            return (
                call("read_file", path=f"part{turn % 50}/module{turn}.py")
                if turn % 10
                else call("search_files", text=f"step_{turn}_7(")
            )

        with FakeModel() as model:
            model.will(script)
            yield Case(f"`task`, {name}", place, "task", {"prompt": "Look around"}, env=model.env())
