"""An OTLP/HTTP collector that decodes with the official protobuf package. A GET shows it all."""

import base64
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

received: list[dict[str, Any]] = []


def plain(key: str, value: Any) -> Any:
    """Attributes as one object, and ids in hexadecimal."""
    if key == "attributes":
        return {pair["key"]: next(iter(pair["value"].values())) for pair in value}
    if key.endswith("Id"):
        return base64.b64decode(value).hex()
    if isinstance(value, dict):
        return {name: plain(name, inner) for name, inner in value.items()}
    return [plain("", item) for item in value] if isinstance(value, list) else value


class Collector(BaseHTTPRequestHandler):
    """Takes metrics at any path that ends in that word, and spans at any other."""

    def do_POST(self) -> None:
        """Keeps an export."""
        body = self.rfile.read(int(self.headers["content-length"]))
        is_metrics = self.path.endswith("metrics")
        kind = ExportMetricsServiceRequest if is_metrics else ExportTraceServiceRequest
        export = plain("", MessageToDict(kind.FromString(body)))
        received.append({"path": self.path, "key": self.headers["x-key"], **export})
        self.answer(b"")

    def do_GET(self) -> None:
        """Gives the exports that were sent beneath this path."""
        self.answer(
            json.dumps([it for it in received if it["path"].startswith(self.path)]).encode()
        )

    def answer(self, body: bytes) -> None:
        """Answers 200."""
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Keeps no log."""


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
