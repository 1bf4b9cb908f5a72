package setup

import (
	"context"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/config"
	"hermes-sre/internal/daemon/install"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/notify"
	"hermes-sre/internal/software/all"
)

func (s *Setup) sendTestPage(ctx context.Context, service api.Engine) {
	start := time.Now()
	results, err := op.TestChannels.Call(ctx, service, api.ChannelQuery{})
	timedOut := time.Since(start) >= ledger.RequestTimeout
	if err != nil {
		s.leave("No page reaches anybody: %v. The service reads only %s. Correct that, and run setup again.", err, install.SecretsPath)
	}
	for _, result := range results {
		// On a busy host Hermes takes longer to start than a request to the service may last, and real pages wait for it.
		if !result.Delivered && timedOut && result.Type == config.HermesSend && sendFromHere(ctx, result.Name) {
			result.Delivered, result.Error = true, ""
		}
		if !result.Delivered {
			s.fail("The channel %s does not work: %s. Correct that, and run `sudo hermes-sre notify test`.", result.Name, result.Error)
		}
		s.Pages = append(s.Pages, result)
	}
}

// sendFromHere reports whether this process could test a channel that needs no secret.
func sendFromHere(ctx context.Context, name string) bool {
	settings, _, err := all.Schema().Load(install.ConfigPath)
	if err != nil {
		return false
	}
	channels, _ := notify.Channels(settings, func(string) config.Secret { return "" }) // the others are not tried
	return slices.ContainsFunc(channels, func(c notify.Channel) bool { return c.Name == name && c.Test(ctx, settings.HostName) == nil })
}
