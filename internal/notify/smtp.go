package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/wneessen/go-mail"

	"hermes-sre/internal/config"
)

const (
	smtpScheme  = "smtp"  // STARTTLS
	smtpsScheme = "smtps" // TLS from the first byte
	// smtpTimeout is long, because some servers delay their greeting on purpose.
	smtpTimeout = 30 * time.Second
)

// smtpServer is a mail server, and how to reach it.
type smtpServer struct {
	host        string
	port        int
	user        string
	password    config.Secret
	implicitTLS bool
	startTLS    mail.TLSPolicy
}

// parseSMTPServer reads a URL that has passed checkURL. A login in the URL comes before the one that is given.
func parseSMTPServer(address config.Secret, user string, password config.Secret) (smtpServer, error) {
	parsed, _ := url.Parse(address.Reveal())
	inURL, _ := parsed.User.Password()
	server := smtpServer{
		host: parsed.Hostname(), user: cmp.Or(parsed.User.Username(), user), password: cmp.Or(config.Secret(inURL), password),
		implicitTLS: parsed.Scheme == smtpsScheme, startTLS: mail.TLSMandatory,
	}
	isLocal, isPlain := slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, server.host), parsed.RawQuery == "tls=off"
	usualPort := "587"
	switch {
	case (server.user == "") != (server.password == ""):
		return server, errors.New("a login needs both SMTP_USER and SMTP_PASSWORD; set the one that is missing, or neither")
	case parsed.RawQuery != "" && (!isPlain || server.implicitTLS):
		return server, errors.New("its URL takes one option, ?tls=off, and only with smtp://")
	case isPlain && server.user != "" && !isLocal:
		return server, errors.New("a password does not leave this host unencrypted; remove ?tls=off from its URL")
	case parsed.Port() == "465" && !server.implicitTLS:
		return server, errors.New("port 465 expects TLS at once; start its URL with smtps://")
	case server.implicitTLS:
		usualPort = "465"
	case isPlain:
		server.startTLS, usualPort = mail.NoTLS, "25"
	case isLocal && server.user == "":
		server.startTLS, usualPort = mail.TLSOpportunistic, "25"
	}
	server.port, _ = strconv.Atoi(cmp.Or(parsed.Port(), usualPort))
	if server.port < 1 || server.port > 65535 {
		return server, errors.New("the port in its URL must be between 1 and 65535")
	}
	return server, nil
}

// send delivers the mails over one connection.
func (s smtpServer) send(ctx context.Context, mails []*mail.Msg) error {
	ctx, cancel := context.WithTimeout(ctx, smtpTimeout)
	defer cancel()
	client, err := mail.NewClient(s.host, s.options(ctx)...)
	if err != nil {
		return err
	}
	err = client.DialAndSendWithContext(ctx, mails...)
	var worst error
	for _, each := range mails {
		// What can be tried again comes first.
		if problem := cmp.Or(each.SendError(), err); !each.IsDelivered() && (worst == nil || failureOf(worst).verdict != transient) {
			worst = smtpFailure(problem)
		}
	}
	return worst
}

func (s smtpServer) options(ctx context.Context) []mail.Option {
	// This host's own server seldom has a certificate for "localhost", and it is given no password.
	settings := &tls.Config{ServerName: s.host, MinVersion: tls.VersionTLS12, InsecureSkipVerify: s.startTLS == mail.TLSOpportunistic}
	dial := new(net.Dialer).DialContext
	options := []mail.Option{
		mail.WithPort(s.port), mail.WithTimeout(smtpTimeout), mail.WithTLSPolicy(s.startTLS), mail.WithTLSConfig(settings),
		mail.WithoutSMTPUTF8(), // a mail that asks for it may bounce at a later server that lacks it
	}
	if s.implicitTLS {
		dial, options = (&tls.Dialer{Config: settings}).DialContext, append(options, mail.WithSSL())
	}
	if s.user != "" {
		options = append(options, mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(s.user), mail.WithPassword(s.password.Reveal()))
	}
	// The library leaves the connection open after a failed login, and heeds the context only while it dials.
	return append(options, mail.WithDialContextFunc(func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(dialing, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}))
}

// smtpFailure goes by the server's code: 4xx means "later", and 5xx means "do not send this again".
func smtpFailure(err error) *failure {
	code, aboutContent := 0, false
	if sending, ok := errors.AsType[*mail.SendError](err); ok {
		code, aboutContent = sending.ErrorCode(), sending.Reason == mail.ErrSMTPDataClose
	} else if answer, ok := errors.AsType[*textproto.Error](err); ok {
		code = answer.Code
	}
	problem := &failure{reason: err.Error()}
	switch {
	case code >= 500 && aboutContent:
		problem.verdict, problem.retryAfter = rejected, day
	case code >= 500:
		problem.verdict = permanent
	}
	return problem
}
