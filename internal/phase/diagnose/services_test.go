package diagnose_test

import (
	"net/netip"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
)

const (
	gateway        = "gateway.service"
	redis          = "redis-server.service"
	restartGateway = "restart_service " + gateway
	restartRedis   = "restart_service " + redis
)

func TestDeaths(t *testing.T) {
	explains(t, []fault{
		{name: "the front is killed", arrange: func(r *rig) { r.Nginx.Kill() },
			kind: "killed", culprit: "nginx.service", says: "SIGKILL", plan: "restart_service nginx.service"},
		{name: "a clean exit that nobody asked for", arrange: func(r *rig) { r.add(sim.Spec{Name: "worker"}).Crash(0) },
			kind: "exited", culprit: "worker.service", says: "nobody stopped", plan: "restart_service worker.service"},
		{name: "a slow crash loop", arrange: func(r *rig) {
			r.add(sim.Spec{Name: "worker", RestartAfter: time.Second}).CrashAfter(5*time.Minute, 1, "FATAL: queue is corrupt")
			r.watch(17 * time.Minute)
		}, kind: "crash_loop", culprit: "worker.service", says: "queue is corrupt"},
		{name: "systemd gave up", arrange: givesUp("notify", "FATAL: licence check failed"),
			kind: "crash_loop", culprit: "worker.service", says: "gave up restarting it: “FATAL: licence check failed"},
		{name: "systemd gave up on a simple service", arrange: givesUp("simple", "FATAL: licence check failed"),
			kind: "crash_loop", culprit: "worker.service", says: "licence check failed"},
		{name: "systemd gave up over a bad config", arrange: givesUp("notify", `[emerg] unknown directive "x" in /etc/worker/worker.conf:3`),
			kind: "bad_config", culprit: "worker.service", says: "worker.conf:3"},
		{name: "a start that times out", arrange: func(r *rig) { r.add(sim.Spec{Name: "worker", StartTakes: time.Hour}) },
			kind: "killed", culprit: "worker.service", says: "timeout", plan: "restart_service worker.service"},
		{name: "stopped by a person", arrange: func(r *rig) { r.Redis.Stop() },
			kind: "stopped", culprit: redis, says: "on purpose", plan: restartRedis + "?"},
		{name: "masked", arrange: func(r *rig) { r.Redis.Mask() }, kind: "masked", culprit: redis, plan: restartRedis + "?"},
		{name: "down during an upgrade", arrange: func(r *rig) {
			r.Set(func(f *sim.Facts) { f.Maintenance = "a package upgrade" })
			r.Nginx.Kill()
		}, kind: "killed", culprit: "nginx.service", plan: "restart_service nginx.service?"},
		{name: "a misspelt watched unit", arrange: func(r *rig) { r.cfg.WatchedServices = []string{"ngnix"} },
			kind: "not_installed", culprit: "ngnix.service"},
	})
}

func givesUp(unitType, line string) func(*rig) {
	return func(r *rig) {
		worker := r.add(sim.Spec{Name: "worker", Type: unitType, RestartAfter: 100 * time.Millisecond})
		worker.Break(1, line)
		worker.Restart()
	}
}

func TestStackTraces(t *testing.T) {
	crash := func(name, trace, says string) fault {
		return fault{name: name, arrange: crashes(1, trace), kind: "crashed", culprit: gateway, says: says, plan: restartGateway}
	}
	faults := []fault{
		crash("Python", "Traceback (most recent call last):\n  File \"/srv/app/main.py\", line 9, in <module>\n    run()\n"+
			"  File \"/srv/app/cart.py\", line 41, in total\n    return paid / count\nZeroDivisionError: division by zero",
			"“ZeroDivisionError: division by zero” at /srv/app/cart.py:41"),
		crash("Java", "Exception in thread \"main\" java.lang.RuntimeException: checkout\n\tat shop.Main.main(Main.java:12)\n"+
			"Caused by: java.lang.ArithmeticException: / by zero\n\tat shop.Cart.total(Cart.java:41)\n\t... 1 more",
			"ArithmeticException: / by zero” at Cart.java:41"),
		crash("Go", "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.total(...)\n\t/src/shop/cart.go:41 +0x1d\nmain.main()\n\t/src/shop/main.go:9 +0x2c",
			"nil map” at /src/shop/cart.go:41"),
		crash("Node", "TypeError: items is not iterable\n    at total (/srv/app/cart.js:41:13)\n    at main (/srv/app/index.js:9:3)",
			"items is not iterable” at /srv/app/cart.js:41"),
	}
	// Seen from the probe the gateway is a dependency, so these have only the unit's own symptom.
	for n, f := range faults {
		faults[n].arrange = func(r *rig) {
			r.cfg.Probes = nil
			f.arrange(r)
		}
	}
	explains(t, faults)
}

func TestFaultsThatNoRestartCures(t *testing.T) {
	withProgram := func(change func(r *rig)) func(*rig) {
		return func(r *rig) {
			change(r)
			r.Gateway.Restart()
		}
	}
	const program = "/usr/sbin/gateway"
	explains(t, []fault{
		{name: "a bad config", arrange: dies(1, `[emerg] unknown directive "lisen" in /etc/gateway/gateway.conf:7`),
			kind: "bad_config", culprit: gateway, says: "/etc/gateway/gateway.conf:7"},
		{name: "a bad config whose file is not named", arrange: func(r *rig) {
			r.WriteFile("/etc/gateway/routes.json", "{", time.Minute)
			dies(1, "json.decoder.JSONDecodeError: Expecting value: line 4 column 1 (char 30)")(r)
		}, kind: "bad_config", culprit: gateway, says: "/etc/gateway/routes.json:4"},
		{name: "a missing setting", arrange: dies(1, "KeyError: 'PAYMENT_HOST'"), kind: "missing_setting", culprit: gateway, says: "PAYMENT_HOST"},
		{name: "a missing program", arrange: withProgram(func(r *rig) { r.Delete(program) }), kind: "missing_program", culprit: gateway, says: program},
		{name: "a missing interpreter", arrange: withProgram(func(r *rig) { r.WriteFile(program, "#!/opt/venv/bin/python\n", 0) }),
			kind: "missing_interpreter", culprit: gateway, says: "/opt/venv/bin/python"},
		{name: "a script with Windows line ends", arrange: withProgram(func(r *rig) { r.WriteFile(program, "#!/usr/sbin/nginx\r\n", 0) }),
			kind: "missing_interpreter", culprit: gateway, says: "CRLF"},
		{name: "a program that is not executable", arrange: withProgram(func(r *rig) { r.Chmod(program, 0o644) }),
			kind: "permission_denied", culprit: gateway, says: "mode 644"},
		{name: "a missing library", arrange: dies(127, "gateway: error while loading shared libraries: libpq.so.5: cannot open shared object file: No such file or directory"),
			kind: "missing_library", culprit: gateway, says: "libpq.so.5"},
		{name: "a missing module", arrange: dies(1, "ModuleNotFoundError: No module named 'yaml'"), kind: "missing_library", culprit: gateway, says: "yaml"},
		{name: "a permission error", arrange: dies(1, "PermissionError: [Errno 13] Permission denied: '/etc/gateway/gateway.conf'"),
			kind: "permission_denied", culprit: gateway, says: "gateway.conf"},
		{name: "a bug in a running service", arrange: func(r *rig) { r.Gateway.FailRequests(500, "ERROR TypeError: price is None") },
			kind: "application_error", culprit: gateway, says: "price is None"},
	})
}

func TestPortsAndHangs(t *testing.T) {
	explains(t, []fault{
		{name: "a stray process holds the port", arrange: func(r *rig) {
			r.Gateway.Stop()
			r.Spawn(sim.Program{Name: "nc"}).Listen(8080)
			r.Gateway.Restart()
		}, kind: "port_taken", culprit: "nc", says: "port 8080", plan: "kill_process nc, " + restartGateway},
		{name: "a hung backend", arrange: func(r *rig) { r.Gateway.Main().Hang() }, kind: "hung", culprit: gateway, plan: restartGateway},
		{name: "a hang two hops away", arrange: func(r *rig) { r.Redis.Main().Hang() }, kind: "hung", culprit: redis, plan: restartRedis},
		{name: "a hang that has lasted", arrange: func(r *rig) {
			r.Redis.Main().Hang()
			r.watch(2 * time.Minute)
		}, kind: "hung", culprit: redis, plan: restartRedis},
		{name: "a stopped process", arrange: func(r *rig) { r.Redis.Main().Freeze() }, kind: "frozen", culprit: redis, says: "SIGSTOP", plan: restartRedis},
		{name: "a hung worker holds the port", arrange: func(r *rig) {
			worker := r.add(sim.Spec{Name: "api"}).Main().Fork(sim.Program{Name: "worker"})
			worker.Listen(9000)
			worker.Hang()
			r.cfg.Probes = []config.Probe{{URL: "http://127.0.0.1:9000/", Timeout: 1}}
		}, kind: "hung", culprit: "api.service", plan: "restart_service api.service"},
		{name: "the listening worker died", arrange: func(r *rig) {
			worker := r.add(sim.Spec{Name: "api"}).Main().Fork(sim.Program{Name: "worker"})
			worker.Listen(9000)
			r.cfg.Probes = []config.Probe{{URL: "http://127.0.0.1:9000/", Timeout: 1}}
			r.watch(time.Minute)
			worker.Kill()
		}, kind: "not_listening", culprit: "api.service", plan: "restart_service api.service", needsPast: true},
		{name: "a listener on another address", arrange: func(r *rig) { r.add(sim.Spec{Name: "api", Port: 9000, Bind: netip.MustParseAddr("192.0.2.10")}) },
			kind: "wrong_address", culprit: "api.service", says: "192.0.2.10:9000"},
		{name: "a port that nothing owns", arrange: func(r *rig) { r.cfg.Probes = []config.Probe{{URL: "tcp://127.0.0.1:5432", Timeout: 1}} },
			kind: "nothing_listens", culprit: "127.0.0.1:5432"},
	})
}

func TestDependencies(t *testing.T) {
	explains(t, []fault{
		{name: "two hops away", arrange: func(r *rig) { r.Redis.Kill() },
			kind: "dependency_down", culprit: redis, says: "gateway cannot reach 127.0.0.1:6379", plan: restartRedis},
		{name: "two hops away, and not watched", arrange: func(r *rig) {
			r.cfg.WatchedServices = nil
			r.Redis.Kill()
		}, kind: "dependency_down", culprit: redis, plan: restartRedis},
		{name: "four hops away", arrange: func(r *rig) {
			edge := r.Run(sim.Spec{Name: "edge", Port: 8081, Backend: r.Nginx.Address(), Proxy: true})
			r.add(sim.Spec{Name: "portal", Port: 8082, Backend: edge.Address()})
			r.cfg.Probes = r.cfg.Probes[1:]
			r.Redis.Kill()
		}, kind: "dependency_down", culprit: redis, plan: restartRedis},
		{name: "over a Unix socket", arrange: func(r *rig) {
			php := r.Run(sim.Spec{Name: "php-fpm", Socket: "/run/php/fpm.sock"})
			r.add(sim.Spec{Name: "blog", Port: 8081, Backend: php.Address(), Proxy: true})
			php.Kill()
		}, kind: "dependency_down", culprit: "php-fpm.service", plan: "restart_service php-fpm.service"},
		{name: "its caller died of it", arrange: func(r *rig) {
			r.Redis.Kill()
			r.Gateway.Crash(1, "FATAL: dial tcp 127.0.0.1:6379: connect: connection refused")
		}, kind: "dependency_down", culprit: redis, plan: restartRedis + ", " + restartGateway},
		{name: "a unit that is bound to it", arrange: func(r *rig) {
			r.add(sim.Spec{Name: "worker", BindsTo: []string{"redis-server"}})
			r.Redis.Kill()
		}, kind: "dependency_down", culprit: redis, plan: restartRedis + ", restart_service worker.service"},
		{name: "it refuses work", arrange: func(r *rig) { r.Redis.Refuse("OOM command not allowed when used memory > 'maxmemory'") },
			kind: "dependency_refusing", culprit: redis, says: "maxmemory"},
		{name: "it refuses work because its disk is full", arrange: onData(func(r *rig) {
			r.WriteLog("/data/app.log.1", 100*sim.MiB, 20*sim.Day)
			r.Redis.Refuse("MISCONF Redis is unable to persist to disk", "Failed opening /data/temp-1.rdb for saving: No space left on device")
		}), kind: "old_logs", culprit: "/data", plan: "clean_logs /data"},
		{name: "it has a bad config, and its caller loops", arrange: func(r *rig) {
			worker := r.add(sim.Spec{Name: "worker", RestartAfter: 3 * time.Second})
			r.Redis.Break(1, "FATAL CONFIG FILE ERROR in /etc/redis-server/redis-server.conf at line 12")
			r.Redis.Restart()
			worker.Break(1, "FATAL: dial tcp 127.0.0.1:6379: connect: connection refused")
			worker.Restart()
			r.watch(time.Minute)
		}, kind: "bad_config", culprit: redis, says: "redis-server.conf:12"},
		{name: "systemd gave up on its caller", arrange: func(r *rig) {
			r.Redis.Kill()
			givesUp("notify", "FATAL: dial tcp 127.0.0.1:6379: connect: connection refused")(r)
		}, kind: "dependency_down", culprit: redis, plan: restartRedis + ", restart_service worker.service"},
		{name: "it is back, and its caller is still down", arrange: func(r *rig) {
			r.Gateway.Crash(1, "FATAL: dial tcp 127.0.0.1:6379: connect: connection refused")
		}, kind: "dependency_down", culprit: gateway, plan: restartGateway},
		{name: "a person stopped what another requires", arrange: func(r *rig) {
			r.add(sim.Spec{Name: "worker", Requires: []string{"redis-server"}})
			r.Redis.Stop()
		}, kind: "stopped", culprit: redis, plan: restartRedis + "?, restart_service worker.service?"},
		{name: "two services wait for each other", arrange: func(r *rig) {
			r.Run(sim.Spec{Name: "pong", Port: 9001, Backend: "127.0.0.1:9000"})
			r.add(sim.Spec{Name: "ping", Port: 9000, Backend: "127.0.0.1:9001"})
		}, kind: "slow", culprit: "pong.service", says: "too late"},
		{name: "another machine hangs", arrange: func(r *rig) {
			r.add(sim.Spec{Name: "api", Port: 9000, Backend: "198.51.100.7:5432"})
			r.Set(func(f *sim.Facts) { f.Remotes[netip.MustParseAddrPort("198.51.100.7:5432")] = host.ReplyTimeout })
		}, kind: "remote_failing", culprit: "198.51.100.7:5432"},
		{name: "another machine hangs, behind a proxy", arrange: func(r *rig) {
			api := r.Run(sim.Spec{Name: "api", Port: 9000, Backend: "198.51.100.7:5432"})
			r.add(sim.Spec{Name: "edge", Port: 8081, Backend: api.Address(), Proxy: true})
			r.Set(func(f *sim.Facts) { f.Remotes[netip.MustParseAddrPort("198.51.100.7:5432")] = host.ReplyTimeout })
		}, kind: "remote_failing", culprit: "198.51.100.7:5432"},
		{name: "on another machine", arrange: func(r *rig) {
			r.Set(func(f *sim.Facts) { f.Remotes[netip.MustParseAddrPort("198.51.100.7:5432")] = host.Refused })
			r.add(sim.Spec{Name: "api", Port: 9000, Backend: "198.51.100.7:5432"})
		}, kind: "remote_down", culprit: "198.51.100.7:5432"},
	})
}
