# `openenv validate examples/openenv --level static` checks this file, and `openenv validate --url URL` a running gym.
spec_version: 1
name: hermes_sre
type: space
runtime: docker
app: hermes-sre gym serve
port: 8000
validation:
  reward: {range: [-0.1, 1.0], oracle_tolerance: 0.0, floor_margin: 0.8}
  resources: {cpu: 1.0, memory_mb: 512, disk_mb: 256, episode_timeout_s: 900}
  capabilities:
    verifier: {kind: reward_channel}
  types: {tags: [sre]}
