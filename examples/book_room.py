"""Book a meeting room, with a fallback for each way in which that can fail.

python book_room.py "A room for 6 on 2027-03-01 at 14:00"
"""

import sys
from datetime import date

from reach_ci import Agent, Failure, ToolError, tool

SEATS = {"Atlas": 4, "Birch": 8, "Cedar": 12}
TAKEN = {("Birch", 14)}


@tool
def book_online(room: str, day: date, hour: int) -> str:
    """Book a room in the calendar."""
    raise ConnectionError("the calendar does not answer")  # This example's outage.


@tool
def book_at_reception(room: str, day: date, hour: int) -> str:
    """Book a room in the reception's book."""
    if room not in SEATS or (room, hour) in TAKEN:
        raise ToolError(f"{room} is not free at {hour}:00")
    TAKEN.add((room, hour))
    return f"{room} is booked on {day} at {hour}:00."


def repair(failure: Failure) -> dict | None:
    """Models like to write an hour as 14:00."""
    hour = failure.arguments.get("hour") if isinstance(failure.arguments, dict) else None
    return failure.arguments | {"hour": hour.removesuffix(":00")} if isinstance(hour, str) else None


def explain(failure: Failure) -> str:
    free = [room for room in SEATS if (room, int(failure.arguments["hour"])) not in TAKEN]
    return f"Free then: {', '.join(free)}"


agent = Agent(
    [book_online],
    system_prompt=f"You book meeting rooms. Take the smallest that fits. Seats: {SEATS}",
    on_parameter_error=repair,
    on_execution_error=lambda failure: book_at_reception,
    on_business_error=explain,
)
result = agent.run(sys.argv[1])
print(result)
sys.exit(result.status != "ok")
