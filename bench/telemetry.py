"""What telemetry costs: `probe` without the feature, with it off, and with it on.

Exits with 1 if it costs 2% of calls/s or more while it is off.
"""

import argparse
import contextlib
import os
import shutil
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from measure import build, build_peers, build_probe, table
from stdio import ASYNC, SINGLE, SYNC, Driver, Server

LOADS = {ASYNC: "Async", SYNC: "Sync", SINGLE: "One at a time"}
WITHOUT, OFF = "Without the feature", "Off"
MOST = 0.02


class Sink(BaseHTTPRequestHandler):
    """A collector that counts the bytes of spans, and reads none."""

    protocol_version = "HTTP/1.1"
    span_bytes = 0

    def do_POST(self) -> None:
        """Takes an export."""
        body = self.rfile.read(int(self.headers["content-length"]))
        Sink.span_bytes += len(body) if self.path.endswith("traces") else 0
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def handle(self) -> None:
        """Bears with a server that is stopped in the middle of an export."""
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_: object) -> None:
        """Keeps no log."""


def compare(driver: Driver, without: Path, having: Path, collector: str) -> float:
    """Prints the medians, and returns the largest share that the feature costs while it is off."""
    on = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector}
    sampled = on | {"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.01"}
    servers = {
        WITHOUT: Server([without, "serve"]),
        OFF: Server([having, "serve"]),
        "On": Server([having, "serve"], env=on),
        "On, 1% sampled": Server([having, "serve"], env=sampled),
    }
    figures = driver.compare(servers, "pipes", "modern", list(LOADS))
    if not Sink.span_bytes:
        raise SystemExit("no span reached the collector")

    def rate(name: str, load: str) -> float:
        return figures[name][f"{load} rate"]

    def change(name: str, load: str) -> float:
        return rate(name, load) / rate(WITHOUT, load) - 1

    rows = [
        [name, *(f"{rate(name, load):,.0f} ({change(name, load):+.1%})" for load in LOADS)]
        for name in servers
    ]
    table(["Calls/s", *LOADS.values()], rows)
    return max(-change(OFF, load) for load in LOADS)


def main() -> None:
    """Builds what it is not given, and compares."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", type=Path, help="`probe`, built with the default features")
    parser.add_argument("--with", dest="having", type=Path, help="`probe`, built with `telemetry`")
    parser.add_argument("--driver", type=Path, help="the load driver")
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        del os.environ[name]
    driver = Driver(options.driver or build_peers() / "driver", options.seconds, options.rounds)
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink,
    ):
        having = options.having
        if not having:
            # A copy, since the next build takes its place.
            built = build("-p", "helve", "--example", "probe", "--features", "telemetry")
            having = Path(shutil.copy(built / "examples/probe", folder))
        without = options.without or build_probe()
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        cost = compare(driver, without, having, f"http://127.0.0.1:{sink.server_port}")
        sink.shutdown()
    if cost >= MOST:
        raise SystemExit(f"Off, it costs {cost:.1%}; the target is under {MOST:.0%}.")


if __name__ == "__main__":
    main()
