"""Streamable HTTP: Helve's `probe` against rmcp with TCP_NODELAY, then Helve's memory over time."""

import argparse
import json
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import Command, build_peers, build_probe, run, table

ERAS = {"modern": "2026-07-28", "legacy": "2025-11-25, sessions"}
Phase = dict[str, float]


def drive(driver: Path, era: str, seconds: float, phases: int, server: Command) -> list[Phase]:
    """Starts a server and loads it, phase after phase."""
    command: Command = [driver, "http", era, str(seconds), str(phases), *server]
    measured: list[Phase] = json.loads(run(command).stdout)
    return measured


def speed(driver: Path, helve: Command, rmcp: Command, rounds: int) -> None:
    """Interleaves the two servers, each in a new process for each round."""
    rows = []
    for era, label in ERAS.items():
        pairs = [[drive(driver, era, 1, 1, one)[0] for one in (helve, rmcp)] for _ in range(rounds)]
        ours, theirs = (
            {key: statistics.median(phase[key] for phase in side) for key in ("rate", "cpu_us")}
            for side in zip(*pairs, strict=True)
        )
        rates = (f"{side['rate']:,.0f}" for side in (ours, theirs))
        costs = (f"{side['cpu_us']:.0f}" for side in (ours, theirs))
        rows.append([label, *rates, f"{ours['rate'] / theirs['rate']:.1f}", *costs])
    table(["Era", "Helve calls/s", "rmcp calls/s", "Ratio", "Helve CPU µs", "rmcp CPU µs"], rows)


def memory(driver: Path, helve: Command, minutes: int) -> None:
    """Loads a server for each era at the same time, and reads its memory each minute."""
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda era: drive(driver, era, 60, minutes, helve), ERAS))
    rows = [
        [label, f"{sum(p['calls'] for p in phases):,.0f}", *(p["mb"] for p in phases)]
        for label, phases in zip(ERAS.values(), runs, strict=True)
    ]
    table(["Era", "Calls", *(f"MB at {n + 1} min" for n in range(minutes))], rows)


def main() -> None:
    """Runs both parts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="0 skips the comparison")
    parser.add_argument("--minutes", type=int, default=5, help="0 skips the memory run")
    options = parser.parse_args()
    helve: Command = [build_probe(), "serve", "--http"]
    peers = build_peers()
    if options.rounds:
        speed(peers / "driver", helve, [peers / "peer-rmcp"], options.rounds)
    if options.minutes:
        memory(peers / "driver", helve, options.minutes)


if __name__ == "__main__":
    main()
