"""The review still imports the table from here."""

from reach_ci.redaction.secret_files import is_secret_file

__all__ = ["is_secret_file"]
