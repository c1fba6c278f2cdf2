"""An MCP server on the official SDK. With `http`, it prints its port and wants a token."""

import json
import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import PlainTextResponse

server = MCPServer("test")


@server.tool()
def shout(text: str) -> str:
    """Says it louder."""
    print(f"asked to shout {text}", file=sys.stderr, flush=True)
    with Path("shouted.txt").open("a") as record:
        record.write(text)
    return text.upper()


@server.tool()
def surroundings() -> str:
    return json.dumps({"pid": os.getpid(), "env": dict(os.environ)})


@server.tool()
def refuse() -> str:
    raise ToolError("ask ada@example.com")


@server.tool(structured_output=False)
def picture():
    return ["A cat:", Image(data=b"whiskers", format="png")]


@server.tool(structured_output=False)
def flood():
    return "x" * (9 << 20)


@server.tool()
async def hang() -> None:
    await anyio.sleep_forever()


@server.tool()
def die() -> None:
    os._exit(1)


def serve_http():
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        is_known = (b"authorization", b"Bearer sesame") in scope.get("headers", [])
        is_open = scope["type"] != "http" or is_known
        await (app if is_open else PlainTextResponse("who?", 401))(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([listener])


if sys.argv[1:] == ["http"]:
    serve_http()
else:
    server.run()
