"""What tools that compute for two seconds, without yielding, do to the calls around them."""

import os
import statistics
import time
from pathlib import Path

from measure import table
from session import Session
from verdict import Verdict

SPIN_MS = 2000
# They begin on waking from a timer, which is where a runtime is most easily stalled.
AFTER_MS = 20
SLEEP_MS = 200
# A call that is held up waits for most of the spin. Less than this is the wait for a processor.
HELD_UP_MS = 100


def delays(probe: Path, tool: str, count: int) -> list[float]:
    """Seconds: how late a sleeping call ends, how long a new one takes, and a cancellation."""
    with Session(probe) as session:
        session.finish(session.begin("echo", text="ready"), "ready")
        sleeping = session.begin("slow", ms=SLEEP_MS)
        spinners = [session.begin(tool, after_ms=AFTER_MS, ms=SPIN_MS) for _ in range(count)]
        late = session.finish(sleeping, "done") - SLEEP_MS / 1e3
        call = session.finish(session.begin("echo", text="between"), "between")
        # Each of them must be under way, and the last is the likeliest to have had to wait.
        began = time.perf_counter()
        for _ in spinners:
            session.hear("SPINNING")
        session.cancel(spinners[-1])
        session.hear("SPIN_ENDED")
        return [late, call, time.perf_counter() - began]


def measure(probe: Path, rounds: int) -> list[Verdict]:
    """One spinner, one for each core, and four for each core; sync and async."""
    cores = len(os.sched_getaffinity(0))
    rows, verdicts = [], []
    for kind, tool in [("sync", "spin_sync"), ("async", "spin")]:
        worst = 0.0
        for count in sorted({1, cores, 4 * cores}):
            samples = list(zip(*(delays(probe, tool, count) for _ in range(rounds)), strict=True))
            cells = (
                f"{statistics.median(one) * 1e3:.1f} ({max(one) * 1e3:.1f})" for one in samples
            )
            rows.append([f"{count} {kind}", *cells])
            worst = max(worst, *map(max, samples))
        name = f"Worst delay beside {kind} tools that spin"
        verdicts.append(Verdict(name, worst * 1e3, "at most", HELD_UP_MS, unit=" ms"))
    table(
        ["Spinners", "A sleeping call is late by, ms", "A new call, ms", "A cancellation, ms"], rows
    )
    return verdicts
