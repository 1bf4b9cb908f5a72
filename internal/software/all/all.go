// Package all lists the programs that hermes-sre knows.
package all

import (
	"hermes-sre/internal/host"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/software"
	"hermes-sre/internal/software/apache"
	"hermes-sre/internal/software/aws"
	"hermes-sre/internal/software/caddy"
	"hermes-sre/internal/software/compose"
	"hermes-sre/internal/software/cron"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/docker"
	"hermes-sre/internal/software/fail2ban"
	"hermes-sre/internal/software/gunicorn"
	"hermes-sre/internal/software/haproxy"
	"hermes-sre/internal/software/jvm"
	"hermes-sre/internal/software/kubernetes"
	"hermes-sre/internal/software/logrotate"
	"hermes-sre/internal/software/mariadb"
	"hermes-sre/internal/software/memcached"
	"hermes-sre/internal/software/nginx"
	"hermes-sre/internal/software/nodejs"
	"hermes-sre/internal/software/pgbouncer"
	"hermes-sre/internal/software/phpfpm"
	"hermes-sre/internal/software/pm2"
	"hermes-sre/internal/software/postgres"
	"hermes-sre/internal/software/rabbitmq"
	"hermes-sre/internal/software/redis"
	"hermes-sre/internal/software/runners"
	"hermes-sre/internal/software/sshd"
	"hermes-sre/internal/software/stores"
	"hermes-sre/internal/software/supervisor"
	"hermes-sre/internal/software/systemd"
	"hermes-sre/internal/software/uwsgi"
)

// Programs has one line for each program with a directory of its own. Such a program replaces a store of the same name.
var Programs = software.List{
	kubernetes.Program,
	aws.Program,
	apache.Program,
	caddy.Program,
	cron.Program,
	database.Shared(postgres.Dialect, mariadb.Dialect),
	compose.Program,
	docker.Program,
	fail2ban.Program,
	haproxy.Program,
	logrotate.Program,
	mariadb.Program,
	memcached.Program,
	nginx.Program,
	pgbouncer.Program,
	phpfpm.Program,
	pm2.Program,
	postgres.Program,
	rabbitmq.Program,
	redis.Program,
	sshd.Program,
	supervisor.Program,
	systemd.Program,
}.With(stores.Programs).With(runners.Programs).With(runtimes)

// runtimes come last, since any other program that runs in one of them is the better match.
var runtimes = software.List{gunicorn.Program, jvm.Program, nodejs.Program, uwsgi.Program}

// Detector returns a detector that polls every platform.
func Detector(machine host.Observer, clock host.Clock) *detect.Detector {
	return detect.New(machine, clock, Programs.Platforms()...)
}
