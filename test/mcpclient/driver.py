"""Drive an MCP server with the official Python client: python driver.py COMMAND [ARGUMENT]...

The command is the server, on stdio. The first line printed holds its tools' names.
Each line read is a call, {"name": ..., "arguments": {...}}, and is answered by a line, {"text": ..., "is_error": ...}.
"""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.types import TextContent


async def drive(command: list[str]) -> None:
    server = StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    async with stdio_client(server) as (read, write), ClientSession(read, write) as session:
        await session.initialize()
        listed = await session.list_tools()
        print(json.dumps({"tools": [tool.name for tool in listed.tools]}), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            call = json.loads(line)
            result = await session.call_tool(call["name"], call.get("arguments"))
            text = "".join(part.text for part in result.content if isinstance(part, TextContent))
            print(json.dumps({"text": text, "is_error": result.isError}), flush=True)


if __name__ == "__main__":
    asyncio.run(drive(sys.argv[1:]))
