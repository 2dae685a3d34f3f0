"""What the peers' agents share: the tool, the fake model's script, and the way they are asked.

The argument is the model's base URL. Without one, the model is a fake in this process.
"""

import json
import sys
from collections import Counter
from collections.abc import Callable

URL = sys.argv[1] if len(sys.argv) > 1 else None
DATABASE = "state.db"
INSTRUCTIONS = "Look up each item."
MOST_STEPS = 1000

counts: Counter[str] = Counter()


def look(id: str) -> str:
    """Look up an item."""
    counts["tool_calls"] += 1
    return f"item {id}"


def next_item() -> str | None:
    """Count a call of the fake model, and return the item it asks for, or None if it answers."""
    step = counts["fake_calls"]
    counts["fake_calls"] += 1
    return f"{step:03}" if step < counts["steps"] else None


def answer() -> str:
    return f"Looked up {counts['tool_calls']} items."


def serve(run: Callable[[str, str], str]) -> None:
    """Make a run for each line of input, which is a session and a number of steps."""
    for line in sys.stdin:
        session, steps = line.split()
        counts.clear()
        counts["steps"] = int(steps)
        said = run(session, steps)
        print(json.dumps([said, counts["fake_calls"], counts["tool_calls"]]), flush=True)
