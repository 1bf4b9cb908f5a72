# Docker and Redis faults, side by side. Each container is named after what happens to it.
# A container's fault waits for the file of its name in /run/faults, and takes it, so that a restart cures it.
# shellcheck disable=SC2016 # the scripts are for the shell inside a container
box() {
  local name=$1 script=$2
  shift 2
  docker run -d --network none -v /run/faults:/faults --name "$name" "$@" local/box:1 sh -c "$script" >/dev/null 2>&1
}
when() { echo "until rm /faults/$1 2>/dev/null; do sleep 0.5; done; $2"; }

# cache NAME REDIS_PORT HTTP_PORT POLICY: a Redis server, and a service that keeps its session in it.
cache() {
  systemd-run -q -u "$1-redis" redis-server --port "$2" --save '' --maxmemory 4mb --maxmemory-policy "$4" --requirepass opensesame
  await redis "$2" ping
  service "$1" <<PY
def ask(*commands):
    with socket.create_connection(("127.0.0.1", $2), 1) as cache, cache.makefile("rw") as lines:
        for command in ("AUTH opensesame", *commands):
            print(command, file=lines, flush=True)
            reply = lines.readline().strip()
            if reply.startswith("-"):
                raise RuntimeError(f"127.0.0.1:$2: {reply[1:]}")
    return reply
def visit():
    ask(*(f"SET page:{time.time()}:{n} {'x' * 20000}" for n in range(2 if os.path.exists("/run/faults/$1") else 0)), "INCR visits")
    if "$4" != "noeviction" and ask("EXISTS session") == ":0":
        raise RuntimeError("session key not found in 127.0.0.1:$2")
ask("SET session 1")
serve($3, visit)
PY
}
redis() { REDISCLI_AUTH=opensesame redis-cli -p "$@" 2>/dev/null; }
# stuff PORT: writes until the server is full.
stuff() { for n in {1..1500}; do printf 'SETRANGE filler:%d 9000 x\r\n' "$n"; done | redis "$1" >/dev/null || true; }

prepare() {
  mkdir /run/faults
  volume /srv/containers size=40m
  mkdir -p /var/lib/docker
  ln -s /srv/containers /var/lib/docker/containers
  docker-up
  box crasher "$(when crasher 'echo "FATAL lost my key $API_TOKEN"; exit 3')" -e API_TOKEN=tangerine-marmalade -t
  box glutton "$(when glutton 'x=a; while :; do x=$x$x; done')" -m 24m
  box looper "until [ -e /faults/looper ]; do sleep 0.5; done; echo 'FATAL no licence'; exit 1" --restart always
  box sickly "rm -f /sick; $(when sickly 'echo >/sick; exec sleep 999')" --stop-timeout 1 \
    --health-cmd '[ ! -e /sick ] || { echo pool is stuck; exit 1; }' --health-interval 2s --health-retries 2
  box chatter "$(when chatter 'yes $(printf %01000d 0) | head -n 33000; exec sleep 999')"
  box leaker "$(when leaker 'for n in $(seq 24); do (x=$(printf %030000000d 0); sleep 999; :) & sleep 1; done; wait')" --stop-timeout 1
  box job 'echo finished'
  box stopped 'trap "exit 1" TERM; while :; do sleep 0.5; done'
  box killed 'exec sleep 999'
  docker run -d --network host --name front local/box:1 sh -c 'echo hello >/index.html; exec httpd -f -p 8081 -h /' >/dev/null
  docker network create edge >/dev/null
  docker run -d --network edge -p 127.0.0.1:8082:80 --name published local/box:1 sh -c 'echo hello >/index.html; exec httpd -f -p 80 -h /' >/dev/null
  (umask 077 && echo opensesame >/etc/redis-password)
  cache checkout "$P" 8083 noeviction
  redis "$P" -n 1 set order precious >/dev/null
  cache sessions "$Q" 8084 allkeys-lru
  site 'listen 80; location / { proxy_pass http://127.0.0.1:8083; }'
  for port in 80 8081 8082 8084; do await answers "127.0.0.1:$port"; done
  docker inspect -f '{{.State.StartedAt}}' job stopped killed >/run/before
  remember checkout-redis sessions-redis checkout nginx
}
config() { cat <<YAML
mem_threshold: 36
disk_threshold: 100
disk_thresholds: {/srv/containers: 80}
settle_seconds: 30
watched_containers: ["*"]
probes: [{url: "http://127.0.0.1/"}, {url: "http://127.0.0.1:8081/"}, {url: "http://127.0.0.1:8082/"}, {url: "http://127.0.0.1:8084/"}]
redis_servers:
  - {address: "127.0.0.1:$P", password_file: /etc/redis-password}
  - {address: "127.0.0.1:$Q", password_file: /etc/redis-password}
remediation_allowlist:
  restart_containers: ["*"]
  truncate_logs: ["/srv/containers/*/*-json.log"]
  flush_caches: ["127.0.0.1:$P/0", "127.0.0.1:$Q/0"]
YAML
}
inject() {
  (cd /run/faults && touch crasher glutton looper sickly chatter leaker sessions)
  docker stop stopped >/dev/null
  docker kill killed >/dev/null
  docker inspect -f '{{.State.Pid}}' front published | xargs kill -KILL
  stuff "$P"
  redis "$P" config set maxmemory 3mb >/dev/null
  redis "$Q" del session >/dev/null
  stuff "$Q"
}
# well CULPRIT: does it do its job?
well() {
  case $1 in
    front) answers 127.0.0.1:8081 ;;
    published) answers 127.0.0.1:8082 ;;
    checkout-redis.service) answers 127.0.0.1 ;;
    chatter) below /srv/containers 80 ;;
    sickly) [[ $(docker inspect -f '{{.State.Health.Status}}' sickly) == healthy ]] ;;
    *) [[ $(docker inspect -f '{{.State.Running}}' "$1") == true ]] ;;
  esac
}
unharmed() {
  docker inspect -f '{{.State.StartedAt}}' job stopped killed | cmp -s /run/before &&
    untouched checkout-redis sessions-redis checkout nginx && [[ $(redis "$P" -n 1 get order) == precious ]]
}
