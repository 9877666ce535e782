"""The kinds of tool that a recipe can define."""
