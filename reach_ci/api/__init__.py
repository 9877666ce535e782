"""The Python API. `reach_ci` exports its names."""
