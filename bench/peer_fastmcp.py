"""The measured tools of the `probe` example, as they are written on FastMCP."""

from typing import Literal

from fastmcp import FastMCP
from pydantic import BaseModel, Field

server = FastMCP("peer-fastmcp")


class Stop(BaseModel):
    """One stop of a route."""

    stop: Literal["pickup", "delivery"]
    minutes: int = Field(ge=0, le=1440)


@server.tool
async def echo(text: str) -> str:
    """Echo text"""
    return text


@server.tool
def echo_sync(text: str) -> str:
    """Echo text from a sync handler"""
    return text


@server.tool
async def route(load_id: str, stops: list[Stop], note: str | None = None) -> str:
    """Plan a route"""
    pickups = sum(stop.stop == "pickup" for stop in stops)
    minutes = sum(stop.minutes for stop in stops)
    return f"{load_id}: {pickups} pickups, {minutes} min {note or ''}"


if __name__ == "__main__":
    server.run(show_banner=False)
