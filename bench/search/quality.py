"""How often the `helve` binary finds the wanted tool, by keywords and with meaning.

The folder holds `openapi/github/api.github.com.json` (npm's @octokit/openapi), and in `bfcl/` the
wheel of PyPI's bfcl-eval: the Berkeley Function Calling Leaderboard, by the Gorilla project at UC
Berkeley (Apache-2.0). Never tune on that set, or on the held-out half.
"""

import argparse
import json
import math
import operator
import os
import re
import subprocess
import tempfile
import urllib.request
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Request = tuple[str, list[str]]
Search = Callable[[str], list[str]]
MODEL = "all-MiniLM-L6-v2"
NOWHERE = "http://127.0.0.1:9"


def github(half: int) -> list[Request]:
    lines = (Path(__file__).parent / "github.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    return [(request, wanted.split()) for request, wanted in rows[half::2]]


def bfcl(wheel: Path, document: Path) -> list[Request]:
    """Writes the functions of the category `multiple` as one API. The first of a name stands."""

    def rows(folder: str) -> list[Any]:
        text = zipfile.ZipFile(wheel).read(f"bfcl_eval/data/{folder}BFCL_v4_multiple.json")
        return [json.loads(line) for line in text.splitlines()]

    def legal(name: str) -> str:
        return name.replace(".", "_")

    questions = rows("")
    paths: dict[str, Any] = {}
    for function in (function for row in questions for function in row["function"]):
        name = legal(function["name"])
        parameters = [
            {"name": key, "in": "query", "description": field.get("description", ""), "schema": {}}
            for key, field in function["parameters"]["properties"].items()
        ]
        about = function["description"]
        operation = {"operationId": name, "description": about, "parameters": parameters}
        paths.setdefault(f"/{name}", {"get": operation})
    info = {"title": "BFCL", "version": "4"}
    document.write_text(json.dumps({"openapi": "3.1.0", "info": info, "paths": paths}))
    return [
        (row["question"][0][-1]["content"], [legal(name) for name in answer["ground_truth"][0]])
        for row, answer in zip(questions, rows("possible_answer/"), strict=True)
    ]


@contextmanager
def served(command: list[str]) -> Iterator[Search]:
    """`tool_search` of one MCP server."""
    pipe = subprocess.PIPE
    with subprocess.Popen([*command, "serve"], stdin=pipe, stdout=pipe, text=True) as server:

        def ask(method: str, params: object) -> Any:
            assert server.stdin and server.stdout
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(message), file=server.stdin, flush=True)
            replies = map(json.loads, server.stdout)
            return next(reply for reply in replies if "id" in reply)["result"]

        def search(query: str) -> list[str]:
            result = ask("tools/call", {"name": "tool_search", "arguments": {"query": query}})
            text = result["content"][0]["text"]
            assert not result.get("isError") and "by keywords only" not in text, text
            return re.findall(r'^\{"name":"([^"]+)"', text, re.MULTILINE)

        client = {"name": "bench", "version": "1"}
        ask(
            "initialize",
            {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client},
        )
        yield search


def meaning_alone(tools: list[Any], url: str) -> Search:
    """The binary has no such mode, so this ranks the texts that it embeds by their cosine."""

    def embed(texts: list[str]) -> list[list[float]]:
        lines = [" ".join(text.split()).encode()[:500].decode(errors="ignore") for text in texts]
        body = json.dumps({"model": MODEL, "input": lines}).encode()
        request = urllib.request.Request(f"{url}/embeddings", body)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return [item["embedding"] for item in json.load(reply)["data"]]

    def summary(tool: Any) -> str:
        words = re.findall(r"[A-Z]+(?=[A-Z][a-z])|[A-Z]*[a-z0-9]+|[A-Z]+", tool["name"])
        return f"{' '.join(words).lower()}: {tool.get('title', '')} {tool['description']}"

    vectors = embed([summary(tool) for tool in tools])

    def search(query: str) -> list[str]:
        [asked] = embed([query])
        scores = [math.fsum(map(operator.mul, asked, vector)) for vector in vectors]
        places = sorted(range(len(tools)), key=lambda place: -scores[place])
        return [tools[place]["name"] for place in places[:5]]

    return search


def report(method: str, search: Search, sets: dict[str, list[Request]]) -> None:
    for name, requests in sets.items():
        hits = [[found in wanted for found in search(query)] for query, wanted in requests]
        five, first = sum(map(any, hits)), sum(any(hit[:1]) for hit in hits)
        print(f"{name}, {method}: of {len(hits)}, top five {five}, first {first}", flush=True)


def measure(options: argparse.Namespace, document: Path, sets: dict[str, list[Request]]) -> None:
    source = ["--openapi", str(document), "--base-url", NOWHERE, "--defer", "*"]
    source += ["--result-limit", "0"]
    keywords = [options.helve, *source]
    mixed = [*keywords, "--embeddings-url", options.url, "--embeddings-model", MODEL]
    listed = json.loads(subprocess.check_output([*keywords, "list", "--all", "--json"]))
    tools = [tool for tool in listed if tool["name"] not in {"tool_search", "tool_call"}]
    wanted = {name for requests in sets.values() for _, names in requests for name in names}
    assert wanted <= {tool["name"] for tool in tools}, "a request wants a tool that is not there"
    print(f"{len(tools)} tools")
    report("meaning alone", meaning_alone(tools, options.url), sets)
    # One command waits for every tool's vector, which the server then finds on disk.
    subprocess.check_output([*mixed, "list", "anything"])
    earlier = {"earlier keywords": [options.earlier, *source]} if options.earlier else {}
    for method, command in {**earlier, "keywords": keywords, "mix": mixed}.items():
        with served(command) as search:
            report(method, search, sets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("helve")
    parser.add_argument("folder", type=Path)
    parser.add_argument("url", help="of embeddings_server.py, ending in /v1")
    parser.add_argument("--earlier", help="another binary, whose keywords to compare")
    parser.add_argument("--final", action="store_true", help="add the sets that are not tuned on")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HELVE_STATE_DIR"] = scratch
        sets = {"GitHub, tuning": github(0)}
        if options.final:
            sets["GitHub, held out"] = github(1)
        measure(options, options.folder / "openapi/github/api.github.com.json", sets)
        if options.final:
            document = Path(scratch) / "bfcl.json"
            requests = bfcl(next(options.folder.glob("bfcl/*.whl")), document)
            measure(options, document, {"BFCL": requests})


if __name__ == "__main__":
    main()
