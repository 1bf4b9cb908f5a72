# Sourced by helpers.sh: databases, queues and the applications on them, set up as their packages intend.
# The front door of every stack is nginx on port $P.

PG_VERSION=$(ls /usr/lib/postgresql) PHP_VERSION=$(ls /etc/php)
PG=postgresql@$PG_VERSION-main PG_DATA=/var/lib/postgresql/$PG_VERSION/main PG_ETC=/etc/postgresql/$PG_VERSION/main FPM=php$PHP_VERSION-fpm
DB_PASSWORD=pw-$C-7f3a

# long_installed DIR...: neither the packages nor their settings look like a recent change.
long_installed() {
  find "$@" -exec touch -h -d '2 days ago' {} +
  truncate -c -s 0 /var/log/dpkg.log /var/log/apt/history.log
}
# front_door_up: the page comes, with the patience that a database needs on a busy machine.
front_door_up() { curl -fs -m 3 -o /dev/null "127.0.0.1:$P"; }
# usual_config UNIT...: what most people write. Probe the front door, watch these units, and allow a restart of each.
# $more_fixes adds to the allow-list.
usual_config() {
  local units
  units=$(printf '"%s", ' "$@")
  cat <<YAML
watched_services: [${units%, }]
probes: [{url: "http://127.0.0.1:$P/", timeout_seconds: 3}]
remediation_allowlist: {restart_services: [${units%, }]${more_fixes:+, $more_fixes}}
YAML
}
# unprobed_config UNIT...: the same, with no probe.
unprobed_config() { usual_config "$@" | sed 's/^probes:.*/probes: []/'; }
# batch_job NAME SCRIPT: a one-shot service, as a timer or a deployment would start it.
batch_job() { systemd-run -q --no-block -u "$1" -p Type=oneshot bash -c "$2"; }

# --- Applications

# python_unit NAME COMMAND <PYTHON: /opt/NAME/app.py as a service of an account of its own, with /etc/NAME.env.
python_unit() {
  useradd -r "$1"
  mkdir -p "/opt/$1"
  cat >"/opt/$1/app.py"
  printf '%s\n' "DATABASE_URL=postgresql://shop:$DB_PASSWORD@127.0.0.1:${db_port:-5432}/shop" \
    "DB_PASSWORD=$DB_PASSWORD" PYTHONUNBUFFERED=1 >"/etc/$1.env"
  chmod 600 "/etc/$1.env"
  printf '%s\n' '[Service]' "User=$1" "WorkingDirectory=/opt/$1" "EnvironmentFile=/etc/$1.env" "ExecStart=$2" \
    Restart=on-failure >"/etc/systemd/system/$1.service"
  aged "/opt/$1/app.py" "/opt/$1" "/etc/$1.env" "/etc/systemd/system/$1.service"
  systemctl daemon-reload
  systemctl start "$1"
}
# flask_site NAME <PYTHON: nginx -> gunicorn on port $Q -> the function `index` of that code. Flask logs what it raises.
flask_site() {
  python_unit "$1" "/usr/bin/gunicorn --workers 2 --bind 127.0.0.1:$Q app:app" <<PY
import os
from flask import Flask

$(cat)

app = Flask(__name__)
app.add_url_rule("/", view_func=index)
PY
  await curl -s -m 3 -o /dev/null "127.0.0.1:$Q"
  site "listen $P; location / { proxy_pass http://127.0.0.1:$Q; }"
  long_installed /etc/nginx
}
# python_worker NAME <PYTHON: a background worker, which serves no port.
python_worker() { python_unit "$1" "/usr/bin/python3 /opt/$1/app.py"; }

# --- PostgreSQL

pg_sql() { runuser -u postgres -- env -C / psql -qAtX -v ON_ERROR_STOP=1 -d "${pg_database:-shop}" "${@/#/--command=}"; }
# postgres_up [SETTING]...: Debian's cluster, with the database `shop` and 1,000 rows in `orders`.
postgres_up() {
  printf '%s\n' "$@" >"$PG_ETC/conf.d/site.conf"
  long_installed /etc/postgresql /etc/postgresql-common
  systemctl start postgresql "$PG"
  await pg_isready -q
  pg_database=postgres pg_sql "create role shop login password '$DB_PASSWORD'" 'create database shop owner shop'
  pg_sql 'set role shop' 'create table orders (id serial primary key, note text)' \
    'insert into orders (note) select md5(n::text) from generate_series(1, 1000) n'
}
orders_kept() { (($(pg_sql 'select count(*) from orders where id <= 1000') == 1000)); }
# wal_volume MEGABYTES: before postgres_up, gives the write-ahead log a volume of its own, /srv/wal, in segments of 1 MB.
wal_volume() {
  runuser -u postgres -- env -C / "/usr/lib/postgresql/$PG_VERSION/bin/pg_resetwal" --wal-segsize=1 "$PG_DATA" >/dev/null
  volume /srv/wal "size=$1m"
  mv "$PG_DATA/pg_wal" /srv/wal/
  ln -s /srv/wal/pg_wal "$PG_DATA/pg_wal"
}
# write_wal SEGMENTS: ordinary writes, as if hours had passed.
write_wal() {
  local statements=() n
  for ((n = 0; n < $1; n++)); do statements+=("insert into orders (note) values ('sale')" 'select pg_switch_wal()'); done
  pg_sql "${statements[@]}" >/dev/null
}
# postgres_replica: after postgres_up, a streaming replica on port 5433, as the unit $PG_REPLICA, through the slot `replica`.
PG_REPLICA=postgresql@$PG_VERSION-replica
postgres_replica() {
  local data=/var/lib/postgresql/$PG_VERSION/replica
  pg_createcluster "$PG_VERSION" replica -p 5433 -- --no-sync >/dev/null
  rm -r "$data"
  runuser -u postgres -- env -C / pg_basebackup -D "$data" -R -C -S replica -c fast --no-sync
  long_installed /etc/postgresql "$data/postgresql.auto.conf"
  systemctl start "$PG_REPLICA"
  await replica_streams
}
replica_sql() { PGPORT=5433 pg_sql "$@"; }
replica_streams() { [[ $(replica_sql 'select status from pg_stat_wal_receiver') == streaming ]]; }
# postgres_writing_site NAME: as postgres_site, and each request writes.
postgres_writing_site() {
  flask_site "$1" <<'PY'
from contextlib import closing
import psycopg2

def index():
    with closing(psycopg2.connect(os.environ["DATABASE_URL"])) as db, db, db.cursor() as cursor:
        cursor.execute("insert into orders (note) values ('visit')")
    return {"saved": True}
PY
}
# postgres_site NAME: a site that connects for each request.
postgres_site() {
  flask_site "$1" <<'PY'
from contextlib import closing
import psycopg2

def index():
    with closing(psycopg2.connect(os.environ["DATABASE_URL"])) as db, db.cursor() as cursor:
        cursor.execute("select count(*) from orders")
        return {"orders": cursor.fetchone()[0]}
PY
}
# pgbouncer_up POOL-SIZE: transaction pooling on port 6432, which the applications started afterwards use.
pgbouncer_up() {
  sed -i -e '/^\[databases\]/a shop = host=127.0.0.1 port=5432' -e 's/^auth_type.*/auth_type = scram-sha-256/' \
    -e "/^\[pgbouncer\]/a pool_mode = transaction\ndefault_pool_size = $1" /etc/pgbouncer/pgbouncer.ini
  echo "\"shop\" \"$DB_PASSWORD\"" >/etc/pgbouncer/userlist.txt
  long_installed /etc/pgbouncer
  systemctl start pgbouncer
  db_port=6432
}

# --- MariaDB and WordPress

maria_sql() { mariadb -NB shop -e "$1"; }
# mariadb_up [SETTING]...: with the database `shop` and 1,000 rows in `orders`.
mariadb_up() {
  printf '%s\n' '[mysqld]' "$@" >/etc/mysql/mariadb.conf.d/90-site.cnf
  long_installed /etc/mysql
  systemctl start mariadb
  mariadb -e "create database shop; grant all on shop.* to shop@localhost identified by '$DB_PASSWORD'"
  maria_sql 'create table orders (id serial, note text); insert into orders (note) select repeat(md5(seq), 30) from seq_1_to_1000'
}
# wordpress_up: after mariadb_up, nginx -> php-fpm -> WordPress -> MariaDB, over unix sockets as Debian has them.
wordpress_up() {
  cat >/etc/wordpress/config-default.php <<PHP
<?php
define('DB_NAME', 'shop');
define('DB_USER', 'shop');
define('DB_PASSWORD', '$DB_PASSWORD');
define('DB_HOST', 'localhost');
define('WP_CONTENT_DIR', '/var/lib/wordpress/wp-content');
define('WP_HOME', 'http://127.0.0.1:$P');
define('WP_SITEURL', WP_HOME);
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
PHP
  mkdir -p /var/lib/wordpress/wp-content/themes/plain
  echo '/* Theme Name: Plain */' >/var/lib/wordpress/wp-content/themes/plain/style.css
  echo '<?php wp_head(); while (have_posts()) { the_post(); the_title(); the_content(); }' \
    >/var/lib/wordpress/wp-content/themes/plain/index.php
  long_installed /etc/wordpress /etc/php /var/lib/wordpress
  systemctl start "$FPM"
  site "listen $P; root /usr/share/wordpress; index index.php;
    location ~ \.php\$ { include snippets/fastcgi-php.conf; fastcgi_pass unix:/run/php/$FPM.sock; }"
  long_installed /etc/nginx
  curl -fs -m 90 -o /dev/null "127.0.0.1:$P/wp-admin/install.php?step=2" \
    -d "weblog_title=Shop&user_name=editor&admin_password=$DB_PASSWORD&admin_password2=$DB_PASSWORD&admin_email=editor@example.org"
  maria_sql "update wp_options set option_value = 'plain' where option_name in ('template', 'stylesheet')"
  : >/var/log/nginx/error.log # the installer's warnings
}
posts_kept() { (($(maria_sql 'select count(*) from wp_posts') > 0)); }

# --- RabbitMQ

rabbitmq_up() {
  echo 'NODENAME=rabbit@localhost' >>/etc/rabbitmq/rabbitmq-env.conf
  long_installed /etc/rabbitmq
  systemctl start rabbitmq-server
}
# rabbitmq_site NAME: a site that queues a job for each request, and waits for the broker to confirm it.
rabbitmq_site() {
  flask_site "$1" <<'PY'
import pika

def index():
    with pika.BlockingConnection(pika.ConnectionParameters("127.0.0.1")) as broker:
        channel = broker.channel()
        channel.queue_declare("jobs", durable=True)
        channel.confirm_delivery()
        channel.basic_publish("", "jobs", b"send receipt", pika.BasicProperties(delivery_mode=2))
    return {"queued": True}
PY
}

# --- Redis

# redis_up [SETTING]...: Debian's server, with a key that only a restart would lose.
redis_up() {
  printf '%s\n' "$@" >>/etc/redis/redis.conf
  long_installed /etc/redis
  systemctl start redis-server
  redis-cli set unsaved order >/dev/null
}
# redis_site NAME: a site that connects for each request, and writes.
redis_site() {
  flask_site "$1" <<'PY'
import redis

def index():
    with redis.Redis("127.0.0.1", socket_timeout=1, single_connection_client=True) as cache:
        return {"visits": cache.incr("visits")}
PY
}
