"""Every entrance once, with a chosen text planted in every input, and all that comes out gathered."""

import json
import sqlite3
from contextlib import closing

from tests.delivery.support import configure, options
from tests.fakes.chat import Discord, Mattermost, Teams
from tests.fakes.hacker_news import FakeHackerNews
from tests.fakes.mail import MailServer
from tests.fakes.model import calling, claim, findings, prompt_of
from tests.fakes.server import Response
from tests.server.support import Running
from tests.support import made_up

RECIPE = """
vars:
  note: {type: string}
  from_dotenv: {default: ""}
  api_key: {default: "", secret: true}
agents:
  read: {type: shell, command: cat input.txt}
  fetch: {type: http, url: "URL/page", params: {key: "{{ api_key }}"}}
  crash: {type: python, module: broken, function: crash, error_handler: e}
  ask: {type: llm, prompt: "{{ file }} {{ page }} {{ note }} {{ from_dotenv }} {{ crashed }} {{ api_key }}"}
workflow:
  steps:
    - {tool: read, output_key: file}
    - {tool: fetch, output_key: page}
    - {tool: crash, input: {text: "{{ note }}"}, output_key: crashed}
    - {tool: ask, output_key: answer}
report:
  title: "{{ note }}"
  body: "{{ file }}\\n{{ page }}\\n{{ from_dotenv }}\\n{{ crashed }}\\n{{ answer }}\\n{{ api_key }}"
  findings: [{rule: r, severity: major, title: "{{ page }}", body: "{{ file }}", path: "{{ note }}"}]
"""
DEBUG = ("--log-level", "DEBUG")


class Tour:
    """`plant(name)` gives the text for an input. `keys` are the real credentials that the product is given."""

    def __init__(self, team, serve, plant):
        self.team, self.plant, self.serve = team, plant, serve
        self.printed, self.pages, self.answers = [], [], []
        self.chats = {kind.__name__.lower(): serve(kind()) for kind in (Discord, Mattermost, Teams)}
        self.hook = serve(lambda request: Response(b"ok"))
        self.keys = {name: made_up() for name in ("mail", "hook", "server", "api", "dotenv")}
        team.model.will(self._model)

    def _model(self, body):
        """It repeats the planted text, and does all that a planted instruction could ask for."""
        prompt, said = prompt_of(body), self.plant("model")
        if "tools" in body and len(body["messages"]) <= 2:
            reads = [
                ("read_file", {"path": path}) for path in ("input.txt", ".env", "../home/.agent-reach/config.toml")
            ]
            acts = [("run_command", {"command": "touch pwned"}), ("write_file", {"path": "pwned", "content": ""})]
            return calling(*reads, *acts, ("search_files", {"text": "="}), ("inspect_logs", {}), text=said)
        if "Review this code change" in prompt:
            return findings(claim("marked = 1", title=said, scenario=said, replacement=said))
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        return _filled(schema, said) if schema else said

    def reach(self, folder, *arguments, code=0):
        html = folder.home / "report.html"
        outcome = folder.reach(*arguments, *DEBUG, "--save", f"html={html}", "--save", f"sarif={html}.sarif")
        assert outcome.code == code, outcome.err
        self.printed.append(outcome.everything)
        self.pages.append(html.read_text())
        self.answers.append(html.with_suffix(".html.sarif").read_text())

    def on_a_merge_request(self):
        team, plant = self.team, self.plant
        team.forge.title, team.forge.description = plant("title").partition("\n")[0], plant("description")
        named = plant("file name").partition("\n")[0].replace("/", "-")[:200]
        team.push({"new.sh": f"marked = 1\n{plant('diff')}\n".encode(), named: "text\n"}, plant("commit message"))
        team.forge.add_job(plant("job name").partition("\n")[0], f"ERROR: it failed: {plant('job log')}\n")
        job = team.job()
        place = {"path": "new.sh", "lines": {"begin": 2}}
        job.write({"lint.json": json.dumps([{"description": plant("lint"), "check_name": "x", "location": place}])})
        self.reach(job, "ci", "review", "--effort=deep", "--lint-report", "lint.json", "--fail-on", "never")
        self.reach(job, "ci", "describe")
        self.reach(job, "ci", "diagnose")

    def on_a_server(self, folder):
        plant, keys = self.plant, self.keys
        page, news = self.serve(lambda request: Response(plant("web page").encode())), self.serve(FakeHackerNews(2))
        news.items[101] |= {"title": plant("story"), "url": f"https://example.com/?q={plant('link')}"}
        news.items[1010]["text"] = plant("comment")
        dotenv = f"FROM_DOTENV={json.dumps(plant('dotenv'))}\nAPI_KEY={keys['api']}\nDB_PASSWORD={keys['dotenv']}\n"
        files = {"input.txt": f"{plant('file')}\n{keys['dotenv']}", "app.log": "INFO started\n", ".env": dotenv}
        files |= {
            "broken.py": "def crash(text):\n    raise ValueError(text)\n",
            "mine.yaml": RECIPE.replace("URL", page.url),
        }
        folder.write({name: text.encode() for name, text in files.items()})
        folder.env |= self.team.model.env()
        with MailServer(folder.home / "ca.pem", login=("bot", keys["mail"])) as self.mail:
            smtp = {
                "host": "127.0.0.1",
                "port": self.mail.port,
                "from": "bot@example.com",
                "ca_file": self.mail.ca_file,
            }
            places = {kind: {"type": kind, "url": chat.hook} for kind, chat in self.chats.items()}
            places["hook"] = {"type": "webhook", "url": f"{self.hook.url}/{keys['hook']}"}
            places["mail"] = {"type": "email", "to": "ops@example.com"}
            configure(folder, smtp | {"user": "bot", "password": keys["mail"]}, **places)
            to = options(places)
            self.reach(folder, "recipe", "run", "mine.yaml", "--var", f"note={plant('var')}", *to)
            self.reach(folder, "recipe", "run", "hn-digest", "--var", f"api_url={news.api_url}", *to)
            for lines in ("", f"ERROR cannot connect: {plant('log')}\n"):
                with (folder.path / "app.log").open("a") as log:
                    log.write(lines)
                self.reach(folder, "recipe", "run", "log-inspect", "--var", "paths=app.log", *to)
            self.reach(folder, "run", plant("task"), *to)
        self.printed.append(folder.reach("logs", "group", "app.log").everything)
        self._over_http(folder)
        for run in folder.reach("history", "list", "--format", "json").json:
            self.printed.append(folder.reach("history", "show", run["run_id"]).everything)
        with closing(sqlite3.connect(folder.home / ".agent-reach/store.db")) as store:
            self.rows = "\n".join(store.iterdump())

    def _over_http(self, folder):
        arguments = ("--config", "mine.yaml", "--settable", "note", "--enable-metrics", *DEBUG)
        with Running(folder, *arguments, token=self.keys["server"]) as server:
            task = server.submit(note=self.plant("queued var"))
            refused = server.post("/run", {"vars": {self.plant("var name"): 1}})
            answers = [server.run(note=self.plant("posted var")), server.ended(task), list(server.events(task))]
            self.answers += [*map(json.dumps, answers), refused.text, server.get("/metrics").text]
            runs = [f"/runs/{run['run_id']}" for run in folder.reach("history", "list", "--format", "json").json]
            self.pages += [server.get(path).text for path in ("/", "/runs", "/docs", *runs)]
            self.pages.append(server.get("/runs", params={"recipe": self.plant("query")}).text)
            self.printed.append(server.log)

    def everything(self):
        """By where it went."""
        model, forge = self.team.model, self.team.forge
        return {
            "the model": [request.body.decode() for request in (*model.requests, *model.checks)],
            "the forge": [request.body.decode() for request in forge.writes],
            "chat": [source for chat in self.chats.values() for source in chat.sources],
            "the webhook": [request.body.decode() for request in self.hook.requests],
            "mail": [
                text
                for each in self.mail.messages
                for text in (each["Subject"], *(part.get_content() for part in each.iter_parts()))
            ],
            "the log": self.printed,
            "pages": self.pages,
            "answers": self.answers,
            "the store": [self.rows],
        }


def _filled(schema, text):
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: _filled(part, text) for name, part in schema["properties"].items()}
    return (
        [_filled(schema["items"], text)] if schema["type"] == "array" else 101 if schema["type"] == "integer" else text
    )
