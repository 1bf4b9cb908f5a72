package phpfpm_test

import (
	"testing"

	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software/phpfpm"
	"hermes-sre/internal/software/softwaretest"
)

// newPool has three busy workers in the pool shop. Another pool comes later in the config, and has every remedy.
func newPool(t *testing.T, settings string) *softwaretest.Site {
	const other = "\n[other]\npm.max_children = 99\npm.max_requests = 500\nrequest_terminate_timeout = 60s\n"
	site := softwaretest.NewSite(t, phpfpm.Program, sim.Spec{Name: "php-fpm", Port: 9000})
	site.Config.Probes = nil
	site.WriteFile("/etc/php-fpm.conf", "[shop]\n"+settings+other, sim.Day)
	for range 3 {
		site.Server.Worker(worker("hrtimer_nanosleep"), 0)
	}
	return site
}

func TestWarnings(t *testing.T) {
	newPool(t, "pm.max_children = 4").CheckWarning("busy workers", 75, "pool shop in php-fpm has 3 of its 4 workers busy")
}

func TestRemedies(t *testing.T) {
	for _, remedy := range []softwaretest.Remedy{
		{Fault: cause.WorkersStuck, Name: "request_terminate_timeout", Open: "", Done: "request_terminate_timeout = 1m"},
		{Fault: cause.WorkersBusy, Name: "pm.max_children", Open: "pm.max_children = 5", Done: "pm.max_children = 10"},
		{Fault: cause.MemoryLeak, Name: "pm.max_requests", Open: ";pm.max_requests = 500", Done: "pm.max_requests = 500"},
	} {
		softwaretest.CheckRemedy(t, remedy, newPool)
	}
}
