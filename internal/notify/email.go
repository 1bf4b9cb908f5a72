package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"slices"
	"strings"

	"github.com/wneessen/go-mail"

	"hermes-sre/internal/config"
	"hermes-sre/internal/text/lazyregexp"
)

const emailText = 10_000

// mailRoute is the server that takes a channel's mail, and the addresses on it.
type mailRoute struct {
	server smtpServer
	// from is nil if the sender is to be named after the host.
	from *netmail.Address
	to   []*netmail.Address
}

func email() kind {
	return kind{
		urlVariable: "SMTP_URL", schemes: []string{smtpScheme, smtpsScheme}, secretVariable: "SMTP_PASSWORD", switchVariable: "EMAIL_TO",
		prepare: prepareEmail, send: sendEmail,
	}
}

func prepareEmail(to *target, secrets config.Secrets) (err error) {
	route := &to.mail
	route.server, err = parseSMTPServer(to.url, secrets("SMTP_USER").Reveal(), to.secret)
	if err != nil {
		return err
	}
	route.to, err = netmail.ParseAddressList(cmp.Or(to.to, secrets("EMAIL_TO").Reveal()))
	if err != nil || len(route.to) == 0 {
		return errors.New(`it needs recipients with commas between them, such as "ops@example.com, sam@example.com"; set "to", or EMAIL_TO`)
	}
	from := cmp.Or(to.from, secrets("EMAIL_FROM").Reveal())
	// Most providers take mail only from the address that logged in.
	route.from, err = netmail.ParseAddress(cmp.Or(from, route.server.user))
	if err != nil && from != "" {
		return errors.New(`its sender must be one address, such as "alerts@example.com"; correct "from", or EMAIL_FROM`)
	}
	return nil
}

// sendEmail writes to each recipient apart, since the library sends a mail to nobody if the server refuses one of its addresses.
func sendEmail(ctx context.Context, to target, m Message) error {
	var mails []*mail.Msg
	for _, recipient := range to.mail.to {
		mails = append(mails, composeEmail(m, to.mail.from, recipient))
	}
	err := to.mail.server.send(ctx, mails)
	// An address that is refused for good must not make the others get the page again and again. A test names it.
	if err != nil && failureOf(err).verdict != transient && m.Event != Test && slices.ContainsFunc(mails, (*mail.Msg).IsDelivered) {
		return nil
	}
	return err
}

var notInDomain = lazyregexp.New(`[^A-Za-z0-9.-]+`)

// composeEmail gives the first page the incident's own id, and makes every later message a reply to it.
func composeEmail(m Message, from, to *netmail.Address) *mail.Msg {
	domain := cmp.Or(strings.Trim(notInDomain.ReplaceAllString(m.Host, "-"), ".-"), "localhost")
	sender := *cmp.Or(from, &netmail.Address{Address: "hermes-sre@" + domain})
	sender.Name = cmp.Or(sender.Name, "hermes-sre")
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	letter.FromMailAddress(&sender)
	letter.ToMailAddress(to)
	letter.Subject(headerText(m.Title))
	letter.SetDateWithValue(m.At)
	// An out-of-office reply to a page helps nobody.
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, fit(m.body(), emailText, verbatim)+"\n")

	id := func(unique string) string { return fmt.Sprintf("<%s.hermes-sre@%s>", unique, domain) }
	if m.Event == Opened && m.UID != "" {
		letter.SetGenHeader(mail.HeaderMessageID, id(m.UID))
		return letter
	}
	letter.SetGenHeader(mail.HeaderMessageID, id(m.ID))
	if m.Event != Test && m.UID != "" {
		letter.SetGenHeader(mail.HeaderInReplyTo, id(m.UID))
		letter.SetGenHeader(mail.HeaderReferences, id(m.UID))
	}
	return letter
}

// headerText makes one line of a title, in which no part passes for an RFC 2047 encoded word.
func headerText(title string) string {
	return fit(strings.Join(strings.Fields(title), " "), maxTitle, strings.NewReplacer("=?", "= ?").Replace)
}
