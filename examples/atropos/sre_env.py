"""An Atropos environment that plays episodes on `hermes-sre gym serve`.

    pip install -r requirements.txt
    hermes-sre gym serve --addr 127.0.0.1:8100 &
    run-api --host 127.0.0.1 &  # the Atropos API, which takes port 8000
    python sre_env.py serve --slurm false --env.tokenizer_name MODEL \
        --openai.base_url http://127.0.0.1:9001/v1 --openai.model_name MODEL

It plays once a trainer has registered with the API and asked for a batch. The model continues one plain text
through /v1/completions, so any tokenizer will do, with or without a chat template.
Only the model's own tokens are trained on.
"""

import json
import random
from dataclasses import dataclass, field
from typing import Any, Literal

import aiohttp
from atroposlib.envs.base import APIServerConfig, BaseEnv, BaseEnvConfig, ScoredDataItem

NOT_TRAINED = -100
EVAL_SEEDS = 20  # the seeds below this are never trained on
HOW_TO_CALL = 'After "Call:", write one line of JSON: {"tool_name": "...", "arguments": {...}}'

Json = dict[str, Any]


class GymConfig(BaseEnvConfig):  # type: ignore[misc]
    gym_url: str = "http://127.0.0.1:8100"
    scenarios: str = ""  # with commas between; with none, each seed draws one
    call_tokens: int = 256


@dataclass
class Transcript:
    text: str = ""
    tokens: list[int] = field(default_factory=list)
    masks: list[int] = field(default_factory=list)


def action_in(line: str) -> Json:
    """A line that is no call is still sent, so that it costs a step and the gym says what is wrong."""
    try:
        call = json.loads(line)
        return {
            "tool_name": str(call["tool_name"]) or "none",
            "arguments": call.get("arguments", {}),
        }
    except (ValueError, KeyError, TypeError):
        return {"tool_name": "none"}


async def ask(gym: aiohttp.ClientWebSocketResponse, kind: str, data: Json) -> Json:
    await gym.send_json({"type": kind, "data": data})
    answer = await gym.receive_json()
    if answer["type"] == "error":
        raise RuntimeError(f"the gym refused a {kind}: {answer['data']['message']}")
    return dict(answer["data"])


class SREEnv(BaseEnv):  # type: ignore[misc]
    name = "hermes_sre"
    env_config_cls = GymConfig

    @classmethod
    def config_init(cls) -> tuple[GymConfig, list[APIServerConfig]]:
        model = APIServerConfig(base_url="http://127.0.0.1:9001/v1", api_key="none")
        config = GymConfig(group_size=8, max_token_length=16384, use_wandb=False, wandb_name=cls.name)
        return config, [model]

    async def setup(self) -> None:
        """The gym makes its own episodes, so there is nothing to load."""

    def item(self, seed: int) -> Json:
        scenarios = self.config.scenarios.split(",")
        return {"seed": seed, "scenario": scenarios[seed % len(scenarios)].strip()}

    async def get_next_item(self) -> Json:
        """The rollouts of a group all get this item, so they differ only in what the model does."""
        return self.item(random.randrange(EVAL_SEEDS, 2**32))

    async def collect_trajectory(self, item: Json) -> tuple[ScoredDataItem, list[Json]]:
        transcript, score = await self.play(item, "train")
        return ScoredDataItem(tokens=transcript.tokens, masks=transcript.masks, scores=score), []

    async def evaluate(self, *args: object, **kwargs: object) -> None:
        scores = [(await self.play(self.item(seed), "eval"))[1] for seed in range(EVAL_SEEDS)]
        await self.evaluate_log(metrics={"eval/score": sum(scores) / len(scores)})

    def extend(self, transcript: Transcript, text: str, *, trained: bool) -> bool:
        """Adds the text, unless that would leave no room in the trainer's context."""
        tokens = self.tokenizer.encode(text, add_special_tokens=not transcript.tokens)
        reserved = 0 if trained else self.config.call_tokens
        if len(transcript.tokens) + len(tokens) + reserved >= self.config.max_token_length:
            return False
        transcript.text += text
        transcript.tokens += tokens
        transcript.masks += tokens if trained else [NOT_TRAINED] * len(tokens)
        return True

    async def play(self, item: Json, split: Literal["train", "eval"]) -> tuple[Transcript, float]:
        transcript = Transcript()
        async with (
            aiohttp.ClientSession() as http,
            http.ws_connect(f"{self.config.gym_url}/ws") as gym,
        ):
            task = (await ask(gym, "reset", item))["observation"]
            tools = (await ask(gym, "step", {"type": "list_tools"}))["observation"]["tools"]
            text = "\n".join(
                [
                    task["instructions"],
                    *map(json.dumps, tools),
                    HOW_TO_CALL,
                    "",
                    task["result"],
                ]
            )
            while self.extend(transcript, f"{text}\nCall:", trained=False):
                completion = await self.server.completion(
                    prompt=transcript.text,
                    max_tokens=self.config.call_tokens,
                    stop=["\n"],
                    split=split,
                )
                line = completion.choices[0].text
                if not self.extend(transcript, f"{line}\n", trained=True):
                    break
                step = await ask(gym, "step", action_in(line))
                if step["done"]:
                    return transcript, float(step["observation"]["score"]["total"])
                text = step["observation"]["result"]
        if not transcript.tokens:
            raise ValueError("the prompt alone is too long; raise --env.max_token_length")
        return transcript, 0.0


if __name__ == "__main__":
    SREEnv.cli()
