"""What raises alerts, besides a recipe's steps. These names are stored."""

RUN = "run"
REPORT = "report"
TICKS = "ticks"
OVERDUE = "overdue"
QUEUE = "queue"
DELIVERY = "delivery"
STORE = "store"
SETTINGS = "settings"

# The run that clears one of these may be the first that can tell of it.
RAISED_BETWEEN_RUNS = (RUN, TICKS)

UNCONFIRMED = "unconfirmed"


def is_a_step(source: str) -> bool:
    return source.startswith("/")
