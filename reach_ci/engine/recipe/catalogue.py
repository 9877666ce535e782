"""List recipes, start new ones, and describe their format to editors."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from reach_ci.config.project import read_file
from reach_ci.core.errors import ReachError, UsageError
from reach_ci.core.markup import one_line
from reach_ci.core.yaml_document import read_yaml
from reach_ci.engine.recipe.locate import locate, named_recipes
from reach_ci.engine.recipe.schema import VERSION, RecipeFile

_STARTER = f"""\
version: "{VERSION}"
description: Greet someone

vars:
  who: {{default: world, settable: true, description: Whom to greet}}

agents:
  say: {{type: shell, command: echo}}

workflow:
  steps:
    - name: greet
      tool: say
      input: {{args: ["Hello, {{{{ who }}}}"]}}
      output_key: greeting

report:
  title: "Greeting of {{{{ today_date }}}}"
  body: "{{{{ greeting }}}}"
"""


def descriptions(folder: Path) -> dict[str, str]:
    return {name: _description(file) for name, file in sorted(named_recipes(folder).items())}


def _description(file: Path) -> str:
    try:
        data = read_yaml(file.name, read_file(file) or b"").data
    except UsageError:
        return "(has faults; see recipe validate)"
    return one_line(str(data.get("description", "")).strip()) if isinstance(data, dict) else ""


def write_new(name: str, source: str | None, folder: Path) -> Path:
    """A name that a recipe already has, as in `recipe new mr-review`, means a copy of that one."""
    file = Path(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
    source = source or (name if name in named_recipes(folder) else None)
    content = locate(source, folder).read_bytes() if source else _STARTER.encode()
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as target:
            target.write(content)
    except FileExistsError:
        raise UsageError(f"{file} exists already; choose another name") from None
    except OSError as error:
        with suppress(OSError):
            file.unlink()  # Half a recipe would stand in the way of the next try.
        raise ReachError(f"cannot write {file} ({error.strerror}); make room, or use another folder") from None
    return file


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(RecipeFile)
    definitions = schema["$defs"]
    # The loader gives these defaults only so that it can report every fault at once.
    required = {"RecipeFile": ["workflow"], "Workflow": ["steps"], "Step": ["tool"], "ShellTool": ["command"]}
    required |= {"HttpTool": ["url"], "PythonTool": ["module", "function"], "RecipeTool": ["recipe"]}
    for name, keys in (required | {"BuiltinTool": ["name"], "McpTool": ["server", "tool"]}).items():
        definitions[name]["required"] += keys
    definitions["RecipeFile"]["properties"]["version"] = {"enum": [VERSION, float(VERSION)]}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **definitions.pop("RecipeFile"),
        "$defs": definitions,
    }
