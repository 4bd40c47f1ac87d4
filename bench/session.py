"""A bare MCP client of `probe`, or another server, on stdio, for timing single calls."""

import json
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
# A server that stops answering is killed after this long, which ends any read.
PATIENCE_SECONDS = 120
SERVE = ("--result-limit", "0", "serve")
Json = dict[str, Any]


def expect(found: object, wanted: object) -> None:
    """Ends the benchmark on a wrong answer, so that a quick error never counts."""
    if found != wanted:
        raise SystemExit(f"expected {wanted!r:.200}, and got {found!r:.500}")


def text(answer: Json) -> object:
    """The text of a call that succeeded, or else the whole answer."""
    result = answer.get("result", {"isError": True})
    return answer if result["isError"] else result["content"][0]["text"]


class Session:
    """One process, by default with `tools` tools and no limit on a result's size."""

    def __init__(self, program: Path, tools: int = 10, words: Sequence[str | Path] = SERVE) -> None:
        self.began = time.perf_counter()
        self._child = subprocess.Popen(
            [program, *words],
            env=os.environ | {"PROBE_TOOLS": str(tools)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=1 << 20,
        )
        assert self._child.stdin and self._child.stdout and self._child.stderr
        self._in, self._out, self._log = self._child.stdin, self._child.stdout, self._child.stderr
        self._watch = threading.Timer(PATIENCE_SECONDS, self._child.kill)
        self._watch.start()
        self._sent: list[float] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._watch.cancel()
        self._child.kill()
        self._child.communicate()

    def send(self, method: str, params: Json) -> int:
        """Sends a request without waiting, and returns its id."""
        request = {"id": len(self._sent), "method": method, "params": params | {"_meta": META}}
        self._sent.append(self._write(request))
        return len(self._sent) - 1

    def begin(self, tool: str, **arguments: object) -> int:
        """The same for a call."""
        return self.send("tools/call", {"name": tool, "arguments": arguments})

    def cancel(self, request: int) -> float:
        """Cancels a request, and returns when it did."""
        return self._write({"method": "notifications/cancelled", "params": {"requestId": request}})

    def receive(self, request: int) -> tuple[Json, float]:
        """The answer to a request, and the seconds it took. Answers to others are passed over."""
        while line := self._out.readline():
            ended = time.perf_counter()
            answer: Json = json.loads(line)
            if answer.get("id") == request:
                return answer, ended - self._sent[request]
        raise SystemExit("the server ended without an answer")

    def finish(self, request: int, wanted: str) -> float:
        """The seconds that a call took, which must answer `wanted`."""
        answer, seconds = self.receive(request)
        expect(text(answer), wanted)
        return seconds

    def hear(self, word: str) -> None:
        """Waits for a line on standard error."""
        if not any(word.encode() in line for line in self._log):
            raise SystemExit(f"the server never said {word}")

    def peak_mb(self) -> float:
        """The most resident memory so far."""
        status = Path(f"/proc/{self._child.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024

    def _write(self, message: Json) -> float:
        line = json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"
        began = time.perf_counter()
        self._in.write(line)
        self._in.flush()
        return began
