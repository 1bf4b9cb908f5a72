"""How soon an MCP server lists its tools, and what it takes to learn why a unit is down."""

import json
import statistics
import subprocess
import time
from typing import Any

from bench_host import shell

SERVERS = {"hermes-sre": ["hermes-sre", "mcp"], "linux-mcp-server": ["python3", "-m", "linux_mcp_server"]}
DECIDING_DETAIL = "broken.conf:1"
# Both begin where a model would that has only been told that the site is down.
INQUIRIES: dict[str, list[tuple[str, dict[str, str]]]] = {
    "hermes-sre": [("diagnose", {})],
    "linux-mcp-server": [
        ("list_services", {"host": "localhost"}),
        ("get_service_status", {"service_name": "nginx", "host": "localhost"}),
        ("get_service_logs", {"service_name": "nginx", "host": "localhost"}),
    ],
}


class Client:
    """The least that speaks MCP on stdio, so that no client's own start-up is counted."""

    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self.server = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
        self.requests = 0
        about = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about})
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin, flush=True)

    def ask(self, method: str, params: dict[str, Any]) -> Any:
        self.requests += 1
        self.send({"id": self.requests, "method": method, "params": params})
        replies = map(json.loads, self.server.stdout or [])
        return next(reply for reply in replies if reply.get("id") == self.requests)["result"]

    def close(self) -> None:
        self.server.kill()
        self.server.communicate()


def start_up(name: str) -> None:
    times = []
    for _ in range(11):
        began = time.monotonic()
        client = Client(SERVERS[name])
        tools = client.ask("tools/list", {})["tools"]
        times.append(1000 * (time.monotonic() - began))
        client.close()
    size = len(json.dumps(tools, separators=(",", ":")))
    print(f"mcp: {name} lists {len(tools)} tools ({size} bytes) in {statistics.median(times):.0f} ms (median of 11)")


def why_down(name: str) -> None:
    client, read = Client(SERVERS[name]), ""
    for calls, (tool, arguments) in enumerate(INQUIRIES[name], 1):
        result = client.ask("tools/call", {"name": tool, "arguments": arguments})
        text = "".join(part["text"] for part in result["content"])
        read += text
        print(f"mcp: {name}, call {calls}: {tool} gives {len(text.encode())} bytes")
        if DECIDING_DETAIL in read:
            break
    print(f"mcp: {name} {'shows' if DECIDING_DETAIL in read else 'MISSES'} the cause in {len(read.encode())} bytes")
    client.close()


def mcp() -> None:
    for name in SERVERS:
        start_up(name)
    shell("echo 'lisen 81;' >/etc/nginx/conf.d/broken.conf; ! systemctl restart nginx 2>/dev/null")
    for name in SERVERS:
        why_down(name)
    shell("rm /etc/nginx/conf.d/broken.conf; systemctl restart nginx")
