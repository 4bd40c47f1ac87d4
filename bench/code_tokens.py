"""Tokens in and out of a model for tasks on GitHub's API, by direct calls and by a script.

No model runs. Each way makes the fewest turns that it can, with no mistake. The API is a server on
loopback, whose records are the examples of GitHub's document with seeded values in a few fields.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from measure import ROOT, build, run, table
from session import SERVE, Json, Session, expect, text

NODE = ROOT / "bench/typescript"
COUNT = """
import { readFileSync } from "node:fs";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf8")).map((text) => countTokens(text))));
"""
REPO = {"owner": "o", "repo": "r"}


def records(document: Path) -> Json:
    """What each path answers."""
    examples = json.loads(document.read_bytes())["components"]["examples"]
    dice = random.Random(1)

    def copies(example: str, count: int, fields: Callable[[int], Json]) -> list[Json]:
        return [examples[example]["value"][0] | fields(n + 1) for n in range(count)]

    def some() -> int:
        return dice.randrange(500)

    author = examples["commit-items"]["value"][0]["author"]
    paths: Json = {
        "/repos/o/r/issues": copies("issue-items", 50, lambda n: {"number": n, "comments": some()}),
        "/orgs/o/repos": copies("minimal-repository-items", 30, lambda _: {"forks_count": some()}),
        "/repos/o/r/commits": copies(
            "commit-items", 100, lambda _: {"author": author | {"login": f"user{some() % 7}"}}
        ),
        "/repos/o/r/pulls": copies("pull-request-simple-items", 10, lambda n: {"number": n}),
        "/repos/o/r/issues/1/comments": copies("issue-comment-items", 30, lambda n: {"id": n}),
        "/repos/o/r/issues/comments/1": examples["issue-comment"]["value"],
    }
    for pull in range(1, 11):
        files = copies("diff-entry-items", 20, lambda _: {"changes": some()})
        paths[f"/repos/o/r/pulls/{pull}/files"] = files
    return paths


def serve(paths: Json) -> str:
    """Starts the API, which lasts as long as this process, and returns its URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(paths[urlsplit(self.path).path]).encode())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def compact(value: object) -> str:
    """JSON with no spaces."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class Conversation:
    """What a model reads and writes, up to the turn in which it can answer."""

    def __init__(self, session: Session, request: str) -> None:
        self._session = session
        tools = session.receive(session.send("tools/list", {}))[0]["result"]["tools"]
        shown = [{key: it[key] for key in ("name", "description", "inputSchema")} for it in tools]
        # By turns: what the model reads, and then what it writes.
        self._texts = [compact(shown) + request]

    def turn(self, calls: Sequence[tuple[str, Json]]) -> list[str]:
        """Makes some calls together, and returns their results."""
        results = []
        for name, arguments in calls:
            result = text(self._session.receive(self._session.begin(name, **arguments))[0])
            if not isinstance(result, str):
                raise SystemExit(f"{name} failed: {result!r:.500}")
            results.append(result)
        written = [compact({"name": name, "arguments": arguments}) for name, arguments in calls]
        self._texts += ["\n".join(written), "\n".join(results)]
        return results

    def search(self, queries: dict[str, str]) -> None:
        """Finds each tool by its query, with a second and wider search after a miss."""
        for more in ({}, {"limit": 25}):
            found = "".join(
                self.turn([("tool_search", {"query": q, **more}) for q in queries.values()])
            )
            missed = (name for name in queries if not re.search(rf'[".]{name}["(]', found))
            queries = {name: queries[name] for name in missed}
            if not queries:
                return
            print(f"A search missed {', '.join(queries)}.", file=sys.stderr)
        raise SystemExit(1)

    def call(self, name: str, *each: Json) -> list[Any]:
        """Calls a deferred tool once with each set of arguments, in one turn."""
        calls = [("tool_call", {"name": name, "arguments": arguments}) for arguments in each]
        return [json.loads(result) for result in self.turn(calls)]

    def tokens(self) -> tuple[int, int]:
        """In and out. Each turn reads all that came before it."""
        command = ["node", "--input-type=module", "-e", COUNT]
        counts = json.loads(run(command, NODE, json.dumps(self._texts).encode()).stdout)
        return sum(sum(counts[: n + 1]) for n in range(0, len(counts), 2)), sum(counts[1::2])


@dataclass(frozen=True)
class Task:
    """`direct` and `script` must give the same answer."""

    request: str
    queries: dict[str, str]
    direct: Callable[[Conversation], object]
    script: str
    # Options that choose few enough operations for them to be listed.
    choice: Sequence[str] = ()


def most_discussed(talk: Conversation) -> object:
    """The numbers of three issues."""
    [issues] = talk.call("issues_list-for-repo", REPO | {"per_page": 50})
    return [issue["number"] for issue in sorted(issues, key=lambda it: -it["comments"])[:3]]


def forks(talk: Conversation) -> object:
    """A sum."""
    return sum(repo["forks_count"] for repo in talk.call("repos_list-for-org", {"org": "o"})[0])


def authors(talk: Conversation) -> object:
    """A count for each login."""
    [commits] = talk.call("repos_list-commits", REPO | {"per_page": 100})
    return Counter(commit["author"]["login"] for commit in commits)


def changes(talk: Conversation) -> object:
    """A sum for each pull request."""
    [pulls] = talk.call("pulls_list", REPO)
    lists = talk.call("pulls_list-files", *(REPO | {"pull_number": it["number"]} for it in pulls))
    return [sum(file["changes"] for file in files) for files in lists]


def thread(talk: Conversation) -> object:
    """The whole result."""
    return talk.call("issues_list-comments", REPO | {"issue_number": 1})[0]


def one_comment(talk: Conversation) -> object:
    """The whole of a small result, from a tool that is listed."""
    return json.loads(talk.turn([("issues_get-comment", REPO | {"comment_id": 1})])[0])


TASKS = [
    Task(
        "Name the three most discussed of 50 issues",
        {"issues_list-for-repo": "list repository issues"},
        most_discussed,
        """const page = {owner: "o", repo: "r", per_page: 50};
const {data} = await tools["issues_list-for-repo"](page);
return data.sort((a, b) => b.comments - a.comments).slice(0, 3).map((it) => it.number);""",
    ),
    Task(
        "Add up the forks of 30 repositories",
        {"repos_list-for-org": "list organization repositories"},
        forks,
        """const {data} = await tools["repos_list-for-org"]({org: "o"});
return data.reduce((sum, it) => sum + it.forks_count, 0);""",
    ),
    Task(
        "Count 100 commits by author",
        {"repos_list-commits": "list commits"},
        authors,
        """const {data} = await tools["repos_list-commits"]({owner: "o", repo: "r", per_page: 100});
const counts = {};
for (const {author} of data) counts[author.login] = (counts[author.login] ?? 0) + 1;
return counts;""",
    ),
    Task(
        "Count the changed lines of each of 10 pull requests",
        {"pulls_list": "list pull requests", "pulls_list-files": "list pull request files"},
        changes,
        """const repo = {owner: "o", repo: "r"};
const {data} = await tools.pulls_list(repo);
return Promise.all(data.map(async ({number}) => {
  const files = await tools["pulls_list-files"]({...repo, pull_number: number});
  return files.data.reduce((sum, it) => sum + it.changes, 0);
}));""",
    ),
    Task(
        "Read all 30 comments of an issue, with every field",
        {"issues_list-comments": "list issue comments"},
        thread,
        """const issue = {owner: "o", repo: "r", issue_number: 1};
return (await tools["issues_list-comments"](issue)).data;""",
    ),
    Task(
        "Read one comment, with only six tools, all listed",
        {},
        one_comment,
        """const comment = {owner: "o", repo: "r", comment_id: 1};
return (await tools["issues_get-comment"](comment)).data;""",
        ["--operation", "issues_*-comment"],
    ),
]


def main() -> None:
    """Does each task both ways."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("document", type=Path, help="GitHub's api.github.com.json")
    parser.add_argument("--helve", type=Path, help="the binary; by default a release build")
    options = parser.parse_args()
    if not (NODE / "node_modules/gpt-tokenizer").exists():
        subprocess.run(["npm", "ci", "--ignore-scripts"], cwd=NODE, check=True)
    helve = options.helve or build("-p", "helve-cli") / "helve"
    source = ["--openapi", options.document, "--base-url", serve(records(options.document))]
    rows = []
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home
        for task in TASKS:
            with (
                Session(helve, words=[*source, *task.choice, *SERVE]) as plain,
                Session(helve, words=[*source, *task.choice, "--code", *SERVE]) as scripted,
            ):
                direct, script = (Conversation(it, task.request) for it in (plain, scripted))
                if task.queries:
                    direct.search(task.queries)
                    script.search(task.queries)
                [answer] = script.turn([("run_code", {"code": task.script})])
                expect(json.loads(answer), task.direct(direct))
            before, after = direct.tokens(), script.tokens()
            cells = (f"{count:,}" for count in (*before, *after))
            rows.append([task.request, *cells, f"{sum(after) / sum(before):.2f}"])
    table(["Task", "Direct, in", "Out", "Script, in", "Out", "Script ÷ direct"], rows)


if __name__ == "__main__":
    main()
