"""Condensing a large log, beside drain3 and `wc -w`."""

import random
import string
import sys
from pathlib import Path

from bench_host import timed

LOG, SAMPLE = Path("/var/log/bench.log"), Path("/var/log/sample.log")
RARE = "ledger checksum differs from replica"
FORMS = [
    "INFO [worker-{small}] request id={key} path=/api/orders/{large} status=200 took {small}ms for user {word}",
    "INFO [worker-{small}] cache miss for key cart:{key}, loading from 10.0.{small}.7:5432",
    "DEBUG [pool-{small}] connection {large} returned after {small}ms",
    "INFO [mailer] sent receipt {key} to {word}@example.org in {small}ms",
    "WARN [worker-{small}] slow query took {large}ms: SELECT * FROM orders WHERE id = {large}",
    "ERROR [worker-{small}] payment {key} declined with code {small}",
]
DRAIN = """
import sys, drain3
miner = drain3.TemplateMiner(config=drain3.template_miner_config.TemplateMinerConfig())
for line in open(sys.argv[1]):
    miner.add_log_message(line.partition(" ")[2])
"""


def write_sample(size: int) -> None:
    chance = random.Random(1)
    with SAMPLE.open("w") as sample:
        while size > 0:
            line = chance.choices(FORMS, weights=[50, 20, 20, 7, 2, 1])[0].format(
                small=chance.randrange(250),
                large=chance.randrange(10**6),
                key=chance.randbytes(8).hex(),
                word="".join(chance.choices(string.ascii_lowercase, k=7)),
            )
            size -= sample.write(f"2026-01-05T10:{chance.randrange(60):02}:00.{chance.randrange(999):03}Z {line}\n")


def logs(gigabytes: int = 1) -> None:
    write_sample(20 * 10**6)
    copies = 50 * gigabytes
    with LOG.open("wb") as log, SAMPLE.open("rb") as sample:
        for copy in range(copies):
            sample.seek(0)
            log.writelines(iter(lambda: sample.read(2**20), b""))
            if copy == copies // 2:
                log.write(f"2026-01-05T10:30:00.000Z ERROR {RARE}\n".encode())
    for name, path, command in [
        ("hermes-sre", LOG, ["hermes-sre", "logs", "--file"]),
        ("wc -w", LOG, ["wc", "-w"]),
        ("drain3", SAMPLE, [sys.executable, "-c", DRAIN]),
    ]:
        run, size = timed(*command, str(path)), path.stat().st_size / 1e6
        rare = "; the rare error is shown" if RARE in run.output else ""
        # A peak counts from the fork, so none is below this script's own size.
        cost = f"{run.seconds:.1f} s, {run.cpu_seconds:.1f} s CPU, at most {run.peak_mib:.0f} MiB"
        print(f"logs: {name} {size / run.seconds:.0f} MB/s on {size:.0f} MB ({cost}){rare}")
    LOG.unlink()
