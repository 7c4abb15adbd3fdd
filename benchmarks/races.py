"""Times contenders side by side."""

import statistics
import time
from collections.abc import Callable

Race = dict[str, object]


def race(name: str, rounds: int, contenders: dict[str, Callable[[], object]]) -> Race:
    """The contenders take turns, and each one's median counts."""
    times: dict[str, list[int]] = {each: [] for each in contenders}
    for _ in range(rounds):
        for each, run in contenders.items():
            start = time.perf_counter_ns()
            run()
            times[each].append(time.perf_counter_ns() - start)
    medians = {f"ns:{each}": statistics.median(taken) for each, taken in times.items()}
    return {"name": name, "label": next(iter(contenders)), **medians}
