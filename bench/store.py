"""What a store costs: `probe` over HTTP with Valkey on loopback, against `probe` with none."""

import argparse
import os
import shutil
import socket
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import ROOT, Command, build, build_peers, table
from serve_http import drive

# The options before and after `serve`. No limit is reached.
LOADS: dict[str, tuple[Command, Command]] = {
    "No shared state": ([], []),
    "Under a budget and a rate limit": (
        ["--budget", "tool_calls=1000000000000"],
        ["--rate-limit", "1000000"],
    ),
}


@contextmanager
def valkey() -> Iterator[str]:
    """Runs a server that saves nothing, and gives its URL."""
    folders = os.pathsep.join([os.environ["PATH"], str(ROOT / "interop/.valkey/bin")])
    program = shutil.which("valkey-server", path=folders)
    if program is None:
        raise SystemExit("valkey-server is missing: `./test interop` installs it")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            if not any("Ready to accept" in line for line in server.stdout or []):
                raise SystemExit("valkey-server did not start")
            yield f"redis://127.0.0.1:{port}"
        finally:
            server.kill()


def compare(driver: Path, without: Command, with_store: Command, rounds: int) -> list[str]:
    """Interleaves the two, each in a new process for each round. The ratios are those of rounds."""
    pairs = [
        [drive(driver, "modern", 1, 1, server)[0]["rate"] for server in (without, with_store)]
        for _ in range(rounds)
    ]
    rates = (f"{statistics.median(side):,.0f}" for side in zip(*pairs, strict=True))
    ratios = [stored / alone for alone, stored in pairs]
    return [*rates, f"{statistics.median(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}"]


def main() -> None:
    """Prints a row for each load."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--probe", type=Path, help="measure this build of the probe example")
    parser.add_argument("--driver", type=Path, help="use this build of the driver")
    options = parser.parse_args()
    target = ("-p", "helve", "--example", "probe", "--features", "redis")
    probe = options.probe or build(*target) / "examples/probe"
    driver = options.driver or build_peers() / "driver"
    rows = []
    with valkey() as url:
        for label, (shared, serve) in LOADS.items():
            line = [*shared, "serve", *serve, "--http"]
            servers: list[Command] = [[probe, "--store", store, *line] for store in ("", url)]
            rows.append([label, *compare(driver, servers[0], servers[1], options.rounds)])
    table(["Call", "Calls/s in memory", "Calls/s with Valkey", "Ratio", "Range"], rows)


if __name__ == "__main__":
    main()
