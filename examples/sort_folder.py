"""Sort a folder's files into subfolders, once you have agreed to the plan.

python sort_folder.py FOLDER
"""

import sys
from pathlib import Path

from reach_ci import Agent, RequireConfirmation, ToolError, tool

FOLDER = Path(sys.argv[1])


@tool(read_only=True)
def list_files() -> list[str]:
    """The files that are still to be sorted."""
    return sorted(file.name for file in FOLDER.iterdir() if file.is_file())


@tool
def move_files(moves: dict[str, str], confirmed: bool = False) -> str:
    """Move files into subfolders, all at once.

    Args:
        moves: The subfolder for each file's name
    """
    for name, subfolder in moves.items():
        if name not in list_files() or not subfolder.isalnum() or (FOLDER / subfolder / name).exists():
            raise ToolError(f"cannot move {name} to {subfolder}: name a listed file and a free place of one word")
    if not confirmed:
        raise RequireConfirmation("\n".join([*(f"  {name} -> {to}/" for name, to in moves.items()), "Move these?"]))
    for name, subfolder in moves.items():
        (FOLDER / subfolder).mkdir(exist_ok=True)
        (FOLDER / name).rename(FOLDER / subfolder / name)
    return f"Moved {len(moves)} files."


result = Agent([list_files, move_files]).run("Sort the files into subfolders by their kind.")
print(result)
sys.exit(result.status != "ok")
