"""Plays a running gym with the official OpenEnv clients. It knows only what the observations say."""

import asyncio
import re
import sys
from collections import Counter

from openenv.core.generic_client import GenericEnvClient
from openenv.core.mcp_client import MCPToolClient

URL = sys.argv[1]


async def play(level: str, seed: int) -> None:
    async with GenericEnvClient(base_url=URL) as env:
        last = await env.reset(scenario=f"kubesre-{level}", seed=seed)
        task, alerted = (
            last.observation["result"],
            last.observation["alert"].split(":")[0],
        )
        assert last.observation["system_health"] == 100 and not last.done

        async def run(command: str, target: str) -> str:
            nonlocal last
            last = await env.step({"command": command, "target": target})
            assert last.done or 0.15 <= last.reward <= 0.30, last
            return last.observation["result"]

        if level == "easy":
            await run(
                "restart_pod",
                re.search(r"(\S+) ERROR", await run("get_logs", alerted))[1],
            )
        elif level == "medium":
            assert "authentication failed" in await run("get_logs", alerted)
            await run("rollback_deploy", alerted)
        elif level == "hard":
            clients = re.findall(r'(\S+) "GET', await run("get_logs", alerted))
            await run("block_ip", Counter(clients).most_common(1)[0][0])
        elif level == "extreme":
            await run(
                "kill_process",
                re.search(r"(\d+) .* java", await run("run_top", alerted))[1],
            )
        else:
            await run("get_logs", alerted)
            assert "maxmemory" in await run("get_logs", re.search(r"payment-gateway-\w+", task)[0])
            for redis in re.findall(r"redis-[\w-]+", task):
                last = await env.step({"command": "get_logs", "target": redis})
                if "maxmemory" in last.observation["result"]:
                    await run("flush_cache", redis)
                    break
        assert last.done and last.reward == 1 and last.observation["score"]["total"] >= 0.95, last
        state = await env.state()
        assert state["done"] and state["seed"] == seed, state


async def crash() -> None:
    async with GenericEnvClient(base_url=URL) as env:
        await env.reset(scenario="kubesre-easy")
        for health in (85, 70, 55, 40, 25, 10, 0):
            last = await env.step({"command": "reboot", "target": "all"})
            assert (last.observation["system_health"], last.reward, last.done) == (
                health,
                -0.1,
                health == 0,
            ), last


async def use_tools() -> None:
    async with MCPToolClient(base_url=URL) as env:
        assert {"diagnose", "apply_fix", "finish"} <= {tool.name for tool in await env.list_tools()}
        assert "Next:" in str(await env.call_tool("check_health"))


async def main() -> None:
    levels = [play(level, seed) for level in ("easy", "medium", "hard", "extreme", "insane") for seed in range(5)]
    await asyncio.gather(*levels, crash(), use_tools())


asyncio.run(main())
