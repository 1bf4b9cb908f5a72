package notify

import (
	"bytes"
	netmail "net/mail"
	"net/url"
	"strings"
	"testing"

	"github.com/wneessen/go-mail"

	"hermes-sre/internal/config"
)

// No refusal of a URL shows its password, and none that is taken sends it in the clear, or to another host. Nothing is sent here.
func FuzzChannelURLs(f *testing.F) {
	for _, seed := range []string{
		"smtp://a:§@mail.example", "smtp://a:§@[::1]:25?tls=off", "smtps://:§@a:99999", "https://a:§@ntfy.example/b%2Fc/",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		const password = "Wv7qLm2Xc9Rt"
		address = strings.ReplaceAll(address, "§", password)
		secrets := func(name string) config.Secret { return map[string]config.Secret{"URL": config.Secret(address)}[name] }
		for _, channelType := range []string{config.Email, config.Ntfy} {
			to, err := kindOf(channelType).target(config.Channel{URLEnv: "URL", To: "ops@example.com"}, config.Hermes{}, secrets)
			given, _ := url.Parse(address)
			switch server := to.mail.server; {
			case err != nil:
				if strings.Contains(err.Error(), password) {
					t.Errorf("it says %q", err)
				}
			case channelType == config.Ntfy:
				root, _ := splitNtfyURL(to.url)
				if sent, err := url.Parse(root); err != nil || sent.Host != given.Host || sent.Scheme != given.Scheme {
					t.Errorf("it publishes to %q", root)
				}
			case server.password != "" && server.startTLS != mail.TLSMandatory:
				if server.host != "localhost" && server.host != "127.0.0.1" && server.host != "::1" {
					t.Errorf("it logs in to %q in the clear", server.host)
				}
			}
		}
	})
}

// No title, host or address adds a header or a recipient to a mail.
func FuzzMailHeaders(f *testing.F) {
	f.Add("down\r\nBcc: b@example.com\r\n\r\n=?utf-8?q?a?=", "web1>\nBcc: c", `"Sam, on call" <sam@example.com>`)
	f.Add("", "", "=?utf-8?q?a=0D=0ABcc=3A_b?= <\"a b\"@example.com>")
	f.Fuzz(func(t *testing.T, title, hostName, recipient string) {
		to, err := netmail.ParseAddress(recipient)
		if err != nil {
			return
		}
		var written bytes.Buffer
		if _, err := composeEmail(Message{ID: "a", Event: Opened, Title: title, Host: hostName}, nil, to).WriteTo(&written); err != nil {
			t.Fatal(err)
		}
		letter, err := netmail.ReadMessage(bytes.NewReader(written.Bytes()))
		if err != nil || letter.Header.Get("Bcc") != "" || len(letter.Header["To"]) != 1 || letter.Header.Get("Content-Type") == "" {
			t.Errorf("it wrote %q (%v)", written.String(), err)
		}
	})
}
