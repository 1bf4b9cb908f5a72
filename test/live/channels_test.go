//go:build live && long

package live

import (
	"fmt"
	"net/mail"
	"strings"
	"testing"
	"time"
)

// addDebs installs packages that the test host's image lacks.
func (h *Host) addDebs(release string, packages ...string) {
	h.t.Helper()
	name := packages[0] + "-debs"
	h.shareLarge(h.installed(name, fmt.Append(nil, release, packages), func(folder string) []string {
		return append([]string{"../fetch-debs", folder, release}, packages...)
	}), name)
	h.Shell("DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /mnt/in/" + name + "/*.deb")
}

// The mail server takes a login with STARTTLS on 587 and with TLS on 465, and this host's own mail on 25.
const startMailServer = `cd /etc; useradd -m sam; echo '127.0.0.1 mail.test' >>hosts
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mail -addext subjectAltName=DNS:mail.test -keyout mail.key -out mail.crt 2>/dev/null
echo -n "pw $A" | saslpasswd2 -cp -u mail.test alerts; chmod 644 sasldb2
postconf myhostname=mail.test mydestination=mail.test inet_protocols=ipv4 home_mailbox=Maildir/ mailbox_command= alias_maps= \
  smtpd_tls_cert_file=/etc/mail.crt smtpd_tls_key_file=/etc/mail.key smtpd_tls_security_level=may
for entry in 587:smtpd_tls_security_level=encrypt 465:smtpd_tls_wrappermode=yes; do
  postconf -M "${entry%:*}/inet=${entry%:*} inet n - n - - smtpd -o ${entry#*:} -o smtpd_sasl_auth_enable=yes \
    -o smtpd_client_restrictions=permit_sasl_authenticated,reject"
done
systemctl restart postfix@-; await bash -c 'ss -Hltn sport 465 | grep -q .'`

func TestEmailThroughPostfix(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.addDebs("bookworm", "postfix", "cpio", "e2fsprogs", "libext2fs2", "libss2", "logsave", "sasl2-bin", "db-util", "db5.3-util",
		"libsasl2-modules")
	h.Shell(startMailServer + `; site "listen $P; return 200;"`)
	try := func(works bool, pattern, variables string) {
		t.Helper()
		said := h.says(works, pattern, `SMTP_USER=alerts@mail.test SMTP_PASSWORD="pw $A" EMAIL_TO=sam@mail.test SSL_CERT_FILE=/etc/mail.crt `+
			variables+" hermes-sre notify test")
		if strings.Contains(said, "pw "+h.A) {
			t.Errorf("the password shows in: %s", said)
		}
	}
	try(true, "delivered", "SMTP_URL=smtp://mail.test")
	try(true, "delivered", "SMTP_URL=smtps://mail.test")
	try(true, "delivered", "SMTP_URL=smtp://localhost SMTP_USER= SMTP_PASSWORD=")
	try(false, "535", "SMTP_URL=smtp://mail.test SMTP_PASSWORD=mistyped")
	try(false, "unknown authority", "SMTP_URL=smtp://mail.test SSL_CERT_FILE=")
	try(false, "unknown authority", "SMTP_URL=smtps://mail.test SSL_CERT_FILE=")
	try(false, "550.*gone@", "SMTP_URL=smtp://mail.test EMAIL_TO=gone@mail.test")
	const inbox = "/home/sam/Maildir/new"
	h.Shell(`three() { (($(ls ` + inbox + ` | wc -l) == 3)); }; await three; rm ` + inbox + `/*`)

	// The page waits for a server that is down, and its end joins its thread.
	h.WriteFile(serviceSecrets, `SMTP_URL=smtp://mail.test
SMTP_USER=alerts@mail.test
SMTP_PASSWORD='pw `+h.A+`'
SSL_CERT_FILE=/etc/mail.crt`, 0o600)
	h.Configure(`watched_services: [nginx]
remediation_allowlist: {restart_services: [nginx]}
notify: [{type: email, to: "Sam <sam@mail.test>"}]`)
	h.InstallService()
	h.Shell(`systemctl stop postfix@-; systemctl kill -s KILL nginx`)
	id := h.AwaitIncident("resolved", time.Minute).ID
	h.awaitServiceSays("not delivered")
	h.Shell("systemctl start postfix@-")
	h.Await("word of the end", 2*time.Minute, func() bool { return h.Holds("grep -qs '^Subject:.*Resolved.*" + id + "' " + inbox + "/*") })
	roots, replies := map[string]bool{}, map[string]bool{}
	for _, file := range strings.Fields(h.Shell("grep -l '^Subject:.*" + id + "' " + inbox + "/*")) {
		received, err := mail.ReadMessage(strings.NewReader(h.Must("cat", file)))
		if err != nil {
			t.Fatal(err)
		}
		if parent := received.Header.Get("In-Reply-To"); parent != "" {
			replies[parent] = true
		} else {
			roots[received.Header.Get("Message-ID")] = true
		}
	}
	if len(roots) != 1 || fmt.Sprint(roots) != fmt.Sprint(replies) {
		t.Errorf("want one thread; the mails %v have replies to %v", roots, replies)
	}
}

// Debian 12 has no ntfy, and that of Debian 13 runs on it.
func TestNtfy(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.addDebs("trixie", "ntfy")
	token := strings.TrimSpace(h.Shell(`systemctl stop ntfy; site "listen $P; return 200;"
printf '%s\n' "listen-http: 127.0.0.1:$Q" 'auth-file: /run/ntfy.db' 'auth-default-access: deny-all' >/etc/ntfy/server.yml
systemd-run -q -u topics ntfy serve; await answers "127.0.0.1:$Q/v1/health"
{ NTFY_PASSWORD="pw-$A" ntfy user add sam; ntfy access sam ops rw; } >&2; ntfy token add sam 2>&1 | grep -o 'tk_[a-z0-9]*'`))
	h.says(true, "delivered", `NTFY_URL="http://sam:pw-$A@127.0.0.1:$Q/ops" hermes-sre notify test`)
	h.says(false, "403.*forbidden", `NTFY_URL="http://127.0.0.1:$Q/ops" hermes-sre notify test`)

	h.WriteFile(serviceSecrets, fmt.Sprintf("NTFY_URL=http://127.0.0.1:%d/ops\nNTFY_TOKEN=%s\n", h.Q, token), 0o600)
	h.Configure("watched_services: [nginx]\ncritical_services: [nginx]\nremediation_allowlist: {restart_services: [nginx]}")
	h.InstallService()
	h.Shell(`systemctl kill -s KILL nginx`)
	const messages = `curl -fsu "sam:pw-$A" "127.0.0.1:$Q/ops/json?poll=1"`
	h.Await("word of the end", time.Minute, func() bool { return h.Holds(messages + " | grep -q white_check_mark") })
	h.says(true, `"title":"Test from.*"title":"P0 [^\n]*nginx was killed by SIGKILL[^\n]*"priority":5.*"title":"Resolved`, messages)
}
