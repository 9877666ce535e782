import subprocess
import sys
import threading

import pytest

from tests.agent.support import Terminal
from tests.delivery.support import configure
from tests.fakes.mail import MailServer
from tests.fakes.model import call, last_said, prompt_of
from tests.fakes.server import Response
from tests.support import ROOT

EXAMPLES = ROOT / "examples"


def python(folder, script, *arguments):
    done = subprocess.run(
        [sys.executable, EXAMPLES / script, *arguments],
        env=folder.env,
        cwd=folder.path,
        capture_output=True,
        text=True,
        input="y\n",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("reply", "places"), [("y", ["docs/a.pdf", "photos/b.jpg"]), ("", ["a.pdf", "b.jpg"]), (None, ["a.pdf", "b.jpg"])]
)
def test_sorting_a_folder_needs_a_yes_at_a_terminal(here, model, reply, places):
    here.write({"a.pdf": "", "b.jpg": ""})
    model.will(call("list_files"), call("move_files", moves={"a.pdf": "docs", "b.jpg": "photos"}), "The end.")
    if reply is None:
        python(here, "sort_folder.py", ".")
    else:
        with Terminal(here, sys.executable, EXAMPLES / "sort_folder.py", ".") as terminal:
            terminal.wait_for("b.jpg -> photos/\r\nMove these? [y/N] ")
            terminal.type(f"{reply}\n")
            terminal.wait_for("The end.")
    assert sorted(str(file.relative_to(here.path)) for file in here.path.rglob("*.*")) == places


def test_booking_a_room_survives_all_three_failures(here, model):
    model.will(
        *(call("book_online", room=room, day="2027-03-01", hour="14:00") for room in ("Birch", "Cedar")), last_said
    )
    assert python(here, "book_room.py", "A room for 6").endswith("Cedar is booked on 2027-03-01 at 14:00.\n")
    assert "Birch is not free at 14:00. Free then: Atlas, Cedar" in model.heard[1]


def test_weather_then_a_model_then_mail(here, model, serve, tmp_path):
    weather = serve(lambda request: Response({"daily": {"temperature_2m_max": [17.5], "precipitation_sum": [4]}}))
    model.will("Take a coat.")
    with MailServer(tmp_path / "ca.pem") as mail:
        configure(here, {"host": "127.0.0.1", "port": mail.port, "from": "bot@example.com", "ca_file": mail.ca_file})
        recipe, address = EXAMPLES / "weather_mail.yaml", f"weather_url={weather.url}"
        outcome = here.reach("run", "--config", recipe, "--var", address, "--to", "email=me@example.com")
    assert outcome.code == 0, outcome.err
    [message] = mail.messages
    assert (message["Subject"], "17.5" in model.prompts[0]) == ("Lisbon: 17.5 °C, 4 mm of rain", True)
    assert "Take a coat." in message.get_body(("plain",)).get_content()


def test_a_planner_parallel_executors_and_a_reviewer(here, model):
    here.write({"a.txt": "apples", "b.txt": "beans"})
    together = threading.Barrier(2, timeout=30)

    def script(body):
        prompt, heard = prompt_of(body), last_said(body)
        if "Split this goal" in prompt:
            return {"tasks": ["a.txt", "b.txt"]}
        if "Check these results" in prompt:
            return {"answer": " ".join(row for row in prompt.split("\n") if row.startswith("Result")), "approved": True}
        if heard.startswith("1: "):
            return heard
        together.wait()
        return call("read_file", path=heard)

    model.will(script)
    result = here.reach(
        "run", "--config", EXAMPLES / "team.yaml", "--var", "goal=List the food", "--format", "json"
    ).json
    assert (result["report"]["title"], result["report"]["markdown"]) == (
        "Done: List the food",
        "Result: 1: apples Result: 1: beans",
    )
    assert (result["usage"]["calls"], len(result["traces"])) == (6, 3)
