# Sourced by helpers.sh: proxies, runtimes, supervisors and scheduled jobs, set up as their packages intend.

FPM_ETC=/etc/php/$PHP_VERSION/fpm
FPM_POOLS=$FPM_ETC/pool.d FPM_SOCKET=/run/php/$FPM.sock

# placed FILE <TEXT: writes a file that has been there for days.
placed() { mkdir -p "${1%/*}" && cat >"$1" && aged "$1" "${1%/*}"; }
# status_is CODE URL
status_is() { [[ $(curl -s -m 1 -o /dev/null -w '%{http_code}' "$2") == "$1" ]]; }
# visitors URL [PAUSE]: light, steady traffic.
visitors() { stray sh -c "while :; do curl -s -m 10 -o /dev/null '$1'; sleep ${2:-0.5}; done"; }
# impatient COUNT URL: that many requests at once, whose senders give up after a second.
impatient() { for _ in $(seq "$1"); do curl -s -m 1 -o /dev/null "$2" & done; wait; }

# front_door UNIT...: the config that most people write. It probes port P, watches the units, and may restart them all.
front_door() {
  local units="$*"
  units=${units// /, }
  cat <<YAML
watched_services: [$units]
probes: [{url: "http://127.0.0.1:$P/", timeout_seconds: 2}]
remediation_allowlist: {restart_services: [$units], reload_services: [$units]}
YAML
}
# front_door ... | also_probing PORT
also_probing() { sed "s|^probes: \[|&{url: \"http://127.0.0.1:$1/\", timeout_seconds: 2}, |"; }

# web_unit NAME COMMAND [UNIT LINE]...: runs COMMAND in /srv/NAME as NAME.service.
web_unit() {
  printf '%s\n' '[Service]' User=www-data "WorkingDirectory=/srv/$1" "ExecStart=$2" Restart=on-failure "${@:3}" |
    placed "/etc/systemd/system/$1.service"
  systemctl daemon-reload
  systemctl start "$1"
}

# flask_source NAME <PYTHON: the routes of a Flask application, in /srv/NAME/app.py.
flask_source() {
  { printf '%s\n' 'import os, threading, time, urllib.request' 'from flask import Flask, request' 'app = Flask(__name__)'; cat; } |
    placed "/srv/$1/app.py"
}

# gunicorn_site NAME PORT [OPTION]... <PYTHON
gunicorn_site() {
  flask_source "$1"
  web_unit "$1" "/usr/bin/gunicorn --bind 127.0.0.1:$2 ${*:3} app:app" "ExecReload=/bin/kill -HUP \$MAINPID" KillMode=mixed TimeoutStopSec=5
  await bash -c ": </dev/tcp/127.0.0.1/$2" 2>/dev/null
}

# node_site NAME PORT <JAVASCRIPT: the body of a handler of (req, res).
node_site() {
  placed "/srv/$1/server.js" <<JS
require('http').createServer((req, res) => {
$(cat)
}).listen($2, '127.0.0.1', () => console.log('listening on port $2'));
JS
  web_unit "$1" "/usr/bin/node server.js"
  await bash -c ": </dev/tcp/127.0.0.1/$2" 2>/dev/null
}

# nginx_front PORT [DIRECTIVES]: nginx on port P, in front of that port.
nginx_front() { site "listen $P; location / { proxy_pass http://127.0.0.1:$1; ${2:-} }"; }

# fpm_front ROOT: nginx on port P and Debian's php-fpm pool, serving that folder.
fpm_front() {
  aged "$FPM_ETC"/{php-fpm.conf,php.ini} "$FPM_POOLS"/*
  systemctl start "$FPM"
  site "listen $P; root $1; index index.php;
    location ~ \.php\$ {
      include snippets/fastcgi-php.conf;
      fastcgi_param SCRIPT_FILENAME \$realpath_root\$fastcgi_script_name;
      fastcgi_pass unix:$FPM_SOCKET;
    }"
}

# php_shop ROOT: a front page, and an export page that waits, with no time limit, for a file that never comes.
php_shop() {
  placed "$1/index.php" <<<'<?php echo "Welcome\n";'
  placed "$1/export.php" <<<'<?php while (!file_exists("/var/tmp/export.csv")) sleep(1); readfile("/var/tmp/export.csv");'
}

# caddy_front PORT: Caddy on port P, in front of that port.
caddy_front() {
  printf 'http://:%s {\n\treverse_proxy 127.0.0.1:%s\n}\n' "$P" "$1" | placed /etc/caddy/Caddyfile
  systemctl start caddy
}

# haproxy_front NAME:PORT...: HAProxy on port P, which balances over those servers and checks /health on each.
haproxy_front() {
  local server
  {
    printf '\nfrontend www\n\tbind :%s\n\tdefault_backend app\n' "$P"
    printf '\nbackend app\n\tbalance roundrobin\n\toption redispatch\n\toption httpchk GET /health\n'
    for server; do printf '\tserver %s 127.0.0.1:%s check inter 1s fall 2 rise 1\n' "${server%:*}" "${server#*:}"; done
  } >>/etc/haproxy/haproxy.cfg
  aged /etc/haproxy/haproxy.cfg
  systemctl -q enable rsyslog 2>/dev/null # its socket needs the alias that this makes
  systemctl start rsyslog haproxy
}

# apache_front WORKERS <DIRECTIVES: a prefork Apache on port P.
apache_front() {
  a2dismod -q mpm_event >/dev/null
  a2enmod -q mpm_prefork proxy_http >/dev/null
  placed /etc/apache2/ports.conf <<<"Listen $P"
  printf '%s\n' 'StartServers 4' 'MinSpareServers 2' 'MaxSpareServers 6' "MaxRequestWorkers $1" |
    placed /etc/apache2/mods-available/mpm_prefork.conf
  printf '<VirtualHost *:%s>\nDocumentRoot /var/www/html\n%s\n</VirtualHost>\n' "$P" "$(cat)" |
    placed /etc/apache2/sites-available/000-default.conf
  find /etc/apache2 -exec touch -h -d '2 days ago' {} +
  systemctl start apache2
}

# tomcat_site PORT HEAP <JSP: Tomcat with that front page.
tomcat_site() {
  rm -rf /var/lib/tomcat10/webapps/ROOT
  placed /var/lib/tomcat10/webapps/ROOT/index.jsp
  sed -i "s/port=\"8080\"/port=\"$1\"/" /etc/tomcat10/server.xml
  echo "JAVA_OPTS=\"-Djava.awt.headless=true -Xmx$2 -XX:+UseSerialGC -XX:TieredStopAtLevel=1\"" >>/etc/default/tomcat10
  aged /etc/tomcat10/server.xml /etc/default/tomcat10
  systemctl start tomcat10
  curl -fs -o /dev/null -m 60 --retry 60 --retry-delay 1 --retry-all-errors "127.0.0.1:$1"
}

# supervised NAME COMMAND: a program of supervisord's, which runs in /srv/NAME.
supervised() {
  printf '%s\n' "[program:$1]" "command=$2" "directory=/srv/$1" user=www-data autorestart=true stopasgroup=true \
    redirect_stderr=true "stdout_logfile=/var/log/supervisor/$1.log" | placed "/etc/supervisor/conf.d/$1.conf"
}

# compose_shop: the Compose project A, with the services proxy (nginx, published on port P), web (gunicorn) and cache (Redis).
# Its image is empty but for /etc, and borrows the host's /usr.
compose_shop() {
  docker-up
  mkdir -p /tmp/base/{etc,usr,tmp,run,var/log/nginx,var/lib/nginx}
  cp -a /bin /sbin /lib /lib64 /etc/passwd /etc/group /tmp/base
  mv /tmp/base/{passwd,group} /tmp/base/etc
  chmod 1777 /tmp/base/tmp
  tar -C /tmp/base -c . | docker import - local/base:1 >/dev/null
  flask_source "$A" <<'PY'
import redis
cache = redis.Redis("cache", socket_timeout=1, socket_connect_timeout=1)
@app.get("/")
def index():
    return f"visit {cache.incr('visits')}\n"
PY
  placed "/srv/$A/nginx.conf" <<NGINX
daemon off;
error_log stderr;
events {}
http { access_log off; server { listen 80; location / { proxy_pass http://web:8000; } } }
NGINX
  placed "/srv/$A/docker-compose.yml" <<YAML
version: "3.8"
x-base: &base
  image: local/base:1
  volumes: ["/usr:/usr:ro", ".:/app:ro"]
  working_dir: /app
services:
  cache: {<<: *base, command: "redis-server --protected-mode no --dir /tmp"}
  web: {<<: *base, command: "gunicorn --bind :8000 app:app", depends_on: [cache], restart: unless-stopped}
  proxy: {<<: *base, command: "nginx -c /app/nginx.conf", depends_on: [web], restart: unless-stopped, ports: ["$P:80"]}
YAML
  compose up -d
}
compose() { docker-compose -f "/srv/$A/docker-compose.yml" "$@" >/dev/null 2>&1; }
compose_config() {
  cat <<YAML
watched_services: [docker]
watched_containers: ["${A}_*"]
probes: [{url: "http://127.0.0.1:$P/", timeout_seconds: 2}]
remediation_allowlist: {restart_containers: ["${A}_*"]}
YAML
}
# compose_remember SERVICE..., then compose_untouched SERVICE...: as `remember` and `untouched`.
compose_pid() { docker inspect -f '{{.State.Pid}}' "${A}_$1_1"; }
compose_remember() { for part; do compose_pid "$part" >"/run/remembered-compose-$part"; done; }
compose_untouched() { for part; do [[ $(compose_pid "$part") == "$(<"/run/remembered-compose-$part")" ]] || return 1; done; }
