"""Reads a batch from the Atropos API on stdin. The tokens that are trained on must be the model's calls and no more."""

import json
import sys

from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
groups = json.load(sys.stdin)["batch"]
assert groups
for group in groups:
    assert len(group["scores"]) == 4 and set(group["scores"]) == {0, 1}, group["scores"]
    for tokens, masks, score in zip(group["tokens"], group["masks"], group["scores"], strict=True):
        assert all(mask in (-100, token) for token, mask in zip(tokens, masks, strict=True))
        assert "Alert:" in tokenizer.decode(tokens)
        trained = tokenizer.decode([mask for mask in masks if mask != -100]).splitlines()
        if score:
            assert [json.loads(line)["tool_name"] for line in trained] == [
                "get_logs",
                "rollback_deploy",
            ], trained
        else:
            assert set(trained) == {" no idea"}, trained
