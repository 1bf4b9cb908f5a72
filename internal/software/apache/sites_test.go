package apache_test

import (
	"slices"
	"testing"

	"hermes-sre/internal/host/web"
	"hermes-sre/internal/software/apache"
	"hermes-sre/internal/software/softwaretest"
)

var files = map[string]string{
	"/etc/apache2/envvars": "SUFFIX=\nexport APACHE_LOG_DIR=/var/log/apache2$SUFFIX\n",
	"/etc/apache2/apache2.conf": `LoadModule proxy_fcgi_module /usr/lib/mod_proxy_fcgi.so
Listen 80
Listen 8080
<IfModule ssl_module>
	Listen 8443
</IfModule>
<IfModule !mod_php8.c>
	Listen 443
	<FilesMatch ".+\.ph(?:ar|p)$">
		SetHandler "proxy:unix:/run/php/fpm.sock|fcgi://localhost"
	</FilesMatch>
</IfModule>
DocumentRoot /var/www/html
DirectoryIndex index.html index.php
LogFormat "%h %t \"%r\" %>s \"%{User-Agent}i\"" brief
CustomLog ${APACHE_LOG_DIR}/other.log brief
IncludeOptional sites-enabled/*.conf`,
	"/etc/apache2/sites-enabled/a.conf": `Define app 127.0.0.1:8001
<VirtualHost *:80>
	ProxyPass /static !
	ProxyPass /api/ \
		http://${app}/v2/ timeout=5
	<Proxy "balancer://shop">
		BalancerMember http://10.0.0.1:8000
		BalancerMember ajp://10.0.0.2
	</Proxy>
	<Location /shop>
		ProxyPass balancer://shop/shop
	</Location>
	RewriteCond %{HTTP:Upgrade} websocket
	RewriteRule ^/api/live(.*) ws://127.0.0.1:9000/$1 [P,L]
</VirtualHost>`,
	"/etc/apache2/sites-enabled/b.conf": `<VirtualHost *:80 _default_:443 *:8443>
	ServerName Blog.example
	ServerAlias *.blog.example
	DocumentRoot "/srv/blog"
	Alias /media /srv/media
	Redirect permanent /old https://blog.example/new
	CustomLog /var/log/blog.log "%{sec}t %m %U%q %s"
</VirtualHost>`,
	"/srv/blog/.htaccess": "<IfModule mod_rewrite.c>\nRewriteCond %{REQUEST_FILENAME} !-f\nRewriteRule . /index.php [L]\n</IfModule>",
	"/srv/blog/index.php": "", "/srv/blog/style.css": "",
}

func TestRoutes(t *testing.T) {
	softwaretest.CheckRoutes(t, softwaretest.WebServer(t, apache.Program, "/usr/sbin/apachectl start", files), map[string]string{
		"http://127.0.0.1/api/items":         "http 127.0.0.1:8001 /v2/items",
		"http://127.0.0.1/api/live":          "perhaps http 127.0.0.1:8001 /v2/live",
		"http://127.0.0.1/static/a.css":      "/var/www/html/static/a.css",
		"http://127.0.0.1/shop/a":            "http 10.0.0.1:8000 ajp 10.0.0.2:8009 /shop/a",
		"http://blog.example/":               "fastcgi unix:/run/php/fpm.sock /srv/blog/index.php",
		"https://www.blog.example/2026/post": "fastcgi unix:/run/php/fpm.sock /srv/blog/index.php",
		"http://blog.example/style.css":      "/srv/blog/style.css",
		"http://blog.example/media/a.png":    "/srv/media/a.png",
		"http://blog.example/old":            "301 https://blog.example/new",
		"http://blog.example:8080/a":         "/var/www/html/a",
		"http://blog.example:8443/":          "nowhere",
	})
}

func TestAccessLogs(t *testing.T) {
	var got []string
	for _, site := range softwaretest.WebServer(t, apache.Program, "/usr/sbin/apachectl start", files).Sites[:2] {
		got = append(got, site.Logs[0].Path, softwaretest.Format(site.Logs[0]), site.Logs[0].TimeLayout)
	}
	want := []string{
		"/var/log/apache2/other.log", `{client} [{time}] "{request}" {status} "{user_agent}"`, web.CommonTime,
		"/var/log/blog.log", "{time} {method} {path} {status}", web.UnixTime,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestARewriteCondThatTestsAFileIsJudged(t *testing.T) {
	for condition, want := range map[string]string{
		"%{DOCUMENT_ROOT}/flag -f": "503", "/srv/gone !-f": "503", "/srv/gone -f": "/srv/shop/flag", "%{HTTP_COOKIE} beta": "/srv/shop/flag",
	} {
		server := softwaretest.WebServer(t, apache.Program, "/usr/sbin/apache2", map[string]string{
			"/etc/apache2/apache2.conf": "Listen 80\n<VirtualHost *:80>\nDocumentRoot /srv/shop\nRewriteEngine on\nRewriteCond " + condition +
				"\nRewriteRule ^ - [R=503,L]\n</VirtualHost>\n",
			"/srv/shop/flag": "",
		})
		softwaretest.CheckRoutes(t, server, map[string]string{"http://127.0.0.1/flag": want})
	}
}
