"""Drives `banister mcp` with the official client. Arguments: the binary, and the client's mode."""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters


def add_files_plugin():
    with Path("banister.toml").open("a") as config:
        config.write('\n[plugins.files]\nallow.read = ["."]\n')


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


async def main(binary, mode):
    changed = asyncio.Event()

    async def hear(message):
        if getattr(message, "method", None) == "notifications/tools/list_changed":
            changed.set()

    server = StdioServerParameters(command=binary, args=["mcp"], env=dict(os.environ))
    async with Client(server, mode=mode, message_handler=hear) as client:
        assert await names(client) == ["act"]
        arguments = {"do": "echo", "arg": "ask ada@example.org"}
        result = await client.call_tool("act", arguments)
        assert (result.is_error, result.content[0].text) == (False, "ask [EMAIL]")
        assert (await client.call_tool("act", {"do": "fail", "arg": "no"})).is_error

        if mode == "legacy":
            add_files_plugin()
            await changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as changes:
                add_files_plugin()
                await anext(aiter(changes))
        assert await names(client) == ["act", "list", "read", "search"]
    print("all is well")


asyncio.run(asyncio.wait_for(main(*sys.argv[1:]), timeout=240))
