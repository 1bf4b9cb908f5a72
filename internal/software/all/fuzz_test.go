package all_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/software/softwaretest"
	"hermes-sre/internal/text/redact"
)

// fuzzed lists the programs, each with a seed. In any text, § stands for a secret of the program's unit.
// The answer is what its sockets, its commands, its counters and its process titles say.
var fuzzed = []struct {
	name                string
	port                uint16
	file                string
	config, log, answer string
	// frame wraps an answer in the program's protocol.
	frame func(string) string
}{{
	name: "haproxy", port: 8100, file: "/etc/haproxy/haproxy.cfg",
	config: "global\n stats socket /run/rpc.sock\nlisten a\n bind :8100\n server b 127.0.0.1:81 check\n",
	log:    "Server a/b is DOWN, reason: Layer4 §, check duration: 0ms.",
	answer: "Maxconn: 9\nCurrConns: 9\n\n# pxname,svname,status,lastchg,qcur,addr,last_chk\n" +
		"a,b,DOWN,900,1,127.0.0.1:81,§\na,BACKEND,DOWN,900,4\n\n",
}, {
	name: "nginx", port: 80, file: "/etc/nginx/nginx.conf",
	config: "events { worker_connections 8; }\nhttp { server { listen 80; location / { proxy_pass http://127.0.0.1:81/§; } } }",
	log:    "[alert] 7#7: 8 worker_connections are not enough\n[error] 7#7: *1 connect() failed, upstream: \"http://127.0.0.1:81/§\"",
	answer: "nginx: [emerg] unknown directive \"§\" in /etc/nginx/nginx.conf:2",
}, {
	name: "apache2", port: 80, file: "/etc/apache2/apache2.conf", config: "Listen 80\nMaxRequestWorkers 1\nDocumentRoot /srv/§\n",
	log:    "[mpm_prefork:error] AH00161: server reached MaxRequestWorkers setting",
	answer: "AH00526: Syntax error on line 3 of /etc/apache2/apache2.conf:\nInvalid command '§'",
}, {
	name: "php-fpm", port: 9000, file: "/etc/php-fpm.conf", config: "[www]\nlisten = 9000\npm.max_children = 1\n",
	log:    "WARNING: [pool www] server reached pm.max_children setting (1)\nPHP Fatal error:  § in /srv/wp-content/plugins/a/b.php:3",
	answer: "php-fpm: pool www",
}, {
	name: "uwsgi", port: 3031, file: "/etc/uwsgi/uwsgi.conf", config: "[uwsgi]\nprocesses = 1\n",
	log: "HARAKIRI [core 0] 127.0.0.1 - GET /§ since 1\n*** no app loaded. going in full dynamic mode ***", answer: "uWSGI worker 1",
}, {
	name: "java", port: 8443, file: "/etc/java/java.conf", log: "SEVERE §\njava.lang.OutOfMemoryError: Metaspace\n\tat a.B.c(B.java:1)",
	answer: "\xca\xfe\xc0\xc0\x01" + strings.Repeat("\x00", 19) + "\x20\x00\x00\x00\x00\x00\x00\x00" +
		"\x44\x00\x00\x00\x14\x00\x00\x00\x00\x00\x00\x00J\x00\x00\x00\x3c\x00\x00\x00sun.gc.generation.1.space.0.maxCapacity\x0012345678",
}, {
	name: "rabbitmq-server", port: 5672, file: "/etc/rabbitmq/rabbitmq.conf",
	log:    "[warning] <0.2.0> disk resource limit alarm set on node rabbit@§.",
	answer: "node rabbit@§ 2\ndisk 50 40\nmemory 9 1\nalarm disk rabbit@§\nqueue G1sybQ== Lw== 5000 0 0 false\n",
}, {
	name: "memcached", port: 11211, file: "/etc/memcached.conf", log: "Too many open connections",
	answer: "STAT max_connections 4\r\nSTAT curr_connections 4\r\nSTAT rejected_connections 1\r\nEND\r\n",
}, {
	name: "redis-server", port: 6379, file: "/etc/redis-server/redis-server.conf", config: "maxmemory 9\n", log: "# Failed opening §",
	answer: "role:slave\r\nmaster_host:§\r\nmaster_link_status:down\r\nused_memory:9\r\nmaxmemory:9\r\nrdb_last_bgsave_status:err\r\n",
	frame:  func(text string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(text), text) },
}, {
	name: "postgres", port: 5432, file: "/etc/postgres/postgres.conf", config: "max_connections = 4\nwork_mem = '§'\n",
	log:    "LOG:  invalid value for parameter \"work_mem\": \"§\"\nFATAL:  configuration file \"/etc/a.conf\" contains errors",
	answer: "postgres: 15/main: shop § 127.0.0.1(40122) ALTER TABLE waiting",
	// The driver reads this protocol, so the server only hangs up.
	frame: func(string) string { return "" },
}, {
	name: "mariadbd", port: 3306, file: "/etc/my.cnf", config: "[mysqld]\nmax_connections = 4\n",
	log: "[ERROR] mariadbd: unknown variable 'a=§'\n[ERROR] Aborting", frame: func(string) string { return "" },
}, {
	name: "supervisord", port: 9001, file: "/etc/supervisord.conf",
	config: "[supervisord]\nlogfile=%(here)s/../run/pm2.log\n[program:a]\ncommand=/bin/a §\nenvironment=A=\"§\",B=%(ENV_C)s\n",
	log:    "INFO spawned: 'a' with pid 9\nWARN exited: a (exit status 1; not expected)\nINFO gave up: a entered FATAL state, §",
	answer: "<methodResponse><params><param><value><array><data><value><struct><member><name>name</name><value><string>a</string></value>" +
		"</member><member><name>statename</name><value><string>FATAL</string></value></member></struct></value></data></array></value>" +
		"</param></params></methodResponse>",
	frame: func(text string) string { return "HTTP/1.0 200 OK\r\n\r\n" + text },
}, {
	name: "pm2-runtime", port: 9615, file: "/run/a.log", config: "Error: §\n",
	log:    "PM2 log: App [a:3] exited with code [1] via signal [SIGINT]",
	answer: `{"args":[[{"name":"a","pm_id":3,"pm2_env":{"status":"errored","pm_err_log_path":"/run/a.log","args":["§"],"env":{"A":1}}}]]}`,
	frame: func(text string) string {
		return string(binary.BigEndian.AppendUint32([]byte{0x11}, uint32(len(text)))) + text
	},
}, {
	name: "cron", port: 81, file: "/etc/crontab", config: "A=1\n*/5 * * * * root /bin/a § \\%d\n",
	log: "(root) CMD (/bin/a)", answer: "/bin/a §",
}, {
	name: "fail2ban-server", port: 81, file: "/etc/fail2ban/jail.conf", log: "fail2ban.actions [7]: NOTICE  [§] Ban 127.0.0.1",
	answer: "[{'a': ['127.0.0.1', '192.0.2.7']}, {'b': []}]",
}}

const unitSecret = "Wv7qLm2Xc9Rt"

// Whatever a program says, the health check and the diagnosis finish, and show only clean text with no secret of its unit.
func FuzzWhatProgramsSay(f *testing.F) {
	for n, seed := range fuzzed {
		f.Add(uint8(n), seed.config, seed.log, seed.answer)
	}
	f.Fuzz(func(t *testing.T, which uint8, config, logged, answer string) {
		// A diagnosis catches its panics, and logs them.
		var bugs strings.Builder
		defer log.SetOutput(log.Writer())
		log.SetOutput(&bugs)
		reveal := strings.NewReplacer("§", unitSecret).Replace
		lines := strings.Split(reveal(logged), "\n")
		site := siteThatSays(t, int(which)%len(fuzzed), reveal(config), lines, reveal(answer))

		site.Troubles()
		site.Advance(time.Minute)
		checkShown(t, site.State()...)
		site.Server.FailRequests(500, lines...)
		checkFindings(t, site.Findings())
		site.Server.Crash(1, lines...)
		site.Advance(time.Minute)
		checkFindings(t, site.Findings())
		if bugs.Len() > 0 {
			t.Error(bugs.String())
		}
	})
}

func siteThatSays(t *testing.T, which int, config string, lines []string, answer string) *softwaretest.Site {
	p := fuzzed[which]
	site := softwaretest.NewSite(t, all.Programs[0], sim.Spec{Name: p.name, Port: p.port})
	for _, other := range all.Programs[1:] {
		site.Know(other)
	}
	main := site.Server.Main()
	site.Server.Set(func(unit *host.Unit) { unit.Environment = []string{"API_TOKEN=" + unitSecret} })
	site.WriteFile(p.file, config, time.Minute)
	site.Server.Log(lines...)
	stamp := site.Now().Format("2006-01-02T15:04:05: ")
	site.WriteFile("/run/pm2.log", stamp+strings.Join(lines, "\n"+stamp)+"\n", 0)
	site.WriteFile(fmt.Sprint("/tmp/hsperfdata_root/", main.PID()), answer, 0)
	main.Fork(sim.Program{Name: p.name, Command: []string{answer}}).Fork(sim.Program{Name: "sh", Command: []string{answer}})

	prints := func(host.Command) host.Output { return host.Output{Stdout: []byte(answer)} }
	complains := func(host.Command) host.Output { return host.Output{Status: 1, Stderr: []byte(answer)} }
	site.Set(func(facts *sim.Facts) {
		facts.Programs = map[string]func(host.Command) host.Output{
			"rabbitmqctl": prints, "fail2ban-client": prints, "/usr/sbin/" + p.name: complains,
		}
	})
	reply := answer
	if p.frame != nil {
		reply = p.frame(answer)
	}
	speak := func(conn net.Conn) {
		go func() { _, _ = io.Copy(io.Discard, conn) }()
		_, _ = io.WriteString(conn, reply)
	}
	site.Server.Speak(speak)
	main.Serve("/run/rpc.sock", func(conn net.Conn, _ int) { speak(conn) })
	return site
}

func checkFindings(t *testing.T, findings []incident.Finding) {
	t.Helper()
	if len(findings) == 0 {
		t.Error("a failing site was not reported")
	}
	for _, finding := range findings {
		cause := finding.Cause
		if utf8.RuneCountInString(cause.Summary) > incident.MaxSummary || strings.Contains(cause.Summary, "\n") {
			t.Errorf("the summary is not one short line: %q", cause.Summary)
		}
		checkShown(t, finding.Title, cause.Summary, cause.Culprit, cause.Remedy)
		for _, evidence := range cause.Evidence {
			checkShown(t, evidence.Source, evidence.Text)
		}
	}
}

func checkShown(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if redact.Printable(text) != text || strings.Contains(text, unitSecret) {
			t.Errorf("it shows %q", text)
		}
	}
}
