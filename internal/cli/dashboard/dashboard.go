// Package dashboard makes one HTML page of the history, from the files in templates/dashboard.
// The data goes in as JSON, and the page's script shows it as text and never as markup.
package dashboard

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io/fs"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
	"hermes-sre/templates"
)

// incidentBytes leaves room, within 5 MB, for the rest of the page.
const incidentBytes = 4_700_000

// entry is an incident, with what the page would otherwise have to work out as the engine does.
type entry struct {
	*incident.Incident
	Ending         incident.Ending `json:"ending"`
	RecoverSeconds *float64        `json:"recover_seconds"`
	Credit         string          `json:"credit,omitempty"`
	Overruled      bool            `json:"overruled,omitempty"`
	Silenced       bool            `json:"silenced,omitempty"`
}

func entryOf(i *incident.Incident, overview api.Overview) entry {
	holds := func(s incident.Silence) bool { return s.Holds(i) }
	return entry{
		Incident: i, Ending: i.Ending(), RecoverSeconds: i.Outline().RecoverSeconds, Credit: i.RootCause().Credit(), Overruled: i.Overruled(),
		Silenced: (!overview.Stats.Fleet || i.Host == overview.SilencedHost) && slices.ContainsFunc(overview.Silences, holds),
	}
}

type silence struct {
	incident.Silence
	Scope string `json:"scope"`
	Host  string `json:"host,omitempty"`
}

type data struct {
	Stats     api.Stats         `json:"stats"`
	Silences  []silence         `json:"silences"`
	Absent    []string          `json:"absent,omitempty"`
	Incidents []json.RawMessage `json:"incidents"`
}

// Render returns the page, and how many of the incidents fit in it.
func Render(overview api.Overview) (page []byte, shown int, err error) {
	content := data{Stats: overview.Stats, Silences: []silence{}, Absent: overview.Absent, Incidents: []json.RawMessage{}}
	for _, each := range overview.Silences {
		content.Silences = append(content.Silences, silence{each, each.Scope(), overview.SilencedHost})
	}
	summary, err := json.Marshal(content)
	if err != nil {
		return nil, 0, err
	}
	size := len(summary)
	for _, i := range incident.Fold(overview.Incidents) {
		encoded, err := json.Marshal(entryOf(i, overview))
		if err != nil {
			return nil, 0, err
		}
		size += len(encoded) + len(",")
		if size > incidentBytes {
			break
		}
		content.Incidents = append(content.Incidents, encoded)
	}
	page, err = fill(content)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot make the dashboard: %w", err)
	}
	return page, len(content.Incidents), nil
}

func fill(content data) ([]byte, error) {
	form, err := template.ParseFS(templates.Files, "dashboard/page.html.tmpl")
	if err != nil {
		return nil, err
	}
	style, err := joined("style.css", "incident.css")
	if err != nil {
		return nil, err
	}
	script, err := joined("text.js", "age.js", "now.js", "summary.js",
		"table.js", "plot.js", "incident.js", "place.js", "pointer.js", "main.js")
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = form.Execute(&page, struct {
		Data   data
		Policy string
		Style  template.CSS
		Script template.JS
	}{
		content,
		// The browser itself then refuses every request, and any script but this one.
		fmt.Sprintf("default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src %s; script-src %s", hash(style), hash(script)),
		template.CSS(style), template.JS(script),
	})
	return page.Bytes(), err
}

func joined(names ...string) (all []byte, err error) {
	for _, name := range names {
		text, err := fs.ReadFile(templates.Files, "dashboard/"+name)
		if err != nil {
			return nil, err
		}
		all = append(append(all, '\n'), text...)
	}
	return all, nil
}

func hash(text []byte) string {
	digest := sha256.Sum256(text)
	return "'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}
