"""Timing whole processes, and printing the figures as Markdown tables."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Sample:
    """One run of a process."""

    seconds: float
    peak_mb: float
    stdout: bytes


def run(
    command: Sequence[str | Path],
    cwd: Path | None = None,
    stdin: bytes = b"",
    env: dict[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> Sample:
    """Runs a command to its end. Files carry its input and output, so no pipe holds it up."""
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as sink:
        source.write(stdin)
        source.seek(0)
        began = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=cwd, stdin=source, stdout=sink, env=os.environ | (env or {})
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            raise SystemExit(f"{list(map(str, command))} exited with {child.returncode}")
        sink.seek(0)
        return Sample(seconds, usage.ru_maxrss / 1024, sink.read())


def median_seconds(samples: Sequence[Sample]) -> float:
    """The median wall time."""
    return statistics.median(sample.seconds for sample in samples)


def build(*target: str) -> Path:
    """Builds a release target, such as `-p helve-cli`, and returns the folder that holds it."""
    return _cargo(ROOT, *target)


def build_peers() -> Path:
    """The same for the load driver and the rmcp server."""
    return _cargo(ROOT / "bench")


def _cargo(workspace: Path, *targets: str) -> Path:
    command = ["cargo", "build", "--quiet", "--locked", "--release", *targets]
    subprocess.run(command, cwd=workspace, check=True)
    return Path(os.environ.get("CARGO_TARGET_DIR", workspace / "target")) / "release"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
