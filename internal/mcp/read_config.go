package mcp

import (
	"context"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

func readConfig() tool {
	return tool{
		name: "read_config",
		description: "A known service's config and unit files, redacted, and the lines that changed since it ran well. " +
			"Give a unit, container or file.",
		params: []param{
			text("unit", ""), text("container", ""), text("file", "Only this one"), text("contains", "Only lines with this text"),
		},
		handler: typed(func(ctx context.Context, engine api.Engine, query api.ConfigQuery) (result, error) {
			found, err := op.ReadConfig.Call(ctx, engine, query)
			if err != nil {
				return result{}, err
			}
			return result{
				text: wordConfig(found, query), large: query.File != "", more: "Call read_config with a file, or with contains.",
				next: "this is what is on disk; inspect_service says when it was last loaded. Test a suspect line with try_url or get_logs. " +
					backToDiagnose,
			}, nil
		}),
	}
}

// wordConfig puts the changes and the names of the files first, so that they survive when a long text is cut.
func wordConfig(found api.Config, query api.ConfigQuery) string {
	const listedChanges, listedFiles = 10, 40
	var p page.Page
	p.Line("The config of %s on %s at %s, without comments and with secrets masked.", found.Subject, found.Host, human.Stamp(found.At))
	p.Blind(found.Blind)
	switch {
	case len(found.Changes) > 0:
		p.Section("Changed since %s, newest first:", human.Stamp(found.RecordedSince))
		writeChanges(&p, found.Changes[:min(len(found.Changes), listedChanges)], found.At)
	case found.RecordedSince.IsZero() || query.Container != "":
		p.Section("No earlier version of its files is on record, so only their times tell what changed.")
	default:
		p.Section("Nothing has changed since %s, when it ran well.", human.Stamp(found.RecordedSince))
	}
	if len(found.Files) == 0 {
		p.Section("No config file was found. In a container, only those of a known program that runs can be read.")
	}
	p.List("Files, newest first:", formatEach(found.Files, listedFiles, func(file knowngood.Text) string { return wordFile(file, found) }))
	matched := false
	for _, file := range found.Files {
		if len(file.Lines) > 0 {
			matched = true
			p.Section("%s:", file.Path)
		}
		for _, line := range file.Lines {
			p.Quote(line)
		}
	}
	if !matched && query.Contains != "" {
		p.Section("No line has that text, so a setting of that name has its default.")
	}
	return p.String()
}

func wordFile(file knowngood.Text, found api.Config) string {
	text := file.Path
	if file.Name != "" {
		text += " (as " + file.Name + ")"
	}
	text += ", changed " + ago(file.Modified, found.At)
	if file.Withheld != "" {
		text += "; not shown: " + file.Withheld
	}
	if len(file.Variables) > 0 {
		text += "; sets " + human.List(file.Variables, 20)
	}
	return text
}
