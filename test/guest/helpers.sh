# Sourced inside a test host, by every case and by Host.Shell.
# A, B, C (names) and P, Q, R (ports) are drawn afresh for every host, so that nothing can be learnt by heart.
set -eu
source /mnt/in/names

# service NAME [UNIT LINE]... <PYTHON: installs and starts a Python program as NAME.service.
service() {
  local name=$1
  shift
  mkdir -p "/opt/$name"
  {
    cat <<'PY'
#!/usr/bin/python3 -u
import http.server, os, signal, socket, sys, threading, time, urllib.request

def garbage():
    sys.stdout.buffer.write(b"\033[31mcolour\033[0m \xff\xfe\n" + b"y" * 200000 + b"\n")

def notify_ready():
    socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])

def serve(port, work=lambda: None, host="127.0.0.1"):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            try:
                work()
                code = 200
            except Exception as error:
                print(f"ERROR request failed: {error}")
                code = 500
            self.send_response(code)
            self.end_headers()

        def log_message(self, *_):
            pass

    http.server.HTTPServer((host, port), Handler).serve_forever()

PY
    cat
  } >"/opt/$name/$name"
  chmod +x "/opt/$name/$name"
  printf '%s\n' '[Service]' "ExecStart=/opt/$name/$name" "$@" >"/etc/systemd/system/$name.service"
  aged "/opt/$name/$name" "/etc/systemd/system/$name.service"
  systemctl daemon-reload
  systemctl start "$name"
}

# idle_service NAME: one that does nothing, and so is cheap to have by the dozen. Instances of a template would share an incident.
idle_service() {
  printf '%s\n' '[Service]' 'ExecStartPre=/bin/sleep 0.2' 'ExecStart=/bin/sleep infinity' >"/etc/systemd/system/$1.service"
  aged "/etc/systemd/system/$1.service"
  systemctl start "$1"
}
# stray COMMAND...: a process that belongs to no service, as if left behind by a login.
stray() { setsid -f systemd-run -q --scope --slice=user.slice "${@}" </dev/null >/dev/null 2>&1; }
# volume DIR OPTIONS: a small file system of its own.
volume() { mkdir -p "$1" && mount -t tmpfs -o "$2" tmpfs "$1"; }
# fill FILE MEGABYTES [AGE]
fill() { head -c "$2M" /dev/zero | tr '\0' x >"$1" || true; touch -d "${3:-now}" "$1"; }
# site SERVER-BLOCK-BODY: nginx with that one server.
site() { echo "server { $1 }" >/etc/nginx/sites-enabled/default; aged /etc/nginx/sites-enabled/default; systemctl start nginx; }
# aged FILE...: set-up must not look like a recent change.
aged() { touch -d '2 days ago' "$@"; }
answers() { curl -fs -m 1 -o /dev/null "$@"; }
below() { (($(df --output=pcent "$1" | tr -dc 0-9) < $2)); }
await() { for _ in {1..150}; do "$@" && return; sleep 0.2; done; return 1; }
# remember UNIT..., then untouched UNIT...: each is still running and was not restarted in between.
remember() { for unit; do systemctl show -P MainPID "$unit" >"/run/remembered-$unit"; done; }
untouched() { for unit; do [[ $(systemctl show -P MainPID "$unit") == "$(<"/run/remembered-$unit")" ]] || return 1; done; }
# starts, failures, stops, reloads UNIT: how often systemd has logged that event.
starts() { journalctl -q -o cat "UNIT=$1.service" MESSAGE_ID="${2:-39f53479d3a045ac8e11786248231fbf}" | wc -l; }
failures() { starts "$1" d9b373ed55a64feb8242e02dbe79a49c; }
stops() { starts "$1" de5b426a63be47a7b6ac3eaac82e2f6f; }
reloads() { starts "$1" 7b05ebc668384222baa8881179cfda54; }
# both PATTERN PATTERN: a pattern for text that has the two, in either order.
both() { echo "($1).*($2)|($2).*($1)"; }

# neighbour NAME ADDRESS...: another machine, as a network namespace. It reaches this one at 192.0.2.1.
neighbour() {
  local name=$1 address
  shift
  ip netns add "$name"
  ip link add front type veth peer name back netns "$name"
  ip addr add 192.0.2.1/24 dev front
  ip link set front up
  for address; do ip -n "$name" addr add "$address/24" dev back; done
  ip -n "$name" link set back up
}

source /mnt/in/data-stacks.sh
source /mnt/in/edge-stacks.sh
source /mnt/in/database-sessions.sh
