"""Clean release builds: the README's example, in a crate of its own, against the rmcp server."""

import argparse
import os
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from measure import ROOT, table


def new_crate(folder: Path, features: Sequence[str] | None) -> Path:
    """The example, with the workspace's versions of the dependencies."""
    (folder / "src").mkdir(parents=True)
    shutil.copy(ROOT / "crates/helve/examples/words.rs", folder / "src/main.rs")
    shutil.copy(ROOT / "Cargo.lock", folder)
    chosen = f", default-features = false, features = {list(features)}" if features else ""
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "words"\nedition = "2024"\n[dependencies]\n'
        f"helve = {{ path = '{ROOT / 'crates/helve'}'{chosen} }}\n"
    )
    return folder


def cpu_seconds() -> float:
    """The processor time of every child that has ended, and of theirs."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def weigh(crate: Path, program: str, target: Path) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and dependency crates. Downloads are not timed."""
    tree = ["cargo", "tree", "--edges=normal,build", "--prefix=none"]
    lines = subprocess.check_output(tree, cwd=crate, text=True).splitlines()
    crates = len({tuple(line.split()[:2]) for line in lines}) - 1
    # A compiler cache would make the build no clean one.
    env = os.environ | {"CARGO_TARGET_DIR": str(target), "RUSTC_WRAPPER": ""}
    build = ["cargo", "build", "--quiet", "--release", "--bin", program]
    began, used = time.perf_counter(), cpu_seconds()
    subprocess.run(build, cwd=crate, env=env, check=True)
    return time.perf_counter() - began, cpu_seconds() - used, crates


def main() -> None:
    """Builds one, then the other."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", nargs="+", help="of helve, in place of the default ones")
    features = parser.parse_args().features
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        ours = weigh(new_crate(scratch / "words", features), "words", scratch / "ours")
        theirs = weigh(ROOT / "bench/rmcp", "peer-rmcp", scratch / "theirs")
    table(
        ["Program", "Wall s", "CPU s", "Crates"],
        [
            ["Helve", *(f"{figure:.0f}" for figure in ours)],
            ["rmcp with axum", *(f"{figure:.0f}" for figure in theirs)],
            ["Ratio", *(f"{a / b:.2f}" for a, b in zip(ours, theirs, strict=True))],
        ],
    )


if __name__ == "__main__":
    main()
