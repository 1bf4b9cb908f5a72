package all_test

import (
	"strconv"
	"testing"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software"
	"hermes-sre/internal/software/apache"
	"hermes-sre/internal/software/docker"
	"hermes-sre/internal/software/gunicorn"
	"hermes-sre/internal/software/logrotate"
	"hermes-sre/internal/software/redis"
	"hermes-sre/internal/software/softwaretest"
	"hermes-sre/internal/software/systemd"
	"hermes-sre/internal/software/uwsgi"
)

func TestRemediesThatAreLinesOfAFile(t *testing.T) {
	for _, each := range []struct {
		program             *software.Program
		unit, file, culprit string
		remedies            []softwaretest.Remedy
	}{
		{apache.Program, "apache2", "/etc/apache2/apache2.conf", "", []softwaretest.Remedy{
			{Fault: cause.WorkersStuck, Name: "Timeout", Open: "Timeout 300\nKeepAliveTimeout 5", Done: "Timeout 60"},
			{Fault: cause.WorkersBusy, Name: "MaxRequestWorkers", Open: "MaxRequestWorkers 150", Done: "MaxRequestWorkers\t300"},
			{Fault: cause.MemoryLeak, Name: "MaxConnectionsPerChild", Open: "", Done: "MaxConnectionsPerChild 10000"},
		}},
		{gunicorn.Program, "gunicorn", "/etc/default/gunicorn", "", []softwaretest.Remedy{
			{Fault: cause.MemoryLeak, Name: "max-requests", Open: "max_requests_jitter = 100", Done: "max_requests = 1000"},
			{Fault: cause.OOMKilled, Name: "max-requests", Open: "GUNICORN_CMD_ARGS=", Done: `GUNICORN_CMD_ARGS="--max-requests 1000"`},
		}},
		{uwsgi.Program, "uwsgi", "/etc/uwsgi/shop.ini", "", []softwaretest.Remedy{
			{Fault: cause.WorkersStuck, Name: "harakiri", Open: "harakiri-verbose = true", Done: "[uwsgi]\nharakiri = 60"},
			{Fault: cause.MemoryLeak, Name: "max-requests", Open: "# max-requests = 1000", Done: "max-requests: 1000"},
		}},
		{redis.Program, "redis-server", "/etc/redis-server/redis.conf", "", []softwaretest.Remedy{
			{Fault: redis.ClientLimit, Name: "timeout", Open: "timeout 0\nrepl-timeout 60", Done: "timeout 300"},
		}},
		{systemd.Program, "shop", "/etc/systemd/system/shop.service", "", []softwaretest.Remedy{
			{Fault: cause.DescriptorLimit, Name: "LimitNOFILE", Open: "LimitNOFILE=1024", Done: "LimitNOFILE=2048:524288"},
			{Fault: cause.DescriptorLimit, Name: "LimitNOFILE", Open: "LimitNOFILE=1024", Done: "LimitNOFILE=infinity"},
		}},
		{docker.Program, "shop", "/etc/docker/daemon.json", "", []softwaretest.Remedy{
			{Fault: cause.ContainerLog, Name: "max-size", Open: `{"log-driver": "json-file"}`, Done: `{"log-opts": {"max-size": "100m"}}`},
			{Fault: cause.ContainerLog, Name: "max-size", Open: "{}", Done: `{"log-driver": "local"}`},
		}},
		{logrotate.Program, "shop", "/etc/logrotate.d/shop", "/var/log/shop", []softwaretest.Remedy{
			{Fault: cause.OldLogs, Name: "rotate", Open: "/var/log/shop/*.log {\nrotate 52\n}", Done: "/var/log/shop/*.log {\nrotate 7\n}"},
		}},
		{logrotate.Program, "shop", "/etc/logrotate.d/shop", "/var/log/shop/app.log", []softwaretest.Remedy{
			{Fault: cause.LargeLog, Name: "maxsize", Open: "/var/log/mail/* {\nmaxsize 1G\n}", Done: "/var/log/shop/*\n{\nsize=1G\n}"},
		}},
	} {
		for _, remedy := range each.remedies {
			softwaretest.CheckRemedy(t, remedy, func(t *testing.T, text string) *softwaretest.Site {
				site := softwaretest.NewSite(t, each.program, sim.Spec{Name: each.unit, Port: 9000})
				site.Culprit = each.culprit
				site.WriteFile(each.file, text, time.Hour)
				return site
			})
		}
	}
}

func TestRemediesOfAUnit(t *testing.T) {
	siteOf := func(t *testing.T, setting string) *softwaretest.Site {
		site := softwaretest.NewSite(t, systemd.Program, sim.Spec{Name: "shop", Port: 9000})
		number, _ := strconv.ParseUint(setting, 10, 64)
		site.Server.Set(func(unit *host.Unit) {
			unit.RestartPolicy, unit.Memory.Limit, unit.CPUQuota = setting, number*sim.MiB, time.Duration(number)*10*time.Millisecond
		})
		return site
	}
	for _, remedy := range []softwaretest.Remedy{
		{Fault: cause.Killed, Name: "Restart", Open: "no", Done: "on-failure"},
		{Fault: cause.Exited, Name: "Restart", Open: "on-failure", Done: "always"},
		{Fault: cause.MemoryLeak, Name: "MemoryMax", Open: "infinity", Done: "512"},
		{Fault: cause.OOMKilled, Name: "MemoryMax", Open: "512", Done: "1024"},
		{Fault: cause.OOMKilled, Name: "MemoryMax", Open: "512", Done: "infinity"},
		{Fault: cause.OOMKilled, Name: "MemoryMax", Open: "infinity", Done: "512"},
		{Fault: cause.RunawayProcess, Name: "CPUQuota", Open: "", Done: "50"},
	} {
		softwaretest.CheckRemedy(t, remedy, siteOf)
	}
}

func TestRemediesOfAContainer(t *testing.T) {
	siteOf := func(t *testing.T, setting string) *softwaretest.Site {
		site := softwaretest.NewSite(t, docker.Program, sim.Spec{Name: "shop", Port: 9000})
		number, _ := strconv.ParseUint(setting, 10, 64)
		site.RunContainer(sim.ContainerSpec{Name: "web", AlwaysOn: setting == "always", MemoryLimit: number * sim.MiB})
		site.Config.WatchedContainers = []string{"web"}
		return site
	}
	for _, remedy := range []softwaretest.Remedy{
		{Fault: cause.Crashed, Name: "restart", Open: "no", Done: "always"},
		{Fault: cause.MemoryLeak, Name: "mem_limit", Open: "0", Done: "512"},
		{Fault: cause.OOMKilled, Name: "mem_limit", Open: "512", Done: "1024"},
		{Fault: cause.OOMKilled, Name: "mem_limit", Open: "512", Done: "0"},
	} {
		softwaretest.CheckRemedy(t, remedy, siteOf)
	}
}
