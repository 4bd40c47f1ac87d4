"""Time and memory at ten times the arguments, the result and the tools."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from measure import table
from session import Json, Session, expect
from verdict import Verdict

# Seconds, and MB of peak memory beyond what the smallest such work takes.
Cost = tuple[float, float]


def arguments(probe: Path, count: int) -> Cost:
    """A call with `count` nested objects."""

    def call(session: Session, stops: int) -> float:
        route = [{"stop": "pickup", "minutes": 2}] * stops
        request = session.begin("route", load_id="L", stops=route)
        return session.finish(request, f"L: {stops} pickups, {2 * stops} min ")

    return one_call(probe, call, count)


def result(probe: Path, count: int) -> Cost:
    """A call that answers with `count` characters."""
    return one_call(probe, lambda s, n: s.finish(s.begin("big", n=n), "x" * n), count)


def one_call(probe: Path, call: Callable[[Session, int], float], size: int) -> Cost:
    """The first call compiles the validator, and does not count."""
    with Session(probe) as session:
        call(session, 1)
        before = session.peak_mb()
        return call(session, size), session.peak_mb() - before


def tools(probe: Path, count: int) -> Cost:
    """From the start to the last page of the listing, with `count` tools."""

    def listed(count: int) -> Cost:
        names: set[str] = set()
        cursor: Json = {}
        with Session(probe, count) as session:
            seconds = time.perf_counter() - session.began
            while True:
                answer, waited = session.receive(session.send("tools/list", cursor))
                seconds += waited
                names.update(tool["name"] for tool in answer["result"]["tools"])
                if "nextCursor" not in answer["result"]:
                    expect(len(names), count)
                    return seconds, session.peak_mb()
                cursor = {"cursor": answer["result"]["nextCursor"]}

    seconds, peak = listed(count)
    return seconds, peak - listed(10)[1]


SIZES: list[tuple[str, str, Callable[[Path, int], Cost], int]] = [
    ("arguments", "nested objects", arguments, 10_000),
    ("result", "characters", result, 1_000_000),
    ("tools", "tools", tools, 1_000),
]


def measure(probe: Path, rounds: int) -> list[Verdict]:
    """Each size and ten times that size, interleaved, in a new process each time."""
    rows, verdicts = [], []
    for name, unit, cost, size in SIZES:
        pairs = [(cost(probe, size), cost(probe, 10 * size)) for _ in range(rounds)]
        row = [f"{name.capitalize()}: {size:,} {unit}, and {10 * size:,}"]
        for index, (what, scale) in enumerate([("Time", 1e3), ("Memory", 1)]):
            small, large = (
                statistics.median(sample[index] for sample in side) * scale
                for side in zip(*pairs, strict=True)
            )
            row += [f"{small:.1f}", f"{large:.1f}"]
            verdicts.append(
                Verdict(f"{what} at ten times the {name}", large / small, "at most", 12)
            )
        rows.append(row)
    table(["Size", "ms", "ms at 10×", "MB", "MB at 10×"], rows)
    return verdicts
