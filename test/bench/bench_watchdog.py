"""What the watchdog and `check` cost, beside Monit and the node exporter."""

import statistics
import time
import urllib.request

from bench_host import CONFIG, INTERVAL, cpu_seconds, memory_of, requests_from, shell, start, timed, write

MONIT = f"""
set daemon {INTERVAL}
check system here
  if cpu usage > 100% then alert
  if memory usage > 90% then alert
check filesystem root with path /
  if space usage > 90% then alert
check process nginx with pidfile /run/nginx.pid
  if failed host 127.0.0.1 port 80 protocol http then alert
"""
MONIT_REDIS = """
check process redis with pidfile /run/redis/redis-server.pid
  if failed host 127.0.0.1 port 6379 then alert
"""
MONIT_STACK = """
check process php with pidfile /run/php/php8.2-fpm.pid
  if failed unixsocket /run/php/php8.2-fpm.sock then alert
check process postgres with pidfile /run/postgresql/15-main.pid
  if failed host 127.0.0.1 port 5432 protocol pgsql then alert
"""
SITE = r"""server {
  listen 80; root /srv/shop; index index.php;
  location ~ \.php$ { include snippets/fastcgi-php.conf; fastcgi_pass unix:/run/php/php8.2-fpm.sock; }
}"""
FRONT_PAGE = """<?php echo pg_fetch_result(pg_query(pg_connect("dbname=postgres user=www-data"), "select now()"), 0);"""
EXPORTER = "/mnt/in/exporter/usr/bin/prometheus-node-exporter --web.listen-address=127.0.0.1:9100"
WARM_UP = 40  # seconds: the watchdog looks more closely at services that have just started


def scrape() -> None:
    with urllib.request.urlopen("http://127.0.0.1:9100/metrics") as reply:
        reply.read()


def poll(intervals: int = 20) -> None:
    compare("poll", CONFIG, MONIT + MONIT_REDIS, intervals)


def stack(intervals: int = 20) -> None:
    """nginx, php-fpm and PostgreSQL, which the watchdog discovers and asks for their health."""
    write("/etc/hermes-sre/stack.yaml", "cpu_threshold: 100\nstate_dir: /var/lib/bench-stack\n")
    write("/srv/shop/index.php", FRONT_PAGE)
    write("/etc/nginx/sites-available/shop", SITE)
    shell("""
        chmod 644 /srv/shop/index.php
        systemctl stop redis-server; systemctl start postgresql@15-main php8.2-fpm
        runuser -u postgres -- env -C / createuser www-data 2>/dev/null || true
        ln -sf ../sites-available/shop /etc/nginx/sites-enabled/default; systemctl restart nginx
        curl -fs 127.0.0.1
    """)
    compare("stack", "/etc/hermes-sre/stack.yaml", MONIT + MONIT_STACK, intervals)
    shell("""
        ln -sf ../sites-available/default /etc/nginx/sites-enabled/default; systemctl restart nginx
        systemctl stop postgresql@15-main php8.2-fpm; systemctl start redis-server
    """)


def compare(part: str, config: str, monitrc: str, intervals: int) -> None:
    write("/etc/bench.monitrc", monitrc)
    ours = start("ours", f"/mnt/in/hermes-sre watch --config {config}")
    monit = start("bench-monit", "monit -I -c /etc/bench.monitrc")
    exporter = start("bench-exporter", EXPORTER)
    bus = int(shell("systemctl show -P MainPID dbus"))
    time.sleep(WARM_UP)

    before = {pid: cpu_seconds(pid) for pid in (ours, monit, exporter, 1, bus)}
    polls, cycles = requests_from("hermes-sre"), requests_from("Monit")
    time.sleep(intervals * INTERVAL)
    spent = {pid: 1000 * (cpu_seconds(pid) - at_start) for pid, at_start in before.items()}
    polls, cycles = requests_from("hermes-sre") - polls, requests_from("Monit") - cycles
    for _ in range(60):
        scrape()
    scraping = 1000 * (cpu_seconds(exporter) - before[exporter]) / 60

    print(f"{part}: hermes-sre {spent[ours] / polls:.1f} ms of CPU over {polls} polls, {memory_of(ours)}")
    print(f"{part}: systemd and D-Bus spend {(spent[1] + spent[bus]) / polls:.1f} ms answering it")
    print(f"{part}: Monit {spent[monit] / cycles:.1f} ms over {cycles} cycles, {memory_of(monit)}")
    print(f"{part}: a poll costs {spent[ours] / polls / (spent[monit] / cycles):.2f} of Monit's cycle")
    print(f"{part}: node exporter {scraping:.1f} ms a scrape, {memory_of(exporter)}")
    shell("systemctl stop ours bench-monit bench-exporter")


def memory() -> None:
    before = requests_from("hermes-sre")
    ours = start("ours", "/mnt/in/hermes-sre watch --interval 0.01")
    for polls in (1000, 2500, 5000, 7500, 10_000, 15_000, 20_000):
        while requests_from("hermes-sre") - before < polls:
            time.sleep(1)
        print(f"memory: after {polls} polls, {memory_of(ours)}")
    shell("systemctl stop ours")


def check() -> None:
    runs = [timed("hermes-sre", "check") for _ in range(15)]
    wall, cpu = statistics.median(r.seconds for r in runs), statistics.median(r.cpu_seconds for r in runs)
    print(f"check: {wall:.3f} s, of which {cpu:.3f} s CPU (median of {len(runs)}): {runs[-1].output.splitlines()[0]}")
