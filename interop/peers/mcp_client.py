"""Lets the tests drive the official Python MCP client.

Usage: mcp_client.py MODE COMMAND [ARGUMENT]...

Connects to COMMAND and prints the negotiated revision. Then each line of JSON on stdin is a
request, answered by one line: {"result": ...} or {"error": {"code": ..., "message": ...}}.
"""

import asyncio
import json
import sys
from typing import Any

from mcp import Client, MCPError, StdioServerParameters, stdio_client
from pydantic import BaseModel


def as_json(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def reply(**message: object) -> None:
    print(json.dumps(message), flush=True)


async def list_tools(client: Client) -> list[dict[str, Any]]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor is not None:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return [as_json(tool) for tool in tools]


async def main(mode: str, command: str, *args: str) -> None:
    transport = stdio_client(StdioServerParameters(command=command, args=list(args)))
    async with Client(transport, mode=mode, read_timeout_seconds=60) as client:
        reply(result=client.protocol_version)
        while line := await asyncio.to_thread(sys.stdin.readline):
            request = json.loads(line)
            try:
                if request["method"] == "list":
                    reply(result=await list_tools(client))
                else:
                    reply(result=as_json(await client.call_tool(request["name"], request["args"])))
            except MCPError as error:
                reply(error={"code": error.code, "message": error.message})


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
