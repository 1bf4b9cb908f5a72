package mcp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/config"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

func tryURL() tool {
	return tool{
		name:        "try_url",
		description: "GET any path of a site or probe on this host now: status, time, size and where the web server sends it. No body.",
		params:      []param{required(text("url", "As a visitor types it"))},
		handler: typed(func(ctx context.Context, engine api.Engine, query api.URLQuery) (result, error) {
			trial, err := op.TryURL.Call(ctx, engine, query)
			if err != nil {
				return result{}, err
			}
			next := "one answer shows only this path at this moment. For what visitors got, call get_logs for the web server at level warning. "
			switch {
			case !trial.OK:
				next = afterFailedTrial(trial) + " "
			case trial.RedirectsTo != "":
				next = "call try_url with the URL that it redirects to. "
			}
			var p page.Page
			writeTrial(&p, trial)
			p.Blind(trial.Blind)
			return result{text: p.String(), next: next + backToDiagnose}, nil
		}),
	}
}

func afterFailedTrial(trial api.Trial) string {
	switch {
	case trial.Container != "":
		return fmt.Sprintf("call get_logs and read_config with container %q, and get_changes.", trial.Container)
	case trial.Unit != "":
		return fmt.Sprintf("call get_logs and read_config with unit %q, and get_changes.", trial.Unit)
	}
	return "call inspect_network with its port to see who listens there, and then get_logs and get_changes."
}

func writeTrial(p *page.Page, trial api.Trial) {
	p.LabelWidth = len("certificate")
	p.Line("%s %s, tried on %s at %s.", trial.URL, trial.Outcome, trial.Host, human.Stamp(trial.At))
	p.Field("sent to", trial.Address)
	if trial.Status != 0 {
		p.Field("status", fmt.Sprint(trial.Status, " ", http.StatusText(trial.Status)))
	}
	p.Field("time", human.Duration(config.Seconds(trial.Seconds).Duration()))
	switch {
	case trial.Partial:
		p.Field("size", fmt.Sprintf("at least %d bytes", trial.Bytes))
	case trial.Status == http.StatusOK && trial.Bytes == 0:
		p.Field("size", "0 bytes: the page is empty")
	case trial.Status != 0:
		p.Field("size", human.Count(int(trial.Bytes), "byte"))
	}
	if trial.RedirectsTo != "" {
		p.Field("redirect", trial.RedirectsTo+", not followed")
	}
	if !trial.CertificateExpires.IsZero() {
		p.Field("certificate", "valid until "+human.Stamp(trial.CertificateExpires))
	}
	if trial.Probe != "" {
		p.Field("probe", "sent and judged as "+trial.Probe+" is")
	}
	p.Field("server", cmp.Or(trial.Container, trial.Unit))
	p.Field("route", trial.Route)
}
