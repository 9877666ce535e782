"""CI/CD and cron automation: code review and other recipes on one workflow engine."""

__version__ = "0.1.0"
