package nginx_test

import (
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/host/web"
	"hermes-sre/internal/software/nginx"
	"hermes-sre/internal/software/softwaretest"
)

var files = map[string]string{
	"/etc/nginx/nginx.conf": `events {}
http {
	log_format brief escape=json '{"at":"$time_iso8601",' '"uri":"$uri$is_args$args","status":$status}';
	access_log /var/log/nginx/access.log;
	map $http_upgrade $connection_upgrade { default upgrade; '' close; }
	upstream app { server 127.0.0.1:8001; server unix:/run/app.sock backup; server 127.0.0.1:8003 down; }
	include sites-enabled/*;
}
stream { server { listen 5433; proxy_pass 10.0.0.5:5432; } }`,
	"/etc/nginx/snippets/php.conf":     "try_files $fastcgi_script_name =404;\nfastcgi_pass unix:/var/run/php/fpm.sock;",
	"/etc/nginx/sites-enabled/a-typo":  "server { listen 80; ",
	"/etc/nginx/sites-enabled/looping": "include sites-enabled/looping;",
	"/etc/nginx/sites-enabled/blog": `server {
	listen 80; listen [::]:443 ssl; server_name .Blog.example;
	root /srv/blog; index index.php;
	access_log /var/log/nginx/blog.json brief;
	if ($host = old.blog.example) { return 301 https://blog.example$request_uri; }
	location / { try_files $uri $uri/ /index.php$is_args$args; }
	location ~ \.php$ { include snippets/php.conf; }
	location ^~ /uploads/ { alias /srv/uploads/; }
	location /uploads/live/ { proxy_pass http://127.0.0.1:9000/; }
	location =/ping { return 204; }
}`,
	"/etc/nginx/sites-enabled/shop": `server {
	listen 80 default_server; server_name _;
	root /srv/shop;
	location / { try_files $uri @app; }
	location @app { proxy_pass http://app; proxy_read_timeout 5s; }
	location /api/ { set $api api.internal:8000; proxy_pass http://$api; }
	location /any/ { proxy_pass http://$arg_to; }
	location /beta/ { if ($cookie_beta) { return 302 /new; } proxy_pass https://beta.internal/v2/; }
}
server { listen 127.0.0.1:8080; access_log off; location /status { stub_status; } }`,
	"/srv/blog/index.php": "", "/srv/blog/style.css": "", "/srv/shop/logo.png": "",
}

func TestRoutes(t *testing.T) {
	softwaretest.CheckRoutes(t, softwaretest.WebServer(t, nginx.Program, "/usr/sbin/nginx", files), map[string]string{
		"http://blog.example/":                   "fastcgi unix:/run/php/fpm.sock /srv/blog/index.php",
		"https://www.blog.example/2026/hello":    "fastcgi unix:/run/php/fpm.sock /srv/blog/index.php",
		"http://blog.example/style.css":          "/srv/blog/style.css",
		"http://blog.example/uploads/a.php":      "/srv/uploads/a.php",
		"http://blog.example/uploads/live/a":     "http 127.0.0.1:9000 /a",
		"http://blog.example/uploads/live/a.php": "fastcgi unix:/run/php/fpm.sock /srv/blog/uploads/live/a.php",
		"http://blog.example/ping":               "204",
		"http://old.blog.example/":               "301 https://blog.example$request_uri",
		"http://127.0.0.1/logo.png":              "/srv/shop/logo.png",
		"http://127.0.0.1/basket":                "http 127.0.0.1:8001 http unix:/run/app.sock /basket",
		"http://127.0.0.1/api/items":             "http api.internal:8000 /api/items",
		"http://127.0.0.1/any/":                  "perhaps",
		"http://127.0.0.1/beta/a":                "https beta.internal:443 /v2/a",
		"http://127.0.0.1:5433/":                 "tcp 10.0.0.5:5432 /",
		"http://127.0.0.1:81/":                   "nowhere",
	})
}

func TestSitesAndTheirLogs(t *testing.T) {
	sites := softwaretest.WebServer(t, nginx.Program, "/usr/sbin/nginx", files).Sites
	if len(sites) != 4 {
		t.Fatalf("got %d sites", len(sites))
	}
	blog, shop, status, stream := sites[0], sites[1], sites[2], sites[3]
	wantListens := []web.Listen{{Address: "0.0.0.0:80", Local: "127.0.0.1:80"}, {Address: "[::]:443", Local: "[::1]:443", TLS: true}}
	if !slices.Equal(blog.Listens, wantListens) || !slices.Equal(blog.HostNames(), []string{"blog.example"}) || len(shop.HostNames()) > 0 {
		t.Errorf("got %v %v, and %v", blog.Listens, blog.HostNames(), shop.HostNames())
	}
	if shop.Admin || !status.Admin || len(status.Logs) > 0 || !stream.Listens[0].Opaque {
		t.Errorf("got %+v and %+v", status, stream)
	}
	if got := softwaretest.Format(blog.Logs[0]); got != `{"at":"{time}","uri":"{path}","status":{status}}` || blog.Logs[0].TimeLayout != time.RFC3339 {
		t.Errorf("got %s", got)
	}
	if got := softwaretest.Format(shop.Logs[0]); got != `{client} - {other} [{time}] "{request}" {status} {other} "{other}" "{user_agent}"` {
		t.Errorf("got %s", got)
	}
}

func TestAnIfThatTestsAFileIsJudged(t *testing.T) {
	for condition, want := range map[string]string{
		"-f /srv/shop/flag": "503", "-e /srv/shop": "503", `-d "/srv/shop" `: "503", "-f $document_root/flag": "503", "!-f /srv/gone": "503",
		"-f /srv/shop": "204", "-d /srv/shop/flag": "204", "-e /srv/gone": "204", "!-e ${document_root}/flag": "204", "!-f /srv/$host": "204",
	} {
		t.Run(condition, func(t *testing.T) {
			server := softwaretest.WebServer(t, nginx.Program, "/usr/sbin/nginx", map[string]string{
				"/etc/nginx/nginx.conf": "http { server { listen 80; root /srv/shop; include flag.conf; location / { return 204; } } }",
				"/etc/nginx/flag.conf":  "if (" + condition + ") { return 503; }",
				"/srv/shop/flag":        "",
			})
			softwaretest.CheckRoutes(t, server, map[string]string{"http://127.0.0.1/": want})
		})
	}
}
