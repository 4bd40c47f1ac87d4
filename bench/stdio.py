"""Helve on stdio beside its peers. Exits with 1 if a target is missed."""

import argparse
import json
import os
import statistics
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import chart
import scaling
import spinning
from measure import ROOT, Command, build_peers, build_probe, run, table
from session import Session, expect
from verdict import Verdict, report

HELVE, RMCP, TUNED, SDK = "Helve", "Idiomatic rmcp", "Tuned rmcp", "TypeScript SDK"
ERAS = {"legacy": "2025-11-25", "modern": "2026-07-28"}
CHANNELS = ["pipes", "sockets"]
# A load is a tool, and how many calls of it are kept in flight.
ASYNC, NESTED, SYNC, SINGLE = "echo:64", "route:64", "echo_sync:64", "echo:1"
LOADS = {ASYNC: "Async", NESTED: "Nested", SYNC: "Sync"}
Figures = dict[str, float]


@dataclass(frozen=True)
class Server:
    """A command that serves `echo`, `echo_sync` and `route`."""

    command: Command
    # Seconds before each load. A just-in-time compiler needs more.
    warm_up: float = 0.1
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Driver:
    """The load driver, and how long it measures."""

    program: Path
    seconds: float
    rounds: int

    def once(self, server: Server, channel: str, era: str, loads: Sequence[str]) -> Figures:
        """Starts the server, and puts each load on it."""
        options = [channel, era, str(self.seconds), str(server.warm_up), ",".join(loads)]
        sample = run([self.program, *options, *server.command], env=server.env)
        figures: Figures = json.loads(sample.stdout)
        return figures

    def compare(
        self, servers: Mapping[str, Server], channel: str, era: str, loads: Sequence[str]
    ) -> dict[str, Figures]:
        """Each server's medians. They take turns, in a new process each round."""
        # A start alone is quick, and varies more.
        rounds = range(self.rounds if loads else 3 * self.rounds)
        samples = [
            [self.once(one, channel, era, loads) for one in servers.values()] for _ in rounds
        ]
        return {
            name: {key: statistics.median(sample[key] for sample in own) for key in own[0]}
            for name, own in zip(servers, zip(*samples, strict=True), strict=True)
        }


def prepare(probe: Path, peers: Path) -> dict[str, Server]:
    """Installs the peers that are not built, and says how to start each."""
    typescript, python = ROOT / "bench/typescript", ROOT / "interop/.venv/bin/python"
    if not python.exists():
        subprocess.run([ROOT / "test", "python"], check=True)
    if not (typescript / "node_modules").exists():
        subprocess.run(["npm", "ci", "--no-audit", "--no-fund"], cwd=typescript, check=True)
    # `./test` installs this one where the system's is older than 22.
    node = ROOT / "interop/.node/node_modules/node/bin/node"
    offline = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}
    return {
        HELVE: Server([probe, "serve"]),
        RMCP: Server([peers / "peer-rmcp"]),
        TUNED: Server([peers / "peer-rmcp-tuned"]),
        SDK: Server([node if node.exists() else "node", typescript / "server.js"], warm_up=0.7),
        "FastMCP": Server([python, ROOT / "bench/peer_fastmcp.py"], env=offline),
        "Floor": Server([peers / "peer-floor"]),
    }


def check_validation(probe: Path) -> None:
    """The figures stand only for a server that refuses what its schema forbids."""
    with Session(probe) as session:
        request = session.begin("route", load_id="L", stops=[{"stop": "pickup", "minutes": 9999}])
        expect(session.receive(request)[0]["result"]["isError"], True)


def rates(driver: Driver, servers: Mapping[str, Server], svg: Path | None) -> list[Verdict]:
    """Calls a second, in every era and on every channel."""
    cases = {
        (era, channel): driver.compare(servers, channel, era, [*LOADS, SINGLE])
        for era, channel in product(ERAS, CHANNELS)
    }

    def rate(load: str, era: str, channel: str, name: str) -> float:
        return cases[era, channel][name][f"{load} rate"]

    rows = [
        [LOADS[load], ERAS[era], channel, *(f"{rate(load, era, channel, n):,.0f}" for n in servers)]
        for load, era, channel in product(LOADS, ERAS, CHANNELS)
    ]
    table(["Calls/s", "Era", "Over", *servers], rows)
    plain = [cases["legacy", "pipes"][name] for name in servers]
    rows = [[f"CPU µs a call, {LOADS[load].lower()}"] for load in LOADS]
    for row, load in zip(rows, LOADS, strict=True):
        row.extend(f"{own[f'{load} cpu_us']:,.1f}" for own in plain)
    rows.append(["Round trip µs, one in flight"])
    rows[-1].extend(f"{1e6 / own[f'{SINGLE} rate']:,.0f}" for own in plain)
    table([f"{ERAS['legacy']}, pipes", *servers], rows)
    if svg:
        panels = {
            f"{label} tool": {name: rate(load, "legacy", "pipes", name) for name in servers}
            for load, label in LOADS.items()
        }
        title = f"Calls a second on stdio: {ERAS['legacy']}, pipes, 64 in flight"
        svg.write_text(chart.bars(title, panels, HELVE))

    def verdict(
        load: str, eras: Sequence[str], peer: str, must: float | None, aim: float | None = None
    ) -> Verdict:
        cells = product(eras, CHANNELS)
        worst = min(rate(load, *cell, HELVE) / rate(load, *cell, peer) for cell in cells)
        era = f", {ERAS[eras[0]]}" if len(eras) == 1 else ""
        return Verdict(f"{LOADS[load]} calls/s ÷ {peer}{era}", worst, "at least", must, aim)

    def piped(load: str, peer: str) -> float:
        return min(rate(load, era, "pipes", HELVE) / rate(load, era, "pipes", peer) for era in ERAS)

    both = list(ERAS)
    verdicts = [
        Verdict(f"Async calls/s over pipes ÷ {RMCP}", piped(ASYNC, RMCP), "at least", 13, 20),
        Verdict(f"Round trip over pipes ÷ {SDK}", 1 / piped(SINGLE, SDK), "at most", 1),
        Verdict(f"Round trip over pipes ÷ {TUNED}", 1 / piped(SINGLE, TUNED), "at most", None, 1),
    ]
    for load in (ASYNC, NESTED):
        verdicts += [verdict(load, ["legacy"], RMCP, 5), verdict(load, ["modern"], RMCP, 4)]
        verdicts += [verdict(load, both, SDK, 1.3), verdict(load, both, TUNED, None, 1)]
    return [*verdicts, verdict(SYNC, both, RMCP, 3, 5)]


def start(driver: Driver, servers: Mapping[str, Server]) -> list[Verdict]:
    """From the start of the process to its first listing, and its memory then."""
    medians = driver.compare(servers, "pipes", "legacy", [])
    rows, verdicts = [], []
    for key, name, unit, must in [
        ("start_ms", "Start to first listing", "ms", 1.2),
        ("idle_mb", "Idle memory", "MB", 1.5),
    ]:
        rows.append([f"{name}, {unit}", *(f"{own[key]:,.1f}" for own in medians.values())])
        ratio = medians[HELVE][key] / medians[RMCP][key]
        verdicts.append(Verdict(f"{name} ÷ {RMCP}", ratio, "at most", must, 1))
    table(["", *servers], rows)
    return verdicts


def many_tools(driver: Driver, helve: Server) -> list[Verdict]:
    """The processor time of a call, with few tools and with many."""
    servers = {n: Server(helve.command, env={"PROBE_TOOLS": n}) for n in ("10", "10000")}
    rows, worst = [], 0.0
    for era, label in ERAS.items():
        medians = driver.compare(servers, "pipes", era, [ASYNC]).values()
        few, many = (own[f"{ASYNC} cpu_us"] for own in medians)
        rows.append([label, f"{few:.1f}", f"{many:.1f}"])
        worst = max(worst, many / few)
    table(["CPU µs a call", "10 tools", "10,000 tools"], rows)
    return [Verdict("A call with 10,000 tools ÷ with 10", worst, "at most", 1.2)]


def main() -> None:
    """Builds the servers, and runs the parts that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["rates", "start", "tools", "scaling", "spinning"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of one load")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the rates in")
    options = parser.parse_args()
    probe, peers = build_probe(), build_peers()
    servers = prepare(probe, peers)
    driver = Driver(peers / "driver", options.seconds, options.rounds)
    check_validation(probe)
    print(f"{len(os.sched_getaffinity(0))} cores, load average {os.getloadavg()[0]:.1f}\n")
    verdicts = []
    if "rates" in options.only:
        verdicts += rates(driver, servers, options.chart)
    if "start" in options.only:
        verdicts += start(driver, servers)
    if "tools" in options.only:
        verdicts += many_tools(driver, servers[HELVE])
    if "scaling" in options.only:
        verdicts += scaling.measure(probe, 3 * options.rounds)
    if "spinning" in options.only:
        verdicts += spinning.measure(probe, options.rounds)
    if not report(verdicts):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
