"""Runs the named benchmarks, or all of them. `run` starts it inside a test host."""

import sys
from collections.abc import Callable

from bench_databases import locks
from bench_host import fill_process_table, set_up
from bench_logs import logs
from bench_mcp import mcp
from bench_watchdog import check, memory, poll, stack


def scale() -> None:
    print("At ten times the size: 10,000 processes")
    fill_process_table(10_000)
    check()
    poll(intervals=8)
    stack(intervals=8)


def large_logs() -> None:
    logs(gigabytes=10)


def main() -> None:
    parts: list[Callable[[], None]] = [poll, stack, memory, check, locks, mcp, logs, large_logs, scale]
    known = {part.__name__: part for part in parts}
    if unknown := [name for name in sys.argv[1:] if name not in known]:
        sys.exit(f"there is no benchmark {unknown[0]}; choose from {', '.join(known)}")
    set_up()
    for name in sys.argv[1:] or known:
        known[name]()


if __name__ == "__main__":
    main()
