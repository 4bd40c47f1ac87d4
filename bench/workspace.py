"""The workspace tools: search against `rg`, memory on huge inputs, and how edits scale."""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import Sample, build, median_seconds, run, table

# The same files as Helve searches: dotfiles too, and nothing in .git.
RG = ["rg", "--no-config", "--hidden", "--glob", "!.git"]
# Room for every result, so that both programs print the same rows.
UNPAGED = {"MAX_OUTPUT_BYTES": str(1 << 30)}
CONTENT = ["--output-mode", "content"]
QUERIES = [
    ("rare word, files", ["grep", "PM_RESUME"], ["-l", "PM_RESUME"]),
    ("common word, files", ["grep", "return"], ["-l", "return"]),
    ("common word, counts", ["grep", "return", "--output-mode", "count"], ["-c", "return"]),
    ("regex, lines", ["grep", r"\w+_RESUME\b", *CONTENT], ["-n", r"\w+_RESUME\b"]),
    ("any case, lines", ["grep", "fixme", "--ignore-case", *CONTENT], ["-n", "-i", "fixme"]),
    ("one file type", ["grep", "unsafe", "--glob", "*.rs"], ["-l", "-g", "*.rs", "unsafe"]),
    ("glob, few matches", ["glob", "**/*.rs"], ["--files", "-g", "*.rs"]),
    ("glob, many matches", ["glob", "**/*.c"], ["--files", "-g", "*.c"]),
    (
        "the same, `rg` also newest first",
        ["glob", "**/*.c"],
        ["--files", "-g", "*.c", "--sortr", "modified"],
    ),
]


def places(sample: Sample) -> set[tuple[bytes, ...]]:
    """The rows without their text, which the two programs window and decode differently."""
    rows = sample.stdout.split(b"\n")
    return {tuple(row.split(b":")[:2]) for row in rows if row and not row.startswith(b"[... ")}


def search(helve: Path, tree: Path, rounds: int) -> None:
    """Interleaves each query with its twin in `rg`, and compares the results too."""
    files = run([*RG, "--files"], tree).stdout.count(b"\n")
    if files < 20_000:
        raise SystemExit(f"{tree} has {files} files to search; use a tree of 20,000 or more")
    print(f"{files} files, median of {rounds} rounds\n")
    rows = []
    for name, ours, theirs in QUERIES:
        # `rg` would search its standard input, which is a file here, unless it is given a path.
        pairs = [
            (run([helve, *ours], tree, env=UNPAGED), run([*RG, *theirs, "."], tree))
            for _ in range(rounds + 1)
        ]
        own, peer = zip(*pairs[1:], strict=True)
        if len({sample.stdout for sample in own}) > 1:
            raise SystemExit(f"{name}: the results differ from run to run")
        found = places(own[0])
        expected = {(path.removeprefix(b"./"), *rest) for path, *rest in places(peer[0])}
        if expected - found:
            raise SystemExit(f"{name}: Helve lacks {len(expected - found)} of the rows of `rg`")
        times = median_seconds(own), median_seconds(peer)
        counts = len(found), len(found - expected)
        ratio = f"{times[0] / times[1]:.2f}"
        rows.append([name, *counts, *(f"{time * 1e3:.0f}" for time in times), ratio])
    table(["Query", "Rows", "Extra", "Helve ms", "`rg` ms", "Ratio"], rows)


def memory(helve: Path, scratch: Path) -> None:
    """Peak resident memory. It is an upper bound, as a child starts with its parent's peak."""
    for name, unit in [("lines", b"a line of a large log, 32 bytes\n"), ("line", b"x" * 32)]:
        with open(scratch / name, "wb") as file:
            file.writelines(unit * (1 << 15) for _ in range(1 << 10))
    rows = []
    for name, command in [
        ("first page of a 1 GB file", ["read-file", "lines"]),
        ("its last ten lines", ["read-file", "lines", "--offset", "-10"]),
        ("a 1 GB file that is one line", ["read-file", "line"]),
        ("a command that prints 1 GB", ["bash", "cat lines"]),
    ]:
        sample = run([helve, *command], scratch)
        rows.append([name, f"{sample.peak_mb:.0f}", f"{sample.seconds:.2f}"])
    table(["Call", "Peak MB", "Seconds"], rows)


def patch(lines: int) -> dict[str, object]:
    """A patch with a hunk in every ten lines."""
    hunks = (
        f"@@ -{n + 1},2 +{n + 1},2 @@\n     value_{n} = old\n"
        f"-    value_{n + 1} = old\n+    value_{n + 1} = new\n"
        for n in range(0, lines, 10)
    )
    return {"patch": "--- a/f\n+++ b/f\n" + "".join(hunks)}


def edit(old: str, new: str, **more: object) -> dict[str, object]:
    """The arguments of `edit_file`."""
    return {"path": "f", "old_string": old, "new_string": new, **more}


EDITS: list[tuple[str, str, Callable[[int], dict[str, object]]]] = [
    ("one literal match", "edit_file", lambda n: edit(f"value_{n - 1} = old", "last")),
    ("`replace_all`, every line", "edit_file", lambda _: edit("old", "new", replace_all=True)),
    ("a tolerant match", "edit_file", lambda n: edit(f"value_{n - 1}   =   old", "last")),
    ("no match", "edit_file", lambda _: edit("value_x = old\nvalue_y = old", "last")),
    ("a hunk in every ten lines", "apply_patch", patch),
]


def edits(helve: Path, scratch: Path, rounds: int) -> None:
    """Each edit on a file, and on one of ten times its size."""

    def once(tool: str, arguments: dict[str, object], lines: int, status: int) -> Sample:
        (scratch / "f").write_text("".join(f"    value_{n} = old\n" for n in range(lines)))
        command = [str(helve), "--json", "call", tool, "-"]
        return run(command, scratch, json.dumps(arguments).encode(), statuses=[status])

    rows = []
    for name, tool, arguments in EDITS:
        status = int(name == "no match")
        small, large = (
            median_seconds([once(tool, arguments(lines), lines, status) for _ in range(rounds)])
            for lines in (50_000, 500_000)
        )
        rows.append([name, f"{small * 1e3:.0f}", f"{large * 1e3:.0f}", f"{large / small:.1f}"])
    table(["Edit", "50,000 lines, ms", "500,000 lines, ms", "Ratio"], rows)


def main() -> None:
    """Runs the parts that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="a source tree, such as Linux's")
    parser.add_argument("--helve", type=Path, help="the binary; by default a release build")
    parser.add_argument("--only", choices=["memory", "search", "edits"])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    helve = (options.helve or build("-p", "helve-cli") / "helve").resolve()
    with tempfile.TemporaryDirectory() as scratch:
        # First, while this process is still small.
        if options.only in (None, "memory"):
            memory(helve, Path(scratch))
        if options.only in (None, "edits"):
            edits(helve, Path(scratch), options.rounds)
    if options.only in (None, "search"):
        search(helve, options.tree, options.rounds)


if __name__ == "__main__":
    main()
