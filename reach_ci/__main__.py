import os
import sys

# `python -m` puts the current folder first, where a reviewed change could plant a yaml.py or a git.py.
sys.path[:] = [folder for folder in sys.path[:1] if folder not in ("", os.getcwd())] + sys.path[1:]

from reach_ci.cli import main  # noqa: E402

main()
