package notify

import (
	"cmp"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	netmail "net/mail"
	"net/textproto"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
)

// mailServer speaks plain SMTP on loopback. Its replies are looked up by a whole command, by a verb, or by "." for the end of a mail.
func mailServer(t *testing.T, replies map[string]string) (address string, mails chan *netmail.Message) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	mails = make(chan *netmail.Message, 10)
	usual := map[string]string{"EHLO": "250-mail\r\n250 AUTH PLAIN", "AUTH": "235 welcome", "DATA": "354 go on", "QUIT": "221 bye"}
	serve := func(conn *textproto.Conn) {
		defer conn.Close()
		for reply := "220 ready"; conn.PrintfLine("%s", reply) == nil; {
			if reply == usual["DATA"] {
				text, _ := conn.ReadDotBytes()
				reply = cmp.Or(replies["."], "250 queued")
				if received, err := netmail.ReadMessage(strings.NewReader(string(text))); err == nil && replies["."] == "" {
					mails <- received
				}
				continue
			}
			line, err := conn.ReadLine()
			if err != nil {
				return
			}
			verb, _, _ := strings.Cut(line, " ")
			reply = cmp.Or(replies[line], replies[verb], usual[verb], "250 ok")
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(textproto.NewConn(conn))
		}
	}()
	return listener.Addr().String(), mails
}

func mailChannel(t *testing.T, address, recipients string) Channel {
	return service{channel: config.Email, variables: map[string]string{"SMTP_URL": "URL", "EMAIL_TO": recipients}}.channelTo(t, address)
}

func TestAnIncidentIsOneMailThread(t *testing.T) {
	address, mails := mailServer(t, nil)
	channel := mailChannel(t, "smtp://"+address, "Sam <sam@example.com>")
	first, last := sample(".", "磁盘 <b>full</b>"), sample()
	first.Title = "P1 磁盘\r\nBcc: other@example.com =?utf-8?q?x?="
	last.ID, last.Event = "02MESSAGE", Resolved
	must(t, channel.send(t.Context(), first))
	must(t, channel.send(t.Context(), last))

	page, end := <-mails, <-mails
	subject, err := new(mime.WordDecoder).DecodeHeader(page.Header.Get("Subject"))
	must(t, err)
	body, err := io.ReadAll(quotedprintable.NewReader(page.Body))
	must(t, err)
	if subject != "P1 磁盘 Bcc: other@example.com = ?utf-8?q?x?=" || page.Header.Get("Bcc") != "" || string(body) != first.body()+"\n" {
		t.Errorf("the text did not stay text:\n%v\n%s", page.Header, body)
	}
	if !strings.HasPrefix(page.Header.Get("Content-Type"), "text/plain") || !strings.Contains(page.Header.Get("From"), "<hermes-sre@web1>") {
		t.Errorf("got %v", page.Header)
	}
	root := page.Header.Get("Message-ID")
	if end.Header.Get("In-Reply-To") != root || end.Header.Get("References") != root || end.Header.Get("Message-ID") == root {
		t.Errorf("the end is no reply to %s: %v", root, end.Header)
	}
}

func TestSMTPRepliesDecideWhatIsTriedAgain(t *testing.T) {
	for _, c := range []struct {
		command, reply string
		verdict        verdict
	}{
		{"AUTH", "454 try later", transient}, {"MAIL", "421 busy", transient}, {"RCPT", "450 greylisted", transient}, {".", "452 full", transient},
		{"AUTH", "535 wrong: " + testKey, permanent}, {"MAIL", "553 not yours", permanent}, {"RCPT", "550 unknown", permanent},
		{".", "554 spam", rejected},
	} {
		address, _ := mailServer(t, map[string]string{c.command: c.reply})
		err := mailChannel(t, "smtp://sam:"+testKey+"@"+address+"?tls=off", "sam@example.com").send(t.Context(), sample())
		if err == nil || failureOf(err).verdict != c.verdict || !strings.Contains(err.Error(), c.reply[:3]) || strings.Contains(err.Error(), testKey) {
			t.Errorf("%+v gave %#v", c, err)
		}
	}
	address, _ := mailServer(t, map[string]string{"QUIT": "421 gone"})
	must(t, mailChannel(t, "smtp://"+address, "sam@example.com").send(t.Context(), sample()))
}

func TestAPermanentRefusalIsTriedAgainOnlyWithTheNextMessage(t *testing.T) {
	bubble(t, "email", func(t *testing.T) {
		box := newInbox("email", people)
		box.failWith(&failure{verdict: permanent})
		r := newRig(t, "", box)
		i := r.tell(outage(1, incident.P3))
		box.failWith(nil)
		time.Sleep(time.Hour)
		box.expect(t, "")
		r.tell(resolved(i))
		box.expect(t, "opened INC-1, resolved INC-1")
	})
}

func TestOneWrongAddressDoesNotStopTheOthers(t *testing.T) {
	address, mails := mailServer(t, map[string]string{"RCPT TO:<gone@example.com>": "550 unknown"})
	channel := mailChannel(t, "smtp://"+address, "gone@example.com, sam@example.com")
	must(t, channel.send(t.Context(), sample()))
	if to := (<-mails).Header.Get("To"); to != "<sam@example.com>" {
		t.Errorf("the mail went to %s", to)
	}
	if err := channel.Test(t.Context(), "web1"); err == nil || !strings.Contains(err.Error(), "gone@example.com") {
		t.Errorf("the test gave %v", err)
	}
}

func TestAPasswordNeedsTLS(t *testing.T) {
	address, mails := mailServer(t, nil)
	err := mailChannel(t, "smtp://sam:"+testKey+"@"+address, "sam@example.com").send(t.Context(), sample())
	if err == nil || !strings.Contains(err.Error(), "STARTTLS") || len(mails) > 0 {
		t.Errorf("a server with no STARTTLS gave %v", err)
	}
}

func TestAMailChannelThatCannotWorkSaysWhy(t *testing.T) {
	for want, c := range map[string]struct{ url, to, from string }{
		"starts with smtp:// or smtps://": {"mail.invalid:587", "sam@example.com", ""},
		"SMTP_PASSWORD":                   {"smtp://sam@mail.invalid", "sam@example.com", ""},
		"remove ?tls=off":                 {"smtp://sam:" + testKey + "@mail.invalid?tls=off", "sam@example.com", ""},
		"takes one option":                {"smtp://mail.invalid?tls=no", "sam@example.com", ""},
		"with smtps://":                   {"smtp://mail.invalid:465", "sam@example.com", ""},
		"between 1 and 65535":             {"smtp://mail.invalid:70000", "sam@example.com", ""},
		"needs recipients":                {"smtp://mail.invalid", "sam@example.com\r\nBcc: other@example.com", ""},
		"sender must be one address":      {"smtp://mail.invalid", "sam@example.com", "alerts"},
	} {
		settings := &config.Config{Notify: []config.Channel{{Type: config.Email, To: c.to, From: c.from}}}
		_, err := Channels(settings, secretsOf(map[string]string{"SMTP_URL": "URL"}, c.url))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), testKey) {
			t.Errorf("expected %q, got %v", want, err)
		}
	}
}
